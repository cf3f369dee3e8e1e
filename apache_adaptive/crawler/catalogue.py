"""The crawler's record of a site's URLs: what each fetch found, and the text index."""

import json
import os
import sqlite3
from array import array
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, fields
from enum import StrEnum
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..analysis.kinds import Evidence
from ..analysis.summary import Summary
from ..snapshots.visibility import CLOCK_SLACK
from ..store.sqlite_connection import Database, check_integrity
from ..system.clock import Moment
from . import stored_content, text_index
from .anonymous_client import CanaryResult
from .fetch_result import FetchResult, PageState
from .stored_content import Basis, StoredContent

FORMAT = 4
CATALOGUE_FILE = "catalogue.sqlite"

ADDED_SINCE_FORMAT_1 = f"""
    ALTER TABLE pages ADD confirmed REAL DEFAULT 0;
    ALTER TABLE pages ADD wanted REAL DEFAULT 0;
    ALTER TABLE pages ADD needs_recheck INT DEFAULT 0;
    ALTER TABLE pages ADD failures INT DEFAULT 0;
    ALTER TABLE pages ADD error TEXT DEFAULT '';
    ALTER TABLE pages ADD changed REAL DEFAULT 0;
    ALTER TABLE pages ADD snippet TEXT DEFAULT '';
    ALTER TABLE pages ADD evidence TEXT DEFAULT 'NO_TEXT';
    ALTER TABLE pages ADD cms TEXT DEFAULT '';
    ALTER TABLE pages ADD may_be_hidden INT DEFAULT 0;
    ALTER TABLE pages ADD stamps BLOB DEFAULT x'';
    {stored_content.SCHEMA};
    {text_index.SECTIONS_SCHEMA}
"""
_SCHEMA = f"""
    CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE pages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE, state TEXT, checked REAL DEFAULT 0,
        etag TEXT DEFAULT '', modified TEXT DEFAULT '', canonical TEXT, title TEXT DEFAULT '',
        links BLOB DEFAULT x''
    );
    {ADDED_SINCE_FORMAT_1};
    {text_index.SCHEMA}
"""


class Fact(StrEnum):
    """What the catalogue knows beside its URLs. The values are the keys in its file."""

    VERSION = "version"
    ORIGIN = "origin"
    SETTINGS = "settings"  # Those under which the pages were read.
    SNAPSHOT_ID = "snapshot"  # The site snapshot that the catalogue continues from.
    STORE_POSITION = "bookmark"  # How far the store has been read for hints.
    CLOCK = "clock"  # The last reading, to notice a clock that is set back.
    CANARY = "proof"  # The last CanaryResult.
    CANARY_PROBLEM = "problem"
    FETCHED_UNDER = "fetched as"  # The CanaryResult under which the pages were fetched.
    SITE_FAILURE = "failure"  # Why the site cannot be crawled just now.
    ROBOTS_TXT = "robots.txt"
    ROBOTS_TXT_PROBLEM = "robots.txt problem"
    SITEMAPS = "sitemaps"  # Their entries' names, with spaces between.
    PARAMETERS = "parameters"  # What has been learned of query parameters.
    ANALYSED = "analysed"  # When the pages were last compared with each other.
    LOSSES = "losses"  # The pages that have lately stopped being public.


@dataclass(slots=True)
class CatalogueEntry:
    """Times are seconds since 1970, and 0 is never.

    checked: the last attempt to fetch it. confirmed: the last one that the site answered.
    wanted: when it is to be fetched ahead of its turn.
    needs_recheck: since it was confirmed, the log has suggested that it is no longer public.
    failures: attempts in a row that gave an error, of which `error` is the last.
    changed: when its state last changed, other than by the first fetch.
    title, snippet, evidence: from its summary, which follows a fetch by some seconds.
    stamps: for a list, one for each of its links.
    """

    id: int
    name: str
    state: PageState
    checked: float = 0
    etag: str = ""
    modified: str = ""
    canonical: str | None = None
    title: str = ""
    snippet: str = ""
    links: "array[int]" = field(default_factory=lambda: array("i"))
    confirmed: float = 0
    wanted: float = 0
    needs_recheck: bool = False
    failures: int = 0
    error: str = ""
    changed: float = 0
    evidence: Evidence = Evidence.NO_TEXT
    cms: str = ""
    may_be_hidden: bool = False
    stamps: bytes = b""

    def stamps_by_link(self) -> dict[int, int]:
        """A page's links have 0."""
        return dict(zip_longest(self.links, array("I", self.stamps), fillvalue=0))


