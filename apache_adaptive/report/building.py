"""From the store and the latest snapshot to a report. It never mines."""

import time
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

import numpy as np

from ..arrays import run_starts
from ..backend import open_store
from ..config import Settings, Site
from ..errors import SnapshotError
from ..evaluation.replay import LEAST_SESSIONS, evaluate, rolling_steps
from ..health.overall import check_health
from ..logs.line_outcomes import Outcome
from ..mining.corpus import Corpus
from ..mining.corpus_cache import current_corpus
from ..ranking.site_structure import SiteStructure, link_matrix, structure_of
from ..sessions import Sessions
from ..snapshots.usage import UsageSnapshot, UsageSnapshots
from ..snapshots.visibility import Visibility, current_visibility
from ..units import DAY_US, SECOND_US
from .clicks import count_clicks
from .contents import Filtered, ProfileSummary, Report
from .distinct_visitor_counting import count_visitors
from .membership import place_sessions
from .page_visibility import PageNamer
from .paths_and_missing_links import HasLink
from .profile_summaries import ReportContext, summarise_profiles
from .profile_trends import Timeline, timeline

# Evaluation trains a model of its own; unbounded, it would take longer than mining.
_MOST_EVALUATED = 30_000
_MOST_CASES = 2000
_MOST_STEPS = 2


def build_report(settings: Settings, site: Site) -> Report:
    with closing(open_store(settings)) as store:
        corpus = current_corpus(settings, site, store)
        tallies = store.tallies()
    sessions = corpus.sessions
    snapshot = _latest_snapshot(settings, site)
    visibility = current_visibility(settings, site)
    structure = structure_of(corpus.pages, site, visibility, settings.site_dir(site.name))
    names = PageNamer(site, visibility, structure.pages.names)
    profiles, over_time = _profiles(visibility, site, corpus, structure, snapshot, names)
    visitors = count_visitors(sessions.visitor)
    sample = _recent_visitors(sessions)
    evaluation = None
    if len(sample) >= LEAST_SESSIONS:
        evaluation = evaluate(
            sample, rolling_steps(sample, _MOST_STEPS), structure, site.mining, _MOST_CASES
        )
    has_dates = visitors >= names.least
    skipped = {why: lines for why, lines in tallies.items() if why != Outcome.PAGE_VIEW}
    return Report(
        site=site.name,
        made=time.time(),
        first_day=_date(int(sessions.start.min())) if has_dates else None,
        last_day=_date(int(sessions.start.max())) if has_dates else None,
        sessions=len(sessions),
        visitors=visitors,
        page_views=len(sessions.pages),
        unassigned=len(sessions) - sum(profile.sessions for profile in profiles),
        min_visitors=names.least,
        naming=names.naming,
        profiles=profiles,
        timeline=over_time,
        filtered=Filtered(
            lines_read=sum(tallies.values()),
            lines=_largest_first(skipped),
            sessions=_largest_first(corpus.removed),
        ),
        evaluation=evaluation,
        evaluated_sessions=len(sample) if evaluation else 0,
        clicks=count_clicks(corpus.events, site.suggestions.holdout > 0, names.least),
        # Whoever reads one site's report need not be the operator of the others.
        health=check_health(replace(settings, sites={site.name: site})),
    )


def _latest_snapshot(settings: Settings, site: Site) -> UsageSnapshot | None:
    try:
        return UsageSnapshots(settings.site_dir(site.name)).latest()
    except SnapshotError:
        return None


def _profiles(
    visibility: Visibility,
    site: Site,
    corpus: Corpus,
    structure: SiteStructure,
    snapshot: UsageSnapshot | None,
    names: PageNamer,
) -> tuple[tuple[ProfileSummary, ...], Timeline | None]:
    found = place_sessions(corpus, structure, snapshot.manifest, site) if snapshot else None
    if found is None:
        return (), None
    over_time = timeline(corpus.sessions, found.of_session, len(found.ids), names.least)
    has_link = _crawled_links(visibility)
    context = ReportContext(names, structure.tree, has_link, site.report.names, over_time.halfway)
    return summarise_profiles(corpus.sessions, found, context), over_time


def _crawled_links(visibility: Visibility) -> HasLink:
    if visibility.snapshot is None:
        return lambda _source, _target: False
    links = link_matrix(visibility.snapshot)
    at = visibility.pages.position

    def has_link(source: str, target: str) -> bool:
        return source in at and target in at and bool(links[at[source], at[target]])

    return has_link


def _recent_visitors(sessions: Sessions) -> Sessions:
    """Whole visitors, so that each keeps their history; those seen last come first."""
    if len(sessions) <= _MOST_EVALUATED:
        return sessions
    first = np.flatnonzero(run_starts(sessions.visitor))
    counts = np.diff(first, append=len(sessions))
    latest = np.argsort(-sessions.start[first + counts - 1], kind="stable")
    chosen = np.zeros(len(first), dtype=bool)
    chosen[latest[np.cumsum(counts[latest]) <= _MOST_EVALUATED]] = True
    return sessions[np.repeat(chosen, counts)]


def _date(moment: int) -> int:
    """To the day: the exact time of the first or last session is one visitor's."""
    return moment // DAY_US * DAY_US // SECOND_US


def _largest_first(counts: Mapping[str, int]) -> dict[str, int]:
    return {name: count for name, count in Counter(counts).most_common() if count > 0}
