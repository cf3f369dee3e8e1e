"""The miners' advisory locks in PostgreSQL.

A lock is lost with its connection, so whether one is held is always asked, and never cached.
"""

from ..errors import StoreError
from .connection import Connection
from .schema import Lock, site_key

# A holder that is frozen or cut off loses its connection, and so its locks, after this long.
LEASE_SECONDS = 30

_HELD = """
    SELECT 1 FROM pg_locks
    WHERE locktype = 'advisory' AND pid = pg_backend_pid() AND classid = %s AND objid = %s
"""


def try_to_lead(connection: Connection) -> bool:
    return _take(connection, Lock.LEADER, 0)


def resign(connection: Connection) -> None:
    _release(connection, Lock.LEADER, 0)


def try_site(connection: Connection, site: str) -> bool:
    """The right to mine a site and to replace its snapshot."""
    return _take(connection, Lock.SITE, _number(site))


def require_site(connection: Connection, site: str) -> None:
    if not connection.rows(_HELD, int(Lock.SITE), _number(site)):
        raise StoreError("the connection to PostgreSQL was lost while mining; mine again")


def release_site(connection: Connection, site: str) -> None:
    _release(connection, Lock.SITE, _number(site))


def _release(connection: Connection, lock: Lock, number: int) -> None:
    if connection.rows(_HELD, int(lock), number):
        connection.execute(f"SELECT pg_advisory_unlock({lock}, {number})")


def _take(connection: Connection, lock: Lock, number: int) -> bool:
    if connection.rows(_HELD, int(lock), number):
        return True
    connection.execute(f"SET idle_session_timeout = '{LEASE_SECONDS}s'")
    return connection.value(f"SELECT pg_try_advisory_lock({lock}, {number})")


def _number(site: str) -> int:
    return site_key(site) >> 32
