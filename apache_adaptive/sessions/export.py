"""Sessions as lines of JSON."""

import json
from collections.abc import Iterator

import numpy as np

from ..config import Settings, Site
from ..pages.url_normalisation import PageRules
from ..store import Store
from .event_columns import read_events, without_excluded
from .splitting import owners, split_sessions


def session_lines(settings: Settings, store: Store, site: Site) -> Iterator[tuple[int, str]]:
    """Each with its start time, in order."""
    store.check()
    events, pages = read_events(store, site.name, store.revisions().get(site.name, {}))
    events = without_excluded(events, pages, PageRules(site.pages, settings.mount))
    sessions, _ = split_sessions(events, owners(events), settings.sessions.timeout)
    sessions = sessions[sessions.by_time()]
    stamps = np.datetime_as_string(sessions.start.astype("datetime64[us]"), "s", "UTC")
    name, quoted = json.dumps(site.name), list(map(json.dumps, pages.names))
    for at, start in enumerate(sessions.start.tolist()):
        viewed = ", ".join(quoted[page] for page in sessions.pages_of(at))
        yield start, f'{{"site": {name}, "start": "{stamps[at]}", "pages": [{viewed}]}}\n'
