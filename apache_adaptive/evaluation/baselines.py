"""The usual ways of suggesting pages, for `evaluate` to compare against."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain, islice

import numpy as np
from scipy import sparse

from ..arrays import Sparse, column_sums, largest
from ..profiles.session_distance import page_sets
from ..ranking.held_out_visits import HeldOutVisit
from ..sessions import Sessions

TOP = 10
MOST_POPULAR = "Most popular"

# Enough candidates to leave ten once the pages of the current visit are taken out.
_DEPTH = 200
# The weight of each earlier visit against the one after it.
_HISTORY_DECAY = 0.8
_SEQUENTIAL_REACH = 10

Method = Callable[[HeldOutVisit], list[int]]


def simple_baselines(training: Sessions, page_count: int) -> dict[str, Method]:
    """Each fills its list with popular pages when it runs out."""
    top = topped_up(training, page_count)
    steps = training.without_reloads()

    def own_history(case: HeldOutVisit) -> list[int]:
        scores: dict[int, float] = {}
        for age, visit in enumerate(reversed(case.visit.history)):
            for page in dict.fromkeys(visit):
                scores[page] = scores.get(page, 0) + _HISTORY_DECAY**age
        return top(case, sorted(scores, key=scores.__getitem__, reverse=True))

    def from_last_page(rules: Sparse) -> Method:
        @cache
        def successors(page: int) -> list[int]:
            row = slice(rules.indptr[page], rules.indptr[page + 1])
            return rules.indices[row][largest(rules.data[row], _DEPTH)].tolist()

        def method(case: HeldOutVisit) -> list[int]:
            latest_visit = case.visit.current or case.visit.history[-1]
            return top(case, successors(latest_visit[-1]))

        return method

    return {
        MOST_POPULAR: lambda case: top(case, ()),
        "Own history": own_history,
        "Markov": from_last_page(_rules(steps, page_count, 1)),
        "Sequential rules": from_last_page(_rules(steps, page_count, _SEQUENTIAL_REACH)),
    }


def topped_up(
    training: Sessions, page_count: int
) -> Callable[[HeldOutVisit, Iterable[int]], list[int]]:
    visits = column_sums(page_sets(training.pages, training.bounds, page_count))
    popular = [page for page in largest(visits, _DEPTH).tolist() if visits[page]]

    def top(case: HeldOutVisit, ranked: Iterable[int]) -> list[int]:
        seen = set(case.visit.current)
        first = list(islice((page for page in ranked if page not in seen), TOP))
        rest = (page for page in popular if page not in seen and page not in first)
        return list(islice(chain(first, rest), TOP))

    return top


def _rules(sessions: Sessions, page_count: int, reach: int) -> Sparse:
    """How often one page follows another within `reach` steps, weighted by 1 / distance."""
    rules = sparse.csr_matrix((page_count, page_count))
    session, page = sessions.session_of_view, sessions.pages
    for lag in range(1, reach + 1):
        same = np.flatnonzero(session[lag:] == session[:-lag])
        pairs = (np.full(len(same), 1 / lag), (page[same], page[same + lag]))
        rules += sparse.csr_matrix(pairs, rules.shape)
    return rules
