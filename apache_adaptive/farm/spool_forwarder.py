"""The pipe's way to PostgreSQL: through the spool, so that the pipe never waits for it."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from ..config import Settings
from ..errors import StoreError, is_a_bug
from ..store.interface import EventBatch
from .heartbeats import ProcessRole, send_heartbeat
from .spool import Spool
from .store import PostgresStore

_RETRY_SECONDS = 1
# After a reload, the old consumer may leave segments behind when this one is already idle.
_POLL_SECONDS = 3
_HEARTBEAT_SECONDS = 30
_CLOSING_SECONDS = 15


class SpoolForwarder:
    """A thread that empties the spool. It calls `on_problem_change` whenever `problem` changes."""

    def __init__(
        self, settings: Settings, fingerprint: str, on_problem_change: Callable[[], None]
    ) -> None:
        self._settings = settings
        self._fingerprint = fingerprint
        self._on_problem_change = on_problem_change
        self._store = PostgresStore(settings.store)
        self._spool = Spool(settings.state_dir)
        self._has_work = threading.Event()
        self._closing = threading.Event()
        self._last_heartbeat: float | None = None
        self.problem: str | None = None
        self._thread = threading.Thread(target=self._run, name="spool forwarder", daemon=True)
        self._thread.start()

    def write(self, batch: EventBatch) -> None:
        """Raises StoreError only if neither the spool nor the database takes it."""
        try:
            self._spool.append(batch)
        except OSError as refusal:
            try:
                batch.write_to(self._store)
            except StoreError as error:
                raise StoreError(f"{error}; the spool cannot help: {refusal.strerror}") from None
        self._has_work.set()

    def close(self) -> None:
        """What cannot be sent now stays in the spool, for the next consumer."""
        self._spool.seal()
        self._closing.set()
        self._has_work.set()
        if not self.problem:
            self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        with closing(self._store):
            while not self._closing.is_set():
                self._has_work.clear()
                self._attempt()
                if self.problem:
                    self._closing.wait(_RETRY_SECONDS)
                else:
                    self._has_work.wait(_POLL_SECONDS)
            self._attempt()

    def _attempt(self) -> None:
        before = self.problem
        try:
            self._send()
            self.problem = None
        except Exception as error:  # Whatever it is, the spool keeps the events.
            reason = f"unexpected {error!r}" if is_a_bug(error) else error
            self.problem = f"{reason}; views wait in the spool"
        if self.problem != before:
            self._on_problem_change()

    def _send(self) -> None:
        # The backlog goes first. While it fails, the open segment grows, and files stay few.
        sent = self._spool.send(self._store)
        self._spool.seal()
        sent += self._spool.send(self._store)
        last = self._last_heartbeat
        is_due = last is None or (sent and time.monotonic() > last + _HEARTBEAT_SECONDS)
        if is_due or self.problem:  # After a problem, it also shows that the database is back.
            with self._store.database.connection() as connection:
                send_heartbeat(connection, self._settings, ProcessRole.PIPE, self._fingerprint)
            self._last_heartbeat = time.monotonic()
