"""The piped-log consumer: from the drain's buffer to the store, retrying until it succeeds."""

import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..config import LiveSettings, Settings
from ..errors import AdaptiveError, StoreError
from ..logs.formats import pipe_format
from ..logs.opt_outs import OptOuts
from ..logs.parser import LogParser
from ..logs.request_lines import query_hint
from ..logs.visitor_keys import VisitorKeys
from ..store import Interval
from ..store.interface import BatchWriter, EventBatch
from .buffer import PipeBuffer
from .status import SECRET_FINGERPRINT, PipeStatus, PipeStatusFile

# Fewer, larger commits are cheaper; this still has a view on disk within a quarter of a second.
_BATCH_SECONDS = 0.12
_RETRY_SECONDS = 1
_ERROR_LOG_SECONDS = 60
# After a reload, how long the old consumer keeps trying to store what it still holds.
_GIVE_UP_SECONDS = 30

_PROXY_HINT = (
    "Nearly all visitors come from a few addresses. If those are proxies, set up mod_remoteip, or "
    "list them in logs.trusted_proxies and run `apache-adaptive setup`."
)

OpenBatchWriter = Callable[[Settings, VisitorKeys, Callable[[], None]], BatchWriter]

log = logging.getLogger(__name__)


class _Writer:
    """Turns lines into stored events under one version of the settings."""

    def __init__(
        self,
        settings: Settings,
        open_batch_writer: OpenBatchWriter,
        on_problem_change: Callable[[], None],
    ) -> None:
        self.settings = settings
        self._parser = LogParser(settings, pipe_format(), None)
        self.keys = self._parser.clients.keys
        self.batch_writer = open_batch_writer(settings, self.keys, on_problem_change)
        self.start_new_interval()

    def start_new_interval(self) -> None:
        """After a gap, so that importing Apache's own log can fill it."""
        self._source = f"pipe {os.urandom(8).hex()}"
        self._tallies: Counter[str] = Counter()
        self._covered: dict[str, Interval] = {}

    def write(self, lines: bytes) -> None:
        batch = self._parser.read(lines.decode("latin-1"))
        covered = {}
        for site, times in batch.times.items():
            _, first, last = self._covered.get(site) or (site, times[0], times[0])
            covered[site] = Interval(site, min(first, *times), max(last, *times))
        tallies = self._tallies + batch.tallies
        self.batch_writer.write(
            EventBatch(batch.events, self._source, tallies, list(covered.values()))
        )
        self._tallies = tallies
        self._covered |= covered

    def hint(self) -> str | None:
        sites = self._parser.sites.values()
        missed = {name for site in sites for name in site.requests.missed_parameters()}
        if missed:
            return query_hint(missed)
        return _PROXY_HINT if self._parser.clients.likely_proxies() else None


class Consumer:
    def __init__(
        self,
        buffer: PipeBuffer,
        settings: LiveSettings,
        state_dir: Path,
        open_batch_writer: OpenBatchWriter,
    ) -> None:
        self._open_batch_writer = open_batch_writer
        self._buffer = buffer
        self._settings = settings
        self._state_dir = state_dir
        self._writer: _Writer | None = None
        self._file = PipeStatusFile(state_dir)
        self._status = PipeStatus()
        self._reporting = threading.RLock()
        self._problem: str | None = None
        self._hint: str | None = None
        self._opt_outs = OptOuts()
        buffer.observe(self._opt_outs.observe)
        self._abandoned = 0
        self._give_up_at = float("inf")
        self._next_error_log = self._next_hint = 0.0

    def run(self) -> None:
        """Returns once Apache has closed the pipe and the buffer is dealt with."""
        self._report(None)
        with suppress(AdaptiveError):  # The spool of an earlier consumer must not wait for a view.
            self._current_writer()
            self._update_status()
        while (lines := self._buffer.take()) is not None:
            started = time.monotonic()
            if lines:
                self._deliver(lines)
            elif self._writer:
                self._writer.start_new_interval()
            self._save_opt_outs()
            if len(lines) < 1 << 19:
                self._buffer.wait_until_closed(started + _BATCH_SECONDS - time.monotonic())
        if self._writer:
            self._writer.batch_writer.close()
        self._opt_outs.close(self._state_dir)
        self._next_error_log = 0 if self._abandoned else self._next_error_log
        self._report(self._problem)
        if not self._status.dropped:
            self._file.remove()

    def _deliver(self, lines: bytes) -> None:
        while time.monotonic() < self._give_up_at:
            try:
                self._current_writer().write(lines)
            except AdaptiveError as error:
                self._save_opt_outs()
                self._report(str(error))
            except Exception as error:  # A bug: retrying these lines would hold up all the rest.
                self._abandoned += lines.count(b"\n")
                return self._report(f"unexpected {error!r}")
            else:
                return self._report(None)
            if self._buffer.closed:
                self._give_up_at = min(self._give_up_at, time.monotonic() + _GIVE_UP_SECONDS)
            time.sleep(_RETRY_SECONDS)
        self._abandoned += lines.count(b"\n")
        return None

    def _save_opt_outs(self) -> None:
        if self._writer:
            with suppress(StoreError):  # They are kept for the next attempt.
                self._opt_outs.save(self._writer.settings, self._writer.keys)

    def _current_writer(self) -> _Writer:
        settings = self._settings.get()
        if self._writer is None or self._writer.settings is not settings:
            retired, self._writer = self._writer, None
            if retired:
                retired.batch_writer.close()
            with self._reporting:  # Early news waits until there is a writer to ask.
                self._writer = _Writer(settings, self._open_batch_writer, self._update_status)
        return self._writer

    def _report(self, problem: str | None) -> None:
        self._problem = problem
        if self._writer and time.monotonic() >= self._next_hint:
            self._next_hint = time.monotonic() + 5
            self._hint = self._writer.hint()
        self._update_status()

    def _update_status(self) -> None:
        """The outlet calls this from a thread of its own."""
        with self._reporting:
            writer = self._writer
            self._publish(self._problem or (writer.batch_writer.problem if writer else None))

    def _publish(self, problem: str | None) -> None:
        before, dropped = self._status, self._buffer.dropped + self._abandoned
        secret = self._writer.keys.token(SECRET_FINGERPRINT) if self._writer else None
        self._status = replace(
            before, problem=problem, dropped=dropped, hint=self._hint, secret=secret
        )
        if dropped > before.dropped:
            self._status = replace(self._status, last_drop=time.time())
        self._file.write(self._status)
        if self._status.hint and not before.hint:
            log.warning("%s", self._status.hint)
        if (problem or dropped > before.dropped) and time.monotonic() >= self._next_error_log:
            self._next_error_log = time.monotonic() + _ERROR_LOG_SECONDS
            log.error("%s; %d log lines dropped so far", problem or "the buffer was full", dropped)
