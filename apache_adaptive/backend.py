"""The choice between one server with SQLite and a farm with PostgreSQL. It is made only here."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Protocol

from .config import Settings, Site
from .errors import ConfigError
from .store import EventBatch, Store
from .store.interface import BatchWriter
from .store.sqlite import SqliteStore

if TYPE_CHECKING:
    from .farm.health import FarmHealth
    from .logs.visitor_keys import VisitorKeys
    from .snapshots.storage import Stage


class Coordinator(Protocol):
    """Decides which server crawls and mines, and passes its snapshots on to the others."""

    is_leader: bool

    def turn(self, site: Site, stage: "Stage", wait: bool = True) -> AbstractContextManager[None]:
        """The sole right to publish. What is published meanwhile reaches every server.

        Raises BlockingIOError if another server has the turn and `wait` is false.
        """


class Backend(Protocol):
    def open_store(self) -> Store:
        """A store for one thread's use. Nothing is opened or created until it is needed."""

    def open_batch_writer(
        self, keys: "VisitorKeys", on_problem_change: Callable[[], None]
    ) -> BatchWriter:
        """`on_problem_change` may be called from another thread."""

    def open_coordinator(
        self, on_lead_change: Callable[[], None] | None = None
    ) -> AbstractContextManager[Coordinator]:
        """Only the service gives `on_lead_change`. Without it, a process never tries to lead."""

    def farm_health(self) -> "FarmHealth | None":
        """Raises StoreError if the database cannot be reached."""

    def copy_sqlite_store(self, progress: Callable[[str, int], None]) -> None:
        """For `copy-store`. `progress` gets each site's name, and how many events were new."""


def backend_of(settings: Settings) -> Backend:
    if settings.store == "sqlite":
        return _SingleServer(settings)
    from .farm.backend import Farm  # psycopg is optional.

    return Farm(settings)


def open_store(settings: Settings) -> Store:
    return backend_of(settings).open_store()


def open_batch_writer(
    settings: Settings, keys: "VisitorKeys", on_problem_change: Callable[[], None]
) -> BatchWriter:
    return backend_of(settings).open_batch_writer(keys, on_problem_change)


class _SingleServer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def open_store(self) -> Store:
        return SqliteStore(self._settings.state_dir / "store")

    def open_batch_writer(
        self, keys: "VisitorKeys", on_problem_change: Callable[[], None]
    ) -> BatchWriter:
        return _DirectWriter(self.open_store())

    def open_coordinator(
        self, on_lead_change: Callable[[], None] | None = None
    ) -> AbstractContextManager[Coordinator]:
        return nullcontext(_AlwaysLeader())

    def farm_health(self) -> None:
        return None

    def copy_sqlite_store(self, progress: Callable[[str, int], None]) -> None:
        raise ConfigError("store: is sqlite; set it to the postgresql:// URL to copy to")


class _DirectWriter:
    problem: str | None = None

    def __init__(self, store: Store) -> None:
        self._store = store

    def write(self, batch: EventBatch) -> None:
        batch.write_to(self._store)

    def close(self) -> None:
        self._store.close()


class _AlwaysLeader:
    is_leader = True

    def turn(self, site: Site, stage: "Stage", wait: bool = True) -> AbstractContextManager[None]:
        return nullcontext()
