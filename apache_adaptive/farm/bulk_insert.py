"""Adding one day's events with COPY.

COPY cannot skip a row that is already there, and INSERT … ON CONFLICT is much slower. So a writer
locks the day, asks which of its events are known, and copies the rest. The lock also makes
revisions appear in order, which the miner's cursor relies on.
"""

import re
from collections.abc import Mapping

from ..store.events import PAGE, TIME, VISITOR, Event, cookie_holders, key_of, without_erased
from .connection import Connection, array_of, rows_of
from .schema import EVENTS_CHANNEL, site_key

# It also makes the day's partition, if there is none.
_LOCK_DAY = "SELECT lock_day(%s)"
_KNOWN = """
    SELECT json_agg(site), json_agg(visitor), json_agg(time), json_agg(page), json_agg(kind)
    FROM events_{day}
    WHERE visitor = ANY (%s::bigint[]) AND time BETWEEN %s AND %s
"""
_FORGOTTEN = "SELECT visitor, time FROM forgotten WHERE visitor = ANY (%s::bigint[])"
_NEXT_REVISION = f"""
    WITH holders AS (
        INSERT INTO seen SELECT unnest(%(holders)s::bigint[]), %(site)s, %(day)s
        ON CONFLICT DO NOTHING
    )
    INSERT INTO days (site, day, name, revision) VALUES (%(site)s, %(day)s, %(name)s, %(count)s)
    ON CONFLICT (site, day) DO UPDATE SET revision = days.revision + excluded.revision
    RETURNING revision, pg_notify('{EVENTS_CHANNEL}', '')
"""
_COPY = "COPY events_{day} (site, revision, visitor, time, page, kind, address) FROM STDIN"
_ESCAPES = str.maketrans({"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"})
_NEEDS_ESCAPES = re.compile(r"[\\\t\n\r]")


def make_partition(connection: Connection, day: int) -> None:
    """Call it outside a transaction, before `add_day`.

    PostgreSQL shows a commit to other connections a moment before it tells them of a new partition.
    If one commit had both, a reader could see the day's revision, find no events, and move on.
    """
    connection.execute(_LOCK_DAY, [day])


def add_day(connection: Connection, day: int, sites: Mapping[str, list[Event]]) -> int:
    """Call it in a transaction. Returns how many events were new."""
    sites = {name: _distinct(rows) for name, rows in sites.items()}
    visitors = array_of({row[VISITOR] for rows in sites.values() for row in rows})
    times = [row[TIME] for rows in sites.values() for row in rows]
    connection.execute(_LOCK_DAY, [day])
    erased_at = dict(connection.rows(_FORGOTTEN, visitors))
    known = set(rows_of(connection.row(_KNOWN.format(day=day), visitors, min(times), max(times))))
    added = 0
    for name, rows in sites.items():
        if known:
            site = site_key(name)
            rows = [row for row in rows if (site, *key_of(row)) not in known]
        rows = without_erased(rows, erased_at)
        if rows:
            _copy(connection, day, name, rows)
            added += len(rows)
    return added


def _distinct(rows: list[Event]) -> list[Event]:
    first: dict[object, Event] = {}
    for row in rows:
        first.setdefault(key_of(row), row)
    return list(first.values())


def _copy(connection: Connection, day: int, name: str, rows: list[Event]) -> None:
    """Each row gets its own revision number, which also orders views within one second."""
    site = site_key(name)
    holders = array_of(cookie_holders(rows))
    values = {"site": site, "day": day, "name": name, "count": len(rows), "holders": holders}
    ((last_revision, _),) = connection.execute(_NEXT_REVISION, values)
    if _NEEDS_ESCAPES.search("".join({row[PAGE] for row in rows})):
        rows = [
            (visitor, time, page.translate(_ESCAPES), kind, address)
            for visitor, time, page, kind, address in rows
        ]
    line = f"{site}\t%d\t%d\t%d\t%s\t%d\t%d\n"
    numbered = enumerate(rows, last_revision - len(rows) + 1)
    with connection.cursor().copy(_COPY.format(day=day)) as copy:
        copy.write("".join([line % (revision, *row) for revision, row in numbered]))
