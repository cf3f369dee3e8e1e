"""The one rule for which pages may be shown.

An anonymous fetch confirms a page as public for a limited time. That is its lease.
"""

import time
from dataclasses import replace

import numpy as np

from ..arrays import Flags
from ..config import Settings, Site
from ..errors import SnapshotError
from ..pages.url_normalisation import PageRules
from ..system.clock import read_clock
from ..units import HOUR, MINUTE
from .public_pages import PublicPages
from .site import SiteSnapshot, SiteSnapshots
from .site_manifest import SITE_IS_CLOSED, Problem

# Long enough for a daily `mine` from cron.
LEASE_HOURS = 36
LEASE = LEASE_HOURS * HOUR
# Clocks are corrected by small steps, and those of a farm differ a little.
CLOCK_SLACK = 5 * MINUTE

# A decision holds for this long, so it leaves out the pages whose lease ends sooner.
_VALID_SECONDS = 30


class Visibility:
    """Which pages may be shown at this moment.

    leased, shown: a flag for each of `pages`.

    The operator may also study a site whose crawl could not be proven anonymous.
    """

    def __init__(
        self, snapshot: SiteSnapshot | None, site: Site, mount: str, for_operator: bool = False
    ) -> None:
        self.snapshot = snapshot
        self.rules = PageRules(site.pages, mount, snapshot.manifest.parameters if snapshot else {})
        self.pages = snapshot.pages if snapshot else PublicPages()
        self.why_nothing_is_shown = _why_nothing_is_shown(snapshot, site, for_operator)
        self._decided_wall = time.time()
        self._decided_monotonic = time.monotonic()
        self.leased = _leased(snapshot) if snapshot else np.zeros(0, dtype=bool)
        self.shown = self.leased
        if self.why_nothing_is_shown:
            self.shown = np.zeros_like(self.leased)
        elif snapshot and {*site.pages.exclude, *site.pages.hide} - set(snapshot.manifest.excluded):
            # A new exclusion applies at once, without waiting for the crawler.
            self.shown = self.leased & np.array(
                list(map(self.rules.may_show, self.pages.names)), bool
            )
        self._is_shown = self.shown.data

    @property
    def has_expired(self) -> bool:
        """By either clock, so that neither a jump nor a suspend prolongs a lease."""
        by_wall = abs(time.time() - self._decided_wall)
        by_monotonic = time.monotonic() - self._decided_monotonic
        return max(by_wall, by_monotonic) >= _VALID_SECONDS

    @property
    def shown_count(self) -> int:
        return int(self.shown.sum())

    @property
    def lapsed_count(self) -> int:
        return int((~self.leased).sum())

    def shows(self, name: str) -> bool:
        at = self.pages.position.get(name)
        return at is not None and bool(self._is_shown[at])

    def original_of(self, name: str) -> str:
        """The page that stands for it: itself, unless it is a copy."""
        return self.pages.originals.get(name, name)

    def shown_positions(self) -> list[int]:
        return np.flatnonzero(self.shown).tolist()

    def title_of(self, name: str) -> str | None:
        if not self.shows(name):
            return None
        return self.pages.titles[self.pages.position[name]]

    def snippet_of(self, name: str) -> str:
        if not self.shows(name):
            return ""
        return self.pages.snippets[self.pages.position[name]]


def current_visibility(settings: Settings, site: Site, for_operator: bool = True) -> Visibility:
    """With no site snapshot that can be read, nothing is shown."""
    try:
        snapshot = SiteSnapshots(settings.site_dir(site.name)).latest()
    except SnapshotError:
        snapshot = None
    return Visibility(snapshot, site, settings.mount, for_operator)


def visibility_for_commands(settings: Settings, site: Site) -> Visibility:
    """For commands that may be given a state folder without the settings that made it."""
    found = current_visibility(settings, site)
    if site.origin or found.snapshot is None:
        return found
    crawled = replace(site, origin=found.snapshot.manifest.origin)
    return Visibility(found.snapshot, crawled, settings.mount, for_operator=True)


def _leased(snapshot: SiteSnapshot) -> Flags:
    """A clock that has been set back lengthens no lease."""
    clock = read_clock()
    made = snapshot.manifest.made
    now = max(clock.wall, made.wall + clock.seconds_since(made))
    confirmed = snapshot.pages.confirmed
    is_running = confirmed + LEASE > now + _VALID_SECONDS
    is_in_the_past = confirmed < clock.wall + CLOCK_SLACK
    return is_running & is_in_the_past


def _why_nothing_is_shown(
    snapshot: SiteSnapshot | None, site: Site, for_operator: bool
) -> Problem | None:
    if not site.origin:
        return Problem("the site has no origin in the settings, so nothing is fetched")
    if snapshot is None:
        return Problem("there is no crawl to go by; run `apache-adaptive mine`")
    manifest = snapshot.manifest
    if site.origin != manifest.origin:
        return Problem(f"the last crawl was of {manifest.origin}; run `apache-adaptive mine`")
    if manifest.closed:
        return SITE_IS_CLOSED
    if not (manifest.proven or for_operator):
        return manifest.problem or Problem(
            "Apache has not been shown to treat the crawler as anonymous"
        )
    return None
