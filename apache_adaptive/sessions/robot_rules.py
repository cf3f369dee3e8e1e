"""Robots that pose as browsers, told by what they do.

Most rules judge one session, so a person who comes later from the same address is kept.
"""

from enum import StrEnum

import numpy as np

from ..arrays import Flags, Ints, run_starts
from ..store import event_kinds
from ..units import SECOND_US

# Opening tabs in a burst is human; keeping up this pace is not.
_BURST_VIEWS = 30
_BURST_SECONDS = 30
_MOST_VIEWS = 1000
# Different pages that were refused or missing, and how many of them to each page view.
_LEAST_PROBES = 5
_PROBES_PER_VIEW = 2
# A poller asks for one page this often, mostly after a gap that is about as long as the last.
_LEAST_POLLS = 12
_STEADY_SHARE = 0.6
_JITTER_SECONDS = 2
_JITTER_SHARE = 0.01


class RobotRule(StrEnum):
    """The values are shown to the operator, and stored with the counts."""

    ROBOTS_TXT = "read robots.txt"
    RATE = "inhuman rate"
    PROBES = "probed for missing pages"
    POLLS = "polled one page"


def robot_rules(
    owner: Ints, time: Ints, page: Ints, kind: Ints, starts: Flags
) -> tuple[dict[str, int], Flags]:
    """Events are sorted by owner and time, and `starts` marks each session's first.

    Returns the number of sessions that each rule removed, and a flag for each event.
    """
    session = np.cumsum(starts) - 1
    count = int(starts.sum())
    is_view = kind <= event_kinds.LAST_VIEW_KIND

    def per_session(events: Flags | Ints) -> Ints:
        return np.bincount(session[events], minlength=count)

    views = per_session(is_view)
    viewed = np.flatnonzero(is_view)
    refused = np.flatnonzero(kind == event_kinds.REFUSAL)
    probes = per_session(refused[run_starts(session[refused], page[refused])])
    bursts = per_session(viewed[_bursts(owner[viewed], time[viewed])])
    polls = per_session(viewed[_polls(owner[viewed], time[viewed], page[viewed])])
    rules = {
        RobotRule.ROBOTS_TXT: per_session(kind == event_kinds.ROBOTS_TXT) > 0,
        RobotRule.RATE: (bursts > 0) | (views > _MOST_VIEWS),
        RobotRule.PROBES: (probes >= _LEAST_PROBES) & (probes > _PROBES_PER_VIEW * views),
        RobotRule.POLLS: polls > views / 2,
    }
    removed = {}
    is_robot = np.zeros(count, dtype=bool)
    for rule, broken in rules.items():
        removed[rule.value] = int((broken & ~is_robot & (views > 0)).sum())
        is_robot |= broken
    return removed, is_robot[session]


def _bursts(owner: Ints, time: Ints) -> Ints:
    lag = _BURST_VIEWS
    quick = (owner[lag:] == owner[:-lag]) & (time[lag:] - time[:-lag] < _BURST_SECONDS * SECOND_US)
    return np.flatnonzero(quick)


def _polls(owner: Ints, time: Ints, page: Ints) -> Flags:
    """Views in a long run of one page that comes round like clockwork, across sessions too."""
    starts = run_starts(owner, page)
    run = np.cumsum(starts) - 1
    gaps = np.diff(time)
    steady = np.abs(np.diff(gaps)) <= _JITTER_SECONDS * SECOND_US + _JITTER_SHARE * gaps[1:]
    steady_per_run = np.bincount(run[2:], steady & (run[2:] == run[:-2]), int(starts.sum()))
    length = np.bincount(run)
    return ((length >= _LEAST_POLLS) & (steady_per_run >= _STEADY_SHARE * length))[run]
