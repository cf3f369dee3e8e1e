"""The tables, in a schema of their own. The first connection to a database creates them."""

from enum import IntEnum
from hashlib import blake2b
from typing import Any

import psycopg

from ..errors import StoreError
from ..store import event_kinds
from ..store.interface import HISTORY_DAYS, HISTORY_LENGTH
from ..units import DAY_US

FORMAT = 1

EVENTS_CHANNEL = "adaptive_events"
SNAPSHOTS_CHANNEL = "adaptive_snapshots"
SHOWN_CHANNEL = "adaptive_shown"


class Lock(IntEnum):
    """The first half of each advisory lock's key."""

    SCHEMA = 0x61646100
    ERASURE = 0x61646101  # Writers share it; erasure and expiry take it alone.
    DAY = 0x61646102
    LEADER = 0x61646103
    SITE = 0x61646104


_TABLES = f"""
    CREATE SCHEMA IF NOT EXISTS adaptive;
    CREATE TABLE format AS SELECT {FORMAT} AS version;

    CREATE TABLE events (
        visitor bigint, time bigint, site bigint, address bigint, revision bigint,
        kind smallint, page text COLLATE "C",
        PRIMARY KEY (visitor, time, site, page, kind)
    ) PARTITION BY RANGE (time);
    CREATE INDEX ON events (site, revision);
    CREATE TABLE days (
        site bigint, day int, name text, revision bigint,
        epoch bigint DEFAULT random() * 2 ^ 52,
        PRIMARY KEY (site, day)
    );
    CREATE TABLE seen (visitor bigint, site bigint, day int, PRIMARY KEY (visitor, site, day));
    CREATE INDEX ON seen (day);

    CREATE TABLE forgotten (visitor bigint PRIMARY KEY, time bigint);
    CREATE TABLE coverage (
        source text, site text, first bigint, last bigint, PRIMARY KEY (source, site)
    );
    CREATE TABLE tallies (
        source text, name text, count bigint, day int, PRIMARY KEY (source, name)
    );

    CREATE TABLE servers (
        name text, role text, secret text, spooled bigint, heard timestamptz, backend int,
        PRIMARY KEY (name, role)
    );
    CREATE TABLE snapshots (site text PRIMARY KEY, id text, files json);
    CREATE TABLE pieces (
        site text, file text, number int, data bytea, PRIMARY KEY (site, file, number)
    );
    ALTER TABLE pieces ALTER data SET STORAGE EXTERNAL;
"""
# ATTACH, unlike PARTITION OF, does not lock readers out. Only erasure leaves dead rows, and
# a single one is reason to vacuum.
_LOCK_DAY = f"""
    CREATE FUNCTION lock_day(day bigint) RETURNS void LANGUAGE plpgsql AS $$
    DECLARE
        partition name := 'events_' || day;
    BEGIN
        PERFORM pg_advisory_xact_lock_shared({Lock.ERASURE}, 0);
        PERFORM pg_advisory_xact_lock({Lock.DAY}, day::int);
        PERFORM FROM pg_tables WHERE schemaname = 'adaptive' AND tablename = partition;
        IF NOT FOUND THEN
            EXECUTE format(
                'CREATE TABLE %1$I (LIKE events)
                    WITH (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0);
                ALTER TABLE events ATTACH PARTITION %1$I FOR VALUES FROM (%2$s) TO (%3$s)',
                partition, day * {DAY_US}, (day + 1) * {DAY_US}
            );
        END IF;
    END $$;
"""
# A query for each day on which the visitor came, so that no other partition is searched. Left to
# itself, PostgreSQL would plan each one afresh, which takes longer than running it.
_HISTORY = f"""
    CREATE FUNCTION history(of_site bigint, of_visitor bigint)
    RETURNS TABLE (viewed bigint, path text) LANGUAGE plpgsql STABLE
    SET plan_cache_mode = force_generic_plan AS $$
    DECLARE
        midnight bigint;
        wanted int := {HISTORY_LENGTH};
        got int;
    BEGIN
        FOR midnight IN
            SELECT day * {DAY_US} FROM seen WHERE visitor = of_visitor AND site = of_site
            ORDER BY day DESC LIMIT {HISTORY_DAYS}
        LOOP
            RETURN QUERY
                SELECT time, page COLLATE "default" FROM events
                WHERE visitor = of_visitor AND time >= midnight AND time < midnight + {DAY_US}
                    AND site = of_site AND kind <= {event_kinds.LAST_VIEW_KIND}
                ORDER BY time DESC, revision DESC LIMIT wanted;
            GET DIAGNOSTICS got = ROW_COUNT;
            wanted := wanted - got;
            EXIT WHEN wanted = 0;
        END LOOP;
    END $$;
"""


def site_key(name: str) -> int:
    """Stands for the name in each event. Derived, so that no server has to look it up."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1


def ensure_tables(connection: psycopg.Connection[Any], where: str) -> None:
    if not _has_tables(connection):
        connection.execute(f"BEGIN; SELECT pg_advisory_xact_lock({Lock.SCHEMA}, 0)")
        if not _has_tables(connection):
            connection.execute(_TABLES + _LOCK_DAY + _HISTORY)
        connection.execute("COMMIT")
    ((version,),) = connection.execute("SELECT version FROM format")
    if version != FORMAT:
        raise StoreError(f"{where}: has format {version}; upgrade apache-adaptive")


def _has_tables(connection: psycopg.Connection[Any]) -> bool:
    query = "SELECT 1 FROM pg_tables WHERE schemaname = 'adaptive' AND tablename = 'format'"
    return bool(connection.execute(query).fetchall())
