"""An event: one visitor's request for one page, as the store keeps it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Final

from ..units import DAY_US
from .event_kinds import LAST_VIEW_KIND

# A plain tuple, as a named one takes several times as long to make. Use these names to index it.
Event = tuple[int, int, str, int, int]
VISITOR: Final = 0
TIME: Final = 1
PAGE: Final = 2
KIND: Final = 3  # One of `event_kinds`.
ADDRESS: Final = 4  # The address key of a visitor who has a cookie key, and 0 otherwise.

# With the site, these tell one event from another. Storing an event twice changes nothing.
key_of = itemgetter(VISITOR, TIME, PAGE, KIND)


def by_day(events: Mapping[str, Sequence[Event]]) -> dict[int, dict[str, list[Event]]]:
    """From each site's events to each day's events by site."""
    days: dict[int, dict[str, list[Event]]] = defaultdict(dict)
    for site, rows in events.items():
        rows_by_day = defaultdict(list)
        for row in rows:
            rows_by_day[row[TIME] // DAY_US].append(row)
        for day, day_rows in rows_by_day.items():
            days[day][site] = day_rows
    return days


def without_erased(rows: list[Event], erased_at: Mapping[int, int]) -> list[Event]:
    """`erased_at` maps a visitor key to the time of its erasure. Later events are kept."""
    if not erased_at:
        return rows
    return [row for row in rows if row[TIME] > erased_at.get(row[VISITOR], -1)]


def cookie_holders(rows: Iterable[Event]) -> set[int]:
    return {row[VISITOR] for row in rows if row[ADDRESS]}


def count_views(rows: Iterable[Event]) -> int:
    return sum(row[KIND] <= LAST_VIEW_KIND for row in rows)
