"""The usual ways of suggesting pages, for `evaluate` to compare against."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain, islice

import numpy as np
from scipy import sparse

from ..arrays import Flags, Floats, Sparse, largest
from ..profiles.session_distance import page_sets
from ..ranking.held_out_visits import HeldOutVisit
from ..ranking.site_structure import SiteStructure
from ..sessions import Sessions
from ..units import DAY, HOUR, SECOND_US

TOP = 10
MOST_POPULAR = "Most popular"

# Enough candidates to leave ten once the pages of the current visit are taken out.
_DEPTH = 200
# The weight of each earlier visit against the one after it.
_HISTORY_DECAY = 0.8
_SEQUENTIAL_REACH = 10
_TRENDING_HALF_LIFE = 12 * HOUR
_RULES_HALF_LIFE = 3 * DAY
_LAST_PAGES = 2

Method = Callable[[HeldOutVisit], list[int]]
TopUp = Callable[[HeldOutVisit, Iterable[int]], list[int]]


def simple_baselines(training: Sessions, site: SiteStructure) -> dict[str, Method]:
    """Each fills its list with popular or with trending pages when it runs out."""
    page_count = len(site.pages)
    then_popular = topped_up(training, site.is_answer)
    then_trending = topped_up(training, site.is_answer, _TRENDING_HALF_LIFE)
    steps = training.without_reloads()
    markov = _rules(steps, page_count, 1)
    rules = _rules(steps, page_count, _SEQUENTIAL_REACH)
    recent_rules = _rules(steps, page_count, _SEQUENTIAL_REACH, _RULES_HALF_LIFE)
    methods: dict[str, Method] = {
        MOST_POPULAR: lambda case: then_popular(case, ()),
        "Trending": lambda case: then_trending(case, ()),
        "Own history": lambda case: then_popular(case, _own_history(case)),
        "Last visit, then trending": lambda case: then_trending(case, _end_of_last_visit(case)),
        "Markov": _from_last_page(markov, then_popular),
        "Sequential rules": _from_last_page(rules, then_popular),
        "Recent rules, then trending": _from_last_page(recent_rules, then_trending),
    }
    if site.is_crawled:
        methods["Similar text"] = _from_last_page(site.related, then_popular)
    return methods


def topped_up(training: Sessions, is_answer: Flags, half_life: float = math.inf) -> TopUp:
    """Cuts a ranking to ten pages that may be offered, or adds the most visited ones."""
    sets = page_sets(training.pages, training.bounds, len(is_answer))
    visits = is_answer * (_faded(training, half_life) @ sets)
    popular = [page for page in largest(visits, _DEPTH).tolist() if visits[page]]

    def top(case: HeldOutVisit, ranked: Iterable[int]) -> list[int]:
        seen = set(case.visit.current)
        first = list(islice((page for page in ranked if page not in seen and is_answer[page]), TOP))
        rest = (page for page in popular if page not in seen and page not in first)
        return list(islice(chain(first, rest), TOP))

    return top


def _own_history(case: HeldOutVisit) -> list[int]:
    scores: dict[int, float] = {}
    for age, visit in enumerate(reversed(case.visit.history)):
        for page in dict.fromkeys(visit):
            scores[page] = scores.get(page, 0) + _HISTORY_DECAY**age
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _end_of_last_visit(case: HeldOutVisit) -> list[int]:
    if not case.visit.history:
        return []
    return list(dict.fromkeys(reversed(case.visit.history[-1])))[:_LAST_PAGES]


def _from_last_page(table: Sparse, top: TopUp) -> Method:
    @cache
    def successors(page: int) -> list[int]:
        row = slice(table.indptr[page], table.indptr[page + 1])
        return table.indices[row][largest(table.data[row], _DEPTH)].tolist()

    def method(case: HeldOutVisit) -> list[int]:
        latest_visit = case.visit.current or case.visit.history[-1]
        return top(case, successors(latest_visit[-1]))

    return method


def _rules(sessions: Sessions, page_count: int, reach: int, half_life: float = math.inf) -> Sparse:
    """How often one page follows another within `reach` steps, weighted by 1 / distance."""
    rules = sparse.csr_matrix((page_count, page_count))
    session, page = sessions.session_of_view, sessions.pages
    weight = _faded(sessions, half_life)[session]
    for lag in range(1, reach + 1):
        same = np.flatnonzero(session[lag:] == session[:-lag])
        rules += sparse.csr_matrix(
            (weight[same] / lag, (page[same], page[same + lag])), rules.shape
        )
    return rules


def _faded(sessions: Sessions, half_life: float) -> Floats:
    return np.exp2((sessions.start - sessions.start.max()) / SECOND_US / half_life)
