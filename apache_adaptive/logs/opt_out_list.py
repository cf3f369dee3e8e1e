"""Who has opted out. Apache's own log does not show it, so an import looks them up here.

Only an address key and a day are kept: no page, and no time.
"""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ..config import Settings
from ..errors import StoreError
from ..store.damaged_file_reader import readable_records
from ..store.sqlite_connection import SET_ASIDE, Database
from ..units import DAY_US, SECOND_US, now_us
from .formats import hide_escaped_quotes
from .handler_events import HandlerEvent
from .visitor_keys import VisitorKeys, client_address

FORMAT = 1

_SCHEMA = "CREATE TABLE opted_out (visitor INTEGER PRIMARY KEY, day INT)"
_MOST_REMEMBERED = 50_000
_UNREAD_FILE = "unread.v1"
# Each mark stands for three seconds of lines, and for those that the failed consumer had taken.
_UNREAD_SECONDS = 5
# In the piped line: the vhost, the address, X-Forwarded-For and the user agent.
_OPTED_OUT_LINE = re.compile(
    rf"""^1\t\d+\t(\S*)\t(\S*)\t([^\t]*)\t(?:[^\t]*\t){{3}}
    (?=off\t|.*\t{HandlerEvent.OPTED_OUT}$)[^\t]*\t[^\t]*\t([^\t]*)\t""".encode(),
    re.MULTILINE | re.VERBOSE,
)


class OptOuts:
    """The pipe's buffer shows it every line, also those that it has to drop."""

    def __init__(self) -> None:
        self._pending: set[tuple[bytes, ...]] = set()
        self._saved: set[tuple[bytes, ...]] = set()
        self._saved_at = now_us()

    def observe(self, lines: bytes) -> None:
        has_any = b"\toff\t" in lines or HandlerEvent.OPTED_OUT.encode() in lines
        if has_any and len(self._pending) < _MOST_REMEMBERED:
            self._pending.update(set(_OPTED_OUT_LINE.findall(lines)) - self._saved)

    def save(self, settings: Settings, keys: VisitorKeys) -> None:
        clients = self._pending.copy()  # The buffer's thread may add more meanwhile.
        taken_at = now_us()
        today = taken_at // DAY_US
        rows = [(key, today) for client in clients for key in _keys(settings, keys, client)]
        if rows:
            with _opened(settings.state_dir) as database, database.transaction() as connection:
                connection.executemany("INSERT OR REPLACE INTO opted_out VALUES (?, ?)", rows)
        if len(self._saved) >= _MOST_REMEMBERED:
            self._saved = set()
        self._saved |= clients
        self._pending -= clients
        self._saved_at = taken_at

    def close(self, state_dir: Path) -> None:
        """If some could not be saved, the time since the last that were counts as unread."""
        if self._pending:
            marks = range(self._saved_at // SECOND_US, now_us() // SECOND_US + 1, _UNREAD_SECONDS)
            with suppress(OSError), (state_dir / _UNREAD_FILE).open("a") as stream:
                stream.writelines(f"{mark}\n" for mark in marks)


def read_opt_outs(state_dir: Path) -> set[int]:
    with _opened(state_dir) as database:
        rows = database.rows("SELECT visitor FROM opted_out")
        for damaged in database.file.parent.glob(f"*{SET_ASIDE}"):
            rows += readable_records(damaged)
    return {visitor for visitor, *_ in rows}


def unread_periods(state_dir: Path) -> list[tuple[int, int]]:
    """When conf/server.conf threw lines away, for want of a consumer. In order of time."""
    with suppress(FileNotFoundError):
        marks = sorted(map(int, re.findall(rb"\d+", (state_dir / _UNREAD_FILE).read_bytes())))
        return [
            ((mark - _UNREAD_SECONDS) * SECOND_US, (mark + _UNREAD_SECONDS) * SECOND_US)
            for mark in marks
        ]
    return []


def expire_opt_outs(state_dir: Path, before: int) -> None:
    """`before` is a day."""
    with _opened(state_dir) as database:
        if database.file.exists():
            with database.transaction() as connection:
                connection.execute("DELETE FROM opted_out WHERE day < ?", (before,))
        damaged = database.file.parent.glob(f"*{SET_ASIDE}*")
        for file in (*damaged, *state_dir.glob(_UNREAD_FILE)):
            if file.stat().st_mtime * SECOND_US < before * DAY_US:
                file.unlink()


def _keys(settings: Settings, keys: VisitorKeys, client: tuple[bytes, ...]) -> list[int]:
    """As a log with user agents gives it, and as one without."""
    vhost, peer, forwarded, agent = (hide_escaped_quotes(f.decode("latin-1")) for f in client)
    if settings.site_serving(vhost) is None:  # On a site that is left out, all lines are "off".
        return []
    address = client_address(peer, forwarded, settings.logs.trusted_proxies)
    return [keys.of_address(address, agent), keys.of_address(address, "")]


@contextmanager
def _opened(state_dir: Path) -> Iterator[Database]:
    file = state_dir / "opt-outs" / "opt-outs.sqlite"
    try:
        with closing(Database(file, _SCHEMA, FORMAT)) as database:
            yield database
    except (sqlite3.Error, OSError) as error:
        raise StoreError(f"{file}: {error}") from None
