"""What the log tells the crawler: which pages may have changed, and which are read most."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ..config import Settings, Site
from ..sessions import Cursor, owners, read_events, split_sessions
from ..store import Event, Store, event_kinds
from ..units import SECOND_US

# Popularity only orders the crawl, so the latest days are enough.
_RECENT_DAYS = 2


@dataclass(frozen=True)
class LogHints:
    """
    suspect_pages: for each page, when the log last suggested that it is not public.
    edited: someone may have changed the site. saved: someone almost surely has.
    """

    suspect_pages: Mapping[str, float]
    edited: bool
    saved: bool


def position_of(cursor: Cursor) -> str:
    """Without the epochs: an erasure or an expiry makes no old event new."""
    return json.dumps({day: revision.number for day, revision in sorted(cursor.items())})


def read_log_hints(store: Store, site: Site, position: str, cursor: Cursor) -> LogHints:
    """From the events between `position`, which `position_of` has given, and `cursor`."""
    read_up_to = json.loads(position)
    suspect_pages: dict[str, float] = {}
    writes = set()
    for day, revision in cursor.items():
        after = read_up_to.get(str(day), 0)
        if after > revision.number:  # The day's file has been made again.
            after = 0
        for _, time, page, kind, _ in _events(store, site, day, after, revision.number):
            if kind in event_kinds.MAY_BE_PRIVATE:
                suspect_pages[page] = max(time / SECOND_US, suspect_pages.get(page, 0))
            elif kind in (event_kinds.EDIT, event_kinds.SAVE):
                writes.add(kind)
    return LogHints(suspect_pages, edited=bool(writes), saved=event_kinds.SAVE in writes)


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
    page_per_browser, _ = np.unique(views, axis=1)
    visitors = np.bincount(page_per_browser)
    return [pages.names[page] for page in np.flatnonzero(visitors >= site.pages.min_visitors)]


def _events(store: Store, site: Site, day: int, after: int, upto: int) -> Iterator[Event]:
    if upto > after:
        for chunk in store.read(site.name, day, after, upto):
            yield from chunk
