"""A site's events as columns, read from the store whole or since a cursor."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from operator import itemgetter

import numpy as np

from ..arrays import Flags, Ints
from ..pages.names import PageRules
from ..store import Event, Revision, Store

Cursor = Mapping[int, Revision]


class Vocabulary(dict[str, int]):
    """Numbers pages in order of first use."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.names = list(names)
        super().__init__(zip(self.names, range(len(self.names)), strict=True))

    def __missing__(self, name: str) -> int:
        number = self[name] = len(self.names)
        self.names.append(name)
        return number


@dataclass(frozen=True)
class Events:
    """The columns of `store.Event`, with pages numbered, in no particular order."""

    visitor: Ints
    time: Ints
    page: Ints
    kind: Ints
    address: Ints

    @classmethod
    def from_rows(cls, rows: Sequence[Event], pages: Vocabulary) -> "Events":
        def column(at: int, kind: str) -> Ints:
            values = map(itemgetter(at), rows)
            return np.fromiter(
                map(pages.__getitem__, values) if at == 2 else values, kind, len(rows)
            )

        kinds = ("int64", "int64", "int32", "int8", "int64")
        return cls(*(column(at, kind) for at, kind in enumerate(kinds)))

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
    store: Store, site: str, pages: Vocabulary, upto: Cursor, since: Cursor | None = None
) -> Events:
    parts = [Events.from_rows([], pages)]
    for day, revision in sorted(upto.items()):
        after = since[day].number if since and day in since else 0
        if revision.number > after:
            chunks = store.read(site, day, after, revision.number)
            parts += (Events.from_rows(rows, pages) for rows in chunks)
    return Events.joined(parts)


def without_excluded(events: Events, pages: Vocabulary, rules: PageRules) -> Events:
    """An exclusion also applies to views that were stored before it was made."""
    if not rules.has_exclusions:
        return events
    allowed = np.ones(len(pages), dtype=bool)
    for page in np.unique(events.page):
        allowed[page] = rules.objection(pages.names[page]) != "excluded"
    return events[allowed[events.page]]
