"""Importing log files into the store."""

import gc
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice

from ..config import UNNAMED_SITE, Settings
from ..errors import InputError, StoreError
from ..store import Event, Store
from ..store.events import TIME, count_views
from ..units import SECOND_US, now_us
from .files import LogFile
from .formats import LogFormat, hide_escaped_quotes
from .import_pipe_overlap import ImportFilter
from .import_summary import ImportSummary
from .line_outcomes import Outcome
from .parser import LogParser, ReadLearned
from .tail import FollowedFile

# Beyond this, the workers would mostly wait for each other to write.
_MOST_WORKERS = 4
# Enough to keep each worker busy, without reading a large file into memory.
_CHUNKS_PER_WORKER = 3
_SAMPLED_CHARACTERS = 200_000
_FOLLOW_PAUSE = 0.2
_RETRY_SECONDS = 5

log = logging.getLogger(__name__)


class Importer:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        log_format: LogFormat,
        read_learned: ReadLearned,
        site: str | None,
    ) -> None:
        self._settings = settings
        self._format = log_format
        self._store = store
        store.check()
        if settings.sites:
            names = [each.name for each in settings.enabled_sites()]
        else:
            names = list(store.revisions()) or [UNNAMED_SITE]
        only_site = names[0] if len(names) == 1 else None
        self._parser = LogParser(
            settings, log_format, read_learned, site or only_site, only=site is not None
        )
        self._filter = ImportFilter(settings, store)

    def run(self, files: Sequence[LogFile], progress: Callable[[int], object]) -> ImportSummary:
        """A file that cannot be read is listed in `problems`; the others are still imported."""
        total = ImportSummary()
        bytes_done = 0
        with closing(self._store):
            for file in files:
                summary = ImportSummary()
                chunks = _until_damage(file, summary)
                first_chunks = list(islice(chunks, 2))
                self._learn_about_agents(first_chunks[0])
                chunks = chain(first_chunks, chunks)
                if len(first_chunks) > 1 and _worker_count() > 1:
                    parts = self._import_in_workers(chunks)
                else:
                    parts = map(self.import_text, chunks)
                for part in parts:
                    summary.include(part)
                    progress(bytes_done + file.position())
                summary.problems += summary.format_problems(file.name)
                self._record_tallies(first_chunks[0], summary)
                total.include(summary)
                bytes_done += file.size
        return total

    def follow(self, files: Sequence[FollowedFile], total: ImportSummary) -> None:
        """Runs until it is interrupted. Raises InputError if a file starts out unreadable."""
        started = set()
        while True:
            is_idle = True
            for file in files:
                text = file.new_lines()
                if not text:
                    continue
                is_idle = False
                is_start = file not in started
                started.add(file)
                if is_start:
                    self._learn_about_agents(text)
                self._parser.follow_the_crawl()
                summary = self._import_with_retries(text)
                total.include(summary)
                if is_start and (problems := "\n".join(summary.format_problems(file.name))):
                    raise InputError(problems)
            if is_idle:
                time.sleep(_FOLLOW_PAUSE)

    def _import_with_retries(self, text: str) -> ImportSummary:
        while True:
            try:
                self._filter = ImportFilter(self._settings, self._store)
                return self.import_text(text)
            except StoreError as error:
                log.error("%s; trying again", error)
                time.sleep(_RETRY_SECONDS)

    def import_text(self, text: str) -> ImportSummary:
        parsed = self._parser.read(text)
        summary = ImportSummary(parsed.tallies, first_unreadable=parsed.first_unreadable)
        oldest_kept = now_us() - self._settings.sessions.retention * SECOND_US
        kept = {}
        for site, events in parsed.events.items():
            not_piped = self._filter.without_piped(site, events)
            summary.discount_views(_views_lost(events, not_piped), Outcome.RECORDED_BY_PIPE)
            kept[site] = self._filter.without_opted_out(site, not_piped)
            summary.discount_views(_views_lost(not_piped, kept[site]), Outcome.MAY_HAVE_OPTED_OUT)
            summary.expired += count_views(
                [each for each in kept[site] if each[TIME] < oldest_kept]
            )
            summary.missed_parameters.update(self._parser.sites[site].requests.missed_parameters())
        summary.likely_proxies = self._parser.clients.likely_proxies(
            summary.tallies[Outcome.PAGE_VIEW]
        )
        summary.new_events = self._store.add(kept)
        return summary

    def _import_in_workers(self, chunks: Iterable[str]) -> Iterator[ImportSummary]:
        from concurrent.futures import Future, ProcessPoolExecutor
        from multiprocessing import get_context

        self._store.close()  # A connection must not cross a fork.
        count = _worker_count()
        pending: deque[Future[ImportSummary]] = deque()
        with ProcessPoolExecutor(count, get_context("fork"), _become_worker, (self,)) as pool:
            for chunk in chunks:
                pending.append(pool.submit(_work, chunk))
                if len(pending) > _CHUNKS_PER_WORKER * count:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    def _learn_about_agents(self, text: str) -> None:
        """A blank user agent marks a robot, unless the log leaves every one of them blank."""
        lines = hide_escaped_quotes(text[:_SAMPLED_CHARACTERS]).split("\n")
        matches = filter(None, map(self._format.pattern.match, lines))
        self._parser.clients.blank_agents_are_robots = any(
            match.groupdict().get("agent") not in (None, "", "-") for match in matches
        )

    def _record_tallies(self, start: str, summary: ImportSummary) -> None:
        """A file is known by its first line, so importing it again adds nothing to the totals."""
        if summary.new_events:
            source = self._parser.clients.keys.token(start.lstrip().partition("\n")[0])
            self._store.note(source, summary.tallies, ())


def _views_lost(before: list[Event], after: list[Event]) -> int:
    if len(after) == len(before):
        return 0
    return count_views(before) - count_views(after)


def _worker_count() -> int:
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS)


def _until_damage(file: LogFile, summary: ImportSummary) -> Iterator[str]:
    try:
        yield from file.chunks()
    except InputError as error:
        summary.problems.append(str(error))


# In a worker process, the importer that it has inherited by fork.
_importer: Importer


def _become_worker(importer: Importer) -> None:
    from multiprocessing import parent_process

    def exit_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    gc.disable()  # Reading makes no cycles, and looking for them costs a tenth of the time.
    global _importer
    _importer = importer
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _work(text: str) -> ImportSummary:
    return _importer.import_text(text)
