"""The events, such as clicks, that the handler has the pipe record.

It names them in a response header, which Apache logs and the pipe consumer reads. So a store that
is slow to write delays no response.
"""

from enum import StrEnum

from ..store import event_kinds

OUTCOME_HEADER = "Adaptive-Outcome"


class HandlerEvent(StrEnum):
    WIDGET_RAN = "echo"
    SHOWN = "shown"
    SHOWN_HOLDOUT = "shown-holdout"
    CLICK = "click"
    CLICK_HOLDOUT = "click-holdout"
    PROBE = "probe"
    OPTED_OUT = "opt-out"
    FAILED = "failed"  # Tells the handler's own 503 from Apache's, which means a hang.


KIND_OF_HANDLER_EVENT: dict[str, int] = {
    HandlerEvent.WIDGET_RAN: event_kinds.VIEW_IF_FIRST,
    HandlerEvent.SHOWN: event_kinds.SHOWN,
    HandlerEvent.SHOWN_HOLDOUT: event_kinds.SHOWN_HOLDOUT,
    HandlerEvent.CLICK: event_kinds.CLICK,
    HandlerEvent.CLICK_HOLDOUT: event_kinds.CLICK_HOLDOUT,
    HandlerEvent.PROBE: event_kinds.PROBE,
}
