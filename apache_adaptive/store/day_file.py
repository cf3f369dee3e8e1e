"""Writing to one day's SQLite file."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection
from functools import cache
from itertools import chain
from pathlib import Path

from ..units import DAY_US
from .damaged_file_reader import readable_records
from .events import Event
from .sqlite_connection import Database

FORMAT = 1

_SCHEMA = """
    CREATE TABLE sites (id INTEGER PRIMARY KEY, name TEXT UNIQUE, epoch INT, revision INT);
    CREATE TABLE events (
        site INT, visitor INT, time INT, page TEXT, kind INT, address INT, revision INT,
        PRIMARY KEY (site, visitor, time, page, kind)
    ) WITHOUT ROWID
"""
_NEXT_REVISION = """
    INSERT INTO sites (name, epoch, revision) VALUES (?, random(), ?)
    ON CONFLICT (name) DO UPDATE SET revision = revision + excluded.revision
"""
_ROWS_PER_INSERT = 100


def open_day(file: Path) -> Database:
    return Database(file, _SCHEMA, FORMAT)


def tune_for_live_traffic(connection: sqlite3.Connection) -> None:
    """Each commit touches a page for every active visitor. A cache that holds them, and a longer
    log, halve the work."""
    connection.execute("PRAGMA cache_size = -24000")  # 24 MB
    connection.execute("PRAGMA wal_autocheckpoint = 16000")  # 64 MB


def insert(connection: sqlite3.Connection, site: str, rows: list[Event]) -> int:
    """Each row gets its own revision number, which also orders views within one second."""
    connection.execute(_NEXT_REVISION, (site, len(rows)))
    ((site_id, last),) = connection.execute("SELECT id, revision FROM sites WHERE name = ?", [site])
    before = connection.total_changes
    for at in range(0, len(rows), _ROWS_PER_INSERT):
        group = rows[at : at + _ROWS_PER_INSERT]
        values = (site_id, last - len(rows) + at, *chain.from_iterable(group))
        connection.execute(_insert_statement(len(group)), values)
    return connection.total_changes - before


@cache
def _insert_statement(rows: int) -> str:
    """Many rows to a statement: that is about twice as fast as executemany."""
    values = (f"(?1, ?2 + {row + 1}, ?, ?, ?, ?, ?)" for row in range(rows))
    columns = "site, revision, visitor, time, page, kind, address"
    return f"INSERT OR IGNORE INTO events ({columns}) VALUES {', '.join(values)}"


def erase(database: Database, keys: Collection[int]) -> int:
    erased = 0
    with database.transaction() as connection:
        for (site,) in connection.execute("SELECT id FROM sites").fetchall():
            deletion = "DELETE FROM events WHERE site = ? AND visitor = ?"
            count = connection.executemany(deletion, [(site, key) for key in keys]).rowcount
            if count:
                connection.execute("UPDATE sites SET epoch = random() WHERE id = ?", (site,))
                erased += count
    if erased:
        database.empty_log()  # It still holds the old pages.
    return erased


def salvage(damaged: Path, day: int, only_site: str | None) -> dict[str, list[Event]]:
    """Each site's events that can still be read, in the order in which they were added.

    `only_site` is used if the names of the sites are among what is lost.
    """
    names: dict[int, str] = {}
    found: dict[int, list[tuple[int, Event]]] = defaultdict(list)
    for record in readable_records(damaged):
        match record:
            case [
                int(site),
                int(visitor),
                int(time),
                str(page),
                int(kind),
                int(address),
                int(revision),
            ]:
                if time // DAY_US == day and page.isprintable():
                    found[site].append((revision, (visitor, time, page, kind, address)))
            # A row of `sites`, or an entry in its index of names.
            case [int(site), str(name), int(), int()] | [str(name), int(site)]:
                names[site] = name
    if not names and len(found) == 1 and only_site:
        names = dict.fromkeys(found, only_site)
    return {
        names[site]: [event for _, event in sorted(found[site])] for site in found.keys() & names
    }
