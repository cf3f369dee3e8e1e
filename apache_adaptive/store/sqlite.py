"""The default store: one SQLite file per UTC day, and a ledger beside them."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import date, timedelta
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from pathlib import Path
from types import TracebackType
from typing import TypeVar

from ..errors import StoreError
from ..system.disk_space import has_room, require_room
from ..system.files import touch
from ..units import DAY_US, SECOND_US, now_us
from . import event_kinds
from .day_file import erase, insert, open_day, salvage, tune_for_live_traffic
from .events import Event, by_day, cookie_holders, without_erased
from .interface import HISTORY_LENGTH, Interval, Records, Revision
from .metadata_ledger import Ledger
from .repair import (
    empty_damaged_files,
    needs_salvage,
    recent_damage,
    set_aside_if_damaged,
    waiting_for_salvage,
)
from .sqlite_connection import DAMAGED, Database, is_damage

T = TypeVar("T")

_OF_SITE = "site = (SELECT id FROM sites WHERE name = ?)"
_HISTORY = f"""
    SELECT time, page FROM events
    WHERE {_OF_SITE} AND visitor = ? AND kind <= {event_kinds.LAST_VIEW_KIND} AND address != 0
    ORDER BY time DESC, revision DESC LIMIT {HISTORY_LENGTH}
