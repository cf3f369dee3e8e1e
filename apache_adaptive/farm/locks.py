"""The miners' advisory locks. Each lasts as long as its connection, so ask; never remember."""

from ..errors import StoreError
from .connection import Session
from .schema import Lock, site_key

# A holder that is frozen or cut off loses its connection, and so its locks, after this long.
LEASE_SECONDS = 30

_HELD = """
    SELECT 1 FROM pg_locks
    WHERE locktype = 'advisory' AND pid = pg_backend_pid() AND classid = %s AND objid = %s
"""


def try_to_lead(session: Session) -> bool:
    return _take(session, Lock.LEADER, 0)


def resign(session: Session) -> None:
    _release(session, Lock.LEADER, 0)


def try_site(session: Session, site: str) -> bool:
    """The right to mine a site and to replace its snapshot."""
    return _take(session, Lock.SITE, _number(site))


def require_site(session: Session, site: str) -> None:
    if not session.rows(_HELD, int(Lock.SITE), _number(site)):
        raise StoreError("the connection to PostgreSQL was lost while mining; mine again")


def release_site(session: Session, site: str) -> None:
    _release(session, Lock.SITE, _number(site))


def _release(session: Session, lock: Lock, number: int) -> None:
    if session.rows(_HELD, int(lock), number):
        session.execute(f"SELECT pg_advisory_unlock({lock}, {number})")


def _take(session: Session, lock: Lock, number: int) -> bool:
    if session.rows(_HELD, int(lock), number):
        return True
    session.execute(f"SET idle_session_timeout = '{LEASE_SECONDS}s'")
    return session.row(f"SELECT pg_try_advisory_lock({lock}, {number})")[0]


def _number(site: str) -> int:
    return site_key(site) >> 32
