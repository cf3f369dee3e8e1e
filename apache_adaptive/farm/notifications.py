"""LISTEN and NOTIFY, by which servers hear of new events, snapshots and shown pages."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from psycopg.waiting import Wait

from ..errors import StoreError
from .connection import Connection, ConnectionManager
from .schema import SHOWN_CHANNEL

_RETRY_SECONDS = 1
# Under heavy traffic, notifications gather for this long.
_PAUSE_SECONDS = 0.1
# A silent server is asked this often whether it is still there.
_QUIET_SECONDS = 5


@contextmanager
def listening(url: str, channels: Mapping[str, Callable[[str], None]]) -> Iterator[None]:
    """Calls each channel's function with the payloads, and outlasts outages.

    It also calls it with an empty one on connecting, as some may have been missed.
    """
    database = ConnectionManager(url)
    stopped = threading.Event()

    def notify(channel: str, payload: str) -> None:
        if not stopped.is_set():
            channels[channel](payload)

    def listen() -> None:
        with database.connection() as connection:
            connection.add_notify_handler(lambda note: notify(note.channel, note.payload))
            for channel in channels:
                connection.execute(f"LISTEN {channel}")
                notify(channel, "")
            while not stopped.wait(_PAUSE_SECONDS):
                connection.ready(Wait.R, _QUIET_SECONDS)
                connection.execute("SELECT")  # psycopg hands over notifications during a query.

    def run() -> None:
        with closing(database):
            while not stopped.is_set():
                with suppress(StoreError):
                    listen()
                stopped.wait(_RETRY_SECONDS)

    threading.Thread(target=run, name="listener", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def notify_shown(connection: Connection, site: str, names: Collection[str]) -> None:
    """Each payload is a site's name, a space, and a page's name."""
    query = f"SELECT count(pg_notify('{SHOWN_CHANNEL}', payload)) FROM unnest(%s::text[]) payload"
    connection.execute(query, [[f"{site} {name}" for name in names]])
