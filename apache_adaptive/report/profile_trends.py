"""Profiles over time."""

from dataclasses import dataclass
from enum import StrEnum
from math import ceil, sqrt

import numpy as np

from ..arrays import Ints
from ..sessions import Sessions
from ..units import DAY, HOUR, SECOND_US, WEEK
from .distinct_visitor_counting import KeyCounts, count_visitors

_MOST_PERIODS = 92  # Three months, by the day.
_LEAST_SESSIONS_FOR_HOURS = 200
# A change counts if it is this many standard errors, as many profiles are tested at once,
# and also this large a part of the share.
_LEAST_ERRORS = 3.0
_LEAST_CHANGE = 0.15


class Direction(StrEnum):
    RISING = "rising"
    FALLING = "falling"
    STEADY = "steady"


@dataclass(frozen=True)
class Timeline:
    """Periods of `step` seconds from `start`.

    halfway: the hour that splits the sessions about in two, for trends.
    profiles: sessions by profile and period; 0 where too few visitors came to be shown.
    """

    start: int
    step: int
    halfway: int
    sessions: tuple[int, ...]
    profiles: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Trend:
    """A profile's share of the earlier and of the later half of the sessions."""

    direction: Direction
    before: float
    after: float


def timeline(sessions: Sessions, profile: Ints, count: int, least: int) -> Timeline:
    """profile: each session's, from 0 to count − 1, or −1."""
    seconds = sessions.start // SECOND_US
    step = _step(int(seconds.max() - seconds.min()), len(sessions))
    start = int(seconds.min()) // min(step, DAY) * min(step, DAY)
    period = (seconds - start) // step
    totals = np.bincount(period)
    inside = profile >= 0
    cells = KeyCounts.of((profile * len(totals) + period)[inside], sessions.visitor[inside])
    cells = cells.shared_by(least)
    table = np.zeros((count, len(totals)), dtype=np.int64)
    table.flat[cells.keys] = cells.counts
    halfway = round(np.median(seconds) / HOUR) * HOUR
    return Timeline(start, step, halfway, tuple(totals.tolist()), tuple(map(tuple, table.tolist())))


def _step(span: int, sessions: int) -> int:
    if span <= 2 * DAY and sessions >= _LEAST_SESSIONS_FOR_HOURS:
        return HOUR
    if span <= _MOST_PERIODS * DAY:
        return DAY
    return WEEK * ceil(span / (WEEK * _MOST_PERIODS))


def trend(own: Sessions, halfway: int, halves: tuple[int, int], least: int) -> Trend | None:
    """halves: how many sessions the site had up to `halfway`, and after it.

    None if either half would show fewer than `least` visitors.
    """
    is_later = own.start / SECOND_US > halfway
    earlier = count_visitors(own.visitor[~is_later])
    later = count_visitors(own.visitor[is_later])
    if 0 < earlier < least or 0 < later < least or not all(halves):
        return None
    site_before, site_after = halves
    before = int((~is_later).sum()) / site_before
    after = int(is_later.sum()) / site_after
    # The test is on visitors, so that one keen reader is not a trend.
    visitors = earlier + later
    chance = site_after / (site_before + site_after)
    errors = (later - visitors * chance) / sqrt(visitors * chance * (1 - chance))
    if errors >= _LEAST_ERRORS and after >= (1 + _LEAST_CHANGE) * before:
        return Trend(Direction.RISING, before, after)
    if errors <= -_LEAST_ERRORS and after <= (1 - _LEAST_CHANGE) * before:
        return Trend(Direction.FALLING, before, after)
    return Trend(Direction.STEADY, before, after)
