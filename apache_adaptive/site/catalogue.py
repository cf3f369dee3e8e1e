"""The miner's record of a site's URLs: what each fetch found, and the text index."""

import os
import sqlite3
from array import array
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from ..store.database import Database, is_damage
from . import index
from .verdicts import State, Verdict

FORMAT = 1

_SCHEMA = f"""
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE pages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, state TEXT, checked REAL DEFAULT 0,
        etag TEXT DEFAULT '', modified TEXT DEFAULT '', canonical TEXT, title TEXT DEFAULT '',
        description TEXT DEFAULT '', lead TEXT DEFAULT '', links BLOB DEFAULT x''
    );
    {index.SCHEMA}
"""
# In `checked`: the log gave reason to doubt this page, so it goes before all others.
DOUBTED = -1.0


@dataclass
class Entry:
    id: int
    name: str
    state: State
    checked: float = 0
    etag: str = ""
    modified: str = ""
    canonical: str | None = None
    title: str = ""
    description: str = ""
    lead: str = ""
    links: "array[int]" = field(default_factory=lambda: array("i"))


class Catalogue:
    """Held in memory and written through. Changes last once `commit` is called."""

    def __init__(self, folder: Path, origin: str) -> None:
        self._database = Database(folder / "catalogue.sqlite", _SCHEMA, FORMAT)
        try:
            self._load()
            if self.facts.get("origin", origin) != origin:
                self._start_again()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self._start_again()  # Everything here can be fetched again.
        self.set_fact("origin", origin)

    def add(self, name: str) -> Entry:
        if name not in self.by_name:
            insert = "INSERT INTO pages (name, state) VALUES (?, ?)"
            number = self._write(insert, name, State.NEW.name).lastrowid or 0
            self.by_name[name] = self.by_id[number] = Entry(number, name, State.NEW)
        return self.by_name[name]

    def mark(self, entry: Entry, checked: float) -> None:
        entry.checked = checked
        self._write("UPDATE pages SET checked = ? WHERE id = ?", checked, entry.id)

    def record(self, entry: Entry, verdict: Verdict, links: Iterable[Entry]) -> None:
        content = verdict.content
        found = (verdict.canonical, content.title, content.description, content.lead)
        targets = array("i", (link.id for link in links))
        known = (entry.canonical, entry.title, entry.description, entry.lead)
        changed = (entry.state, entry.links, known) != (verdict.state, targets, found)
        entry.state, entry.links = verdict.state, targets
        entry.etag, entry.modified = verdict.etag, verdict.modified
        entry.canonical, entry.title, entry.description, entry.lead = found
        self._write(
            """
            UPDATE pages SET state = ?, links = ?, etag = ?, modified = ?,
                canonical = ?, title = ?, description = ?, lead = ?
            WHERE id = ?
            """,
            *(entry.state.name, targets.tobytes(), entry.etag, entry.modified, *found, entry.id),
        )
        if verdict.state is not State.OPEN:
            index.remove(self._connection, entry.id)
        elif index.put(self._connection, entry.id, entry.name, content):
            self._bump("text version")
        if changed:
            self._bump("version")

    def remove(self, entry: Entry) -> None:
        del self.by_name[entry.name], self.by_id[entry.id]
        self._write("DELETE FROM pages WHERE id = ?", entry.id)
        index.remove(self._connection, entry.id)
        self._bump("version")

    def set_fact(self, name: str, value: str) -> None:
        if self.facts.get(name) != value:
            self.facts[name] = value
            self._write("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value)

    def commit(self) -> None:
        self._connection.commit()

    def copy_to(self, file: Path) -> None:
        """A copy for a snapshot: one file, with no write-ahead log."""
        self.commit()
        with closing(sqlite3.connect(file)) as copy:
            self._connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")

    def close(self) -> None:
        self._database.close()

    def _bump(self, name: str) -> None:
        self.set_fact(name, os.urandom(8).hex())

    def _write(self, statement: str, *arguments: object) -> sqlite3.Cursor:
        if not self._connection.in_transaction:
            self._connection.execute("BEGIN IMMEDIATE")
        return self._connection.execute(statement, arguments)

    def _start_again(self) -> None:
        self._database.set_aside()
        self._load()

    def _load(self) -> None:
        self._connection = self._database.created()
        self.facts: dict[str, str] = dict(self._connection.execute("SELECT * FROM facts"))
        self.by_id = {
            number: Entry(number, name, State[state], *rest, links=array("i", links))  # type: ignore[misc]
            for number, name, state, *rest, links in self._connection.execute("SELECT * FROM pages")
        }
        self.by_name = {entry.name: entry for entry in self.by_id.values()}
