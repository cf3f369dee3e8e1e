"""A connection that is made on demand, remade after a failure, and never waited on for long."""

import select
import threading
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.waiting import Ready, Wait

from ..errors import StoreError
from .schema import ensure_tables

T = TypeVar("T")

TIMEOUT_SECONDS = 10.0

_DEFAULTS = {
    "connect_timeout": "4",
    "fallback_application_name": "apache-adaptive",
    "target_session_attrs": "read-write",
    "keepalives_idle": "30",
}
# Today's partition outgrows its statistics, which would then make a scan look cheap. The
# timeouts free the locks of a server that has vanished.
_CONNECTION_SETTINGS = """
    SET search_path = adaptive;
    SET client_encoding = 'UTF8';
    SET default_transaction_isolation = 'read committed';
    SET enable_seqscan = off;
    SET jit = off;
    SET lock_timeout = '10s';
    SET idle_in_transaction_session_timeout = '20s';
    SET tcp_keepalives_idle = 10;
    SET tcp_keepalives_interval = 3;
    SET tcp_keepalives_count = 3
"""
_BAD_URL = (
    "store: the URL cannot be read; write postgresql://USER:PASSWORD@HOST/DATABASE, with any "
    "@, / or % in the password as %40, %2F or %25"
)


class Connection(psycopg.Connection[Any]):
    """Gives up on a server that is silent for `timeout` seconds.

    No setting can do that. statement_timeout needs the server to be running, and TCP's timeouts
    are satisfied by the kernel of one that hangs. So this replaces psycopg's loop that waits.
    """

    timeout = TIMEOUT_SECONDS
    timed_out = False

    def wait(self, gen: Generator[Any, Any, T], *_: Any, **__: Any) -> T:
        try:
            wanted = next(gen)
            while ready := self.ready(wanted, self.timeout):
                wanted = gen.send(ready)
        except StopIteration as done:
            return done.value
        self.timed_out = True
        self.pgconn.finish()
        raise psycopg.OperationalError("no answer")

    def ready(self, wanted: int, seconds: float) -> int:
        """Waits until the socket can be read or written, as `wanted`. 0 if the time runs out."""
        events = 0
        if wanted & Wait.R:
            events |= select.POLLIN
        if wanted & Wait.W:
            events |= select.POLLOUT
        poll = select.poll()
        poll.register(self.pgconn.socket, events)
        for _, found in poll.poll(1000 * seconds):
            ready = 0
            if found & select.POLLIN:
                ready |= Ready.R
            if found & select.POLLOUT:
                ready |= Ready.W
            return ready or wanted  # After an error, libpq finds out which by trying.
        return 0

    def rows(self, query: str, *arguments: object) -> list[Any]:
        return self.execute(query, arguments or None).fetchall()

    def row(self, query: str, *arguments: object) -> tuple[Any, ...]:
        (row,) = self.rows(query, *arguments)
        return row

    def value(self, query: str, *arguments: object) -> Any:
        """The first column of the only row."""
        return self.row(query, *arguments)[0]


class ConnectionManager:
    """Threads take turns. Every failure is a StoreError, which never shows the password."""

    def __init__(self, url: str) -> None:
        self._parameters: dict[str, Any] = _DEFAULTS | _parsed(url)
        host, port, name = (self._parameters.get(key, "") for key in ("host", "port", "dbname"))
        server = f"{host}:{port}" if port else host
        self.where = f"postgresql://{server}/{name}"
        self._connection: Connection | None = None
        self._attempt: Future[Connection] | None = None
        self._lock = threading.RLock()

    @contextmanager
    def connection(self, timeout: float = TIMEOUT_SECONDS) -> Iterator[Connection]:
        """Any exception ends the connection, and so its transaction and its locks."""
        with self._lock:
            connection = None
            try:
                connection = self._connected(timeout)
                connection.timeout = timeout
                yield connection
            except (psycopg.Error, TimeoutError) as error:
                self._disconnect()
                silent = isinstance(error, TimeoutError) or (connection and connection.timed_out)
                reason = f"no answer in {timeout:g} s" if silent else _first_line(error)
                raise StoreError(f"{self.where}: {reason}") from None
            except BaseException:
                self._disconnect()
                raise

    @contextmanager
    def transaction(self, timeout: float = TIMEOUT_SECONDS) -> Iterator[Connection]:
        with self.connection(timeout) as connection:
            connection.execute("BEGIN")
            yield connection
            connection.execute("COMMIT")

    def close(self) -> None:
        with self._lock:
            self._disconnect()
            if self._attempt:
                self._take_attempt().add_done_callback(_discard)

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connected(self, timeout: float) -> Connection:
        """Connects in a thread, as neither DNS nor libpq can be told to give up so soon."""
        if self._attempt and self._attempt.done():  # It outlasted the caller that started it.
            with suppress(psycopg.Error, StoreError):
                self._connection = self._take_attempt().result()
        if self._connection and not _is_alive(self._connection):
            self._disconnect()
        if self._connection is None:
            if self._attempt is None:
                self._attempt = Future()
                threading.Thread(target=self._connect, args=[self._attempt], daemon=True).start()
            self._attempt.exception(timeout)  # Waits. On TimeoutError, the attempt goes on.
            self._connection = self._take_attempt().result()
        return self._connection

    def _take_attempt(self) -> Future[Connection]:
        attempt = self._attempt
        assert attempt is not None
        self._attempt = None
        return attempt

    def _connect(self, attempt: Future[Connection]) -> None:
        connection = None
        try:
            connection = Connection.connect(autocommit=True, **self._parameters)
            connection.execute(_CONNECTION_SETTINGS)
            ensure_tables(connection, self.where)
        except Exception as error:
            if connection:
                connection.close()
            is_known = isinstance(error, psycopg.Error | StoreError)
            attempt.set_exception(error if is_known else StoreError(f"{self.where}: {error}"))
        else:
            attempt.set_result(connection)


def array_of(numbers: Iterable[int]) -> str:
    """psycopg adapts a list item by item, which is slow where it has no C extension."""
    return f"{{{','.join(map(str, numbers))}}}"


def rows_of(columns: Sequence[list[Any] | None]) -> list[Any]:
    """From a result of json_agg for each column. That gives NULL where there are no rows."""
    return list(zip(*(column or () for column in columns), strict=True))


def _discard(attempt: Future[Connection]) -> None:
    if not attempt.exception():
        attempt.result().close()


def _is_alive(connection: Connection) -> bool:
    """A server that has gone away leaves a last message and the end of the stream to be read."""
    try:
        while connection.ready(Wait.R, 0):
            connection.pgconn.consume_input()
    except psycopg.OperationalError:
        return False
    return True


def _parsed(url: str) -> dict[str, Any]:
    """libpq quotes a URL that it cannot read, and takes a stray part of a password for a name."""
    try:
        parameters = conninfo_to_dict(url)
    except (psycopg.Error, ValueError):
        raise StoreError(_BAD_URL) from None
    if any("@" in str(parameters.get(key)) for key in ("host", "port", "dbname")):
        raise StoreError(_BAD_URL)
    return parameters


def _first_line(error: Exception) -> str:
    """The later lines may quote a row."""
    return " ".join(str(error).partition("\n")[0].split())
