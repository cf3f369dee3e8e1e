"""Where events are kept: the interface, and the default store in SQLite files."""

from . import event_kinds
from .interface import Event, Interval, Parcel, Revision, Store

__all__ = ["Event", "Interval", "Parcel", "Revision", "Store", "event_kinds"]
