"""The default store: one SQLite file per UTC day, and a ledger beside them."""

import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import date, timedelta
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from pathlib import Path
from types import TracebackType

from ..disk import require_room
from ..errors import StoreError
from . import kinds
from .database import Database
from .day_file import erase, insert, open_day, tune_for_live_traffic
from .interface import (
    DAY,
    HISTORY_LENGTH,
    Event,
    Interval,
    Records,
    Revision,
    by_day,
    now,
    unforgotten,
)
from .ledger import Ledger

_OF_SITE = "site = (SELECT id FROM sites WHERE name = ?)"
_HISTORY = f"""
    SELECT time, page FROM events
    WHERE {_OF_SITE} AND visitor = ? AND kind <= {kinds.LAST_VIEW_KIND} AND address != 0
    ORDER BY time DESC, revision DESC LIMIT {HISTORY_LENGTH}
"""
_MAX_OPEN_DAYS = 64
_REMEMBERED_VISITORS = 4096
_FIRST_DAY = date(1970, 1, 1)


class _AsStoreError:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if isinstance(error, sqlite3.Error | OSError):
            raise StoreError(f"{self._folder}: {error}") from error


class SqliteStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._folder_name = str(folder)
        self._ledger = Ledger(folder / "ledger.sqlite")
        self._open_days: dict[int, Database] = {}
        self._writing_day = 0
        self._guard = _AsStoreError(folder)
        self._other_days = lru_cache(_REMEMBERED_VISITORS)(self._read_other_days)

    def add(self, events: Mapping[str, Sequence[Event]]) -> int:
        added, today = 0, now() // DAY
        with self._guard:
            if today != self._writing_day:
                self._writing_day = today
                self.close()  # Frees yesterday's cache.
            require_room(self._folder)
            for day, sites in by_day(events).items():
                self._ledger.index_cookie_holders(day, chain.from_iterable(sites.values()))
                with self._day(day).transaction() as connection:
                    if day == today:
                        tune_for_live_traffic(connection)
                    # Read under the day's lock, so that an erasure cannot slip in between.
                    forgotten = self._ledger.forgotten()
                    new = sum(
                        insert(connection, site, unforgotten(rows, forgotten))
                        for site, rows in sites.items()
                    )
                    if not new:
                        connection.rollback()
                added += new
                if new and day != now() // DAY:
                    self._touch()
        return added

    def revisions(self) -> dict[str, dict[int, Revision]]:
        sites: dict[str, dict[int, Revision]] = defaultdict(dict)
        with self._guard:
            for day in self._days():
                for rows in self._day(day).rows("SELECT name, epoch, revision FROM sites"):
                    for name, epoch, number in rows:
                        sites[name][day] = Revision(epoch, number)
        return dict(sites)

    def read(self, site: str, day: int, after: int, upto: int) -> Iterator[list[Event]]:
        query = f"""
            SELECT visitor, time, page, kind, address FROM events
            WHERE {_OF_SITE} AND revision > ? AND revision <= ?
            ORDER BY visitor, time, revision
        """
        with self._guard:
            yield from self._day(day).rows(query, site, after, upto)

    def history(self, site: str, visitor: int) -> list[tuple[int, str]]:
        today = now() // DAY
        with self._guard:
            views = self._views(site, visitor, today)
            # Other days seldom change, and whatever changes them touches the folder.
            with suppress(FileNotFoundError):
                views += self._other_days(
                    site, visitor, today, os.stat(self._folder_name).st_mtime_ns
                )
        return sorted(views, key=itemgetter(0), reverse=True)[:HISTORY_LENGTH]

    def _read_other_days(
        self, site: str, visitor: int, today: int, _: int
    ) -> list[tuple[int, str]]:
        views: list[tuple[int, str]] = []
        for day in self._ledger.days_of(visitor):
            if day != today and len(views) < HISTORY_LENGTH:
                views += self._views(site, visitor, day)
        return views[:HISTORY_LENGTH]

    def _views(self, site: str, visitor: int, day: int) -> list[tuple[int, str]]:
        return next(self._day(day).rows(_HISTORY, site, visitor), [])

    def _touch(self) -> None:
        """The kernel's own time stamps are too coarse to tell two changes apart."""
        with suppress(FileNotFoundError):
            os.utime(self._folder, ns=(time.time_ns(),) * 2)

    def last_view(self, site: str) -> int | None:
        query = f"SELECT max(time) FROM events WHERE {_OF_SITE} AND kind <= ?"
        with self._guard:
            for day in reversed(self._days()):
                for rows in self._day(day).rows(query, site, kinds.LAST_VIEW_KIND):
                    if rows[0][0] is not None:
                        return rows[0][0]
        return None

    def forget(self, visitors: Collection[int]) -> int:
        query = """
            SELECT DISTINCT address FROM events
            WHERE site IN (SELECT id FROM sites) AND visitor = ? AND address != 0
        """
        with self._guard:
            keys = set(visitors)
            for day in self._days():
                for visitor in visitors:
                    keys.update(chain(*chain(*self._day(day).rows(query, visitor))))
            self._ledger.forget(keys)
            erased = sum(erase(self._day(day), keys) for day in self._days())
            for file in self._folder.glob("????-??-??.sqlite.damaged") if erased else ():
                file.unlink(missing_ok=True)  # It may hold them too, and cannot be searched.
            self._touch()
            return erased

    def expire(self, before: int) -> None:
        with self._guard:
            self.close()
            for file in self._folder.glob("????-??-??.sqlite*"):
                if _day_of(file) < before:
                    file.unlink(missing_ok=True)
            self._ledger.expire(before)
            for file in self._folder.glob("????-??-??.sqlite-wal"):
                with suppress(sqlite3.DatabaseError):
                    self._day(_day_of(file)).empty_log()  # A reader may have held up an erasure's.
            self._touch()

    def note(self, source: str, tallies: Mapping[str, int], covered: Iterable[Interval]) -> None:
        with self._guard:
            self._ledger.note(source, tallies, covered)

    def tallies(self) -> dict[str, int]:
        with self._guard:
            return self._ledger.tallies()

    def coverage(self) -> list[Interval]:
        with self._guard:
            return self._ledger.coverage()

    def records(self) -> Records:
        with self._guard:
            return self._ledger.records()

    def watching(self, changed: Callable[[], None]) -> AbstractContextManager[None]:
        from .changes import watching_folder  # Only the miner needs watchdog.

        return watching_folder(self._folder, changed)

    def size(self) -> int:
        total = 0
        for file in self._folder.glob("*.sqlite*"):
            with suppress(FileNotFoundError):
                total += file.stat().st_size
        return total

    def close(self) -> None:
        self._ledger.close()
        for database in self._open_days.values():
            database.close()

    def _days(self) -> list[int]:
        with suppress(FileNotFoundError):
            files = self._folder.iterdir()  # Unlike glob, this reports a denied permission.
            return sorted(_day_of(file) for file in files if file.match("????-??-??.sqlite"))
        return []

    def _day(self, day: int) -> Database:
        if day not in self._open_days:
            for old in [old for old, each in self._open_days.items() if not each.file.exists()]:
                self._open_days.pop(old).close()  # An expired day's space is freed only now.
            if len(self._open_days) >= _MAX_OPEN_DAYS:
                self._open_days.pop(min(self._open_days)).close()
            file = self._folder / f"{_FIRST_DAY + timedelta(day)}.sqlite"
            self._open_days[day] = open_day(file)
        return self._open_days[day]


def _day_of(file: Path) -> int:
    return (date.fromisoformat(file.name[:10]) - _FIRST_DAY).days
