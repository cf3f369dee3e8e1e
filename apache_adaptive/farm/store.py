"""The store on PostgreSQL: one partition per UTC day."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from json import dumps

from ..store import event_kinds
from ..store.interface import Event, Interval, Records, Revision, by_day
from ..units import DAY_US, now_us
from .bulk_insert import add_day, array_of
from .connection import Link, Session
from .notifications import listening
from .schema import EVENTS_CHANNEL, Lock, site_key

# A visitor is waiting for these two.
_HISTORY_SECONDS = 0.4
_FORGET_SECONDS = 3
_SCAN_SECONDS = 120
_ROWS_PER_READ = 20_000
_END_OF_TIME = 2**63 - 1

# Results come as JSON columns, as psycopg without its C extension is slow to load many rows.
_READ = """
    SELECT json_agg(visitor), json_agg(time), json_agg(page), json_agg(kind), json_agg(address)
    FROM (
        SELECT * FROM events
        WHERE time >= %s AND time < %s AND site = %s AND revision > %s AND revision <= %s
        ORDER BY visitor, time, revision
    ) AS ordered
"""
_HISTORY = "SELECT json_agg(viewed), json_agg(path) FROM history(%s::bigint, %s::bigint)"
_REMEMBER_ERASURE = """
    INSERT INTO forgotten SELECT * FROM unnest(%s::bigint[], %s::bigint[])
    ON CONFLICT (visitor) DO UPDATE SET time = greatest(forgotten.time, excluded.time)
"""
_ERASE = f"""
    WITH erased AS (
        DELETE FROM events USING unnest(%s::bigint[], %s::bigint[]) AS gone (visitor, until)
        WHERE events.visitor = gone.visitor AND time <= until
        RETURNING site, time / {DAY_US} AS day
    ), changed AS (
        UPDATE days SET epoch = DEFAULT WHERE (site, day) IN (SELECT * FROM erased)
    )
    SELECT count(*), pg_notify('{EVENTS_CHANNEL}', '') FROM erased
"""
_TALLY = """
    INSERT INTO tallies
    SELECT item->>0, item->>1, (item->>2)::bigint, (item->>3)::int
    FROM json_array_elements(%s) AS item
    ON CONFLICT (source, name) DO UPDATE SET count = excluded.count, day = excluded.day
    WHERE excluded.count > tallies.count
"""
_COVER = """
    INSERT INTO coverage
    SELECT item->>0, item->>1, (item->>2)::bigint, (item->>3)::bigint
    FROM json_array_elements(%s) AS item
    ON CONFLICT (source, site) DO UPDATE
    SET first = least(coverage.first, excluded.first), last = greatest(coverage.last, excluded.last)
"""
_PARTITIONS_BEFORE = """
    SELECT day FROM pg_inherits, CAST(split_part(inhrelid::regclass::text, '_', 2) AS int) AS day
    WHERE inhparent = 'events'::regclass AND day < %s
