"""Writing the full-text index.

FTS5 is given text that is already folded and split, as its own tokenizers cannot ignore accents
in every script or find two-character words in Chinese and Japanese.
"""

import re
import sqlite3
from urllib.parse import unquote

from ..analysis.kinds import KIND_OF, Kind
from ..analysis.summary import Summary
from ..pages.content import Role
from ..pages.terms import terms

# Line n of a page's `body` holds the terms of its passage n, from which snippets are cut.
SCHEMA = """
    CREATE VIRTUAL TABLE words USING fts5(title, name, headings, body, tokenize = 'porter ascii');
    CREATE TABLE passages (page INT, line INT, text TEXT, PRIMARY KEY (page, line)) WITHOUT ROWID
"""
# A section starts at its heading's passage, and `anchor` is the fragment that leads there.
SECTIONS_SCHEMA = """
    CREATE TABLE sections (
        page INT, line INT, anchor TEXT, title TEXT, PRIMARY KEY (page, line)
    ) WITHOUT ROWID
"""
_HEADINGS_LENGTH = 5000
_LOWEST_WEIGHTED_HEADING = 3
# Up to 240 characters: the rest of a line, or else up to the end of a sentence or of a word.
_PASSAGE = re.compile(
    r"\S.{0,239}$|\S.{99,239}[.!?。](?= |$)|\S.{99,239}(?= )|\S.{0,239}", re.MULTILINE
)


def put(connection: sqlite3.Connection, page: int, name: str, summary: Summary) -> None:
    remove(connection, page)
    passages = _PASSAGE.findall(summary.description)
    headings, sections = [], []
    for line in summary.lines:
        if line.role is Role.HEADING:
            if line.anchor:
                sections.append((page, len(passages), line.anchor, line.text))
            if line.level <= _LOWEST_WEIGHTED_HEADING:
                headings.append(line.text)
        passages += _PASSAGE.findall(line.text)
    address = "" if KIND_OF[summary.evidence] is Kind.ARCHIVE else unquote(name)
    columns = (summary.title, address, " ".join(headings)[:_HEADINGS_LENGTH])
    body = "\n".join(f" {_folded(passage)} " for passage in passages)
    connection.execute(
        "INSERT INTO words (rowid, title, name, headings, body) VALUES (?, ?, ?, ?, ?)",
        (page, *map(_folded, columns), body),
    )
    rows = ((page, line, passage) for line, passage in enumerate(passages))
    connection.executemany("INSERT INTO passages VALUES (?, ?, ?)", rows)
    connection.executemany("INSERT INTO sections VALUES (?, ?, ?, ?)", sections)


def sections_of(connection: sqlite3.Connection, page: int) -> list[tuple[str, str]]:
    """Each one's anchor and title."""
    query = "SELECT anchor, title FROM sections WHERE page = ? ORDER BY line"
    return connection.execute(query, (page,)).fetchall()


def remove(connection: sqlite3.Connection, page: int) -> None:
    connection.execute("DELETE FROM words WHERE rowid = ?", (page,))
    connection.execute("DELETE FROM passages WHERE page = ?", (page,))
    connection.execute("DELETE FROM sections WHERE page = ?", (page,))


def _folded(text: str) -> str:
    return " ".join(terms(text))
