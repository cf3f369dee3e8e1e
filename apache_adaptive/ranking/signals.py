"""The ranking signals. A page's score is the weighted sum of their values for it.

To add one, write the function that it needs, in a module that this one imports, and add a
row to SIGNALS. Building, storing, fitting and explaining all follow from the row. A snapshot that
was made before the row was added still serves, without that signal.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats, Sparse
from . import page_values, site_tables, usage_tables, visit_lookups
from .reasons import Reason
from .visit_lookups import VisitContext, WeightedRows

if TYPE_CHECKING:
    from .model_inputs import ModelInputs
    from .site_structure import SiteStructure

# A share counts as log(1 + share × this), so it starts to tell at about one in a hundred.
SHARE_SCALE = 100.0
# The same for a visitor's own history, whose shares are far larger.
HISTORY_SCALE = 8.0


@dataclass(frozen=True)
class FromTable:
    """The miner builds `table`, and `rows` picks and weighs some of its rows for each visit."""

    table: Callable[["ModelInputs"], Sparse]
    rows: Callable[[VisitContext], WeightedRows]


@dataclass(frozen=True)
class FromSiteTable:
    """The same for a table that follows from the crawl alone."""

    table: Callable[["SiteStructure"], Sparse]
    rows: Callable[[VisitContext], WeightedRows]


@dataclass(frozen=True)
class FromHistory:
    """Shares of pages, worked out for each visit from that visitor's own views."""

    shares: Callable[[VisitContext], Mapping[int, float]]


