"""From the catalogue to a site snapshot, and when one is due."""

import os
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..config import Site
from ..errors import SnapshotError
from ..pages.url_normalisation import PageRules
from ..snapshots.public_pages import PublicPages
from ..snapshots.site import SiteSnapshot, SiteSnapshots
from ..snapshots.site_manifest import SITE_IS_CLOSED, Problem, SiteManifest
from ..system.clock import Moment
from ..system.disk_space import has_room, require_room
from ..units import HOUR
from .anonymous_client import CanaryResult
from .catalogue import Catalogue, Fact
from .link_reachability import home_is_closed, home_is_open
from .page_count_faults import PageCountFaults
from .parameter_learning import kept_parameters
from .public_page_selection import list_links, list_public

DISK_IS_FULL = Problem(
    "the disk is nearly full, so the crawl only withdraws pages and renews no lease; "
    "free some space"
)
# With nothing else to tell, the renewed leases are published this often.
_LEASES_EVERY = HOUR
_NO_MOMENT = Moment(0, "", 0)


class Progress(NamedTuple):
    """clicks: for each entry that is in reach. has_trials: more URLs may be about to come."""

    clicks: Mapping[int, int]
    rules: PageRules
    has_trials: bool


class Publisher:
    """`latest` is the newest snapshot, unless that is damaged or is of another origin."""

    def __init__(self, snapshots: SiteSnapshots, site: Site) -> None:
        self._snapshots = snapshots
        self._site = site
        self.latest: SiteSnapshot | None = None
        self._published_status: SiteManifest | None = None
        try:
            snapshots.check()
            latest = snapshots.latest()
        except SnapshotError:
            return
        if latest.manifest.origin == site.origin:
            self.latest = latest
            self._published_status = replace(
                latest.manifest,
                id="",
                made=_NO_MOMENT,
                index_checksum=None,
                failing=0,
                failure=None,
                cmss=(),
                too_few=None,
            )

    def check(self) -> None:
        try:
            self._snapshots.check()
        except SnapshotError:
            self.latest = None

    def is_behind(self, catalogue: Catalogue, problem: Problem | None) -> bool:
        if self.latest is None or self._published_status != self._status(catalogue, problem):
            return True
        return abs(time.time() - self.latest.manifest.made.wall) > _LEASES_EVERY

    def publish(
        self, catalogue: Catalogue, progress: Progress, made: Moment, problem: Problem | None
    ) -> None:
        status = self._status(catalogue, problem)
        pages = list_public(catalogue, progress.clicks, progress.rules)
        entries = catalogue.numbered(pages.ids)
        errors = [entry.error for entry in entries if entry.failures]
        cmss = Counter(entry.cms for entry in entries if entry.cms)
        manifest = replace(
            status,
            id=os.urandom(8).hex(),
            made=made,
            failing=len(errors),
            failure=errors[0] if errors else None,
            cmss=tuple(name for name, _ in cmss.most_common()),
            too_few=self._too_few(catalogue, progress, pages, made),
        )
        self.check()  # Damage must not be handed on.
        self.latest = self._write(catalogue, manifest, pages)
        self._published_status = status
        catalogue.set_fact(Fact.SNAPSHOT_ID, manifest.id)
        catalogue.commit()

    def _too_few(
        self, catalogue: Catalogue, progress: Progress, pages: PublicPages, made: Moment
    ) -> str | None:
        faults = PageCountFaults(catalogue, progress.rules, progress.clicks)
        before = self.latest.pages if self.latest else PublicPages()
        if loss := faults.sudden_loss(before, pages, made.wall):
            return loss
        if progress.has_trials or not catalogue.may_fetch or not home_is_open(catalogue):
            return None
        return faults.single_page(pages)

    def _write(
        self, catalogue: Catalogue, manifest: SiteManifest, pages: PublicPages
    ) -> SiteSnapshot:
        """With the previous index, if no page has changed or there is no room for a new one."""
        snapshots, previous = self._snapshots, self.latest
        keeps_index = previous is not None and previous.manifest.version == catalogue.version
        needed = 0 if keeps_index else catalogue.size()
        if previous and not has_room(snapshots.folder, needed):
            keeps_index = True
            manifest = replace(manifest, problem=DISK_IS_FULL)
            pages = _still_public(previous.pages, pages)
        links = list_links(catalogue, pages)
        if previous and keeps_index:
            return snapshots.publish_with_index_of(previous, manifest, pages, links)
        require_room(snapshots.folder, needed)
        return snapshots.publish(manifest, pages, links, catalogue.copy_to)

    def _status(self, catalogue: Catalogue, problem: Problem | None) -> SiteManifest:
        """The part of a manifest that follows from the catalogue's facts."""
        is_closed = home_is_closed(catalogue) or catalogue.canary is CanaryResult.CLOSED
        return SiteManifest(
            id="",
            made=_NO_MOMENT,
            origin=self._site.origin or "",
            excluded=(*self._site.pages.exclude, *self._site.pages.hide),
            parameters=kept_parameters(catalogue),
            version=catalogue.version,
            reached=catalogue.canary is not None,
            proven=catalogue.canary is CanaryResult.ANONYMOUS,
            closed=is_closed,
            problem=_worst_problem(catalogue, is_closed, problem),
        )


def _worst_problem(
    catalogue: Catalogue, is_closed: bool, of_crawler: Problem | None
) -> Problem | None:
    if failure := catalogue.fact(Fact.SITE_FAILURE):
        return Problem(failure)
    if catalogue.canary in (CanaryResult.FAILED, CanaryResult.NOT_APACHE):
        return Problem(catalogue.fact(Fact.CANARY_PROBLEM))
    if is_closed:
        return SITE_IS_CLOSED
    if of_crawler:
        return of_crawler
    if of_robots_txt := catalogue.fact(Fact.ROBOTS_TXT_PROBLEM):
        return Problem(of_robots_txt)
    return None


def _still_public(before: PublicPages, now: PublicPages) -> PublicPages:
    """The old index has the old text, so a page keeps no more than its old lease."""
    kept = before.only([at for at, number in enumerate(before.ids) if number in now.position_of_id])
    confirmed = now.confirmed[[now.position_of_id[number] for number in kept.ids]]
    return replace(kept, confirmed=np.minimum(kept.confirmed, confirmed))
