"""Importing log files into the store."""

import gc
import logging
import math
import os
import threading
import time
from bisect import bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice

from ..config import UNNAMED_SITE, Settings
from ..errors import InputError, StoreError
from ..store import Event, Interval, Store, event_kinds
from ..units import SECOND_US, now_us
from .files import LogFile
from .formats import LogFormat, hide_escaped_quotes
from .opt_outs import read_opt_outs, unread_periods
from .parser import ADDRESS_FIRST, NO_SITE, OTHER_SITE, PAGE_VIEWS, UNREADABLE, LogParser
from .request_lines import query_hint
from .tail import FollowedFile

_MOST_WORKERS = 4
_FOLLOW_PAUSE = 0.2
_RETRY_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass
class ImportSummary:
    tallies: Counter[str] = field(default_factory=Counter)
    new_events: int = 0
    expired: int = 0
    first_unreadable: str | None = None
    clients: set[str] = field(default_factory=set)
    missed_parameters: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)

    @property
    def skipped(self) -> dict[str, int]:
        return {why: n for why, n in self.tallies.most_common() if n and why != PAGE_VIEWS}

    def include(self, other: "ImportSummary") -> None:
        self.tallies += other.tallies
        self.new_events += other.new_events
        self.expired += other.expired
        self.first_unreadable = self.first_unreadable or other.first_unreadable
        self.clients |= other.clients
        self.missed_parameters |= other.missed_parameters
        self.problems += other.problems

    def hints(self) -> Iterator[str]:
        if self.missed_parameters:
            yield query_hint(self.missed_parameters)
        if self.clients:
            yield (
                f"Nearly all visitors come from {', '.join(sorted(self.clients))}. If that is a "
                "proxy, log X-Forwarded-For and list the proxy in logs.trusted_proxies."
            )
        if self.expired:
            yield (
                f"{self.expired:,} page views are older than sessions.retention. They can be "
                "studied now, but the service (`mine --watch`) would delete them."
            )
        if self.tallies[OTHER_SITE] and not self.tallies[PAGE_VIEWS]:
            yield "The lines are for other vhosts. Name them under `sites`, or as aliases."


class Importer:
    def __init__(
        self, settings: Settings, store: Store, log_format: LogFormat, site: str | None
    ) -> None:
        self._settings = settings
        self._format = log_format
        self._store = store
        self._store.check()
        known = [name for name, site in settings.sites.items() if site.enabled]
        known = known if settings.sites else list(self._store.revisions()) or [UNNAMED_SITE]
        only_site = known[0] if len(known) == 1 else None
        self._parser = LogParser(settings, log_format, site or only_site, only=site is not None)
        self._read_what_the_pipe_knows()

    def _read_what_the_pipe_knows(self) -> None:
        self._covered = _Coverage(self._store.coverage())
        self._opted_out = read_opt_outs(self._settings.state_dir)
        self._unread = _edges(unread_periods(self._settings.state_dir))

    def run(self, files: Sequence[LogFile], progress: Callable[[int], object]) -> ImportSummary:
        """A file that cannot be read is listed in `problems`; the others are still imported."""
        total, done = ImportSummary(), 0
        with closing(self._store):
            for file in files:
                summary = ImportSummary()
                chunks = _until_damage(file, summary.problems)
                first = list(islice(chunks, 2))
                self._learn_about_agents(first[0])
                several = len(first) > 1 and len(os.sched_getaffinity(0)) > 1
                for part in (self._in_workers if several else self._in_turn)(chain(first, chunks)):
                    summary.include(part)
                    progress(done + file.position())
                summary.problems += _problems(file.name, summary)
                self._record(first[0], summary)
                total.include(summary)
                done += file.size
        return total

    def follow(self, files: Sequence[FollowedFile], total: ImportSummary) -> None:
        """Runs until it is interrupted. Raises InputError if a file starts out unreadable."""
        unjudged = set(files)
        while True:
            texts = [(file, text) for file in files if (text := file.new_lines())]
            for file, text in texts:
                if file in unjudged:
                    self._learn_about_agents(text)
                summary = self._import_patiently(text)
                total.include(summary)
                if file in unjudged and (problems := list(_problems(file.name, summary))):
                    raise InputError("\n".join(problems))
                unjudged.discard(file)
            time.sleep(0 if texts else _FOLLOW_PAUSE)

    def _import_patiently(self, text: str) -> ImportSummary:
        while True:
            try:
                self._read_what_the_pipe_knows()
                return self.import_text(text)
            except StoreError as error:
                log.error("%s; trying again", error)
                time.sleep(_RETRY_SECONDS)

    def import_text(self, text: str) -> ImportSummary:
        batch = self._parser.read(text)
        oldest_kept = now_us() - self._settings.sessions.retention * SECOND_US
        summary = ImportSummary(batch.tallies, first_unreadable=batch.first_unreadable)
        for site, events in batch.events.items():
            if piped := self._covered.remove(site, events):
                summary.tallies.update({PAGE_VIEWS: -piped, "recorded by the pipe": piped})
            if declined := self._remove_declined(site, events):
                summary.tallies.update({PAGE_VIEWS: -declined, "opted out, or may have": declined})
            summary.expired += sum(
                e[1] < oldest_kept and e[3] <= event_kinds.LAST_VIEW_KIND for e in events
            )
            summary.missed_parameters.update(self._parser.sites[site].requests.missed_parameters())
        summary.clients = self._parser.clients.likely_proxies(batch.tallies[PAGE_VIEWS])
        summary.new_events = self._store.add(batch.events)
        return summary

    def _remove_declined(self, site: str, events: list[Event]) -> int:
        """As `_Coverage.remove`. A cookie shows that a visitor has not declined. Nothing else
        does where consent is asked for, or where no consumer saw the line."""
        needs_consent = self._settings.cookie.mode == "consent"
        asked_since = self._covered.start(site) if needs_consent else math.inf
        if not (self._opted_out or self._unread) and asked_since == math.inf:
            return 0

        def is_unknown(time: int) -> bool:
            return time >= asked_since or _is_within(self._unread, time)

        views = _count_views(events)
        events[:] = [
            (visitor, time, page, kind, address)
            for visitor, time, page, kind, address in events
            if address or not (visitor in self._opted_out or is_unknown(time))
        ]
        return views - _count_views(events)

    def _in_turn(self, chunks: Iterable[str]) -> Iterator[ImportSummary]:
        return map(self.import_text, chunks)

    def _in_workers(self, chunks: Iterable[str]) -> Iterator[ImportSummary]:
        from concurrent.futures import Future, ProcessPoolExecutor
        from multiprocessing import get_context

        self._store.close()  # A connection must not cross a fork.
        count = min(len(os.sched_getaffinity(0)), _MOST_WORKERS)
        pending: deque[Future[ImportSummary]] = deque()
        with ProcessPoolExecutor(count, get_context("fork"), _become_worker, (self,)) as pool:
            for chunk in chunks:
                pending.append(pool.submit(_work, chunk))
                if len(pending) > 3 * count:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    def _learn_about_agents(self, text: str) -> None:
        """A blank user agent marks a robot, unless the log leaves every one of them blank."""
        lines = hide_escaped_quotes(text[:200_000]).split("\n")
        matches = filter(None, map(self._format.pattern.match, lines))
        self._parser.clients.blank_agents_are_robots = any(
            match.groupdict().get("agent") not in (None, "", "-") for match in matches
        )

    def _record(self, start: str, summary: ImportSummary) -> None:
        """A file is known by its first line, so importing it again adds nothing to the totals."""
        if summary.new_events:
            source = self._parser.clients.keys.token(start.lstrip().partition("\n")[0])
            self._store.note(source, summary.tallies, ())


