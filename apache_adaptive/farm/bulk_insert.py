"""Adding one day's events with COPY.

COPY cannot skip a row that is already there, and INSERT … ON CONFLICT is much slower. So a writer
locks the day, asks which of its events are known, and copies the rest. The lock also makes
revisions appear in order, which the miner's cursor relies on.
"""

import re
from collections.abc import Iterable, Mapping

from ..store.events import Event, without_erased
from .connection import Connection
from .schema import EVENTS_CHANNEL, site_key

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


def add_day(connection: Connection, day: int, sites: Mapping[str, list[Event]]) -> int:
    """Call it in a transaction. Returns how many events were new."""
    sites = {name: _distinct(rows) for name, rows in sites.items()}
    visitors = array_of({row[0] for rows in sites.values() for row in rows})
    times = [row[1] for rows in sites.values() for row in rows]
    connection.execute("SELECT lock_day(%s)", [day])
    forgotten = dict(connection.rows(_FORGOTTEN, visitors))
    columns = connection.row(_KNOWN.format(day=day), visitors, min(times), max(times))
    known = set(zip(*columns, strict=True)) if columns[0] else None
    added = 0
    for name, rows in sites.items():
        site = site_key(name)
        rows = [row for row in rows if (site, *row[:4]) not in known] if known else rows
        if rows := without_erased(rows, forgotten):
            _copy(connection, day, name, rows)
            added += len(rows)
    return added


def array_of(numbers: Iterable[int]) -> str:
    """psycopg adapts a list item by item, which is slow where it has no C extension."""
    return f"{{{','.join(map(str, numbers))}}}"


def _distinct(rows: list[Event]) -> list[Event]:
    first: dict[object, Event] = {}
    for row in rows:
        first.setdefault(row[:4], row)
    return list(first.values())


def _copy(connection: Connection, day: int, name: str, rows: list[Event]) -> None:
    """Each row gets its own revision number, which also orders views within one second."""
    site, holders = site_key(name), array_of({row[0] for row in rows if row[4]})
    values = {"site": site, "day": day, "name": name, "count": len(rows), "holders": holders}
    ((last, _),) = connection.execute(_NEXT_REVISION, values)
    if _NEEDS_ESCAPES.search("".join({row[2] for row in rows})):
        rows = [(*row[:2], row[2].translate(_ESCAPES), *row[3:]) for row in rows]
    line = f"{site}\t%d\t%d\t%d\t%s\t%d\t%d\n"
    numbered = enumerate(rows, last - len(rows) + 1)
    with connection.cursor().copy(_COPY.format(day=day)) as copy:
        copy.write("".join([line % (number, *row) for number, row in numbered]))
