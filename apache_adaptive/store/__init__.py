"""Events in, events out; rotation, expiry and erasure."""

from ..config import Settings
from . import kinds
from .interface import Event, Interval, Revision, Store

__all__ = [
    "Event",
    "Interval",
    "Revision",
    "Store",
    "is_shared",
    "kinds",
    "open_store",
]


def is_shared(settings: Settings) -> bool:
    """Whether this server is one of a farm, whose store is PostgreSQL."""
    return settings.store != "sqlite"


def open_store(settings: Settings) -> Store:
    """A store for one thread's use. Nothing is opened or created until it is needed."""
    if is_shared(settings):
        from .postgresql.store import PostgresStore

        return PostgresStore(settings.store)
    from .sqlite import SqliteStore

    return SqliteStore(settings.state_dir / "store")