"""
# More than the default retention, and few enough for the limit on open files.
_MAX_OPEN_DAYS = 64
_CACHED_VISITORS = 4096
_FIRST_DAY = date(1970, 1, 1)


class _AsStoreError:
    """Turns the errors of SQLite and the disk into StoreError.

    It also closes the files. One that was opened while it could not be written stays read-only.
    """

    def __init__(self, folder: Path, close: Callable[[], None]) -> None:
        self._folder = folder
        self._close = close

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if isinstance(error, sqlite3.Error | OSError):
            self._close()
            raise StoreError(f"{self._folder}: {error}") from error


class SqliteStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._folder_name = str(folder)
        self._ledger = Ledger(folder / "ledger.sqlite")
        self._open_days: dict[int, Database] = {}
        self._writing_day = 0
        self._guard = _AsStoreError(folder, self.close)
        self._other_days = lru_cache(_CACHED_VISITORS)(self._read_other_days)

    def add(self, events: Mapping[str, Sequence[Event]]) -> int:
        with self._guard:
            require_room(self._folder)
        counts: list[int] = []  # One for each attempt.
        self._repairing_damage(lambda: counts.append(self._add(events)))
        return sum(counts)

    def _add(self, events: Mapping[str, Sequence[Event]]) -> int:
        added = 0
        today = now_us() // DAY_US
        if today != self._writing_day:
            self._writing_day = today
            self.close()  # Frees yesterday's cache.
        for day, sites in by_day(events).items():
            self._ledger.index_cookie_holders(day, cookie_holders(chain(*sites.values())))
            with self._day(day).transaction() as connection:
                if day == today:
                    tune_for_live_traffic(connection)
                # Read under the day's lock, so that an erasure cannot slip in between.
                forgotten = self._ledger.forgotten()
                new = sum(
                    insert(connection, site, without_erased(rows, forgotten))
                    for site, rows in sites.items()
                )
                if not new:
                    connection.rollback()
            added += new
            if new and day != now_us() // DAY_US:
                touch(self._folder)
        return added

    def revisions(self) -> dict[str, dict[int, Revision]]:
        return self._repairing_damage(self._revisions)

    def _revisions(self) -> dict[str, dict[int, Revision]]:
        sites: dict[str, dict[int, Revision]] = defaultdict(dict)
        for day in self._days():
            for name, epoch, number in self._day(day).rows(
                "SELECT name, epoch, revision FROM sites"
            ):
                sites[name][day] = Revision(epoch, number)
        return dict(sites)

    def read(self, site: str, day: int, after: int, upto: int) -> Iterator[list[Event]]:
        query = f"""
            SELECT visitor, time, page, kind, address FROM events
            WHERE {_OF_SITE} AND revision > ? AND revision <= ?
            ORDER BY visitor, time, revision
        """
        with self._guard:
            yield from self._day(day).chunks(query, site, after, upto)
            self._salvage()  # The day's epoch changes, so that the next reader starts again.

    def history(self, site: str, visitor: int) -> list[tuple[int, str]]:
        today = now_us() // DAY_US
        with self._guard:
            views = self._views(site, visitor, today)
            # Other days seldom change, and whatever changes them touches the folder.
            with suppress(FileNotFoundError):
                folder_stamp = os.stat(self._folder_name).st_mtime_ns
                views += self._other_days(site, visitor, today, folder_stamp)
        return sorted(views, key=itemgetter(0), reverse=True)[:HISTORY_LENGTH]

    def _read_other_days(
        self, site: str, visitor: int, today: int, _folder_stamp: int
    ) -> list[tuple[int, str]]:
        """Cached. The stamp is there only to be part of the key."""
        views: list[tuple[int, str]] = []
        for day in self._ledger.days_of(visitor):
            if day != today and len(views) < HISTORY_LENGTH:
                views += self._views(site, visitor, day)
        return views[:HISTORY_LENGTH]

    def _views(self, site: str, visitor: int, day: int) -> list[tuple[int, str]]:
        return next(self._day(day).chunks(_HISTORY, site, visitor), [])

    def last_view(self, site: str) -> int | None:
        query = f"SELECT max(time) FROM events WHERE {_OF_SITE} AND kind <= ?"
        with self._guard:
            for day in reversed(self._days()):
                for (latest,) in self._day(day).rows(query, site, event_kinds.LAST_VIEW_KIND):
                    if latest is not None:
                        return latest
        return None

    def forget(self, visitors: Collection[int]) -> int:
        counts: list[int] = []
        self._repairing_damage(lambda: self._forget(visitors, counts))
        return sum(counts)

    def _forget(self, visitors: Collection[int], counts: list[int]) -> None:
        query = """
            SELECT DISTINCT address FROM events
            WHERE site IN (SELECT id FROM sites) AND visitor = ? AND address != 0
        """
        keys = set(visitors)
        for day in self._days():
            for visitor in visitors:
                keys.update(address for (address,) in self._day(day).rows(query, visitor))
        self._ledger.forget(keys)
        for day in self._days():
            counts.append(erase(self._day(day), keys))
        empty_damaged_files(self._folder)
        touch(self._folder)

    def expire(self, before: int) -> None:
        with self._guard:
            self.close()
            for file in self._folder.glob("????-??-??.sqlite*"):
                if _day_of(file) < before:
                    file.unlink(missing_ok=True)
            self._ledger.expire(before)
            for file in self._folder.glob(f"ledger*{DAMAGED}"):
                if file.stat().st_mtime * SECOND_US < before * DAY_US:
                    file.unlink()
            for file in self._folder.glob("????-??-??.sqlite-wal"):
                with suppress(sqlite3.DatabaseError):
                    self._day(_day_of(file)).empty_log()  # A reader may have held up an erasure's.
            touch(self._folder)

    def note(self, source: str, tallies: Mapping[str, int], covered: Iterable[Interval]) -> None:
        intervals = list(covered)
        self._repairing_damage(lambda: self._ledger.note(source, tallies, intervals))

    def tallies(self) -> dict[str, int]:
        with self._guard:
            return self._ledger.tallies()

    def coverage(self) -> list[Interval]:
        return self._repairing_damage(self._ledger.coverage)

    def last_written(self) -> int | None:
        with self._guard:
            return self._ledger.last_written()

    def check(self) -> list[str]:
        with self._guard:
            days = [open_day(self._file_of(day)) for day in self._days()]
            set_aside_if_damaged(self._folder, [self._ledger.database, *days])
            self._salvage()
            self._ledger.forgotten()  # Restores the second copy of the erasures, if need be.
            return recent_damage(self._folder)

    def records(self) -> Records:
        with self._guard:
            return self._ledger.records()

    def watching(self, changed: Callable[[], None]) -> AbstractContextManager[None]:
        from .new_event_watcher import watching_folder  # Only the miner needs watchdog.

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
            expired = [old for old, each in self._open_days.items() if not each.file.exists()]
            for old in expired:
                self._open_days.pop(old).close()  # An expired day's space is freed only now.
            if len(self._open_days) >= _MAX_OPEN_DAYS:
                self._open_days.pop(min(self._open_days)).close()
            self._open_days[day] = open_day(self._file_of(day))
        return self._open_days[day]

    def _file_of(self, day: int) -> Path:
        return self._folder / f"{_FIRST_DAY + timedelta(day)}.sqlite"

    def _repairing_damage(self, action: Callable[[], T]) -> T:
        """If the action runs into a damaged file, that is repaired and the action is repeated."""
        with self._guard:
            self._salvage()
            try:
                result = action()
                if not self._salvage():
                    return result
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
                self._salvage()
            return action()

    def _salvage(self) -> bool:
        """Returns whether there was anything to save."""
        if not (needs_salvage(self._folder) and has_room(self._folder)):
            return False
        for damaged, original in waiting_for_salvage(self._folder):
            if original == self._ledger.database.file:
                self._restore_ledger()
            else:
                sites = list(self._revisions())
                only_site = sites[0] if len(sites) == 1 else None
                self._add(salvage(damaged, _day_of(original), only_site))
        touch(self._folder)
        return True

    def _restore_ledger(self) -> None:
        """Only the pipe's events have fractions of a second, so they show what it has covered."""
        holders = "SELECT DISTINCT visitor FROM events WHERE address != 0"
        piped = f"""
            SELECT name, min(time), max(time) FROM events JOIN sites ON site = id
            WHERE time % {SECOND_US} != 0 GROUP BY name
        """
        for day in self._days():
            visitors = [visitor for (visitor,) in self._day(day).rows(holders)]
            self._ledger.index_cookie_holders(day, visitors)
            covered = [Interval(*row) for row in self._day(day).rows(piped)]
            self._ledger.note(f"restored {day}", {}, covered)


def _day_of(file: Path) -> int:
    return (date.fromisoformat(file.name[:10]) - _FIRST_DAY).days
