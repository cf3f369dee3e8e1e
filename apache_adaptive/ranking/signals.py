"""The ranking signals. A page's score is the weighted sum of their values for it.

To add one, write the function that it needs, in `tables.py` or `visit_lookups.py`, and add a row to
SIGNALS. Building, storing, fitting and explaining all follow from the row. A snapshot that was
made before the row was added still serves, without that signal.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats, Sparse
from . import tables, visit_lookups
from .visit_lookups import VisitContext, WeightedRows

if TYPE_CHECKING:
    from .model_inputs import ModelInputs

# A share counts as log(1 + share × this), so it starts to tell at about one in a hundred.
SHARE_SCALE = 100.0
# The same for a visitor's own history, whose shares are far larger.
HISTORY_SCALE = 8.0


class Reason(StrEnum):
    """Why a page is suggested. The words for it are `reason_VALUE` in `appearance.words`."""

    FOLLOWS = "follows"
    TOGETHER = "together"
    RETURNING = "returning"
    PROFILE = "audience"
    NEARBY = "nearby"
    LINKED = "linked"
    POPULAR = "popular"
    EXPLORE = "explore"
    PINNED = "pinned"


@dataclass(frozen=True)
class FromTable:
    """The miner builds `table`, and `rows` picks and weighs some of its rows for each visit."""

    table: Callable[["ModelInputs"], Sparse]
    rows: Callable[[VisitContext], WeightedRows]


@dataclass(frozen=True)
class FromHistory:
    """Shares of pages, worked out for each visit from that visitor's own views."""

    shares: Callable[[VisitContext], Mapping[int, float]]


@dataclass(frozen=True)
class PerPage:
    """The miner builds a share for each page, which is the same in every visit."""

    shares: Callable[["ModelInputs"], Floats]


@dataclass(frozen=True)
class Derived:
    """A function of the values of the signals that `arguments` names, which must come earlier."""

    function: Callable[..., Floats]
    arguments: Sequence[str]


@dataclass(frozen=True)
class Signal:
    """
    name: its key in snapshots.
    sources: what it is made of. Several tables or histories add up.
    weights: for a visitor who has just arrived, one on their first page, and one further on.
        Fitting starts from these and is drawn towards them.
    reason: what a visitor is told if it adds most to a page's score. None leaves that to others.
    """

    name: str
    sources: Sequence[FromTable | FromHistory | PerPage | Derived]
    weights: tuple[float, float, float]
    reason: Reason | None


def _familiarity(history: Floats) -> Floats:
    """`history` on the scale of other shares, so that one reading long ago already counts."""
    return np.log1p(np.expm1(history) * (SHARE_SCALE / HISTORY_SCALE))


# The weights were chosen on the two logs that docs/performance.md names.
SIGNALS = (
    # Opened next after this page.
    Signal(
        name="next",
        sources=[FromTable(tables.next_pages, visit_lookups.current_page)],
        weights=(0.00, 0.55, 0.50),
        reason=Reason.FOLLOWS,
    ),
    # Opened next after the last two pages or, if few have gone that way, after this one.
    Signal(
        name="next_two",
        sources=[
            FromTable(tables.pages_after_pair, visit_lookups.last_pair),
            FromTable(tables.next_pages, visit_lookups.current_page_as_backoff),
        ],
        weights=(0.10, 0.45, 0.40),
        reason=Reason.FOLLOWS,
    ),
    # Opened next after the previous page, to which people go back.
    Signal(
        name="next_before",
        sources=[FromTable(tables.next_pages, visit_lookups.previous_page)],
        weights=(0.00, 0.00, 0.00),
        reason=Reason.TOGETHER,
    ),
    # Opened soon after this page.
    Signal(
        name="soon",
        sources=[FromTable(tables.later_pages, visit_lookups.current_page)],
        weights=(0.00, 0.40, 0.45),
        reason=Reason.TOGETHER,
    ),
    # Opened soon after this visit's other pages.
    Signal(
        name="soon_visit",
        sources=[FromTable(tables.later_pages, visit_lookups.previous_pages)],
        weights=(0.00, 0.00, 0.35),
        reason=Reason.TOGETHER,
    ),
    # Opened shortly before this page.
    Signal(
        name="led_here",
        sources=[FromTable(tables.earlier_pages, visit_lookups.current_page)],
        weights=(0.00, 0.10, 0.10),
        reason=Reason.TOGETHER,
    ),
    # Opened soon after pages of the visitor's earlier visits.
    Signal(
        name="soon_history",
        sources=[FromTable(tables.later_pages, visit_lookups.favourite_pages)],
        weights=(0.20, 0.00, 0.00),
        reason=Reason.TOGETHER,
    ),
    # Read by the nearest profiles.
    Signal(
        name="profile",
        sources=[FromTable(tables.profile_pages, visit_lookups.nearest_profiles)],
        weights=(0.15, 0.15, 0.05),
        reason=Reason.PROFILE,
    ),
    # In the same folder.
    Signal(
        name="folder",
        sources=[FromTable(tables.folder_pages, visit_lookups.current_folders)],
        weights=(0.20, 0.20, 0.30),
        reason=Reason.NEARBY,
    ),
    # Linked from this page.
    Signal(
        name="linked",
        sources=[FromTable(tables.linked_pages, visit_lookups.current_page)],
        weights=(0.00, 0.40, 0.40),
        reason=Reason.LINKED,
    ),
    # Read on earlier visits.
    Signal(
        name="history",
        sources=[FromHistory(visit_lookups.pages_read_before)],
        weights=(0.75, 0.35, 0.20),
        reason=Reason.RETURNING,
    ),
    # What this visitor opened next from here, or first.
    Signal(
        name="habit",
        sources=[FromHistory(visit_lookups.habitual_next_pages)],
        weights=(0.75, 0.60, 0.40),
        reason=Reason.RETURNING,
    ),
    # Ever read before.
    Signal(
        name="familiar",
        sources=[Derived(_familiarity, ["history"])],
        weights=(0.15, 0.12, 0.12),
        reason=Reason.RETURNING,
    ),
    # Read by many.
    Signal(
        name="popular",
        sources=[PerPage(tables.popularity)],
        weights=(0.35, 0.00, 0.00),
        reason=None,
    ),
    # Read by many in the last day or so.
    Signal(
        name="recent",
        sources=[PerPage(tables.recent_popularity)],
        weights=(0.40, 0.20, 0.15),
        reason=None,
    ),
    # To have read what everybody reads says less.
    Signal(
        name="commonplace",
        sources=[Derived(np.multiply, ["history", "recent"])],
        weights=(-0.20, -0.10, -0.10),
        reason=None,
    ),
)
SIGNAL_NAMES = tuple(signal.name for signal in SIGNALS)
