"""Robots that pose as browsers, told by what they do.

Most rules judge one session, so a person who comes later from the same address is kept.
"""

import numpy as np

from ..arrays import Flags, Ints, run_starts
from ..store import event_kinds
from ..units import SECOND_US

# Opening tabs in a burst is human; keeping up this pace is not.
_BURST_VIEWS, _BURST_SECONDS = 30, 30
_MOST_VIEWS = 1000
_LEAST_PROBES = 5
_LEAST_POLLS = 12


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

    views, viewed = per_session(is_view), np.flatnonzero(is_view)
    refused = np.flatnonzero(kind == event_kinds.REFUSAL)
    probes = per_session(refused[run_starts(session[refused], page[refused])])
    rules = {
        "read robots.txt": per_session(kind == event_kinds.ROBOTS_TXT) > 0,
        "inhuman rate": (per_session(viewed[_bursts(owner[viewed], time[viewed])]) > 0)
        | (views > _MOST_VIEWS),
        "probed for missing pages": (probes >= _LEAST_PROBES) & (probes > 2 * views),
        "polled one page": 2
        * per_session(viewed[_polls(owner[viewed], time[viewed], page[viewed])])
        > views,
    }
    removed, is_robot = {}, np.zeros(count, dtype=bool)
    for rule, broken in rules.items():
        removed[rule] = int((broken & ~is_robot & (views > 0)).sum())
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
    steady = np.abs(np.diff(gaps)) <= 2 * SECOND_US + gaps[1:] // 100
    steady_per_run = np.bincount(run[2:], steady & (run[2:] == run[:-2]), int(starts.sum()))
    length = np.bincount(run)
    return ((length >= _LEAST_POLLS) & (steady_per_run >= 0.6 * length))[run]
