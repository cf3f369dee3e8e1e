"""The state of one site's snapshots and crawl."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass

from ..config import Settings, Site
from ..crawler.catalogue import CATALOGUE_FILE
from ..crawler.catalogue_opening import catalogue_is_damaged
from ..errors import SnapshotError
from ..mining.corpus_file import corpus_is_damaged
from ..mining.erasure import CORPUS_FILE
from ..mining.locks import START_COMMAND, last_run, service_is_running
from ..snapshots.site import SiteSnapshots
from ..snapshots.site_manifest import ProblemKind, SiteManifest
from ..snapshots.usage import UsageSnapshots
from ..snapshots.visibility import Visibility, current_visibility
from ..store import Store
from ..units import HOUR, MINUTE, SECOND_US
from .recognition import Recognised, recognised_in

_STALE_AFTER = 30 * MINUTE
# The crawler publishes at least hourly.
_CRAWLER_SILENT = 2 * HOUR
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
    recognised: Recognised


def check_site_health(settings: Settings, site: Site, store: Store) -> tuple[SiteHealth, list[str]]:
    """With its warnings."""
    last_view = store.last_view(site.name)
    visibility = current_visibility(settings, site)
    warnings = [
        *_damage(settings, site),
        *_crawl_warnings(settings, site, visibility),
        *_missing_appearance_files(site),
    ]
    try:
        manifest = UsageSnapshots(settings.site_dir(site.name)).latest_manifest()
    except SnapshotError as error:
        manifest = None
        warnings.append(str(error))
    if manifest and (last_view or 0) > manifest.newest_view:
        # After a quiet spell the first new view is unmined for a moment, which is not staleness.
        mined = max(manifest.made, last_run(settings, site))
        if abs(time.time() - mined) > _STALE_AFTER:
            warnings.append(f"the snapshot is stale; start the miner with {START_COMMAND}")
    health = SiteHealth(
        name=site.name,
        last_view=None if last_view is None else last_view / SECOND_US,
        snapshot_made=manifest.made if manifest else None,
        sessions=manifest.sessions if manifest else 0,
        profiles=len(manifest.profiles.profiles) if manifest else 0,
        public_pages=visibility.shown_count,
        lapsed_pages=visibility.lapsed_count,
        recognised=recognised_in(visibility),
    )
    return health, [f"{site.name}: {text}" for text in dict.fromkeys(warnings)]


def _missing_appearance_files(site: Site) -> Iterator[str]:
    """These are not checked at load, or a file that is away would stop views being recorded."""
    appearance = site.appearance
    paths = {
        "header": appearance.header,
        "footer": appearance.footer,
        "templates": appearance.templates,
    }
    for key, path in paths.items():
        if path and not os.access(path, os.R_OK):
            yield f"appearance.{key}: {path} cannot be read; correct the path or its permissions"


def _damage(settings: Settings, site: Site) -> Iterator[str]:
    folder = settings.site_dir(site.name)
    for snapshots in (SiteSnapshots(folder), UsageSnapshots(folder)):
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
    manifest = visibility.snapshot.manifest if visibility.snapshot else None
    for problem in (visibility.why_nothing_is_shown, manifest.problem if manifest else None):
        if problem and problem.kind is not ProblemKind.CLOSED:
            yield problem.text
    if manifest is None:
        return
    if manifest.too_few:
        yield manifest.too_few
    if _is_silent(manifest) and service_is_running(settings):
        yield "the crawler has published nothing for hours; see `journalctl -u apache-adaptive`"
    if lapsed := visibility.lapsed_count:
        pages = f"{lapsed:,} of {len(visibility.pages.names):,} pages"
        yield (
            f"the lease has lapsed on {pages}: they are not shown until a fetch confirms them; "
            f"{_remedy_for_lapses(settings, manifest, lapsed)}"
        )


def _is_silent(manifest: SiteManifest) -> bool:
    return abs(time.time() - manifest.made.wall) > _CRAWLER_SILENT


def _remedy_for_lapses(settings: Settings, manifest: SiteManifest, lapsed: int) -> str:
    if _is_silent(manifest) and not service_is_running(settings):
        return f"start the service with {START_COMMAND}"
    if manifest.problem:
        return "first mend the crawl's other problem"
    if 2 * manifest.failing >= lapsed:
        return f"mend or exclude those that give errors ({manifest.failure})"
    setting = "crawl.share" if service_is_running(settings) else "crawl.budget"
    return (
        f"if this lasts, raise {setting}, lower any Crawl-delay in robots.txt, or crawl less with "
        "pages.exclude"
    )
