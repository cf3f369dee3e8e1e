"""Being woken by NOTIFY."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from psycopg.waiting import Wait

from ...errors import StoreError
from .link import Link

_RETRY_SECONDS = 1
# Under heavy traffic, notifications gather for this long.
_PAUSE_SECONDS = 0.1
# A silent server is asked this often whether it is still there.
_QUIET_SECONDS = 5


@contextmanager
def listening(url: str, channel: str, notified: Callable[[], None]) -> Iterator[None]:
    """Outlasts outages. `notified` is also called on connecting, as news may have been missed."""
    link, stopped = Link(url), threading.Event()

    def notify(_: object = None) -> None:
        if not stopped.is_set():
            notified()

    def listen() -> None:
        with link.session() as session:
            session.add_notify_handler(notify)
            session.execute(f"LISTEN {channel}")
            notify()
            while not stopped.wait(_PAUSE_SECONDS):
                session.ready(Wait.R, _QUIET_SECONDS)
                session.execute("SELECT")  # psycopg hands over notifications during a query.

    def run() -> None:
        with closing(link):
            while not stopped.is_set():
                with suppress(StoreError):
                    listen()
                stopped.wait(_RETRY_SECONDS)

    threading.Thread(target=run, name=channel, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
