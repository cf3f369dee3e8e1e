"""The state of the whole server, for `status`, `doctor` and the report."""

from contextlib import closing
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

from ..backend import backend_of
from ..config import Settings
from ..errors import StoreError
from ..mining.trusted_clock import clock_warning
from ..pipe.status import read_pipe_statuses
from ..system.disk_space import disk_space
from .pipe import pipe_problems, pipe_warnings
from .site import SiteHealth, check_site_health

if TYPE_CHECKING:
    from ..farm.health import FarmHealth

# Twice the room that is always left free, so that the warning comes before views are dropped.
_LOW_DISK_BYTES = 200 << 20


class Severity(IntEnum):
    """The names and exit codes of monitoring plugins."""

    OK = 0
    WARNING = 1
    CRITICAL = 2


@dataclass(frozen=True)
class Health:
    """Each message names its fix. `problems` stop a part from working; `warnings` impair one."""

    sites: tuple[SiteHealth, ...]
    consumers: int
    dropped: int
    store_bytes: int
    free_bytes: int
    problems: tuple[str, ...]
    warnings: tuple[str, ...]
    farm: "FarmHealth | None" = None

    @property
    def severity(self) -> Severity:
        if self.problems:
            return Severity.CRITICAL
        return Severity.WARNING if self.warnings else Severity.OK


def check_health(settings: Settings) -> Health:
    statuses = list(read_pipe_statuses(settings.state_dir))
    problems = list(pipe_problems(settings, statuses))
    warnings = list(pipe_warnings(settings, statuses))
    sites = []
    store_bytes = 0
    farm = None
    try:
        backend = backend_of(settings)
        with closing(backend.open_store()) as store:
            warnings += store.check()
            if of_clock := clock_warning(settings.state_dir, store):
                warnings.append(of_clock)
            store_bytes = store.size()
            if farm := backend.farm_health():
                problems += farm.problems
                warnings += farm.warnings
            for site in settings.sites_in_use(store.revisions()):
                health, site_warnings = check_site_health(settings, site, store)
                sites.append(health)
                warnings += site_warnings
    except StoreError as error:
        problems.append(f"the store cannot be read: {error}")
    free_bytes = disk_space(settings.state_dir).free
    if free_bytes < _LOW_DISK_BYTES:
        warnings.append(
            f"the disk is low: {free_bytes >> 20} MB are left for {settings.state_dir}; free some "
            "space, or shorten sessions.retention"
        )
    return Health(
        sites=tuple(sites),
        consumers=sum(status.running for status in statuses),
        dropped=sum(status.dropped for status in statuses),
        store_bytes=store_bytes,
        free_bytes=free_bytes,
        problems=tuple(problems),
        warnings=tuple(warnings),
        farm=farm,
    )