"""


class PostgresStore:
    def __init__(self, url: str) -> None:
        self._url = url
        self.link = Link(url)

    def add(self, events: Mapping[str, Sequence[Event]]) -> int:
        added = 0
        for day, sites in by_day(events).items():
            with self.link.transaction() as session:
                added += add_day(session, day, sites)
        return added

    def revisions(self) -> dict[str, dict[int, Revision]]:
        sites: dict[str, dict[int, Revision]] = defaultdict(dict)
        query = "SELECT json_agg(json_build_array(name, day, epoch, revision)) FROM days"
        with self.link.session() as session:
            for name, day, epoch, number in sorted(session.row(query)[0] or ()):
                sites[name][day] = Revision(epoch, number)
        return dict(sites)

    def read(self, site: str, day: int, after: int, upto: int) -> Iterator[list[Event]]:
        where = day * DAY_US, (day + 1) * DAY_US, site_key(site)
        for start in range(after, upto, _ROWS_PER_READ):
            with self.link.session() as session:
                columns = session.row(_READ, *where, start, min(start + _ROWS_PER_READ, upto))
            if columns[0]:
                yield list(zip(*columns, strict=True))

    def history(self, site: str, visitor: int) -> list[tuple[int, str]]:
        with self.link.session(_HISTORY_SECONDS) as session:
            times, pages = session.row(_HISTORY, site_key(site), visitor)
        return list(zip(times, pages, strict=True)) if times else []

    def last_view(self, site: str) -> int | None:
        days = "SELECT day FROM days WHERE site = %s ORDER BY day DESC"
        query = "SELECT max(time) FROM events WHERE time >= %s AND site = %s AND kind <= %s"
        key = site_key(site)
        with self.link.session(_SCAN_SECONDS) as session:
            for (day,) in session.rows(days, key):
                (time,) = session.row(query, day * DAY_US, key, event_kinds.LAST_VIEW_KIND)
                if time is not None:
                    return time
        return None

    def forget(self, visitors: Collection[int]) -> int:
        query = "SELECT DISTINCT address FROM events WHERE visitor = ANY (%s::bigint[])"
        with self.link.transaction(_FORGET_SECONDS) as session:
            _lock_out_writers(session)
            addresses = {address for (address,) in session.rows(query, array_of(visitors))}
            keys = {*visitors, *addresses - {0}}
            listed = array_of(keys)
            session.execute(_REMEMBER_ERASURE, [listed, array_of([now_us()] * len(keys))])
            session.execute("DELETE FROM seen WHERE visitor = ANY (%s::bigint[])", [listed])
            return session.row(_ERASE, listed, array_of([_END_OF_TIME] * len(keys)))[0]

    def expire(self, before: int) -> None:
        with self.link.transaction() as session:
            if session.rows(_PARTITIONS_BEFORE, before):
                _drop_days(session, before)
        with self.link.session(_SCAN_SECONDS) as session:
            session.execute("DELETE FROM seen WHERE day < %s", [before])
            session.execute("DELETE FROM tallies WHERE day < %s", [before])

    def note(self, source: str, tallies: Mapping[str, int], covered: Iterable[Interval]) -> None:
        counts = [(source, name, count, now_us() // DAY_US) for name, count in tallies.items()]
        with self.link.transaction() as session:
            session.execute(_TALLY, [dumps(counts)])
            session.execute(_COVER, [dumps([(source, *interval) for interval in covered])])

    def tallies(self) -> dict[str, int]:
        query = "SELECT name, sum(count)::bigint FROM tallies GROUP BY name"
        with self.link.session() as session:
            return dict(session.rows(query))

    def coverage(self) -> list[Interval]:
        with self.link.session() as session:
            rows = session.rows("SELECT site, first, last FROM coverage ORDER BY first")
        return [Interval(*row) for row in rows]

    def last_written(self) -> int | None:
        with self.link.session() as session:
            return session.row("SELECT max(day) FROM tallies")[0]

    def check(self) -> list[str]:
        return []  # That is the database server's job.

    def watching(self, changed: Callable[[], None]) -> AbstractContextManager[None]:
        return listening(self._url, {EVENTS_CHANNEL: lambda _: changed()})

    def size(self) -> int:
        query = """
            SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
            WHERE relnamespace = 'adaptive'::regnamespace AND relkind = 'r'
        """
        with self.link.session() as session:
            return session.row(query)[0]

    def close(self) -> None:
        self.link.close()

    def take_over(self, records: Records) -> None:
        """Another store's records. Its erasures also apply to the events that are here."""
        erasures = array_of(records.forgotten), array_of(records.forgotten.values())
        with self.link.transaction(_SCAN_SECONDS) as session:
            _lock_out_writers(session)
            session.execute(_REMEMBER_ERASURE, erasures)
            session.execute(_ERASE, erasures)
            session.execute(_TALLY, [dumps(records.tallies)])
            session.execute(_COVER, [dumps(records.coverage)])


def _lock_out_writers(session: Session) -> None:
    session.execute(f"SELECT pg_advisory_xact_lock({Lock.ERASURE}, 0)")


def _drop_days(session: Session, before: int) -> None:
    _lock_out_writers(session)
    # Every reader queues behind a DROP that waits, say for a backup. Better to try again later.
    session.execute("SET LOCAL lock_timeout = '250ms'")
    for (day,) in session.rows(_PARTITIONS_BEFORE, before):
        session.execute(f"DROP TABLE events_{day}")
    session.execute("DELETE FROM days WHERE day < %s", [before])
    session.execute(f"NOTIFY {EVENTS_CHANNEL}")
