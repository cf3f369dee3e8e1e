"""Events in, events out; rotation, expiry and erasure."""

from ..config import Settings
from . import kinds
from .interface import DAY, SECOND, Event, Interval, Revision, Store, now

__all__ = ["DAY", "SECOND", "Event", "Interval", "Revision", "Store", "kinds", "now", "open_store"]


def open_store(settings: Settings) -> Store:
    """A store for one thread's use. Nothing is opened or created until it is needed."""
    from .sqlite import SqliteStore

    return SqliteStore(settings.state_dir / "store")
