"""The one rule for what may be shown. Being public is a lease, which only a fetch renews."""

import time
from dataclasses import replace

import numpy as np

from ..arrays import Flags
from ..config import Settings, Site
from ..errors import SnapshotError
from ..pages.names import PageRules
from ..system.clock import read_clock
from ..units import HOUR, MINUTE
from .public_pages import PublicPages
from .site import SiteSnapshot, SiteSnapshots

# Long enough for a daily `mine` from cron.
LEASE_HOURS = 36
LEASE = LEASE_HOURS * HOUR
# Clocks are corrected by small steps, and those of a farm differ a little.
CLOCK_SLACK = 5 * MINUTE
CLOSED = "a stranger cannot open the home page, so the whole site counts as private"

# A decision holds for this long, so it leaves out the pages whose lease ends sooner.
_HOLDS_SECONDS = 30


class Visibility:
    """Which pages may be shown at this moment.

    leased, shown: a flag for each of `pages`.
    objection: why no page at all is shown, if that is so.

    The operator may also study a site whose crawl could not be proven anonymous.
    """

    def __init__(
        self, snapshot: SiteSnapshot | None, site: Site, mount: str, for_operator: bool = False
    ) -> None:
        self.snapshot, self.rules = snapshot, PageRules(site.pages, mount)
        self.pages = snapshot.pages if snapshot else PublicPages()
        self.objection = _objection(snapshot, site, for_operator)
        self._decided = time.time(), time.monotonic()
        self.leased = _leased(snapshot) if snapshot else np.zeros(0, dtype=bool)
        self.shown = self.leased & (self.objection is None)
        # A new exclusion applies at once, without waiting for the crawler.
        if snapshot and set(site.pages.exclude) - set(snapshot.manifest.excluded):
            self.shown &= np.array([not self.rules.objection(n) for n in self.pages.names], bool)
        self._is_shown = self.shown.data

    @property
    def has_expired(self) -> bool:
        wall, monotonic = self._decided
        return max(abs(time.time() - wall), time.monotonic() - monotonic) >= _HOLDS_SECONDS

    @property
    def shown_count(self) -> int:
        return int(self.shown.sum())

    @property
    def lapsed_count(self) -> int:
        return int((~self.leased).sum())

    def shows(self, name: str) -> bool:
        at = self.pages.position.get(name)
        return at is not None and bool(self._is_shown[at])

    def shown_positions(self) -> list[int]:
        return np.flatnonzero(self.shown).tolist()

    def title_of(self, name: str) -> str | None:
        return self.pages.titles[self.pages.position[name]] if self.shows(name) else None

    def snippet_of(self, name: str) -> str:
        return self.pages.snippets[self.pages.position[name]] if self.shows(name) else ""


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
    clock, made, confirmed = read_clock(), snapshot.manifest.made, snapshot.pages.confirmed
    now = max(clock.wall, made.wall + clock.seconds_since(made))
    return (confirmed > now + _HOLDS_SECONDS - LEASE) & (confirmed < clock.wall + CLOCK_SLACK)


def _objection(snapshot: SiteSnapshot | None, site: Site, for_operator: bool) -> str | None:
    if not site.origin:
        return "the site has no origin in the settings, so nothing is fetched"
    if snapshot is None:
        return "there is no crawl to go by; run `apache-adaptive mine`"
    manifest = snapshot.manifest
    if site.origin != manifest.origin:
        return f"the last crawl was of {manifest.origin}; run `apache-adaptive mine`"
    if manifest.closed:
        return CLOSED
    if not (manifest.proven or for_operator):
        return manifest.problem or "the crawl has not been seen as a stranger"
    return None
