"""The state of the pipeline, for `status`, `doctor` and the report."""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..config import Settings, Site
from ..config.values import DAY, MINUTE
from ..errors import SnapshotError, StoreError
from ..logs.vitals import Vitals, read_vitals
from ..mining.presence import last_run
from ..model.snapshot import LAPSED, Snapshots
from ..site.pages import CLOSED
from ..store import SECOND, Store, is_shared, open_store

if TYPE_CHECKING:
    from .farm import FarmHealth

_STALE_AFTER = 30 * MINUTE
_LOW_DISK = 200 << 20


@dataclass(frozen=True)
class SiteHealth:
    """Times are seconds since 1970."""

    name: str
    last_view: float | None
    snapshot_made: float | None
    sessions: int
    profiles: int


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
    vitals = list(read_vitals(settings.state_dir))
    problems, warnings = list(_pipe_problems(settings, vitals)), list(_pipe_warnings(vitals))
    sites, store_bytes, farm = [], 0, None
    try:
        with closing(open_store(settings)) as store:
            store_bytes = store.size()
            if is_shared(settings):
                from .farm import farm_health

                farm = farm_health(settings, store)
                problems += farm.problems
                warnings += farm.warnings
            for site in map(settings.site, sorted(settings.sites or store.revisions())):
                if site.enabled:
                    sites.append(_site_health(settings, site, store, warnings))
    except StoreError as error:
        problems.append(f"the store cannot be read: {error}")
    folder = next(
        path for path in (settings.state_dir, *settings.state_dir.parents) if path.exists()
    )
    if (free := shutil.disk_usage(folder).free) < _LOW_DISK:
        warnings.append(
            f"the disk is low: {free >> 20} MB are left for {settings.state_dir}; free some "
            "space, or shorten sessions.retention"
        )
    return Health(
        sites=tuple(sites),
        consumers=sum(each.running for each in vitals),
        dropped=sum(each.dropped for each in vitals),
        store_bytes=store_bytes,
        free_bytes=free,
        problems=tuple(problems),
        warnings=tuple(warnings),
        farm=farm,
    )


def _pipe_problems(settings: Settings, vitals: list[Vitals]) -> Iterator[str]:
    running = [each for each in vitals if each.running]
    is_live = (settings.state_dir / "pipe").exists() or settings.state_dir == Settings().state_dir
    if not running and is_live:
        yield (
            "no pipe consumer is running, so views are not recorded; switch it on with "
            "`apache-adaptive setup`, or if it is on, see Apache's error log"
        )
    yield from {f"the pipe cannot store views: {each.problem}" for each in running if each.problem}


def _pipe_warnings(vitals: list[Vitals]) -> Iterator[str]:
    if dropped := sum(each.dropped for each in vitals if (each.last_drop or 0) > time.time() - DAY):
        yield f"the pipe dropped {dropped:,} log lines; importing Apache's own log fills the gap"
    yield from {each.hint for each in vitals if each.running and each.hint}


def _site_health(settings: Settings, site: Site, store: Store, warnings: list[str]) -> SiteHealth:
    viewed = store.last_view(site.name)
    last_view = None if viewed is None else viewed / SECOND
    try:
        manifest = Snapshots(settings.site_dir(site.name)).latest_manifest()
    except SnapshotError as error:
        warnings.append(f"{site.name}: {error}")
        return SiteHealth(site.name, last_view, None, 0, 0)
    if manifest.problem not in (None, CLOSED):
        warnings.append(f"{site.name}: {manifest.problem}")
    # After a quiet spell the first new view is unmined for a moment, which is not staleness.
    published = max(manifest.made, last_run(settings, site))
    if manifest.has_lapsed and site.origin:
        warnings.append(f"{site.name}: {LAPSED}")
    elif (viewed or 0) > manifest.newest_view and time.time() - published > _STALE_AFTER:
        warnings.append(
            f"{site.name}: the snapshot is stale; start the miner with "
            "`systemctl start apache-adaptive`"
        )
    profiles = len(manifest.profiles.profiles)
    return SiteHealth(site.name, last_view, manifest.made, manifest.sessions, profiles)
