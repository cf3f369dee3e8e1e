"""When a recurring job is due."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Timer:
    """Due at first. After a run, it waits `seconds`, or `rest` times as long as the run took if
    that is longer: so the job's cost stays a fixed share on a site of any size."""

    def __init__(self, seconds: float, rest: float) -> None:
        self._seconds, self._rest = seconds, rest
        self._due_at = time.monotonic()

    def seconds_left(self) -> float:
        return max(0, self._due_at - time.monotonic())

    def is_due(self) -> bool:
        return not self.seconds_left()

    @contextmanager
    def running(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            now = time.monotonic()
            self._due_at = now + max(self._seconds, self._rest * (now - started))
