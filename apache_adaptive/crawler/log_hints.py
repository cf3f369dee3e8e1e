"""What the crawler learns from the store, which it reads with a cursor of its own."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..config import Settings, Site
from ..sessions import Cursor, owners, read_events, split_sessions
from ..store import Event, Store, event_kinds
from ..units import SECOND_US

# Popularity only orders the crawl, so the latest days are enough.
_RECENT_DAYS = 2


@dataclass
class LogHints:
    """Times are seconds since 1970.

    doubts: for each page, when the log last suggested that it is not public.
    edited: someone may have changed the site.
    """

    suspect_pages: dict[str, float] = field(default_factory=dict)
    edited: bool = False


def bookmark_of(cursor: Cursor) -> str:
    """Without the epochs: an erasure or an expiry makes no old event new."""
    return json.dumps({day: revision.number for day, revision in sorted(cursor.items())})


def read_log_hints(store: Store, site: Site, bookmark: str, cursor: Cursor) -> LogHints:
    hints, read = LogHints(), json.loads(bookmark)
    for day, revision in cursor.items():
        after = read.get(str(day), 0)
        if after > revision.number:  # The day's file has been made again.
            after = 0
        for _, time, page, kind, _ in _events(store, site, day, after, revision.number):
            if kind in event_kinds.MAY_BE_PRIVATE:
                hints.suspect_pages[page] = max(time / SECOND_US, hints.suspect_pages.get(page, 0))
            elif kind == event_kinds.EDIT:
                hints.edited = True
    return hints


def recent_views(store: Store, site: Site, cursor: Cursor) -> Counter[str]:
    return Counter(
        page
        for day in sorted(cursor)[-_RECENT_DAYS:]
        for _, _, page, kind, _ in _events(store, site, day, 0, cursor[day].number)
        if kind <= event_kinds.LAST_VIEW_KIND
    )


def well_visited(store: Store, settings: Settings, site: Site, cursor: Cursor) -> list[str]:
    """The pages that `pages.unlinked` allows the crawl to fetch."""
    events, pages = read_events(store, site.name, cursor)
    sessions, _ = split_sessions(events, owners(events), settings.sessions.timeout)
    views = np.stack([sessions.pages, sessions.browser[sessions.session_of_view]])
    visitors = np.bincount(np.unique(views, axis=1)[0])
    return [pages.names[page] for page in np.flatnonzero(visitors >= site.pages.min_visitors)]


def _events(store: Store, site: Site, day: int, after: int, upto: int) -> Iterator[Event]:
    if upto > after:
        for chunk in store.read(site.name, day, after, upto):
            yield from chunk
