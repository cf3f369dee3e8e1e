"""The store on PostgreSQL: one partition per UTC day."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from json import dumps

from ..store import event_kinds
from ..store.events import Event, by_day
from ..store.interface import Interval, Records, Revision
from ..units import DAY_US, now_us
from .bulk_insert import add_day, make_partition
from .connection import Connection, ConnectionManager, array_of, rows_of
from .notifications import listening
from .schema import EVENTS_CHANNEL, Lock, site_key

# Timeouts. A visitor is waiting for the first two.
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
        self.database = ConnectionManager(url)

    def add(self, events: Mapping[str, Sequence[Event]]) -> int:
        added = 0
        for day, sites in by_day(events).items():
            with self.database.connection() as connection:
                make_partition(connection, day)
            with self.database.transaction() as connection:
                added += add_day(connection, day, sites)
        return added

    def revisions(self) -> dict[str, dict[int, Revision]]:
        sites: dict[str, dict[int, Revision]] = defaultdict(dict)
        query = "SELECT json_agg(json_build_array(name, day, epoch, revision)) FROM days"
        with self.database.connection() as connection:
            for name, day, epoch, number in sorted(connection.value(query) or ()):
                sites[name][day] = Revision(epoch, number)
        return dict(sites)

    def read(self, site: str, day: int, after: int, upto: int) -> Iterator[list[Event]]:
        where = day * DAY_US, (day + 1) * DAY_US, site_key(site)
        for start in range(after, upto, _ROWS_PER_READ):
            with self.database.connection() as connection:
                columns = connection.row(_READ, *where, start, min(start + _ROWS_PER_READ, upto))
            if rows := rows_of(columns):
                yield rows

    def history(self, site: str, visitor: int) -> list[tuple[int, str]]:
        with self.database.connection(_HISTORY_SECONDS) as connection:
            return rows_of(connection.row(_HISTORY, site_key(site), visitor))

    def last_view(self, site: str) -> int | None:
        days = "SELECT day FROM days WHERE site = %s ORDER BY day DESC"
        query = "SELECT max(time) FROM events WHERE time >= %s AND site = %s AND kind <= %s"
        key = site_key(site)
        with self.database.connection(_SCAN_SECONDS) as connection:
            for (day,) in connection.rows(days, key):
                (time,) = connection.row(query, day * DAY_US, key, event_kinds.LAST_VIEW_KIND)
                if time is not None:
                    return time
        return None

    def forget(self, visitors: Collection[int]) -> int:
        query = "SELECT DISTINCT address FROM events WHERE visitor = ANY (%s::bigint[])"
        with self.database.transaction(_FORGET_SECONDS) as connection:
            _lock_out_writers(connection)
            addresses = {address for (address,) in connection.rows(query, array_of(visitors))}
            keys = {*visitors, *addresses - {0}}
            listed = array_of(keys)
            connection.execute(_REMEMBER_ERASURE, [listed, array_of([now_us()] * len(keys))])
            connection.execute("DELETE FROM seen WHERE visitor = ANY (%s::bigint[])", [listed])
            return connection.value(_ERASE, listed, array_of([_END_OF_TIME] * len(keys)))

    def expire(self, before: int) -> None:
        with self.database.transaction() as connection:
            if connection.rows(_PARTITIONS_BEFORE, before):
                _drop_days(connection, before)
        with self.database.connection(_SCAN_SECONDS) as connection:
            connection.execute("DELETE FROM seen WHERE day < %s", [before])
            connection.execute("DELETE FROM tallies WHERE day < %s", [before])

    def note(self, source: str, tallies: Mapping[str, int], covered: Iterable[Interval]) -> None:
        counts = [(source, name, count, now_us() // DAY_US) for name, count in tallies.items()]
        with self.database.transaction() as connection:
            connection.execute(_TALLY, [dumps(counts)])
            connection.execute(_COVER, [dumps([(source, *interval) for interval in covered])])

    def tallies(self) -> dict[str, int]:
        query = "SELECT name, sum(count)::bigint FROM tallies GROUP BY name"
        with self.database.connection() as connection:
            return dict(connection.rows(query))

    def coverage(self) -> list[Interval]:
        with self.database.connection() as connection:
            rows = connection.rows("SELECT site, first, last FROM coverage ORDER BY first")
        return [Interval(*row) for row in rows]

    def last_written(self) -> int | None:
        with self.database.connection() as connection:
            return connection.value("SELECT max(day) FROM tallies")

    def check(self) -> list[str]:
        return []  # That is the database server's job.

    def watching(self, changed: Callable[[], None]) -> AbstractContextManager[None]:
        return listening(self._url, {EVENTS_CHANNEL: lambda _: changed()})

    def size(self) -> int:
        query = """
            SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
            WHERE relnamespace = 'adaptive'::regnamespace AND relkind = 'r'
        """
        with self.database.connection() as connection:
            return connection.value(query)

    def close(self) -> None:
        self.database.close()

    def merge_records(self, records: Records) -> None:
        """Another store's records. Its erasures also apply to the events that are here."""
        erasures = array_of(records.forgotten), array_of(records.forgotten.values())
        with self.database.transaction(_SCAN_SECONDS) as connection:
            _lock_out_writers(connection)
            connection.execute(_REMEMBER_ERASURE, erasures)
            connection.execute(_ERASE, erasures)
            connection.execute(_TALLY, [dumps(records.tallies)])
            connection.execute(_COVER, [dumps(records.coverage)])


def _lock_out_writers(connection: Connection) -> None:
    connection.execute(f"SELECT pg_advisory_xact_lock({Lock.ERASURE}, 0)")


def _drop_days(connection: Connection, before: int) -> None:
    _lock_out_writers(connection)
    # Every reader queues behind a DROP that waits, say for a backup. Better to try again later.
    connection.execute("SET LOCAL lock_timeout = '250ms'")
    for (day,) in connection.rows(_PARTITIONS_BEFORE, before):
        connection.execute(f"DROP TABLE events_{day}")
    connection.execute("DELETE FROM days WHERE day < %s", [before])
    connection.execute(f"NOTIFY {EVENTS_CHANNEL}")
