"""Which servers use this database. Times come from its clock, so theirs need not agree."""

import socket
from dataclasses import dataclass
from enum import StrEnum

from ..config import Settings
from ..logs.visitor_keys import VisitorKeys
from .connection import Connection
from .schema import Lock
from .spool import Spool


class ProcessRole(StrEnum):
    PIPE = "pipe"
    MINER = "miner"


_SEND_HEARTBEAT = """
    INSERT INTO servers VALUES (%s, %s, %s, %s, now(), pg_backend_pid())
    ON CONFLICT (name, role) DO UPDATE
    SET (secret, spooled, heard, backend)
        = (excluded.secret, excluded.spooled, excluded.heard, excluded.backend)
"""
_RECENT = f"""
    SELECT name, role, secret, spooled, extract(epoch FROM now() - heard)::float,
        role = '{ProcessRole.MINER}' AND backend IN (
            SELECT pid FROM pg_locks
            WHERE locktype = 'advisory' AND classid = {Lock.LEADER} AND granted
                AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        )
    FROM servers WHERE heard > now() - interval '1 day'
    ORDER BY name, heard
"""


@dataclass(frozen=True)
class Heartbeat:
    """The last word from one server's pipe or miner, `age` seconds ago."""

    server: str
    role: ProcessRole
    fingerprint: str
    spooled: int
    age: float
    is_leader: bool


def fingerprint_of(keys: VisitorKeys) -> str:
    """Lets servers compare their secrets without revealing them."""
    return keys.token("farm")


def server_name(settings: Settings) -> str:
    """One host may run several."""
    return f"{socket.gethostname()}:{settings.state_dir}"


def send_heartbeat(
    connection: Connection, settings: Settings, role: ProcessRole, fingerprint: str
) -> None:
    spooled = Spool(settings.state_dir).size()
    connection.execute(_SEND_HEARTBEAT, [server_name(settings), role.value, fingerprint, spooled])


def remove_heartbeats(connection: Connection, settings: Settings) -> None:
    """A pipe that is still running sends another."""
    query = "DELETE FROM servers WHERE name = %s OR heard < now() - interval '1 day'"
    connection.execute(query, [server_name(settings)])


def recent_heartbeats(connection: Connection) -> list[Heartbeat]:
    """By server, oldest first."""
    return [
        Heartbeat(server, ProcessRole(role), *rest)
        for server, role, *rest in connection.rows(_RECENT)
    ]
