"""How a profile's visitors move: their typical path, and the links that they lack.

The sessions given here have no reloads, so each step from one view to the next is a click.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Ints, largest
from ..sessions import Sessions
from ..sessions.vocabulary import PAGE_BITS, PAGE_MASK
from .contents import MissingLink, TypicalPath
from .distinct_visitor_counting import KeyCounts, count_visitors
from .page_visibility import Page, PageNamer

HasLink = Callable[[str, str], bool]

_LONGEST_PATH = 5
# A path grows while this share of those who took it so far took the next step too.
_FOLLOWING = 0.3
_SEVERAL_CLICKS = 3
# If more than this share of the visitors went straight there, a link must exist.
_MOST_DIRECT = 0.1
# The least share of a profile's visitors for a path to be typical, and for a detour to matter.
_TYPICAL = 0.05
_COMMON = 0.01
_LINKS_PER_PROFILE = 3
_DETOURS_EXAMINED = 30


class _Extension(NamedTuple):
    """A path with one more page. `starts` are the views at which visitors began it."""

    visitors: int
    path: list[int]
    starts: Ints


def typical_path(sessions: Sessions, names: PageNamer) -> TypicalPath | None:
    """The most common step, extended at either end. Never one person's own path."""
    least = _least(sessions, names, _TYPICAL)
    session = sessions.session_of_view
    pages = sessions.pages.astype(np.int64)
    visitor = sessions.visitor[session]
    named = names.allowed[pages]
    starts: Ints = np.flatnonzero((session[:-1] == session[1:]) & named[:-1] & named[1:])
    steps = pages[starts] << PAGE_BITS | pages[starts + 1]
    step, visitors = _most_common(steps, visitor[starts])
    if visitors < least:
        return None
    starts = starts[steps == step]
    path = [step >> PAGE_BITS, step & PAGE_MASK]

    def extended(offset: int) -> _Extension:
        """With the commonest page at `offset` from the path's start."""
        near = (starts + offset).clip(0, len(pages) - 1)
        usable = (session[near] == session[starts]) & named[near] & ~np.isin(pages[near], path)
        page, count = _most_common(pages[near[usable]], visitor[near[usable]])
        taken = starts[usable & (pages[near] == page)]
        if offset < 0:
            return _Extension(count, [page, *path], taken - 1)
        return _Extension(count, [*path, page], taken)

    while len(path) < _LONGEST_PATH:
        best = max(extended(len(path)), extended(-1), key=lambda each: each.visitors)
        if best.visitors < max(least, _FOLLOWING * visitors):
            break
        visitors, path, starts = best
    return TypicalPath(tuple(map(names.page, path)), visitors)


def missing_links(
    sessions: Sessions, firsts: Ints, names: PageNamer, has_link: HasLink
) -> tuple[MissingLink, ...]:
    """firsts: the views, in order, that are a session's first of their page."""
    session = sessions.session_of_view[firsts]
    entry = sessions.bounds[session]
    visitor = sessions.visitor[session]
    sources = sessions.pages[entry].astype(np.int64)
    targets = sessions.pages[firsts]
    pairs = sources << PAGE_BITS | targets
    clicks = firsts - entry
    far = (clicks >= _SEVERAL_CLICKS) & names.allowed[sources] & names.allowed[targets]
    detours = KeyCounts.of(pairs[far], visitor[far]).shared_by(_least(sessions, names, _COMMON))
    commonest = detours[largest(detours.visitors.astype(float), _DETOURS_EXAMINED)]

    by_target: dict[Page, MissingLink] = {}
    for pair, visitors in zip(commonest.keys.tolist(), commonest.visitors.tolist(), strict=True):
        source = names.page(pair >> PAGE_BITS)
        target = names.page(pair & PAGE_MASK)
        theirs = pairs == pair
        is_direct = count_visitors(visitor[theirs & (clicks == 1)]) > _MOST_DIRECT * visitors
        if target in by_target or is_direct or has_link(source.path, target.path):
            continue
        mean_clicks = float(clicks[theirs & far].mean())
        by_target[target] = MissingLink(source, target, visitors, mean_clicks)
        if len(by_target) == _LINKS_PER_PROFILE:
            break
    return tuple(by_target.values())


def _least(sessions: Sessions, names: PageNamer, share: float) -> int:
    return max(2, names.least, round(share * count_visitors(sessions.visitor)))


def _most_common(keys: Ints, visitor: Ints) -> tuple[int, int]:
    """The key with the most visitors, and their number."""
    if not len(keys):
        return -1, 0
    tally = KeyCounts.of(keys, visitor)
    best = tally.visitors.argmax()
    return int(tally.keys[best]), int(tally.visitors[best])
