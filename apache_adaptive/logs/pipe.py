"""The piped-log consumer: from the drain's buffer to the store, retrying until it succeeds."""

import logging
import os
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ..config import LiveSettings, Settings
from ..errors import AdaptiveError
from ..store import Interval, open_store
from .drain import Drain
from .formats import pipe_format
from .reader import Reader
from .requests import query_hint
from .vitals import Vitals, VitalsFile

_BATCH_SECONDS = 0.05
_RETRY_SECONDS = 1
_COMPLAINT_SECONDS = 60
# After a reload, how long the old consumer keeps trying to store what it still holds.
_PATIENCE_SECONDS = 30

log = logging.getLogger(__name__)


class _Writer:
    """Turns lines into stored events under one version of the settings."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = open_store(settings)
        self._reader = Reader(settings, pipe_format(), None)
        self.start_new_interval()

    def start_new_interval(self) -> None:
        """After a gap, so that importing Apache's own log can fill it."""
        self._source = f"pipe {os.urandom(8).hex()}"
        self._tallies: Counter[str] = Counter()
        self._covered: dict[str, Interval] = {}

    def write(self, lines: bytes) -> None:
        batch = self._reader.read(lines.decode("latin-1"))
        covered = {}
        for site, times in batch.times.items():
            _, first, last = self._covered.get(site) or (site, times[0], times[0])
            covered[site] = Interval(site, min(first, *times), max(last, *times))
        self.store.add(batch.events)
        self.store.note(self._source, self._tallies + batch.tallies, covered.values())
        self._tallies += batch.tallies
        self._covered |= covered

    def hint(self) -> str | None:
        sites = self._reader.sites.values()
        missed = {name for site in sites for name in site.requests.missed_parameters()}
        return query_hint(missed) if missed else None


class Consumer:
    def __init__(self, drain: Drain, settings: LiveSettings, state_dir: Path) -> None:
        self._drain = drain
        self._settings = settings
        self._writer: _Writer | None = None
        self._file = VitalsFile(state_dir)
        self._vitals = Vitals()
        self._abandoned = 0
        self._give_up_at = float("inf")
        self._next_complaint = self._next_hint = 0.0

    def run(self) -> None:
        """Returns once Apache has closed the pipe and the buffer is dealt with."""
        self._report(None)
        while (lines := self._drain.take()) is not None:
            started = time.monotonic()
            if lines:
                self._deliver(lines)
            elif self._writer:
                self._writer.start_new_interval()
            if len(lines) < 1 << 19:
                self._drain.wait_until_closed(started + _BATCH_SECONDS - time.monotonic())
        self._next_complaint = 0 if self._abandoned else self._next_complaint
        self._report(self._vitals.problem)
        if not self._vitals.dropped:
            self._file.remove()
        if self._writer:
            self._writer.store.close()

    def _deliver(self, lines: bytes) -> None:
        while time.monotonic() < self._give_up_at:
            try:
                self._write(lines)
            except AdaptiveError as error:
                self._report(str(error))
            except Exception as error:  # A bug: retrying these lines would hold up all the rest.
                self._abandoned += lines.count(b"\n")
                return self._report(f"unexpected {error!r}")
            else:
                return self._report(None)
            if self._drain.closed:
                self._give_up_at = min(self._give_up_at, time.monotonic() + _PATIENCE_SECONDS)
            time.sleep(_RETRY_SECONDS)
        self._abandoned += lines.count(b"\n")
        return None

    def _write(self, lines: bytes) -> None:
        settings = self._settings.get()
        if self._writer is None or self._writer.settings is not settings:
            if self._writer:
                self._writer.store.close()
            self._writer = _Writer(settings)
        self._writer.write(lines)

    def _report(self, problem: str | None) -> None:
        before, dropped = self._vitals, self._drain.dropped + self._abandoned
        self._vitals = replace(before, problem=problem, dropped=dropped)
        if dropped > before.dropped:
            self._vitals = replace(self._vitals, last_drop=time.time())
        if self._writer and time.monotonic() >= self._next_hint:
            self._next_hint = time.monotonic() + 5
            self._vitals = replace(self._vitals, hint=self._writer.hint())
        self._file.write(self._vitals)
        if self._vitals.hint and not before.hint:
            log.warning("%s", self._vitals.hint)
        if (problem or dropped > before.dropped) and time.monotonic() >= self._next_complaint:
            self._next_complaint = time.monotonic() + _COMPLAINT_SECONDS
            log.error("%s; %d log lines dropped so far", problem or "the buffer was full", dropped)
