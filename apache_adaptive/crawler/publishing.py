"""From the catalogue to a site snapshot, and when one is due."""

import os
import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..config import Site
from ..errors import SnapshotError
from ..snapshots.public_pages import PublicPages
from ..snapshots.site import SiteManifest, SiteSnapshot, SiteSnapshots
from ..snapshots.visibility import CLOSED
from ..system.clock import Moment
from ..system.disk import has_room, require_room
from ..units import HOUR
from .anonymous_client import CanaryResult
from .catalogue import Catalogue
from .public_page_selection import list_links, list_public
from .reachability import home_is_closed

DISK_IS_FULL = (
    "the disk is nearly full, so the crawl only withdraws pages and renews no lease; "
    "free some space"
)
# With nothing else to tell, the renewed leases are published this often.
_LEASES_EVERY = HOUR
_UNSET = Moment(0, "", 0)


class Publisher:
    """`latest` is the newest snapshot, unless that is damaged or is of another origin."""

    def __init__(self, snapshots: SiteSnapshots, site: Site) -> None:
        self._snapshots, self._site = snapshots, site
        self.latest: SiteSnapshot | None = None
        self._described: SiteManifest | None = None
        try:
            snapshots.check()
            latest = snapshots.latest()
        except SnapshotError:
            return
        if latest.manifest.origin == site.origin:
            self.latest = latest
            self._described = replace(
                latest.manifest, id="", made=_UNSET, index_checksum=None, failing=0, failure=None
            )

    def check(self) -> None:
        try:
            self._snapshots.check()
        except SnapshotError:
            self.latest = None

    def is_behind(self, catalogue: Catalogue, problem: str | None) -> bool:
        if self.latest is None or self._described != self._describe(catalogue, problem):
            return True
        return abs(time.time() - self.latest.manifest.made.wall) > _LEASES_EVERY

    def publish(
        self, catalogue: Catalogue, clicks: Mapping[int, int], made: Moment, problem: str | None
    ) -> None:
        described, pages = self._describe(catalogue, problem), list_public(catalogue, clicks)
        errors = [e.error for e in map(catalogue.by_id.__getitem__, pages.ids) if e.failures]
        manifest = replace(
            described,
            id=os.urandom(8).hex(),
            made=made,
            failing=len(errors),
            failure=errors[0] if errors else None,
        )
        self.check()  # Damage must not be handed on.
        previous, folder = self.latest, self._snapshots.folder
        shared = previous if previous and previous.manifest.version == catalogue.version else None
        needed = 0 if shared else catalogue.size()
        if previous and not has_room(folder, needed):
            manifest, shared = replace(manifest, problem=DISK_IS_FULL), previous
            pages = _still_public(previous.pages, pages)
        else:
            require_room(folder, needed)
        links = list_links(catalogue, pages)
        self.latest = self._snapshots.publish(manifest, pages, links, shared or catalogue.copy_to)
        self._described = described
        catalogue.set_fact("snapshot", manifest.id)
        catalogue.commit()

    def _describe(self, catalogue: Catalogue, problem: str | None) -> SiteManifest:
        """The part of a manifest that follows from the catalogue's facts."""
        facts = catalogue.facts
        closed = home_is_closed(catalogue) or facts.get("problem") == CLOSED
        problems = (
            facts.get("failure"),
            facts.get("problem"),
            CLOSED if closed else None,
            problem,
            facts.get("robots.txt problem"),
        )
        return SiteManifest(
            id="",
            made=_UNSET,
            origin=self._site.origin or "",
            excluded=self._site.pages.exclude,
            version=catalogue.version,
            reached="proof" in facts,
            proven=facts.get("proof") == CanaryResult.ANONYMOUS,
            closed=closed,
            problem=next(filter(None, problems), None),
        )


def _still_public(before: PublicPages, now: PublicPages) -> PublicPages:
    """The old index has the old text, so a page keeps no more than its old lease."""
    kept = before.only([at for at, number in enumerate(before.ids) if number in now.position_of_id])
    confirmed = now.confirmed[[now.position_of_id[number] for number in kept.ids]]
    return replace(kept, confirmed=np.minimum(kept.confirmed, confirmed))
