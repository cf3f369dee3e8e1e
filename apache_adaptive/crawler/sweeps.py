"""When an edit has every article checked again.

No list shows a change of access rules, and many sites have no list. But form spam looks like an
edit, so sweeps that find nothing come ever less often.
"""

import math

from ..units import MINUTE

_LEAST_INTERVAL = MINUTE
# After so many that have found nothing, each wait is this many times the last.
_FREE_SWEEPS = 2
_BACKOFF = 4


class Sweeps:
    """Times are seconds since 1970. Articles that were fetched before `started` are due."""

    def __init__(self, recheck: float) -> None:
        self.started = 0.0
        self.due = math.inf
        self._recheck = recheck
        self._in_vain = 0
        self._asked_for = 0.0

    def ask_for(self, earliest: float) -> None:
        if earliest > self._asked_for + self._recheck:  # Spam would not have paused.
            self.note_real_edit()
        self._asked_for = earliest
        self.due = min(self.due, max(earliest, self.started + self._interval()))

    def note_real_edit(self) -> None:
        self._in_vain = 0

    def start_if_due(self, now: float) -> bool:
        if now < self.due:
            return False
        self.started, self.due = now, math.inf
        self._in_vain += 1
        return True

    def _interval(self) -> float:
        backed_off = _LEAST_INTERVAL * _BACKOFF ** max(0, self._in_vain - _FREE_SWEEPS)
        return min(backed_off, max(self._recheck, _LEAST_INTERVAL))
