"""Click-through against the holdout. The unit is the visitor, as that is what is drawn by lot."""

from dataclasses import dataclass
from enum import StrEnum
from math import hypot, sqrt

import numpy as np

from ..arrays import Ints
from ..sessions import Events
from ..store import event_kinds
from ..units import DAY_US

_Z = 1.96
# Below these, an interval that happens to leave out zero is not believed.
_LEAST_VISITORS, _LEAST_CLICKERS = 100, 20


class Verdict(StrEnum):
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

    verdict: Verdict
    personal: Arm | None
    holdout: Arm | None
    gain: Estimate | None


def count_clicks(events: Events, has_holdout: bool, least: int) -> Clicks:
    events = events[(events.kind >= event_kinds.SHOWN) & (events.kind <= event_kinds.CLICK_HOLDOUT)]
    held_days = events.time[events.kind == event_kinds.SHOWN_HOLDOUT] // DAY_US
    if len(held_days):  # Both arms must have had the same time in which to click.
        day = events.time // DAY_US
        events = events[(day >= held_days.min()) & (has_holdout | (day <= held_days.max()))]

    def visitors(kind: int) -> Ints:
        return np.unique(events.visitor[events.kind == kind])

    # Changing the holdout's size moves some visitors to the other arm; they are left out.
    shown, held = visitors(event_kinds.SHOWN), visitors(event_kinds.SHOWN_HOLDOUT)
    personal = _arm(np.setdiff1d(shown, held), visitors(event_kinds.CLICK), least)
    holdout = _arm(np.setdiff1d(held, shown), visitors(event_kinds.CLICK_HOLDOUT), least)
    if personal and holdout:
        gain = _difference(personal.rate, holdout.rate)
        return Clicks(_verdict(personal, holdout, gain), personal, holdout, gain)
    verdict = Verdict.TOO_EARLY if has_holdout or len(held) else Verdict.NO_HOLDOUT
    return Clicks(verdict if len(events) else Verdict.NOT_SHOWN, personal, holdout, None)


def _arm(shown: Ints, clickers: Ints, least: int) -> Arm | None:
    if len(shown) < least:
        return None
    clicked = int(np.isin(shown, clickers).sum())
    return Arm(len(shown), clicked, _wilson(clicked, len(shown)))


def _wilson(hits: int, trials: int) -> Estimate:
    """(k + z²/2 ± z·√(k(n − k)/n + z²/4)) / (n + z²), which holds up near 0 and for small n."""
    middle, total = hits + _Z**2 / 2, trials + _Z**2
    spread = _Z * sqrt(hits * (trials - hits) / trials + _Z**2 / 4)
    low, high = max(0.0, (middle - spread) / total), min(1.0, (middle + spread) / total)
    return Estimate(hits / trials, low, high)


def _difference(first: Estimate, second: Estimate) -> Estimate:
    """Newcombe's interval, from the two Wilson intervals."""
    value = first.value - second.value
    below = hypot(first.value - first.low, second.high - second.value)
    above = hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - below, value + above)


def _verdict(personal: Arm, holdout: Arm, gain: Estimate) -> Verdict:
    has_enough = (
        min(personal.visitors, holdout.visitors) >= _LEAST_VISITORS
        and personal.clicked + holdout.clicked >= _LEAST_CLICKERS
    )
    if not has_enough or gain.low <= 0 <= gain.high:
        return Verdict.TOO_EARLY
    return Verdict.BETTER if gain.value > 0 else Verdict.WORSE
