"""Why a page is suggested, and the reasons that hold for it whoever is reading."""

import time
from enum import StrEnum

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..snapshots.usage import UsageSnapshot
from ..units import DAY, SECOND_US

# A page is popular if at most this share of the site's pages have had more visitors.
_POPULAR_SHARE = 0.2
_NEW_FOR_DAYS = 14


class Reason(StrEnum):
    """The words for each are `reason_VALUE` in `appearance.words`."""

    FOLLOWS = "follows"
    TOGETHER = "together"
    TOGETHER_PAGE = "together_page"
    RETURNING = "returning"
    PROFILE = "audience"
    NEARBY = "nearby"
    LINKED = "linked"
    COMES_AFTER = "following"
    RELATED = "related"
    RELATED_PAGE = "related_page"
    POPULAR = "popular"
    TRENDING = "trending"
    NEW = "new"
    EXPLORE = "explore"
    PINNED = "pinned"


# From the least to the most telling. The first holds for any page.
GENERAL_REASONS = (Reason.EXPLORE, Reason.NEW, Reason.TRENDING, Reason.POPULAR)


def general_reasons(snapshot: UsageSnapshot, is_page: Flags, days: Floats, least: int) -> Ints:
    """For each page, the position in GENERAL_REASONS of the last one that holds for it now.

    days: (pages,) their dates, as days since 1970. least: `pages.min_visitors`.
    """
    now = time.time()
    quiet_days = max(0, now - snapshot.manifest.newest_view / SECOND_US) / DAY
    # Nobody adds more than 1, so a sum above n has more than n visitors behind it.
    recent = snapshot.recent_visitors * 0.5**quiet_days
    age = now // DAY - days
    holds = {
        Reason.NEW: (age >= -1) & (age <= _NEW_FOR_DAYS),  # It may be tomorrow where the site is.
        Reason.TRENDING: (recent > max(1, least - 1)) & _is_near_the_top(recent, is_page),
        Reason.POPULAR: (snapshot.visitors >= least) & _is_near_the_top(snapshot.visitors, is_page),
    }
    positions = np.zeros(len(is_page), np.int8)
    for reason, pages in holds.items():
        positions[pages] = GENERAL_REASONS.index(reason)
    return positions


def _is_near_the_top(visitors: Ints | Floats, is_page: Flags) -> Flags:
    if not is_page.any():
        return is_page
    return visitors >= np.quantile(visitors[is_page], 1 - _POPULAR_SHARE, method="higher")
