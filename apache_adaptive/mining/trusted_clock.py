"""The time by which views expire. A wall clock that jumps far ahead must not erase them all."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..store import Store
from ..system.clock import Moment, read_clock
from ..system.files import write_atomically
from ..units import DAY

FORMAT = 1
_FILE = "clock.json"
_LARGEST_TRUSTED_JUMP = 2 * DAY
# A larger jump is accepted once it has stood for this long, so that a weekend is not enough.
_DAYS_UNTIL_ACCEPTED = 3


class _Record(NamedTuple):
    """
    trusted: the last reading, with the trusted time in place of the wall clock's.
    seconds_apart: for how many seconds of running the two have been far apart.
    """

    trusted: Moment
    seconds_apart: float


def trusted_now(state_dir: Path, store: Store) -> float:
    """Seconds since 1970: the wall clock's, unless that has jumped far."""
    return _current_record(state_dir, store).trusted.wall


def record_trusted_time(state_dir: Path, store: Store) -> float:
    """`trusted_now` for the service, which also writes it down."""
    record = _current_record(state_dir, store)
    stored = {"format": FORMAT, "trusted": record.trusted, "doubted_for": record.seconds_apart}
    with suppress(OSError):  # Expiry must also work on a full disk.
        write_atomically(state_dir / _FILE, json.dumps(stored).encode())
    return record.trusted.wall


def clock_warning(state_dir: Path, store: Store) -> str | None:
    record = _read(state_dir)
    if record is None or not record.seconds_apart:
        return None
    jump = time.time() - trusted_now(state_dir, store)
    if abs(jump) <= _LARGEST_TRUSTED_JUMP:
        return None
    direction = "ahead of" if jump > 0 else "behind"
    return (
        f"the clock is {abs(jump) / DAY:,.0f} days {direction} what the service last knew; if it "
        f"is wrong, correct it. Expiry follows it after {_DAYS_UNTIL_ACCEPTED} days"
    )


def _current_record(state_dir: Path, store: Store) -> _Record:
    clock = read_clock()
    last = _read(state_dir) or _first_record(clock, store)
    if abs(clock.jump_since(last.trusted)) <= _LARGEST_TRUSTED_JUMP:
        return _Record(clock, 0)
    passed = clock.seconds_since(last.trusted)
    seconds_apart = 1.0  # The jump has just been noticed.
    if last.seconds_apart:
        seconds_apart = last.seconds_apart + passed
    if seconds_apart >= _DAYS_UNTIL_ACCEPTED * DAY:
        return _Record(clock, 0)
    return _Record(clock._replace(wall=last.trusted.wall + passed), seconds_apart)


def _first_record(clock: Moment, store: Store) -> _Record:
    """The store knows on which day it was last written to."""
    day = store.last_written()
    if day is None:
        return _Record(clock, 0)
    return _Record(clock._replace(wall=day * DAY), 0)


def _read(state_dir: Path) -> _Record | None:
    with suppress(OSError, ValueError, TypeError, KeyError):
        stored = json.loads((state_dir / _FILE).read_bytes())
        if stored["format"] == FORMAT:
            return _Record(Moment(*stored["trusted"]), stored["doubted_for"])
    return None
