"""Events to human sessions: timeouts and robot behaviour."""

from .event_columns import Cursor, Events, only_grew, read_events, without_excluded
from .splitting import Sessions, owners, split_sessions
from .vocabulary import Vocabulary

__all__ = [
    "Cursor",
    "Events",
    "Sessions",
    "Vocabulary",
    "only_grew",
    "owners",
    "read_events",
    "split_sessions",
    "without_excluded",
]
