"""The piped-log consumer: from the pipe's buffer to the store, retrying until it succeeds."""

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
from ..logs.opt_out_list import OptOuts
from ..logs.parser import LogParser, ReadLearned
from ..logs.request_lines import query_hint
from ..logs.visitor_keys import VisitorKeys
from ..store import Interval
from ..store.interface import BatchWriter, EventBatch
from .buffer import PipeBuffer
from .status import SECRET_FINGERPRINT, PipeStatus, PipeStatusFile

# Fewer, larger commits are cheaper; this still has a view on disk within a quarter of a second.
_BATCH_SECONDS = 0.12
# After a batch this large, there is a backlog and no reason to wait.
_LARGE_BATCH_BYTES = 1 << 19
_RETRY_SECONDS = 1
_FOLLOW_CRAWL_SECONDS = 5
_HINT_SECONDS = 5
_ERROR_LOG_SECONDS = 60
# After a reload, how long the old consumer keeps trying to store what it still holds.
_GIVE_UP_SECONDS = 30

_PROXY_HINT = (
    "Nearly all visitors come from a few addresses. If those are proxies, set up mod_remoteip, or "
    "list them in logs.trusted_proxies and run `apache-adaptive setup`."
)

OpenBatchWriter = Callable[[Settings, VisitorKeys, Callable[[], None]], BatchWriter]

log = logging.getLogger(__name__)


class _Recorder:
    """Turns lines into stored events under one version of the settings."""

    def __init__(
        self,
        settings: Settings,
        open_batch_writer: OpenBatchWriter,
        read_learned: ReadLearned,
        on_problem_change: Callable[[], None],
    ) -> None:
        self.settings = settings
        self._parser = LogParser(settings, pipe_format(), read_learned, None)
        self._follow_crawl_at = 0.0
        self.keys = self._parser.clients.keys
        self.batch_writer = open_batch_writer(settings, self.keys, on_problem_change)
        self.start_new_interval()

    def start_new_interval(self) -> None:
        """After a gap, so that importing Apache's own log can fill it."""
        self._source = f"pipe {os.urandom(8).hex()}"
        self._tallies: Counter[str] = Counter()
        self._covered: dict[str, Interval] = {}

    def write(self, lines: bytes) -> None:
        if time.monotonic() >= self._follow_crawl_at:
            self._follow_crawl_at = time.monotonic() + _FOLLOW_CRAWL_SECONDS
            self._parser.follow_the_crawl()
        parsed = self._parser.read(lines.decode("latin-1"))
        covered = {}
        for site, times in parsed.times.items():
            first, last = min(times), max(times)
            if before := self._covered.get(site):
                first, last = min(first, before.first), max(last, before.last)
            covered[site] = Interval(site, first, last)
        tallies = self._tallies + parsed.tallies
        self.batch_writer.write(
            EventBatch(parsed.events, self._source, tallies, list(covered.values()))
        )
        # Only now, as a failed batch is tried again.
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
        read_learned: ReadLearned,
    ) -> None:
        self._open_batch_writer = open_batch_writer
        self._read_learned = read_learned
        self._buffer = buffer
        self._settings = settings
        self._state_dir = state_dir
        self._recorder: _Recorder | None = None
        self._status_file = PipeStatusFile(state_dir)
        self._status = PipeStatus()
        self._status_lock = threading.RLock()
        self._problem: str | None = None
        self._hint: str | None = None
        self._opt_outs = OptOuts()
        buffer.observe(self._opt_outs.observe)
        self._abandoned = 0
        self._give_up_at = float("inf")
        self._next_error_log = self._next_hint = 0.0

    def run(self) -> None:
        """Returns once Apache has closed the pipe and the buffer is dealt with."""
        self._set_problem(None)
        with suppress(AdaptiveError):  # The spool of an earlier consumer must not wait for a view.
            self._current_recorder()
            self._update_status()
        while (lines := self._buffer.take()) is not None:
            started = time.monotonic()
            if lines:
                self._record(lines)
            elif self._recorder:  # Lines were dropped here.
                self._recorder.start_new_interval()
            self._save_opt_outs()
            if len(lines) < _LARGE_BATCH_BYTES:
                self._buffer.wait_until_closed(started + _BATCH_SECONDS - time.monotonic())
        if self._recorder:
            self._recorder.batch_writer.close()
        self._opt_outs.close(self._state_dir)
        if self._abandoned:  # This is the last chance to say so.
            self._next_error_log = 0
        self._set_problem(self._problem)
        if not self._status.dropped:
            self._status_file.remove()

    def _record(self, lines: bytes) -> None:
        while time.monotonic() < self._give_up_at:
            try:
                self._current_recorder().write(lines)
            except AdaptiveError as error:
                self._save_opt_outs()
                self._set_problem(str(error))
            except Exception as error:  # A bug: retrying these lines would hold up all the rest.
                self._abandoned += lines.count(b"\n")
                self._set_problem(f"unexpected {error!r}")
                return
            else:
                self._set_problem(None)
                return
            if self._buffer.closed:
                self._give_up_at = min(self._give_up_at, time.monotonic() + _GIVE_UP_SECONDS)
            time.sleep(_RETRY_SECONDS)
        self._abandoned += lines.count(b"\n")

    def _save_opt_outs(self) -> None:
        if self._recorder:
            with suppress(StoreError):  # They are kept for the next attempt.
                self._opt_outs.save(self._recorder.settings, self._recorder.keys)

    def _current_recorder(self) -> _Recorder:
        settings = self._settings.get()
        if self._recorder is None or self._recorder.settings is not settings:
            retired = self._recorder
            self._recorder = None
            if retired:
                retired.batch_writer.close()
            with self._status_lock:  # The new batch writer may report a problem at once.
                self._recorder = _Recorder(
                    settings, self._open_batch_writer, self._read_learned, self._update_status
                )
        return self._recorder

    def _set_problem(self, problem: str | None) -> None:
        self._problem = problem
        if self._recorder and time.monotonic() >= self._next_hint:
            self._next_hint = time.monotonic() + _HINT_SECONDS
            self._hint = self._recorder.hint()
        self._update_status()

    def _update_status(self) -> None:
        """The batch writer calls this from a thread of its own."""
        with self._status_lock:
            recorder = self._recorder
            before = self._status
            status = replace(
                before,
                problem=self._problem or (recorder.batch_writer.problem if recorder else None),
                dropped=self._buffer.dropped + self._abandoned,
                hint=self._hint,
                secret=recorder.keys.token(SECRET_FINGERPRINT) if recorder else None,
            )
            if status.dropped > before.dropped:
                status = replace(status, last_drop=time.time())
            self._status = status
            self._status_file.write(status)
            self._log_change(before, status)

    def _log_change(self, before: PipeStatus, status: PipeStatus) -> None:
        if status.hint and not before.hint:
            log.warning("%s", status.hint)
        is_failing = status.problem or status.dropped > before.dropped
        if is_failing and time.monotonic() >= self._next_error_log:
            self._next_error_log = time.monotonic() + _ERROR_LOG_SECONDS
            cause = status.problem or "the buffer was full"
            log.error("%s; %d log lines dropped so far", cause, status.dropped)
