"""Which events an import leaves out because of what the pipe has seen."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from ..config import Settings
from ..store import Event, Store
from ..store.events import ADDRESS, TIME, VISITOR
from ..units import SECOND_US
from .opt_out_list import read_opt_outs, unread_periods


class ImportFilter:
    """It reads the state once, when it is made."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._needs_consent = settings.cookie.mode == "consent"
        self._opted_out = read_opt_outs(settings.state_dir)
        self._unread = _Periods(unread_periods(settings.state_dir))
        by_site = defaultdict(list)
        for site, first, last in store.coverage():
            # A log file has whole seconds.
            by_site[site].append((first // SECOND_US * SECOND_US, last + 1))
        self._piped = {site: _Periods(periods) for site, periods in by_site.items()}

    def without_piped(self, site: str, events: list[Event]) -> list[Event]:
        """By time: the pipe stores finer times and cookie keys, so its events have other keys."""
        if site not in self._piped:
            return events
        piped = self._piped[site]
        return [event for event in events if event[TIME] not in piped]

    def without_opted_out(self, site: str, events: list[Event]) -> list[Event]:
        """A cookie shows that a visitor has not opted out. Nothing else does where consent is
        asked for, or where no consumer saw the line."""
        consent_since = math.inf
        if self._needs_consent and site in self._piped:
            consent_since = self._piped[site].start
        if not (self._opted_out or self._unread) and consent_since == math.inf:
            return events

        def may_be_stored(event: Event) -> bool:
            if event[ADDRESS]:  # It has a cookie.
                return True
            is_unknown = event[TIME] >= consent_since or event[TIME] in self._unread
            return not is_unknown and event[VISITOR] not in self._opted_out

        return list(filter(may_be_stored, events))


class _Periods:
    """From (start, end) pairs in order of start. They may overlap."""

    def __init__(self, periods: Iterable[tuple[int, int]]) -> None:
        self._edges: list[int] = []  # Starts and ends by turns.
        for start, end in periods:
            if self._edges and start <= self._edges[-1]:
                self._edges[-1] = max(self._edges[-1], end)
            else:
                self._edges += [start, end]

    def __bool__(self) -> bool:
        return bool(self._edges)

    def __contains__(self, time: int) -> bool:
        return bisect_right(self._edges, time) % 2 == 1

    @property
    def start(self) -> int:
        return self._edges[0]
