"""Real visits as questions with known answers, for fitting weights and for evaluation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Flags, Ints, run_starts
from ..sessions import Sessions
from .visit_lookups import Visit

# No signal looks further back than this.
_MOST_EARLIER_VISITS = 30


@dataclass(frozen=True)
class HeldOutVisit:
    """`visit` is what was known. `wanted` holds the new pages that came after it, in order."""

    session: int
    visit: Visit
    wanted: list[int]


def cut_visits(
    sessions: Sessions, rows: Ints, is_answer: Flags, rng: np.random.Generator
) -> Iterator[HeldOutVisit]:
    """Each visit that can be, cut at random before a later page that it has not yet seen.

    is_answer: (pages,) whether a page may be wanted.
    """
    for row in rows[sessions.length[rows] > 1].tolist():
        pages = sessions.pages_of(row)
        _, *later = dict.fromkeys(pages)
        if later := [page for page in later if is_answer[page]]:
            wanted = later[int(rng.integers(len(later))) :]
            known = pages[: pages.index(wanted[0])]
            yield HeldOutVisit(row, Visit(known, _earlier_visits(sessions, row)), wanted)


def arrivals(sessions: Sessions, rows: Ints, is_answer: Flags) -> Iterator[HeldOutVisit]:
    """Each visit by a known visitor, before its first page."""
    is_first_visit = run_starts(sessions.visitor)
    for row in rows[~is_first_visit[rows]].tolist():
        if wanted := [page for page in dict.fromkeys(sessions.pages_of(row)) if is_answer[page]]:
            yield HeldOutVisit(row, Visit([], _earlier_visits(sessions, row)), wanted)


def _earlier_visits(sessions: Sessions, row: int) -> list[list[int]]:
    visitor = sessions.visitor[row]
    nearby = range(max(0, row - _MOST_EARLIER_VISITS), row)
    return [sessions.pages_of(other) for other in nearby if sessions.visitor[other] == visitor]
