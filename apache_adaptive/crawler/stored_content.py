"""The catalogue's copy of what each open page says, and of what was last made of that.

What counts as a page's own text changes with the other pages, and needs no new fetch.
"""

import json
import sqlite3
import zlib
from array import array
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, NamedTuple

from ..analysis.copies import Fingerprint
from ..analysis.repeated_text import Outline, keys_of, outline_of
from ..analysis.summary import Summary
from ..pages.content import Content, Facts, Line, Role

SCHEMA = """
    CREATE TABLE outlines (page INTEGER PRIMARY KEY, outline TEXT, facts TEXT, keys BLOB);
    CREATE TABLE contents (page INTEGER PRIMARY KEY, content BLOB);
    CREATE TABLE summaries (
        page INTEGER PRIMARY KEY, is_home INT, repeated BLOB, picture TEXT, label TEXT, sketch BLOB
    )
"""
_ROLES = list(Role)


class Basis(NamedTuple):
    """What a summary was made from, beside the page's content and title."""

    is_home: bool
    repeated: frozenset[int]


class StoredContent:
    """Pages go by their ids. Raises sqlite3.DatabaseError if a row is damaged."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def put(self, page: int, content: Content) -> bool:
        """Returns whether it has changed. If so, the page no longer has a summary."""
        facts = json.dumps(asdict(content.facts))
        whole = [content.title, content.description, content.lines, facts, content.is_archive]
        packed = zlib.compress(json.dumps(whole, ensure_ascii=False).encode(), level=1)
        if self._value("content", "contents", page) == packed:
            return False
        self.remove(page)
        outline = outline_of(content)
        self._connection.execute("INSERT INTO contents VALUES (?, ?)", (page, packed))
        row = (page, json.dumps(asdict(outline)), facts, array("q", keys_of(content, outline)))
        self._connection.execute("INSERT INTO outlines VALUES (?, ?, ?, ?)", row)
        return True

    def put_summary(self, page: int, basis: Basis, summary: Summary) -> None:
        label, sketch = summary.fingerprint or (None, None)
        row = (page, basis.is_home, array("q", basis.repeated), summary.picture, label, sketch)
        self._connection.execute("INSERT OR REPLACE INTO summaries VALUES (?, ?, ?, ?, ?, ?)", row)

    def remove(self, page: int) -> None:
        for table in ("outlines", "contents", "summaries"):
            self._connection.execute(f"DELETE FROM {table} WHERE page = ?", (page,))

    def content(self, page: int) -> Content:
        with _reading():
            packed = self._value("content", "contents", page)
            title, description, rows, facts, is_archive = json.loads(zlib.decompress(packed))
            lines = tuple(Line(text, _ROLES[role], *rest) for text, role, *rest in rows)
            return Content(title, description, lines, Facts(**json.loads(facts)), is_archive)

    def outlines(self, pages: Collection[int]) -> dict[int, Outline]:
        """Pages that were last read by an earlier release have none."""
        rows = self._connection.execute("SELECT page, outline FROM outlines")
        with _reading():
            return {page: Outline(**json.loads(text)) for page, text in rows if page in pages}

    def keys(self, page: int) -> "array[int]":
        with _reading():
            return array("q", self._value("keys", "outlines", page))

    def facts(self, page: int) -> Facts:
        with _reading():
            return Facts(**json.loads(self._value("facts", "outlines", page) or "{}"))

    def basis(self, page: int) -> Basis | None:
        query = "SELECT is_home, repeated FROM summaries WHERE page = ?"
        row = self._connection.execute(query, (page,)).fetchone()
        with _reading():
            return Basis(bool(row[0]), frozenset(array("q", row[1]))) if row else None

    def picture(self, page: int) -> str:
        return self._value("picture", "summaries", page) or ""

    def fingerprint(self, page: int) -> Fingerprint | None:
        query = "SELECT label, sketch FROM summaries WHERE page = ? AND sketch IS NOT NULL"
        row = self._connection.execute(query, (page,)).fetchone()
        return Fingerprint(*row) if row else None

    def _value(self, column: str, table: str, page: int) -> Any:
        query = f"SELECT {column} FROM {table} WHERE page = ?"
        row = self._connection.execute(query, (page,)).fetchone()
        return row[0] if row else None


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, IndexError, zlib.error):
        raise sqlite3.DatabaseError("a page's content is damaged") from None
