"""Cutting each visitor's events into sessions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Flags, Ints, bounds_of, run_starts, spans
from ..store import event_kinds
from ..units import SECOND_US
from .event_columns import Events
from .robot_rules import robot_rules
from .vocabulary import PAGE_BITS


@dataclass(frozen=True)
class Sessions:
    """`pages` holds all the sessions' views; the others have one entry per session.

    A visitor's sessions are next to each other, oldest first. `browser` is the address key under
    which the visitor first came. Cookies cost nothing, so all that share one count as one person
    in whatever others get to see.
    """

    visitor: Ints
    browser: Ints
    start: Ints
    length: Ints
    pages: Ints

    @classmethod
    def joined(cls, parts: Sequence["Sessions"]) -> "Sessions":
        columns = zip(*(part.columns() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def columns(self) -> list[Ints]:
        return [self.visitor, self.browser, self.start, self.length, self.pages]

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: Ints | Flags) -> "Sessions":
        length = self.length[rows]
        is_mask = rows.dtype == bool
        views = rows.repeat(self.length) if is_mask else spans(self.bounds[:-1][rows], length)
        return Sessions(
            self.visitor[rows], self.browser[rows], self.start[rows], length, self.pages[views]
        )

    @cached_property
    def bounds(self) -> Ints:
        return bounds_of(self.length)

    @cached_property
    def session_of_view(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.length)

    def by_time(self) -> Ints:
        """The sessions' positions, oldest first. Ties do not depend on the visitor keys."""
        return np.lexsort((self.pages[self.bounds[:-1]], self.length, self.start))

    def pages_of(self, session: int) -> list[int]:
        return self.pages[self.bounds[session] : self.bounds[session + 1]].tolist()

    def without_reloads(self) -> "Sessions":
        return self.keeping(run_starts(self.session_of_view, self.pages))

    def first_views(self) -> Ints:
        """The positions in `pages`, in order, at which a session first has each of its pages."""
        _, positions = np.unique(self.session_of_view << PAGE_BITS | self.pages, return_index=True)
        return np.sort(positions)

    def keeping(self, views: Flags) -> "Sessions":
        """Only these views; a session left with none goes too."""
        length = np.bincount(self.session_of_view[views], minlength=len(self))
        left = length > 0
        return Sessions(
            self.visitor[left],
            self.browser[left],
            self.start[left],
            length[left],
            self.pages[views],
        )


def owners(events: Events) -> Ints:
    """Whose session each event belongs to. Needs all the events of each visitor it is given.

    A cookie seen only once was never sent back, or was made up. Its event goes to the address
    key, so that such clients do not become a flood of one-page sessions.
    """
    owner = events.visitor.copy()
    holders = np.flatnonzero(events.address)
    _, cookie, uses = np.unique(owner[holders], return_inverse=True, return_counts=True)
    once = holders[uses[cookie] == 1]
    owner[once] = events.address[once]
    return owner


def split_sessions(events: Events, owner: Ints, timeout: int) -> tuple[Sessions, dict[str, int]]:
    """The human sessions, and how many sessions each robot rule removed.

    A session ends after more than `timeout` idle seconds.
    """
    rows = np.flatnonzero(events.kind <= event_kinds.ROBOTS_TXT)
    rows = rows[_by_owner_and_time(owner[rows], events.time[rows])]
    rows = rows[~_already_logged(events, owner, rows, timeout)]
    owner = owner[rows]
    time = events.time[rows]
    page = events.page[rows]
    kind = events.kind[rows]
    is_view = kind <= event_kinds.LAST_VIEW_KIND
    removed, is_robot = robot_rules(owner, time, page, kind, _starts(owner, time, timeout))
    kept = is_view & ~is_robot
    owner, time = owner[kept], time[kept]
    first = np.flatnonzero(_starts(owner, time, timeout))
    browser = _browsers(owner[first], events.address[rows[kept][first]])
    length = np.diff(first, append=len(time))
    return Sessions(owner[first], browser, time[first], length, page[kept]), removed


def _browsers(visitor: Ints, address: Ints) -> Ints:
    """For each session. A visitor without a cookie has no `address`, being an address key."""
    is_first = run_starts(visitor)
    return np.where(address != 0, address, visitor)[is_first][np.cumsum(is_first) - 1]


def _by_owner_and_time(owner: Ints, time: Ints) -> Ints:
    """Views within one second of a log file have no order, and keep the store's."""
    by_owner = np.argsort(owner, kind="stable")
    owner, time = owner[by_owner], time[by_owner]
    if ((time[1:] >= time[:-1]) | (owner[1:] != owner[:-1])).all():
        return by_owner
    return by_owner[np.lexsort((time, owner))]


def _starts(owner: Ints, time: Ints, timeout: int) -> Flags:
    starts = run_starts(owner)
    starts[1:] |= np.diff(time) > timeout * SECOND_US
    return starts


def _already_logged(events: Events, owner: Ints, rows: Ints, timeout: int) -> Flags:
    """A view that the widget reports counts only if the session has no earlier view of the page."""
    is_repeat = events.kind[rows] == event_kinds.VIEW_IF_FIRST
    if not is_repeat.any():
        return is_repeat
    session = np.cumsum(_starts(owner[rows], events.time[rows], timeout))
    views = np.flatnonzero(events.kind[rows] <= event_kinds.LAST_VIEW_KIND)
    _, first = np.unique(session[views] << PAGE_BITS | events.page[rows[views]], return_index=True)
    is_repeat[views[first]] = False
    return is_repeat
