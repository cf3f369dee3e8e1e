"""The state of the pipeline, for `status`, `doctor` and the report."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..config import Settings, Site
from ..config.values import DAY, HOUR, MINUTE
from ..disk import disk_space
from ..errors import ConfigError, SnapshotError, StoreError
from ..logs.visitors import VisitorKeys, secret_file_of
from ..logs.vitals import SECRET_FINGERPRINT, Vitals, handlers_down, read_vitals
from ..mining.corpus_file import corpus_is_damaged
from ..mining.forgetting import CORPUS_FILE
from ..mining.presence import last_run, service_is_running
from ..mining.trusted_time import clock_warning
from ..model.snapshot import Snapshots
from ..processes import is_stopped
from ..site.catalogue import CATALOGUE_FILE, catalogue_is_damaged
from ..site.snapshot import SiteManifest, SiteSnapshots
from ..site.visibility import CLOSED, Visibility, current_visibility
from ..store import SECOND, Store, is_shared, open_store

if TYPE_CHECKING:
    from .farm import FarmHealth

_STALE_AFTER = 30 * MINUTE
# The crawler publishes at least hourly.
_CRAWLER_SILENT = 2 * HOUR
_LOW_DISK = 200 << 20
_START = "`systemctl start apache-adaptive`"
_REMADE = "the service makes it again by itself, and so does `apache-adaptive mine`"


@dataclass(frozen=True)
class SiteHealth:
    """Times are seconds since 1970."""

    name: str
    last_view: float | None
    snapshot_made: float | None
    sessions: int
    profiles: int
    public_pages: int
    lapsed_pages: int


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
    problems, warnings = (
        list(_pipe_problems(settings, vitals)),
        list(_pipe_warnings(settings, vitals)),
    )
    sites, store_bytes, farm = [], 0, None
    try:
        with closing(open_store(settings)) as store:
            warnings += store.check()
            warnings += filter(None, [clock_warning(settings.state_dir, store)])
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
    _, free = disk_space(settings.state_dir)
    if free < _LOW_DISK:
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


def _pipe_warnings(settings: Settings, vitals: list[Vitals]) -> Iterator[str]:
    if dropped := sum(each.dropped for each in vitals if (each.last_drop or 0) > time.time() - DAY):
        remedy = "importing Apache's own log fills the gap"
        if settings.cookie.mode == "consent":
            remedy += " only if that log has the adaptive_id cookie"
        yield f"the pipe dropped {dropped:,} log lines; {remedy}"
    yield from {each.hint for each in vitals if each.running and each.hint}


def _site_health(settings: Settings, site: Site, store: Store, warnings: list[str]) -> SiteHealth:
    viewed, visibility = store.last_view(site.name), current_visibility(settings, site)
    found = [*_damage(settings, site), *_crawl_warnings(settings, site, visibility)]
    try:
        manifest = Snapshots(settings.site_dir(site.name)).latest_manifest()
    except SnapshotError as error:
        manifest = None
        found.append(str(error))
    if manifest and (viewed or 0) > manifest.newest_view:
        # After a quiet spell the first new view is unmined for a moment, which is not staleness.
        mined = max(manifest.made, last_run(settings, site))
        if abs(time.time() - mined) > _STALE_AFTER:
            found.append(f"the snapshot is stale; start the miner with {_START}")
    warnings += (f"{site.name}: {text}" for text in dict.fromkeys(found))
    return SiteHealth(
        name=site.name,
        last_view=None if viewed is None else viewed / SECOND,
        snapshot_made=manifest.made if manifest else None,
        sessions=manifest.sessions if manifest else 0,
        profiles=len(manifest.profiles.profiles) if manifest else 0,
        public_pages=int(visibility.shown.sum()),
        lapsed_pages=visibility.lapsed_count,
    )


def _damage(settings: Settings, site: Site) -> Iterator[str]:
    folder = settings.site_dir(site.name)
    for snapshots in (SiteSnapshots(folder), Snapshots(folder)):
        try:
            snapshots.check()
        except SnapshotError as error:
            yield str(error)
    if catalogue_is_damaged(folder):
        yield f"{folder / CATALOGUE_FILE} is damaged; {_REMADE}"
    if corpus_is_damaged(folder):
        yield f"{folder / CORPUS_FILE} is damaged; {_REMADE}"


def _crawl_warnings(settings: Settings, site: Site, visibility: Visibility) -> Iterator[str]:
    if not site.origin or not (visibility.snapshot or last_run(settings, site)):
        return
    if visibility.objection not in (None, CLOSED):
        yield str(visibility.objection)
    if not visibility.snapshot:
        return
    manifest, lapsed = visibility.snapshot.manifest, visibility.lapsed_count
    if manifest.problem and manifest.problem != CLOSED:
        yield manifest.problem
    if lapsed:
        pages = f"{lapsed:,} of {len(visibility.pages.names):,} pages"
        yield (
            f"the lease has lapsed on {pages}: they are not shown until a fetch confirms them; "
            f"{_remedy_for_lapses(settings, manifest, lapsed)}"
        )


def _remedy_for_lapses(settings: Settings, manifest: SiteManifest, lapsed: int) -> str:
    if abs(time.time() - manifest.made.wall) > _CRAWLER_SILENT and not service_is_running(settings):
        return f"start the service with {_START}"
    if manifest.problem:
        return "first mend the crawl's other problem"
    if 2 * manifest.failing >= lapsed:
        return f"mend or exclude those that give errors ({manifest.failure})"
    setting = "crawl.share" if service_is_running(settings) else "crawl.budget"
    return (
        f"if this lasts, raise {setting}, lower any Crawl-delay in robots.txt, or crawl less with "
        "pages.exclude"
    )