@dataclass(frozen=True)
class PerPage:
    """The miner builds a value for each page, which is the same in every visit."""

    values: Callable[["ModelInputs"], Floats]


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
    is_fitted: False keeps the weights as they are given here.
    """

    name: str
    sources: Sequence[FromTable | FromSiteTable | FromHistory | PerPage | Derived]
    weights: tuple[float, float, float]
    reason: Reason | None
    is_fitted: bool = True


def _familiarity(history: Floats) -> Floats:
    """`history` on the scale of other shares, so that one reading long ago already counts."""
    return np.log1p(np.expm1(history) * (SHARE_SCALE / HISTORY_SCALE))


# The weights were chosen on the three logs and the manuals that docs/performance.md names.
SIGNALS = (
    # Opened next after this page.
    Signal(
        name="next",
        sources=[FromTable(usage_tables.next_pages, visit_lookups.current_page)],
        weights=(0.00, 0.35, 0.30),
        reason=Reason.FOLLOWS,
    ),
    # Opened next after the last two pages or, if few have gone that way, after this one.
    Signal(
        name="next_two",
        sources=[
            FromTable(usage_tables.pages_after_pair, visit_lookups.last_pair),
            FromTable(usage_tables.next_pages, visit_lookups.current_page_as_backoff),
        ],
        weights=(0.10, 0.45, 0.40),
        reason=Reason.FOLLOWS,
    ),
    # Opened soon after this page.
    Signal(
        name="soon",
        sources=[FromTable(usage_tables.later_pages, visit_lookups.current_page)],
        weights=(0.00, 0.40, 0.55),
        reason=Reason.TOGETHER_PAGE,
    ),
    # Opened soon after this visit's other pages.
    Signal(
        name="soon_visit",
        sources=[FromTable(usage_tables.later_pages, visit_lookups.previous_pages)],
        weights=(0.00, 0.00, 0.45),
        reason=Reason.TOGETHER,
    ),
    # Opened shortly before this page.
    Signal(
        name="led_here",
        sources=[FromTable(usage_tables.earlier_pages, visit_lookups.current_page)],
        weights=(0.00, 0.15, 0.10),
        reason=Reason.TOGETHER_PAGE,
    ),
    # Opened soon after pages of the visitor's earlier visits.
    Signal(
        name="soon_history",
        sources=[FromTable(usage_tables.later_pages, visit_lookups.favourite_pages)],
        weights=(0.20, 0.00, 0.00),
        reason=Reason.TOGETHER,
    ),
    # Read by the nearest profiles.
    Signal(
        name="profile",
        sources=[FromTable(usage_tables.profile_pages, visit_lookups.nearest_profiles)],
        weights=(0.15, 0.15, 0.10),
        reason=Reason.PROFILE,
        is_fitted=False,  # The profiles were found with the held-out visits among the others.
    ),
    # In the same folder.
    Signal(
        name="folder",
        sources=[FromTable(usage_tables.folder_pages, visit_lookups.current_folders)],
        weights=(0.15, 0.20, 0.25),
        reason=Reason.NEARBY,
    ),
    # Linked from this page.
    Signal(
        name="linked",
        sources=[FromSiteTable(site_tables.linked_pages, visit_lookups.current_page)],
        weights=(0.00, 0.40, 0.40),
        reason=Reason.LINKED,
    ),
    # Comes after this page in a manual.
    Signal(
        name="following",
        sources=[FromSiteTable(site_tables.following_pages, visit_lookups.current_page)],
        weights=(0.00, 1.10, 1.10),
        reason=Reason.COMES_AFTER,
    ),
    # About the same thing as this page.
    Signal(
        name="related",
        sources=[FromSiteTable(site_tables.related_pages, visit_lookups.current_page)],
        weights=(0.00, 0.40, 0.40),
        reason=Reason.RELATED_PAGE,
    ),
    # The same again, while few visitors have shown where to go from here.
    Signal(
        name="related_unread",
        sources=[FromSiteTable(site_tables.related_pages, visit_lookups.current_page_if_unread)],
        weights=(0.00, 1.00, 1.00),
        reason=Reason.RELATED_PAGE,
    ),
    # About the same thing as the other pages that this visitor has been reading.
    Signal(
        name="related_reading",
        sources=[FromSiteTable(site_tables.related_pages, visit_lookups.recent_reading)],
        weights=(1.20, 0.30, 0.40),
        reason=Reason.RELATED,
    ),
    # Read on earlier visits.
    Signal(
        name="history",
        sources=[FromHistory(visit_lookups.pages_read_before)],
        weights=(1.10, 0.45, 0.30),
        reason=Reason.RETURNING,
    ),
    # What this visitor opened next from here, or first.
    Signal(
        name="habit",
        sources=[FromHistory(visit_lookups.habitual_next_pages)],
        weights=(0.75, 0.60, 0.40),
        reason=Reason.RETURNING,
    ),
    # The same again, for someone who is rereading this page.
    Signal(
        name="rereading",
        sources=[FromHistory(visit_lookups.pages_read_before_if_rereading)],
        weights=(0.00, 0.40, 0.30),
        reason=Reason.RETURNING,
    ),
    # Where the last visit ended.
    Signal(
        name="left_off",
        sources=[FromHistory(visit_lookups.pages_read_last)],
        weights=(0.30, 0.35, 0.20),
        reason=Reason.RETURNING,
    ),
    # Ever read before.
    Signal(
        name="familiar",
        sources=[Derived(_familiarity, ["history"])],
        weights=(0.20, 0.20, 0.15),
        reason=Reason.RETURNING,
    ),
    # Read by many.
    Signal("popular", [PerPage(page_values.popularity)], (0.25, 0.00, 0.00), reason=None),
    # Read by many lately. Together, these tell what is rising from what is fading.
    Signal("week", [PerPage(page_values.last_week)], (0.05, 0.00, 0.00), reason=None),
    Signal("recent", [PerPage(page_values.last_days)], (0.20, 0.10, 0.05), reason=None),
    Signal("half_day", [PerPage(page_values.last_half_day)], (0.25, 0.15, 0.10), reason=None),
    Signal("hours", [PerPage(page_values.last_hours)], (0.15, 0.10, 0.05), reason=None),
    # Mostly read long ago.
    Signal("age", [PerPage(page_values.age)], (-0.25, -0.20, -0.10), reason=None),
    # Published lately.
    Signal("new", [PerPage(page_values.novelty)], (1.00, 0.50, 0.50), reason=None),
    # Near the home page, and much linked to.
    Signal("prominent", [PerPage(page_values.prominence)], (0.10, 0.01, 0.01), reason=None),
    # To have read what everybody reads says less.
    Signal(
        name="commonplace",
        sources=[Derived(np.multiply, ["history", "recent"])],
        weights=(-0.30, -0.15, -0.10),
        reason=None,
    ),
)
SIGNAL_NAMES = tuple(signal.name for signal in SIGNALS)
