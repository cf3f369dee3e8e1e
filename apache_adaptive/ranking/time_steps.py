"""Dividing the latest sessions into steps, each to be predicted by a model made just before it."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Ints
from ..sessions import Sessions
from ..units import HOUR, SECOND_US

# The miner keeps its model fresh, so a visit is not tried against one that is older than this…
_LONGEST_STEP = 6 * HOUR * SECOND_US
# …unless that would leave a step with fewer sessions than this.
_FEWEST_SESSIONS = 25


class Step(NamedTuple):
    """Positions of sessions: those that a model may know, and those that it is tried on."""

    known: Ints
    tried: Ints


def latest_steps(sessions: Sessions, count: int, most_steps: int) -> list[Step]:
    """Spread evenly over the latest `count` sessions, oldest first. There is at least one."""
    by_time = sessions.by_time()
    starts = sessions.start[by_time]
    first = len(sessions) - count
    needed = math.ceil((starts[-1] - starts[first]) / _LONGEST_STEP)
    step_count = max(1, min(needed, count // _FEWEST_SESSIONS, most_steps))
    steps = []
    for begin, next_begin in pairwise(np.linspace(first, len(sessions), step_count + 1, dtype=int)):
        in_time = int(np.searchsorted(starts, starts[begin] + _LONGEST_STEP))
        end = min(max(in_time, begin + _FEWEST_SESSIONS), next_begin)
        steps.append(Step(by_time[:begin], by_time[begin:end]))
    return steps