class _Coverage:
    """The pipe stores finer times and cookie keys, so its events cannot be matched by key."""

    def __init__(self, intervals: Iterable[Interval]) -> None:
        periods = defaultdict(list)
        for site, first, last in intervals:
            periods[site].append((first // SECOND_US * SECOND_US, last + 1))
        self._edges = {site: _edges(listed) for site, listed in periods.items()}

    def start(self, site: str) -> float:
        return self._edges[site][0] if site in self._edges else math.inf

    def remove(self, site: str, events: list[Event]) -> int:
        """Drop the covered events in place. Returns how many of them were page views."""
        if not (edges := self._edges.get(site)):
            return 0
        views = _count_views(events)
        events[:] = [event for event in events if not _is_within(edges, event[1])]
        return views - _count_views(events)


def _edges(periods: Iterable[tuple[int, int]]) -> list[int]:
    """The starts and ends of these periods, which come in order, with overlaps merged."""
    edges: list[int] = []
    for first, end in periods:
        if edges and first <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += [first, end]
    return edges


def _is_within(edges: list[int], time: int) -> bool:
    return bisect_right(edges, time) % 2 == 1


def _count_views(events: list[Event]) -> int:
    return sum(event[3] <= event_kinds.LAST_VIEW_KIND for event in events)


def _until_damage(file: LogFile, problems: list[str]) -> Iterator[str]:
    try:
        yield from file.chunks()
    except InputError as error:
        problems.append(str(error))


def _problems(name: str, summary: ImportSummary) -> Iterator[str]:
    if summary.first_unreadable and summary.tallies[UNREADABLE] == summary.tallies.total():
        yield (
            f"{name}: no line could be read. The first is:\n  {summary.first_unreadable[:300]!a}\n"
            "Give its LogFormat string from Apache's configuration with --log-format."
        )
    if summary.tallies[ADDRESS_FIRST]:
        yield (
            f"{name}: {summary.tallies[ADDRESS_FIRST]:,} lines have an address where the usual "
            "formats name a vhost, and were skipped. Give the LogFormat string from Apache's "
            "configuration with --log-format."
        )
    if summary.tallies[NO_SITE]:
        yield f"{name}: its lines name no site, and there are several; pick one with --site"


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
