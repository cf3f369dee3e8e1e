"""Simulated visitors to a large site, written straight into a store."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from apache_adaptive.backend import open_store
from apache_adaptive.config import UNNAMED_SITE, Settings
from apache_adaptive.store import Event, event_kinds
from apache_adaptive.units import DAY_US, SECOND_US

START = 20_000 * DAY_US
_PROFILES, _TOPICS = 30, 12
_BATCH = 50_000


def page_names(count: int) -> list[str]:
    """Page n is in section n mod 30, so low numbers are each section's most visited pages."""
    return [
        f"/section-{n % _PROFILES}/topic-{n // _PROFILES % _TOPICS}/page-{n}.html"
        for n in range(count)
    ]


def simulated_events(
    sessions: int, pages: int, visitors: int, start: int, span: int, seed: int
) -> Iterator[list[Event]]:
    """Each visitor favours one section. A session has about four views, mostly in one topic."""
    rng, names = np.random.default_rng(seed), page_names(pages)
    per_topic = max(1, pages // _PROFILES // _TOPICS)
    key_of = np.random.default_rng(0).integers(1, 1 << 62, visitors)
    starts = np.sort(rng.integers(start, start + span, sessions))
    for first in range(0, sessions, _BATCH):
        begun = starts[first : first + _BATCH]
        visitor = rng.integers(0, visitors, len(begun))
        length = rng.geometric(0.25, len(begun)).clip(max=25)
        session = np.repeat(np.arange(len(begun)), length)
        step = np.arange(len(session)) - np.repeat(length.cumsum() - length, length)
        section = (_PROFILES * (key_of[visitor] / (1 << 62)) ** 1.5).astype(int)[session]
        topic = rng.integers(0, _TOPICS, len(begun))[session]
        section = np.where(
            rng.random(len(step)) < 0.05, rng.integers(0, _PROFILES, len(step)), section
        )
        topic = np.where(rng.random(len(step)) < 0.25, rng.integers(0, _TOPICS, len(step)), topic)
        rank = (per_topic * rng.random(len(step)) ** 3).astype(int)
        page = ((rank * _TOPICS + topic) * _PROFILES + section) % pages
        times = begun[session] + step * 40 * SECOND_US
        rows = zip(key_of[visitor][session].tolist(), times.tolist(), page.tolist(), strict=True)
        yield [(key, time, names[number], event_kinds.VIEW, 0) for key, time, number in rows]


def fill_store(
    settings: Settings,
    sessions: int,
    pages: int,
    *,
    visitors: int | None = None,
    start: int = START,
    span: int = 50 * DAY_US,
    seed: int = 0,
    site: str = UNNAMED_SITE,
) -> None:
    with closing(open_store(settings)) as store:
        for events in simulated_events(sessions, pages, visitors or sessions, start, span, seed):
            store.add({site: events})
