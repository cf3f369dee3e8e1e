"""The time by which the service expires views. A wrong clock must not erase them all."""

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
# A larger jump forward is believed only once it has stood for as long as a weekend lasts.
_BELIEVED_JUMP, _DOUBT_DAYS = 2 * DAY, 3

_FILE = "clock.json"


class _Record(NamedTuple):
    """trusted: the last reading, with the time that was believed in place of the wall's.
    doubted_for: for how many seconds of running the wall clock had been far ahead of it.
    """

    trusted: Moment
    doubted_for: float


def trusted_now(state_dir: Path, store: Store) -> float:
    """Seconds since 1970: the wall clock's, unless that has jumped far."""
    return _follow(state_dir, store).trusted.wall


def record_trusted_time(state_dir: Path, store: Store) -> float:
    """`trusted_now` for the service, which also notes it."""
    record = _follow(state_dir, store)
    with suppress(OSError):  # Expiry must also work on a full disk.
        content = json.dumps({"format": FORMAT, **record._asdict()})
        write_atomically(state_dir / _FILE, content.encode())
    return record.trusted.wall


def clock_warning(state_dir: Path, store: Store) -> str | None:
    noted = _read(state_dir)
    if not (noted and noted.doubted_for):
        return None
    days = (time.time() - trusted_now(state_dir, store)) / DAY
    if abs(days) * DAY <= _BELIEVED_JUMP:
        return None
    return (
        f"the clock is {abs(days):,.0f} days {'ahead of' if days > 0 else 'behind'} what the "
        f"service last knew; if it is wrong, correct it. Expiry follows it after {_DOUBT_DAYS} days"
    )


def _follow(state_dir: Path, store: Store) -> _Record:
    clock = read_clock()
    last = _read(state_dir) or _first_record(clock, store)
    passed = clock.seconds_since(last.trusted)
    doubted_for = last.doubted_for + passed if last.doubted_for else 1
    if abs(clock.jump_since(last.trusted)) <= _BELIEVED_JUMP or doubted_for >= _DOUBT_DAYS * DAY:
        return _Record(clock, 0)
    return _Record(clock._replace(wall=last.trusted.wall + passed), doubted_for)


def _first_record(clock: Moment, store: Store) -> _Record:
    """The store knows on which day it was last written to."""
    day = store.last_written()
    return _Record(clock if day is None else clock._replace(wall=day * DAY), 0)


def _read(state_dir: Path) -> _Record | None:
    with suppress(OSError, ValueError, TypeError, KeyError):
        stored = json.loads((state_dir / _FILE).read_bytes())
        if stored["format"] == FORMAT:
            return _Record(Moment(*stored["trusted"]), stored["doubted_for"])
    return None
