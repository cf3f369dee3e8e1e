"""Limits on the time that the crawler spends fetching, and on its own work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto

from ..config import CrawlSettings

# After a quiet spell, this many seconds of fetches may follow each other.
_BURST_SECONDS = 60
# A budget that has run out resumes with this much, so that fetches come in batches.
_BATCH_SECONDS = 0.5


class WorkKind(Enum):
    PRIORITY = auto()  # A page that was just shown, or that the log suggests has changed.
    RENEWAL = auto()  # A page whose lease is running out.
    RECHECK = auto()  # Any URL whose turn has come.
    NEW = auto()


class TimeBudget:
    """A token bucket: seconds of the site's time accrue at `share` of the time that passes."""

    def __init__(self, share: float, most: float) -> None:
        self._share = share
        self._most = most
        self._left = most
        self._counted_at = time.monotonic()

    def spend(self, seconds: float) -> None:
        now = time.monotonic()
        accrued = (now - self._counted_at) * self._share
        self._left = min(self._most, self._left + accrued) - seconds
        self._counted_at = now

    def seconds_to_wait(self) -> float:
        if self._left > 0:
            return 0
        missing = min(_BATCH_SECONDS, self._most) - self._left
        return max(0, self._counted_at + missing / self._share - time.monotonic())


class RateLimiter:
    """One request at a time, each followed by a pause as long as it took.

    The service gives its settings, and keeps to their budgets too.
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
        self._resume_at = max(self._resume_at, time.monotonic() + max(self.crawl_delay, seconds))
        if work in self._budgets:
            self._budgets[work].spend(seconds)

    def seconds_of_pause(self) -> float:
        return max(0, self._resume_at - time.monotonic())

    def seconds_until_allowed(self, work: WorkKind) -> float:
        if work not in self._budgets:
            return 0
        return self._budgets[work].seconds_to_wait()


class Timer:
    """When a recurring job is due: at first, and then after a wait that is long enough for the
    job to take about `most_share` of the time at most."""

    def __init__(self, least_seconds: float, most_share: float) -> None:
        self._least_seconds = least_seconds
        self._most_share = most_share
        self._due_at = time.monotonic()
        self._started = 0.0

    def seconds_left(self) -> float:
        return max(0, self._due_at - time.monotonic())

    def is_due(self) -> bool:
        return not self.seconds_left()

    @contextmanager
    def running(self) -> Iterator[None]:
        self._started = time.monotonic()
        try:
            yield
        finally:
            now = time.monotonic()
            self._due_at = now + max(self._least_seconds, (now - self._started) / self._most_share)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Within `running`, for work that waiting longer would not save."""
        paused_at = time.monotonic()
        yield
        self._started += time.monotonic() - paused_at
