"""Which pages a report may name."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ..arrays import Flags
from ..config import Site
from ..model.description import path_as_title
from ..model.snapshot import Snapshot


class Naming(StrEnum):
    PUBLIC_PAGES = "public pages"
    UNCHECKED_PATHS = "unchecked paths"
    NOTHING = "nothing"


@dataclass(frozen=True)
class Page:
    path: str
    title: str


class Names:
    """`allowed` is (pages,). A page is named only in a figure that `least` visitors share."""

    def __init__(self, site: Site, snapshot: Snapshot | None, paths: Sequence[str]) -> None:
        self.least, self.paths = site.pages.min_visitors, paths
        self.naming = _naming(site, snapshot)
        public = snapshot.public if snapshot and self.naming is Naming.PUBLIC_PAGES else None
        self._titles = dict(zip(public.names, public.titles, strict=True)) if public else {}
        self.allowed: Flags = np.ones(len(paths), dtype=bool)
        if self.naming is not Naming.UNCHECKED_PATHS:
            self.allowed[:] = [path in self._titles for path in paths]

    def title_of(self, path: str) -> str:
        return self._titles.get(path) or ("Home page" if path == "/" else path_as_title(path))

    def page(self, number: int) -> Page:
        return Page(self.paths[number], self.title_of(self.paths[number]))


def _naming(site: Site, snapshot: Snapshot | None) -> Naming:
    if snapshot is None:
        return Naming.NOTHING if site.origin else Naming.UNCHECKED_PATHS
    public = snapshot.public
    if public.names:
        return Naming.PUBLIC_PAGES
    # A problem that is not the crawl's own means that the site has never answered.
    never_reached = snapshot.manifest.problem and not (public.problem or public.closed)
    return Naming.UNCHECKED_PATHS if never_reached or not site.origin else Naming.NOTHING
