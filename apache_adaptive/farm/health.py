"""The state of a farm, for `status` and `doctor`."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from ..config import Settings
from ..errors import ConfigError
from ..logs.visitor_keys import VisitorKeys
from ..mining.locks import START_COMMAND
from ..units import MINUTE
from . import heartbeats
from .connection import ConnectionManager
from .heartbeats import Heartbeat, ProcessRole
from .spool import CAPACITY, Spool

# A miner sends a heartbeat every few seconds.
_SILENT_SECONDS = MINUTE
# A healthy pipe has a batch or two on disk at any moment.
_BACKLOG_BYTES = 4 << 20


class MinerState(StrEnum):
    """Each value completes "Its miner …"."""

    LEADS = "leads"
    STANDS_BY = "stands by"
    NOT_RUNNING = "is not running"


@dataclass(frozen=True)
class FarmServer:
    """last_heard: seconds since 1970."""

    name: str
    last_heard: float
    miner: MinerState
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
        heard = heartbeats.recent_heartbeats(connection)
    problems = []
    try:
        fingerprint = heartbeats.fingerprint_of(VisitorKeys(settings))
    except ConfigError as error:
        fingerprint = heard[0].fingerprint if heard else ""
        problems.append(str(error))
    by_server = groupby(heard, lambda heartbeat: heartbeat.server)
    servers = tuple(_server(list(group), fingerprint) for _, group in by_server)
    leader = next((heartbeat.server for heartbeat in heard if heartbeat.is_leader), None)
    return FarmHealth(
        servers=servers,
        leader=leader,
        spool_bytes=Spool(settings.state_dir).size(),
        problems=(*problems, *_problems(servers, leader)),
        warnings=tuple(_warnings(servers, leader)),
    )


def _server(heard: Sequence[Heartbeat], fingerprint: str) -> FarmServer:
    """`heard` holds one server's heartbeats, oldest first."""
    latest = heard[-1]
    miner = MinerState.NOT_RUNNING
    for heartbeat in heard:
        if heartbeat.role is ProcessRole.MINER and heartbeat.age < _SILENT_SECONDS:
            miner = MinerState.LEADS if heartbeat.is_leader else MinerState.STANDS_BY
    # A pipe keeps the secret that it started with, and is silent while its site is.
    current = [each for each in heard if each.role is ProcessRole.PIPE or each is latest]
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
        yield (
            f"no miner leads the farm, so no snapshot is made; run {START_COMMAND} on every server"
        )


def _warnings(servers: Sequence[FarmServer], leader: str | None) -> Iterator[str]:
    for server in servers:
        if leader and server.miner is MinerState.NOT_RUNNING:
            yield (
                f"{server.name}: its miner is not running, so it gets no new snapshots; run "
                f"{START_COMMAND} there. A retired server leaves this list after a day"
            )
        if server.spool_bytes > _BACKLOG_BYTES:
            yield (
                f"{server.name}: {server.spool_bytes >> 20} of at most {CAPACITY >> 20} MB of "
                "views wait in its spool; see that Apache runs there, and read its error log"
            )
