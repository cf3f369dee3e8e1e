"""A site's events as columns, read from the store whole or since a cursor."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from operator import itemgetter
from typing import Any

import numpy as np

from ..arrays import Flags, Ints
from ..pages.url_normalisation import NotAPage, PageRules
from ..store import Event, Revision, Store
from ..store.events import ADDRESS, KIND, PAGE, TIME, VISITOR
from .vocabulary import PageNumbering, Vocabulary

# How far a site's events have been read: a revision for each day.
Cursor = Mapping[int, Revision]


@dataclass(frozen=True)
class Events:
    """The columns of `store.Event`, with pages numbered, in no particular order."""

    visitor: Ints
    time: Ints
    page: Ints
    kind: Ints
    address: Ints

    @classmethod
    def from_rows(cls, rows: Sequence[Event], numbering: PageNumbering) -> "Events":
        def column(values: Iterable[Any], dtype: type[np.integer[Any]]) -> Ints:
            return np.fromiter(values, dtype, len(rows))

        names = map(itemgetter(PAGE), rows)
        return cls(
            visitor=column(map(itemgetter(VISITOR), rows), np.int64),
            time=column(map(itemgetter(TIME), rows), np.int64),
            page=column(map(numbering.__getitem__, names), np.int32),
            kind=column(map(itemgetter(KIND), rows), np.int8),
            address=column(map(itemgetter(ADDRESS), rows), np.int64),
        )

    @classmethod
    def joined(cls, parts: Sequence["Events"]) -> "Events":
        columns = zip(*(part.columns() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Ints | Flags) -> "Events":
        return Events(*(column[rows] for column in self.columns()))

    def columns(self) -> list[Ints]:
        return [getattr(self, field.name) for field in fields(self)]


def only_grew(before: Cursor, after: Cursor) -> bool:
    """False if anything read at `before` has since been erased or has expired."""
    return all(day in after and after[day].epoch == old.epoch for day, old in before.items())


def read_events(
    store: Store, site: str, upto: Cursor, since: Cursor | None = None
) -> tuple[Events, Vocabulary]:
    """The events, and the names of their pages."""
    numbering = PageNumbering()
    parts = [Events.from_rows([], numbering)]
    for day, revision in sorted(upto.items()):
        after = 0
        if since and day in since:
            after = since[day].number
        if revision.number > after:
            for rows in store.read(site, day, after, revision.number):
                parts.append(Events.from_rows(rows, numbering))
    return Events.joined(parts), Vocabulary(numbering)


def without_excluded(events: Events, pages: Vocabulary, rules: PageRules) -> Events:
    """An exclusion also applies to views that were stored before it was made."""
    if not rules.has_exclusions:
        return events
    allowed = np.ones(len(pages), dtype=bool)
    for page in np.unique(events.page):
        allowed[page] = rules.why_not_a_page(pages.names[page]) is not NotAPage.EXCLUDED
    return events[allowed[events.page]]
