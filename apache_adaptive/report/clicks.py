"""Click-through against the holdout. Visitors are counted, as it is they who are randomised."""

from dataclasses import dataclass
from enum import StrEnum
from math import hypot, sqrt

import numpy as np

from ..arrays import Ints
from ..evaluation.replay import Z_95
from ..sessions import Events
from ..store import event_kinds
from ..units import DAY_US

# Below these, an interval that happens to leave out zero is not believed.
_LEAST_VISITORS = 100
_LEAST_CLICKERS = 20


class ClickComparison(StrEnum):
    NOT_SHOWN = "not shown"
    NO_HOLDOUT = "no holdout"
    TOO_EARLY = "too early to tell"
    BETTER = "better"
    WORSE = "worse"


@dataclass(frozen=True)
class Estimate:
    """With a 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Arm:
    """How many visitors were shown suggestions, and how many of them clicked at least one."""

    visitors: int
    clicked: int
    rate: Estimate


@dataclass(frozen=True)
class Clicks:
    """An arm with too few visitors to be shown is None. `gain` is personal minus holdout."""

    verdict: ClickComparison
    personal: Arm | None
    holdout: Arm | None
    gain: Estimate | None


def count_clicks(events: Events, has_holdout: bool, least: int) -> Clicks:
    events = events[(events.kind >= event_kinds.SHOWN) & (events.kind <= event_kinds.CLICK_HOLDOUT)]
    held_days = events.time[events.kind == event_kinds.SHOWN_HOLDOUT] // DAY_US
    if len(held_days):  # Both arms must have had the same time in which to click.
        day = events.time // DAY_US
        is_comparable = day >= held_days.min()
        if not has_holdout:
            is_comparable &= day <= held_days.max()
        events = events[is_comparable]

    def visitors(kind: int) -> Ints:
        return np.unique(events.visitor[events.kind == kind])

    # Changing the holdout's size moves some visitors to the other arm; they are left out.
    shown, held = visitors(event_kinds.SHOWN), visitors(event_kinds.SHOWN_HOLDOUT)
    personal = _arm(np.setdiff1d(shown, held), visitors(event_kinds.CLICK), least)
    holdout = _arm(np.setdiff1d(held, shown), visitors(event_kinds.CLICK_HOLDOUT), least)
    if personal and holdout:
        gain = _difference(personal.rate, holdout.rate)
        return Clicks(_verdict(personal, holdout, gain), personal, holdout, gain)
    if not len(events):
        verdict = ClickComparison.NOT_SHOWN
    elif has_holdout or len(held):
        verdict = ClickComparison.TOO_EARLY
    else:
        verdict = ClickComparison.NO_HOLDOUT
    return Clicks(verdict, personal, holdout, None)


def _arm(shown: Ints, clickers: Ints, least: int) -> Arm | None:
    if len(shown) < least:
        return None
    clicked = int(np.isin(shown, clickers).sum())
    return Arm(len(shown), clicked, _wilson(clicked, len(shown)))


def _wilson(hits: int, trials: int) -> Estimate:
    """(k + z²/2 ± z·√(k(n − k)/n + z²/4)) / (n + z²), which holds up near 0 and for small n."""
    middle = hits + Z_95**2 / 2
    total = trials + Z_95**2
    spread = Z_95 * sqrt(hits * (trials - hits) / trials + Z_95**2 / 4)
    low = max(0.0, (middle - spread) / total)
    high = min(1.0, (middle + spread) / total)
    return Estimate(hits / trials, low, high)


def _difference(first: Estimate, second: Estimate) -> Estimate:
    """Newcombe's interval, from the two Wilson intervals."""
    value = first.value - second.value
    below = hypot(first.value - first.low, second.high - second.value)
    above = hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - below, value + above)


def _verdict(personal: Arm, holdout: Arm, gain: Estimate) -> ClickComparison:
    has_enough = (
        min(personal.visitors, holdout.visitors) >= _LEAST_VISITORS
        and personal.clicked + holdout.clicked >= _LEAST_CLICKERS
    )
    if not has_enough or gain.low <= 0 <= gain.high:
        return ClickComparison.TOO_EARLY
    return ClickComparison.BETTER if gain.value > 0 else ClickComparison.WORSE
