"""Held-out visits as questions with known answers, for training and for evaluation."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Ints, run_starts
from ..sessions import Sessions
from .features import Visit

_MOST_VISITS = 30


@dataclass(frozen=True)
class HeldOutVisit:
    """`wanted` holds the new pages that the visitor went on to, in order."""

    session: int
    visit: Visit
    wanted: list[int]


def cut_visits(sessions: Sessions, rows: Ints, rng: np.random.Generator) -> Iterator[HeldOutVisit]:
    """Each visit with two or more pages, cut at random before a page that it has not yet seen."""
    for row in rows[sessions.length[rows] > 1].tolist():
        pages = sessions.pages_of(row)
        new = list(dict.fromkeys(pages))
        if len(new) > 1:
            cut = int(rng.integers(1, len(new)))
            yield HeldOutVisit(
                row, Visit(pages[: pages.index(new[cut])], _history(sessions, row)), new[cut:]
            )


def arrivals(sessions: Sessions, rows: Ints) -> Iterator[HeldOutVisit]:
    """Each visit by a known visitor, before its first page."""
    for row in rows[~run_starts(sessions.visitor)[rows]].tolist():
        yield HeldOutVisit(
            row, Visit([], _history(sessions, row)), list(dict.fromkeys(sessions.pages_of(row)))
        )


def _history(sessions: Sessions, row: int) -> list[list[int]]:
    nearby = range(max(0, row - _MOST_VISITS), row)
    return [sessions.pages_of(at) for at in nearby if sessions.visitor[at] == sessions.visitor[row]]
