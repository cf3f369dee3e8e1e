"""The state of a farm, for `status` and `doctor`."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby

from ..config import Settings
from ..errors import ConfigError
from ..logs.visitor_keys import VisitorKeys
from . import heartbeats
from .connection import ConnectionManager
from .heartbeats import Heartbeat
from .spool import CAPACITY, Spool

_SILENT_SECONDS = 60
# A healthy pipe has a batch or two on disk at any moment.
_BACKLOG_BYTES = 4 << 20
_START = "`systemctl start apache-adaptive`"


@dataclass(frozen=True)
class FarmServer:
    """last_heard: seconds since 1970. miner: "leads", "stands by" or "is not running"."""

    name: str
    last_heard: float
    miner: str
    spool_bytes: int
    same_secret: bool


@dataclass(frozen=True)
class FarmHealth:
    """`spool_bytes` is this server's. Messages are as in `Health`."""

    servers: tuple[FarmServer, ...]
    leader: str | None
    spool_bytes: int
    problems: tuple[str, ...]
    warnings: tuple[str, ...]


def farm_health(settings: Settings) -> FarmHealth:
    """Raises StoreError if the database cannot be reached."""
    with (
        closing(ConnectionManager(settings.store)) as database,
        database.connection() as connection,
    ):
        recent_heartbeats = heartbeats.recent_heartbeats(connection)
    problems = []
    try:
        fingerprint = VisitorKeys(settings).token(heartbeats.FINGERPRINT)
    except ConfigError as error:
        fingerprint = recent_heartbeats[0].fingerprint if recent_heartbeats else ""
        problems.append(str(error))
    by_server = groupby(recent_heartbeats, lambda heartbeat: heartbeat.server)
    servers = tuple(_server(list(group), fingerprint) for _, group in by_server)
    leader = next(
        (heartbeat.server for heartbeat in recent_heartbeats if heartbeat.is_leader), None
    )
    return FarmHealth(
        servers=servers,
        leader=leader,
        spool_bytes=Spool(settings.state_dir).size(),
        problems=(*problems, *_problems(servers, leader)),
        warnings=tuple(_warnings(servers, leader)),
    )


def _server(recent_heartbeats: Sequence[Heartbeat], fingerprint: str) -> FarmServer:
    """`recent_heartbeats` are one server's, oldest first."""
    latest, miner = recent_heartbeats[-1], "is not running"
    for heartbeat in recent_heartbeats:
        if heartbeat.role == heartbeats.MINER and heartbeat.age < _SILENT_SECONDS:
            miner = "leads" if heartbeat.is_leader else "stands by"
    # A pipe keeps the secret that it started with, and is silent while its site is.
    current = (each for each in recent_heartbeats if each.role == heartbeats.PIPE or each is latest)
    same_secret = all(heartbeat.fingerprint == fingerprint for heartbeat in current)
    return FarmServer(latest.server, time.time() - latest.age, miner, latest.spooled, same_secret)


def _problems(servers: Sequence[FarmServer], leader: str | None) -> Iterator[str]:
    if others := [server.name for server in servers if not server.same_secret]:
        yield (
            f"the secret in use on {', '.join(others)} differs from the one here, so one visitor "
            "counts as several; give every server the same secret_file, then run `setup` and "
            "reload Apache there"
        )
    if servers and leader is None:
        yield f"no miner leads the farm, so no snapshot is made; run {_START} on every server"


def _warnings(servers: Sequence[FarmServer], leader: str | None) -> Iterator[str]:
    for server in servers:
        if leader and server.miner == "is not running":
            yield (
                f"{server.name}: its miner is not running, so it gets no new snapshots; run "
                f"{_START} there. A retired server leaves this list after a day"
            )
        if server.spool_bytes > _BACKLOG_BYTES:
            yield (
                f"{server.name}: {server.spool_bytes >> 20} of at most {CAPACITY >> 20} MB of "
                "views wait in its spool; see that Apache runs there, and read its error log"
            )
