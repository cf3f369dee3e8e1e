"""How much of the site's time the crawl may take."""

import time
from enum import Enum, auto

from ..config import CrawlSettings

# After a quiet spell, this many seconds of fetches may follow each other.
_BURST_SECONDS = 60
# An allowance that has run out resumes with this much, so that fetches come in batches.
_BATCH_SECONDS = 0.5


class WorkKind(Enum):
    PRIORITY = auto()  # A page that was just shown, that the log doubts, or that may have changed.
    RENEWAL = auto()  # A page whose lease is running out.
    RECHECK = auto()  # Any URL whose turn has come.
    NEW = auto()


class TimeBudget:
    """Seconds of the site's time, which accrue at `share` of the time that passes."""

    def __init__(self, share: float, most: float) -> None:
        self._share, self._most = share, most
        self._left, self._counted = most, time.monotonic()

    def spend(self, seconds: float) -> None:
        now = time.monotonic()
        self._left = min(self._most, self._left + (now - self._counted) * self._share) - seconds
        self._counted = now

    def seconds_to_wait(self) -> float:
        if self._left > 0:
            return 0
        resumes = self._counted + (min(_BATCH_SECONDS, self._most) - self._left) / self._share
        return max(0, resumes - time.monotonic())


class RateLimiter:
    """One request at a time, each followed by a pause as long as it took.

    The service gives its settings, and keeps to their allowances too.
    """

    def __init__(self, settings: CrawlSettings | None) -> None:
        self.crawl_delay = 0.0
        self._resume_at = 0.0
        self._budgets: dict[WorkKind, TimeBudget] = {}
        if settings:
            fetching = settings.budget / 2  # The budget includes the pauses.
            routine = TimeBudget(fetching / settings.recheck, fetching)
            self._budgets = {
                WorkKind.PRIORITY: TimeBudget(settings.share, _BURST_SECONDS),
                WorkKind.RENEWAL: TimeBudget(settings.share, _BURST_SECONDS),
                WorkKind.RECHECK: routine,
                WorkKind.NEW: routine,
            }

    def spend(self, work: WorkKind, seconds: float) -> None:
        self.pause(max(self.crawl_delay, seconds))
        if work in self._budgets:
            self._budgets[work].spend(seconds)

    def pause(self, seconds: float) -> None:
        self._resume_at = max(self._resume_at, time.monotonic() + seconds)

    def seconds_of_pause(self) -> float:
        return max(0, self._resume_at - time.monotonic())

    def seconds_until_allowed(self, work: WorkKind) -> float:
        return self._budgets[work].seconds_to_wait() if work in self._budgets else 0
