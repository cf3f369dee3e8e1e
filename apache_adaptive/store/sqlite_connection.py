"""Opening versioned SQLite files that several processes share."""

import logging
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import StoreError
from ..system.files import creating, locked, make_folder

# The endings of a damaged file before and after its contents have been saved.
SET_ASIDE = ".unsalvaged"
DAMAGED = ".damaged"

_BUSY_SECONDS = 5
_CHECKPOINT_WAIT_MS = 200
_ROWS_AT_ONCE = 20_000

log = logging.getLogger(__name__)


class Database:
    """One file in WAL mode. It is reopened if another process removes or replaces it."""

    def __init__(self, file: Path, schema: str, version: int) -> None:
        self.file = file
        self._name = str(file)
        self._schema = schema
        self._version = version
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self.openings = 0  # Changes whenever the file may have become another.

    def existing(self) -> sqlite3.Connection | None:
        try:
            inode = os.stat(self._name).st_ino
        except FileNotFoundError:
            self.close()
            return None
        if self._connection is None or inode != self._inode:
            self.close()
            self._inode = inode
            self._connection = self._open()
            self.openings += 1
        return self._connection

    def created(self) -> sqlite3.Connection:
        while (connection := self.existing()) is None:
            self._create()
        return connection

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Commits on success. A damaged file is set aside, so that the next attempt succeeds."""
        try:
            with self.created() as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                self.set_aside(error)
            raise

    def empty_log(self) -> None:
        """Moves the write-ahead log into the file, unless a reader is slow to make way."""
        if connection := self.existing():
            connection.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_WAIT_MS}")
            try:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                connection.execute(f"PRAGMA busy_timeout = {1000 * _BUSY_SECONDS}")

    def rows(self, query: str, *arguments: object) -> list[Any]:
        """As `chunks`, but all at once."""
        return [row for chunk in self.chunks(query, *arguments) for row in chunk]

    def chunks(self, query: str, *arguments: object) -> Iterator[list[Any]]:
        """The rows, in lists. A missing file has none, and a damaged one is set aside."""
        try:
            if connection := self.existing():
                cursor = connection.execute(query, arguments)
                while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                    yield rows
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self.set_aside(error)

    def set_aside(self, error: Exception) -> None:
        """With its write-ahead log. Another process may have done so, and begun a new file."""
        aside = f"{self._name}.{time.time_ns()}{SET_ASIDE}"
        with locked(self.file.parent / "damage.lock"), suppress(FileNotFoundError):
            if os.stat(self._name).st_ino == self._inode:
                log.warning("%s: %s; what can be read of it will be kept", self.file, error)
                with suppress(FileNotFoundError):
                    os.rename(f"{self._name}-wal", f"{aside}-wal")
                Path(f"{self._name}-shm").unlink(missing_ok=True)
                os.rename(self._name, aside)
        self.close()
        self.openings += 1

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.file.absolute().as_uri()}?mode=rw",
            timeout=_BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version == 0:
            raise sqlite3.DatabaseError("the file is empty")
        if version != self._version:
            raise StoreError(f"{self.file}: has format {version}; upgrade apache-adaptive")
        connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        return connection

    def _create(self) -> None:
        """Atomically, so that nobody sees a file without its tables."""
        make_folder(self.file.parent)
        with creating(self.file) as draft, closing(sqlite3.connect(draft)) as connection:
            connection.executescript(
                f"PRAGMA synchronous = OFF; BEGIN; {self._schema};"
                f"PRAGMA user_version = {self._version}; COMMIT; PRAGMA journal_mode = WAL"
            )


def is_damage(error: Exception) -> bool:
    """Locks and full disks raise subclasses; corruption raises DatabaseError itself.

    The exception is a damaged byte within a text, for which Python gives only this message.
    """
    return type(error) is sqlite3.DatabaseError or "Could not decode to UTF-8" in str(error)


def check_integrity(file: Path) -> None:
    """Raises sqlite3.DatabaseError on damage. A new connection has no cache to hide it."""
    uri = f"{file.absolute().as_uri()}?mode=rw"
    with closing(sqlite3.connect(uri, timeout=_BUSY_SECONDS, uri=True)) as connection:
        (finding,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if finding != "ok":
        raise sqlite3.DatabaseError("the file is damaged")


def connect_to_copy(file: Path) -> sqlite3.Connection:
    """For a file that never changes. No lock is taken, and no other file is made."""
    uri = f"{file.absolute().as_uri()}?mode=ro&immutable=1"
    return sqlite3.connect(uri, check_same_thread=False, uri=True)
