"""How a profile's visitors move: their typical path, and the links that they lack.

The sessions given here have no reloads, so each step from one view to the next is a click.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from ..arrays import Ints, largest
from ..sessions import Sessions
from .contents import MissingLink, TypicalPath
from .counting import Tally, count_visitors
from .page_names import PageNamer

HasLink = Callable[[str, str], bool]

_LONGEST_PATH = 5
# A path grows while this share of those who took it so far took the next step too.
_FOLLOWING = 0.3
_SEVERAL_CLICKS = 3
# If more than this share of the visitors went straight there, a link must exist.
_MOST_DIRECT = 0.1
# The least share of a profile's visitors for a path to be typical, and for a detour to matter.
_TYPICAL, _COMMON = 0.05, 0.01
_LINKS_PER_PROFILE = 3


def typical_path(sessions: Sessions, names: PageNamer) -> TypicalPath | None:
    """The most common step, extended at either end. Never one person's own path."""
    least, session = _least(sessions, names, _TYPICAL), sessions.session_of_view
    pages, visitor = sessions.pages.astype(np.int64), sessions.visitor[session]
    named = names.allowed[pages]
    places: Ints = np.flatnonzero((session[:-1] == session[1:]) & named[:-1] & named[1:])
    steps = pages[places] << 32 | pages[places + 1]
    step, visitors = _most_common(steps, visitor[places])
    if visitors < least:
        return None
    places, path = places[steps == step], [step >> 32, step & 0xFFFFFFFF]

    def extension(offset: int) -> tuple[int, int, int, Ints]:
        near = (places + offset).clip(0, len(pages) - 1)
        usable = (session[near] == session[places]) & named[near] & ~np.isin(pages[near], path)
        page, count = _most_common(pages[near[usable]], visitor[near[usable]])
        return count, offset, page, places[usable & (pages[near] == page)]

    while len(path) < _LONGEST_PATH:
        count, offset, page, taken = max(extension(-1), extension(len(path)))
        if count < max(least, _FOLLOWING * visitors):
            break
        path, places = ([page, *path], taken - 1) if offset < 0 else ([*path, page], taken)
        visitors = count
    return TypicalPath(tuple(map(names.page, path)), visitors)


def missing_links(
    sessions: Sessions, firsts: Ints, names: PageNamer, has_link: HasLink
) -> tuple[MissingLink, ...]:
    """firsts: the views, in order, that are a session's first of their page."""
    session = sessions.session_of_view[firsts]
    entry, visitor = sessions.bounds[session], sessions.visitor[session]
    source, target = sessions.pages[entry].astype(np.int64), sessions.pages[firsts]
    pair, clicks = source << 32 | target, firsts - entry
    far = (clicks >= _SEVERAL_CLICKS) & names.allowed[source] & names.allowed[target]
    detours = Tally.of(pair[far], visitor[far]).shared_by(_least(sessions, names, _COMMON))

    def links() -> Iterator[MissingLink]:
        targets = set()
        for at in largest(detours.visitors.astype(float), 10 * _LINKS_PER_PROFILE):
            key, visitors = int(detours.keys[at]), int(detours.visitors[at])
            start, end, theirs = names.page(key >> 32), names.page(key & 0xFFFFFFFF), pair == key
            is_direct = count_visitors(visitor[theirs & (clicks == 1)]) > _MOST_DIRECT * visitors
            if not (end in targets or is_direct or has_link(start.path, end.path)):
                targets.add(end)
                yield MissingLink(start, end, visitors, float(clicks[theirs & far].mean()))

    return tuple(islice(links(), _LINKS_PER_PROFILE))


def _least(sessions: Sessions, names: PageNamer, share: float) -> int:
    return max(2, names.least, round(share * count_visitors(sessions.visitor)))


def _most_common(keys: Ints, visitor: Ints) -> tuple[int, int]:
    """The key with the most visitors, and their number."""
    if not len(keys):
        return -1, 0
    tally = Tally.of(keys, visitor)
    best = tally.visitors.argmax()
    return int(tally.keys[best]), int(tally.visitors[best])
