"""The signals' values that belong to a page alone, and are the same in every visit.

All are logarithms, or on that scale. The constants were chosen with the signals' weights.
"""

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats
from ..units import DAY, DAY_US, HOUR, SECOND_US

if TYPE_CHECKING:
    from .model_inputs import ModelInputs

# Every page counts as having had this many more visitors, which keeps the logarithm finite.
_SMOOTHING = 0.1
# The value is 0 for a page with this share of all visitors.
_USUAL_SHARE = 0.01
# A page's novelty is 1 on the day that it is published, and a half after this many days.
_NOVELTY_DAYS = 14
# For choosing the candidates, these stand in for the signals' fitted weights.
_AGE_WEIGHT = -0.5
_PROMINENCE_WEIGHT = 0.1


def popularity(inputs: "ModelInputs") -> Floats:
    return _log_share(inputs.popularity)


def last_hours(inputs: "ModelInputs") -> Floats:
    return _log_share(inputs.trend(2 * HOUR))


def last_half_day(inputs: "ModelInputs") -> Floats:
    return _log_share(inputs.trend(8 * HOUR))


def last_days(inputs: "ModelInputs") -> Floats:
    return _log_share(inputs.trend(DAY))


def last_week(inputs: "ModelInputs") -> Floats:
    return _log_share(inputs.trend(5 * DAY))


def age(inputs: "ModelInputs") -> Floats:
    """How long ago its visitors read it, on average. Not every page gives a date."""
    times = inputs.counts.times.shared_by(inputs.site.min_visitors)
    hours = (inputs.newest_start / SECOND_US - times.values / times.support) / HOUR
    values = np.zeros(inputs.page_count)
    if len(hours):
        ages = np.log1p(hours.clip(min=0))
        values[times.keys] = ages - np.median(ages)
    return values


def novelty(inputs: "ModelInputs") -> Floats:
    """By the date that the page gives. On a site with no visits, the newest page counts as new."""
    days = inputs.site.public.days
    today = inputs.newest_start // DAY_US or np.nanmax(days, initial=0)
    values = _NOVELTY_DAYS / (_NOVELTY_DAYS + np.maximum(0, today - days))
    return inputs.site.for_all_pages(np.nan_to_num(values), 0)


def prominence(inputs: "ModelInputs") -> Floats:
    return inputs.site.prominence


def general_interest(inputs: "ModelInputs") -> Floats:
    """High for a page that any of the other values may put near the top."""
    scales = (popularity, last_week, last_days, last_half_day, last_hours)
    by_visitors = np.mean([scale(inputs) for scale in scales], axis=0)
    by_age = _AGE_WEIGHT * age(inputs)
    return by_visitors + by_age + novelty(inputs) + _PROMINENCE_WEIGHT * prominence(inputs)


def _log_share(visitors: Floats) -> Floats:
    return np.log((visitors + _SMOOTHING) / (_USUAL_SHARE * visitors.sum() + _SMOOTHING))
