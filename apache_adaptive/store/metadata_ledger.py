"""The ledger: erasures, the periods that the pipe covered, line tallies and each cookie's days."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ..units import DAY_US, now_us
from .erasure_log import ErasureLog
from .interface import HISTORY_DAYS, Interval, Records
from .sqlite_connection import Database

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

    def index_cookie_holders(self, day: int, visitors: Collection[int]) -> None:
        """`seen` lets the handler open only the days on which a visitor came."""
        if visitors:
            rows = [(visitor, day) for visitor in visitors]
            with self.database.transaction() as ledger:
                ledger.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", rows)

    def days_of(self, visitor: int) -> list[int]:
        """The latest few, newest first."""
        query = "SELECT day FROM seen WHERE visitor = ? ORDER BY day DESC LIMIT ?"
        return [day for (day,) in self.database.rows(query, visitor, HISTORY_DAYS)]

    def forget(self, keys: Collection[int]) -> None:
        with self.database.transaction() as ledger:
            erased = dict.fromkeys(keys, now_us())
            self._log.append(erased)
            ledger.executemany(_FORGET, erased.items())
            ledger.executemany("DELETE FROM seen WHERE visitor = ?", [(key,) for key in keys])

    def forgotten(self) -> Mapping[int, int]:
        """When each key was last erased."""
        self.database.rows("SELECT 1")  # Opens it again if it has been replaced.
        if self.database.openings == self._opening:
            self._read_new_erasures(self._forgotten)
        if self.database.openings != self._opening:  # Reading may have revealed damage.
            self._compare_with_log()
        return self._forgotten

    def _read_new_erasures(self, erased: dict[int, int]) -> None:
        query = "SELECT id, visitor, time FROM forgotten WHERE id > ? ORDER BY id"
        for number, visitor, time in self.database.rows(query, self._last_forgotten):
            erased[visitor] = max(time, erased.get(visitor, 0))
            self._last_forgotten = number

    def _compare_with_log(self) -> None:
        """Each of the two copies gets the erasures that only the other has."""
        listed: dict[int, int] = {}
        self._last_forgotten = 0
        self._read_new_erasures(listed)
        logged = self._log.read()
        unlogged = _later_than(listed, logged)
        if unlogged:
            self._log.append(unlogged)
        unlisted = _later_than(logged, listed)
        if unlisted:
            with self.database.transaction() as ledger:
                ledger.executemany(_FORGET, unlisted.items())
        self._forgotten = listed | unlisted
        self._opening = self.database.openings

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
        return dict(self.database.rows("SELECT name, sum(count) FROM tallies GROUP BY name"))

    def coverage(self) -> list[Interval]:
        rows = self.database.rows("SELECT site, first, last FROM coverage ORDER BY first")
        return [Interval(*row) for row in rows]

    def last_written(self) -> int | None:
        for (day,) in self.database.rows("SELECT max(day) FROM tallies"):
            return day
        return None

    def records(self) -> Records:
        return Records(
            forgotten=self.forgotten(),
            tallies=self.database.rows("SELECT * FROM tallies"),
            coverage=self.database.rows("SELECT * FROM coverage"),
        )

    def close(self) -> None:
        self.database.close()


def _later_than(ours: Mapping[int, int], theirs: Mapping[int, int]) -> dict[int, int]:
    return {key: time for key, time in ours.items() if time > theirs.get(key, 0)}
