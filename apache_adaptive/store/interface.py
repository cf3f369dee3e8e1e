"""What every store does. Times are in microseconds, and days are `time // DAY_US`."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from .events import Event

# The handler reads at most this many of a visitor's views, from at most this many days.
HISTORY_LENGTH = 120
HISTORY_DAYS = 10


class Revision(NamedTuple):
    """The state of one site's day. `number` grows with each write; erasure changes `epoch`."""

    epoch: int
    number: int


class Interval(NamedTuple):
    """A period in which the pipe saw every request to a site."""

    site: str
    first: int
    last: int


class Records(NamedTuple):
    """All that a store keeps beside its events, for moving to another one.

    forgotten: when each key was erased.
    tallies: (source, name, count, day). coverage: (source, site, first, last).
    """

    forgotten: Mapping[int, int]
    tallies: Sequence[tuple[str, str, int, int]]
    coverage: Sequence[tuple[str, str, int, int]]


class Store(Protocol):
    """Every method raises StoreError on failure, and can safely be repeated."""

    def add(self, events: Mapping[str, Sequence[Event]]) -> int:
        """Store each site's events, except known and forgotten ones. Returns how many were new."""

    def revisions(self) -> dict[str, dict[int, Revision]]:
        """For each site, its days."""

    def read(self, site: str, day: int, after: int, upto: int) -> Iterator[list[Event]]:
        """In chunks, the events written by revisions after < number ≤ upto.

        A visitor's events of the same time come in the order in which they were added.
        """

    def history(self, site: str, visitor: int) -> list[tuple[int, str]]:
        """A cookie holder's latest views as (time, page), newest first."""

    def last_view(self, site: str) -> int | None: ...

    def forget(self, visitors: Collection[int]) -> int:
        """Erase these keys, and the address keys seen with them, for good. Returns the count."""

    def expire(self, before: int) -> None:
        """Delete the days before this one."""

    def note(self, source: str, tallies: Mapping[str, int], covered: Iterable[Interval]) -> None:
        """Record a pipe's or file's running totals and the periods it covers. Both only grow."""

    def tallies(self) -> dict[str, int]: ...

    def coverage(self) -> list[Interval]: ...

    def last_written(self) -> int | None:
        """The latest day on which, by the clock of the time, totals were noted."""

    def check(self) -> list[str]:
        """Looks for damage, and repairs it. Returns a message for each recent repair."""

    def watching(self, changed: Callable[[], None]) -> AbstractContextManager[None]:
        """Calls `changed`, from another thread, soon after any process changes the events."""

    def size(self) -> int:
        """Bytes on disk."""

    def close(self) -> None: ...


class EventBatch(NamedTuple):
    """Some events, and the running totals and intervals of their source."""

    events: Mapping[str, Sequence[Event]]
    source: str
    tallies: Mapping[str, int]
    covered: Sequence[Interval]

    def write_to(self, store: Store) -> None:
        store.add(self.events)
        store.note(self.source, self.tallies, self.covered)


class BatchWriter(Protocol):
    """How the pipe consumer's batches reach a store."""

    # Why batches that were accepted have not reached the store yet.
    problem: str | None

    def write(self, batch: EventBatch) -> None:
        """Raises StoreError if the batch was not accepted."""

    def close(self) -> None: ...
