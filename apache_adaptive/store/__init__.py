"""Where events are kept: the interface, and the default store in SQLite files."""

from . import event_kinds
from .events import Event
from .interface import EventBatch, Interval, Revision, Store

__all__ = ["Event", "EventBatch", "Interval", "Revision", "Store", "event_kinds"]
