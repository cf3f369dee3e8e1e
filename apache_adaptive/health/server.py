"""The state of the pipeline, for `status`, `doctor` and the report."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..backend import backend_of, open_store
from ..config import Settings
from ..errors import ConfigError, StoreError
from ..logs.visitor_keys import VisitorKeys, secret_file_of
from ..mining.trusted_clock import clock_warning
from ..pipe.status import SECRET_FINGERPRINT, PipeStatus, handlers_down, read_pipe_statuses
from ..system.disk import disk_space
from ..system.processes import is_stopped
from ..units import DAY
from .site import SiteHealth, site_health

if TYPE_CHECKING:
    from ..farm.health import FarmHealth

_LOW_DISK = 200 << 20


@dataclass(frozen=True)
class Health:
    """Each message names its fix. `problems` stop the loop; `warnings` only impair it."""

    sites: tuple[SiteHealth, ...]
    consumers: int
    dropped: int
    store_bytes: int
    free_bytes: int
    problems: tuple[str, ...]
    warnings: tuple[str, ...]
    farm: "FarmHealth | None" = None

    @property
    def exit_code(self) -> int:
        """As monitoring plugins use it."""
        return 2 if self.problems else 1 if self.warnings else 0


def check_health(settings: Settings) -> Health:
    statuses = list(read_pipe_statuses(settings.state_dir))
    problems, warnings = (
        list(_pipe_problems(settings, statuses)),
        list(_pipe_warnings(settings, statuses)),
    )
    sites, store_bytes, farm = [], 0, None
    try:
        with closing(open_store(settings)) as store:
            warnings += store.check()
            warnings += filter(None, [clock_warning(settings.state_dir, store)])
            store_bytes = store.size()
            farm = backend_of(settings).farm_health()
            if farm:
                problems += farm.problems
                warnings += farm.warnings
            for site in map(settings.site, sorted(settings.sites or store.revisions())):
                if site.enabled:
                    sites.append(site_health(settings, site, store, warnings))
    except StoreError as error:
        problems.append(f"the store cannot be read: {error}")
    _, free = disk_space(settings.state_dir)
    if free < _LOW_DISK:
        warnings.append(
            f"the disk is low: {free >> 20} MB are left for {settings.state_dir}; free some "
            "space, or shorten sessions.retention"
        )
    return Health(
        sites=tuple(sites),
        consumers=sum(each.running for each in statuses),
        dropped=sum(each.dropped for each in statuses),
        store_bytes=store_bytes,
        free_bytes=free,
        problems=tuple(problems),
        warnings=tuple(warnings),
        farm=farm,
    )


def _pipe_problems(settings: Settings, statuses: list[PipeStatus]) -> Iterator[str]:
    running = [each for each in statuses if each.running]
    is_live = (settings.state_dir / "pipe").exists() or settings.state_dir == Settings().state_dir
    if not running and is_live:
        yield (
            "no pipe consumer is running, so views are not recorded; switch it on with "
            "`apache-adaptive setup`, or if it is on, see Apache's error log"
        )
    if any(is_stopped(each.pid) for each in running):
        yield (
            "the pipe consumer has been stopped by a signal, and Apache hangs once the pipe is "
            "full; the service resumes it, or reload Apache"
        )
    if secrets := {each.secret for each in running if each.secret}:
        yield from _secret_problems(settings, secrets)
    for part in handlers_down(settings.state_dir):
        yield (
            f"the handler for {part} has hung, so Apache refuses its requests until it answers "
            "again; if this lasts, see Apache's error log and reload Apache"
        )
    yield from {f"the pipe cannot store views: {each.problem}" for each in running if each.problem}


def _secret_problems(settings: Settings, in_use: set[str]) -> Iterator[str]:
    file = secret_file_of(settings)
    try:
        if not file.exists() or in_use != {VisitorKeys(settings).token(SECRET_FINGERPRINT)}:
            yield (
                f"{file} has changed under the pipe consumer, so visitors are not recognised; put "
                "the old secret back, or to start afresh run `apache-adaptive setup`"
            )
    except ConfigError as error:
        yield str(error)


def _pipe_warnings(settings: Settings, statuses: list[PipeStatus]) -> Iterator[str]:
    if dropped := sum(
        each.dropped for each in statuses if (each.last_drop or 0) > time.time() - DAY
    ):
        remedy = "importing Apache's own log fills the gap"
        if settings.cookie.mode == "consent":
            remedy += " only if that log has the adaptive_id cookie"
        yield f"the pipe dropped {dropped:,} log lines; {remedy}"
    yield from {each.hint for each in statuses if each.running and each.hint}
