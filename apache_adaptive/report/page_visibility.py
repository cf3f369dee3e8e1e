"""Which pages a report may name."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ..arrays import Flags
from ..config import Site
from ..profiles.description import path_as_title
from ..snapshots.visibility import Visibility


class Naming(StrEnum):
    PUBLIC_PAGES = "public pages"
    UNCHECKED_PATHS = "unchecked paths"
    NOTHING = "nothing"


@dataclass(frozen=True)
class Page:
    path: str
    title: str


class PageNamer:
    """`allowed` is (pages,). A page is named only in a figure that `least` visitors share."""

    def __init__(self, site: Site, visibility: Visibility, paths: Sequence[str]) -> None:
        self.least = site.pages.min_visitors
        self.paths = paths
        self.naming = _naming(site, visibility)
        self._visibility = visibility
        self.allowed: Flags = np.ones(len(paths), dtype=bool)
        if self.naming is not Naming.UNCHECKED_PATHS:
            self.allowed[:] = [visibility.shows(path) for path in paths]

    def title_of(self, path: str) -> str:
        title = self._visibility.title_of(path)
        return title or ("Home page" if path == "/" else path_as_title(path))

    def page(self, number: int) -> Page:
        return Page(self.paths[number], self.title_of(self.paths[number]))


def _naming(site: Site, visibility: Visibility) -> Naming:
    if visibility.shown.any():
        return Naming.PUBLIC_PAGES
    snapshot = visibility.snapshot
    has_never_answered = snapshot is not None and not snapshot.manifest.reached
    return Naming.UNCHECKED_PATHS if has_never_answered or not site.origin else Naming.NOTHING
