"""The SQLite store's file for what belongs to no single day."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from ..units import DAY_US, now_us
from .database import Database
from .erasure_log import ErasureLog
from .events import Event
from .interface import HISTORY_DAYS, Interval, Records

FORMAT = 1

_SCHEMA = """
    CREATE TABLE seen (visitor INT, day INT, PRIMARY KEY (visitor, day)) WITHOUT ROWID;
    CREATE TABLE forgotten (id INTEGER PRIMARY KEY, visitor INT, time INT);
    CREATE TABLE coverage (source TEXT, site TEXT, first INT, last INT, PRIMARY KEY (source, site));
    CREATE TABLE tallies (source TEXT, name TEXT, count INT, day INT, PRIMARY KEY (source, name))
"""
_TALLY = """
    INSERT INTO tallies VALUES (?, ?, ?, ?) ON CONFLICT (source, name)
    DO UPDATE SET count = excluded.count, day = excluded.day
    WHERE excluded.count > count
"""
_FORGET = "INSERT INTO forgotten (visitor, time) VALUES (?, ?)"
_COVER = """
    INSERT INTO coverage VALUES (?, ?, ?, ?) ON CONFLICT (source, site)
    DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)
"""


class Ledger:
    def __init__(self, file: Path) -> None:
        self.database = Database(file, _SCHEMA, FORMAT)
        self._log = ErasureLog(file.parent)
        self._forgotten: dict[int, int] = {}
        self._last_forgotten = 0
        self._opening = -1

    def index_cookie_holders(self, day: int, rows: Iterable[Event]) -> None:
        """`seen` lets the handler open only the days on which a visitor came."""
        holders = {(row[0], day) for row in rows if row[4]}
        if holders:
            with self.database.transaction() as ledger:
                ledger.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", holders)

    def days_of(self, visitor: int) -> list[int]:
        """The latest few, newest first."""
        query = "SELECT day FROM seen WHERE visitor = ? ORDER BY day DESC LIMIT ?"
        return [day for (day,) in self._query(query, visitor, HISTORY_DAYS)]

    def forget(self, keys: Collection[int]) -> None:
        with self.database.transaction() as ledger:
            erased = dict.fromkeys(keys, now_us())
            self._log.append(erased)
            ledger.executemany(_FORGET, erased.items())
            ledger.executemany("DELETE FROM seen WHERE visitor = ?", [(key,) for key in keys])

    def forgotten(self) -> Mapping[int, int]:
        """When each key was last erased."""
        self._query("SELECT 1")  # Opens it again if it has been replaced.
        if self.database.openings == self._opening:
            self._read_new_erasures(self._forgotten)
        if self.database.openings != self._opening:  # Reading may have revealed damage.
            self._compare_with_log()
        return self._forgotten

    def _read_new_erasures(self, erased: dict[int, int]) -> None:
        query = "SELECT id, visitor, time FROM forgotten WHERE id > ? ORDER BY id"
        for number, visitor, time in self._query(query, self._last_forgotten):
            erased[visitor], self._last_forgotten = max(time, erased.get(visitor, 0)), number

    def _compare_with_log(self) -> None:
        """Each of the two copies gets the erasures that only the other has."""
        listed: dict[int, int] = {}
        self._last_forgotten = 0
        self._read_new_erasures(listed)
        logged = self._log.read()
        if unlogged := {key: time for key, time in listed.items() if time > logged.get(key, 0)}:
            self._log.append(unlogged)
        if unlisted := {key: time for key, time in logged.items() if time > listed.get(key, 0)}:
            with self.database.transaction() as ledger:
                ledger.executemany(_FORGET, unlisted.items())
        self._forgotten, self._opening = listed | unlisted, self.database.openings

    def expire(self, before: int) -> None:
        if self.database.file.exists():
            with self.database.transaction() as ledger:
                ledger.execute("DELETE FROM seen WHERE day < ?", (before,))
                ledger.execute("DELETE FROM tallies WHERE day < ?", (before,))

    def note(self, source: str, tallies: Mapping[str, int], covered: Iterable[Interval]) -> None:
        counts = [(source, name, count, now_us() // DAY_US) for name, count in tallies.items()]
        with self.database.transaction() as ledger:
            ledger.executemany(_TALLY, counts)
            ledger.executemany(_COVER, [(source, *interval) for interval in covered])

    def tallies(self) -> dict[str, int]:
        return dict(self._query("SELECT name, sum(count) FROM tallies GROUP BY name"))

    def coverage(self) -> list[Interval]:
        rows = self._query("SELECT site, first, last FROM coverage ORDER BY first")
        return [Interval(*row) for row in rows]

    def last_written(self) -> int | None:
        rows = self._query("SELECT max(day) FROM tallies")
        return rows[0][0] if rows else None

    def records(self) -> Records:
        tallies, coverage = map(self._query, ("SELECT * FROM tallies", "SELECT * FROM coverage"))
        return Records(self.forgotten(), tallies, coverage)

    def close(self) -> None:
        self.database.close()

    def _query(self, query: str, *arguments: object) -> list[Any]:
        return [row for rows in self.database.rows(query, *arguments) for row in rows]
