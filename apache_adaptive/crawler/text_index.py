"""Writing the full-text index.

FTS5 is given text that is already folded and split, as its own tokenizers cannot ignore accents
in every script or find two-character words in Chinese and Japanese.
"""

import re
import sqlite3
from hashlib import blake2b
from urllib.parse import unquote

from ..pages.extraction import Content
from ..pages.terms import terms

# Line n of a page's `body` holds the terms of its passage n, from which snippets are cut.
SCHEMA = """
    CREATE VIRTUAL TABLE words USING fts5(title, name, headings, body, tokenize = 'porter ascii');
    CREATE TABLE passages (page INT, line INT, text TEXT, PRIMARY KEY (page, line)) WITHOUT ROWID;
    CREATE TABLE digests (page INTEGER PRIMARY KEY, digest BLOB)
"""
# Up to 240 characters: the rest of a line, or else up to the end of a sentence or of a word.
_PASSAGE = re.compile(
    r"\S.{0,239}$|\S.{99,239}[.!?。](?= |$)|\S.{99,239}(?= )|\S.{0,239}", re.MULTILINE
)


def put(connection: sqlite3.Connection, page: int, name: str, content: Content) -> bool:
    """Returns whether the text has changed."""
    digest = blake2b(repr(content).encode(), digest_size=12).digest()
    is_known = "SELECT 1 FROM digests WHERE page = ? AND digest = ?"
    if connection.execute(is_known, (page, digest)).fetchone():
        return False
    remove(connection, page)
    passages = _PASSAGE.findall(f"{content.description}\n{content.text}")
    body = "\n".join(f" {_folded(passage)} " for passage in passages)
    connection.execute(
        "INSERT INTO words (rowid, title, name, headings, body) VALUES (?, ?, ?, ?, ?)",
        (page, _folded(content.title), _folded(unquote(name)), _folded(content.headings), body),
    )
    rows = ((page, line, passage) for line, passage in enumerate(passages))
    connection.executemany("INSERT INTO passages VALUES (?, ?, ?)", rows)
    connection.execute("INSERT INTO digests VALUES (?, ?)", (page, digest))
    return True


def remove(connection: sqlite3.Connection, page: int) -> None:
    connection.execute("DELETE FROM words WHERE rowid = ?", (page,))
    connection.execute("DELETE FROM passages WHERE page = ?", (page,))
    connection.execute("DELETE FROM digests WHERE page = ?", (page,))


def _folded(text: str) -> str:
    return " ".join(terms(text))