SELECT_ENTRIES = f"SELECT {', '.join(each.name for each in fields(CatalogueEntry))} FROM pages"


class Catalogue:
    """Held in memory and written through. Changes last once `commit` is called.

    Raises sqlite3.DatabaseError if the file is damaged.
    """

    def __init__(self, folder: Path) -> None:
        self._database = Database(folder / CATALOGUE_FILE, _SCHEMA, FORMAT)
        try:
            self._connection = self._database.created()
            self.check()
            self._facts: dict[str, str] = dict(self._connection.execute("SELECT * FROM facts"))
            rows = self._connection.execute(SELECT_ENTRIES)
            self.by_id = {entry.id: entry for entry in map(entry_of, rows)}
            self._loaded_version = self._data_version()
        except BaseException:
            self.close()
            raise
        self.by_name = {entry.name: entry for entry in self.by_id.values()}
        self.contents = StoredContent(self._connection)

    @property
    def version(self) -> str:
        """Changes with anything but the times of fetches."""
        return self.fact(Fact.VERSION)

    @property
    def canary(self) -> CanaryResult | None:
        """None if the site has never answered."""
        stored = self.fact(Fact.CANARY)
        return CanaryResult(stored) if stored else None

    @property
    def may_fetch(self) -> bool:
        return self.canary in (CanaryResult.ANONYMOUS, CanaryResult.NOT_APACHE)

    @property
    def sitemap_names(self) -> list[str]:
        return self.fact(Fact.SITEMAPS).split()

    def is_stale(self) -> bool:
        """Whether another process has changed or replaced the file."""
        is_same_file = self._database.existing() is self._connection
        return not is_same_file or self._data_version() != self._loaded_version

    def check(self) -> None:
        check_integrity(self._database.file)

    def add(self, name: str) -> CatalogueEntry:
        if name not in self.by_name:
            insert = "INSERT INTO pages (name, state) VALUES (?, ?)"
            number = self._write(insert, name, PageState.NEW.name).lastrowid or 0
            self.by_name[name] = self.by_id[number] = CatalogueEntry(number, name, PageState.NEW)
        return self.by_name[name]

    def named(self, names: Iterable[str]) -> list[CatalogueEntry]:
        """Names that it does not have are passed over."""
        return [self.by_name[name] for name in names if name in self.by_name]

    def numbered(self, numbers: Iterable[int]) -> list[CatalogueEntry]:
        """Ids that it no longer has are passed over."""
        return [self.by_id[number] for number in numbers if number in self.by_id]

    def update(self, entry: CatalogueEntry, **values: Any) -> None:
        """It leaves the version as it is, so use `record` for what a fetch has found."""
        for name, value in values.items():
            setattr(entry, name, value)
            if isinstance(value, StrEnum):
                values[name] = value.name
        columns = ", ".join(f"{name} = ?" for name in values)
        self._write(f"UPDATE pages SET {columns} WHERE id = ?", *values.values(), entry.id)

    def record(
        self, entry: CatalogueEntry, result: FetchResult, links: Sequence[CatalogueEntry]
    ) -> None:
        found = {
            "state": result.state,
            "links": array("i", (link.id for link in links)),
            "canonical": result.canonical,
            "cms": result.cms,
            "may_be_hidden": result.may_be_hidden,
        }
        has_changed = any(getattr(entry, name) != value for name, value in found.items())
        stamps = array("I", (result.stamps[link.name] for link in links if result.stamps))
        self.update(
            entry, **found, etag=result.etag, modified=result.modified, stamps=stamps.tobytes()
        )
        if result.state is PageState.OPEN:
            has_changed |= self.contents.put(entry.id, result.content)
        else:
            self.update(entry, title="", snippet="", evidence=Evidence.NO_TEXT)
            self._remove_text(entry)
        if has_changed:
            self.new_version()

    def record_summary(self, entry: CatalogueEntry, basis: Basis, summary: Summary) -> None:
        self.update(entry, title=summary.title, snippet=summary.snippet, evidence=summary.evidence)
        self.contents.put_summary(entry.id, basis, summary)
        text_index.put(self._connection, entry.id, entry.name, summary)
        self.new_version()

    def remove(self, entry: CatalogueEntry) -> None:
        del self.by_name[entry.name], self.by_id[entry.id]
        self._write("DELETE FROM pages WHERE id = ?", entry.id)
        self._remove_text(entry)
        self.new_version()

    def read_all_again(self) -> None:
        """An answer of "not modified" would keep what was made of a page under other settings."""
        for entry in self.by_id.values():
            self.update(entry, checked=0, etag="", modified="")

    def follow_clock(self, clock: Moment) -> bool:
        """Returns whether the clock has been set back.

        Times that were noted while it was ahead would put off rechecks, and lengthen leases.
        """
        noted = self.fact(Fact.CLOCK)
        jump = clock.jump_since(Moment(*json.loads(noted))) if noted else 0
        was_set_back = jump < -CLOCK_SLACK
        if was_set_back:
            for entry in self.by_id.values():
                is_ahead = entry.confirmed > clock.wall
                confirmed = 0 if is_ahead else max(0, entry.confirmed + jump)
                self.update(entry, checked=0, confirmed=confirmed, wanted=0)
            self.new_version()
        self.set_fact(Fact.CLOCK, json.dumps(clock))
        return was_set_back

    def has_fact(self, fact: Fact) -> bool:
        return fact in self._facts

    def fact(self, fact: Fact) -> str:
        """Empty if it has never been set."""
        return self._facts.get(fact, "")

    def set_fact(self, fact: Fact, value: str) -> None:
        if self._facts.get(fact) != value:
            self._facts[fact] = value
            self._write("INSERT OR REPLACE INTO facts VALUES (?, ?)", fact, value)

    def new_version(self) -> None:
        self.set_fact(Fact.VERSION, os.urandom(8).hex())

    def commit(self) -> None:
        self._connection.commit()

    def size(self) -> int:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return self._connection.execute(query).fetchone()[0]

    def copy_to(self, file: Path) -> None:
        """A copy for a snapshot: one file, with no write-ahead log."""
        self.commit()
        with closing(sqlite3.connect(file)) as copy:
            self._connection.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        check_integrity(file)

    def close(self) -> None:
        self._database.close()

    def _remove_text(self, entry: CatalogueEntry) -> None:
        self.contents.remove(entry.id)
        text_index.remove(self._connection, entry.id)

    def _data_version(self) -> int:
        return self._connection.execute("PRAGMA data_version").fetchone()[0]

    def _write(self, statement: str, *arguments: object) -> sqlite3.Cursor:
        if not self._connection.in_transaction:
            self._connection.execute("BEGIN IMMEDIATE")
        return self._connection.execute(statement, arguments)


def entry_of(row: tuple[Any, ...]) -> CatalogueEntry:
    entry = CatalogueEntry(*row)
    try:
        entry.state = PageState[entry.state]
        entry.evidence = Evidence[entry.evidence]
        entry.links = array("i", entry.links)
    except (KeyError, TypeError, ValueError):
        raise sqlite3.DatabaseError("a row is damaged") from None
    return entry
