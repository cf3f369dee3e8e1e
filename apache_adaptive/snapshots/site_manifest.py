"""What a site snapshot says of the crawl as a whole. The pipe reads it, so it needs no numpy."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

from ..config import Settings
from ..errors import SnapshotError
from ..pages.url_normalisation import LearnedParameters
from ..system.clock import Moment
from .storage import MANIFEST_FILE, SnapshotStorage, reading

FORMAT = 4

_KEPT = 2


class ProblemKind(StrEnum):
    CLOSED = auto()  # The site is private. That is no fault, but nothing of it is shown.
    FALLEN_BEHIND = auto()  # The crawl works, but too slowly.
    FAULT = auto()


class Problem(NamedTuple):
    """`text` tells the operator what keeps pages from being shown or checked, and the remedy."""

    text: str
    kind: ProblemKind = ProblemKind.FAULT


SITE_IS_CLOSED = Problem(
    "an anonymous visitor cannot open the home page, so the whole site counts as private",
    ProblemKind.CLOSED,
)


@dataclass(frozen=True)
class SiteManifest:
    """
    id: different for each snapshot.
    excluded: the patterns of `pages.exclude` and `pages.hide`, which no listed page matches.
    version: the catalogue's, when it was copied as the index.
    reached: the site has answered at least once.
    proven: Apache saw the crawler as anonymous. Without that, visitors are shown nothing.
    closed: an anonymous visitor cannot open the home page.
    problem: the first thing that keeps the crawler from doing its job.
    failing: how many listed pages gave an error when last fetched. `failure` describes one.
    parameters: the query parameters that the crawl has learned, by path.
    cmss: the names of those that made the listed pages.
    too_few: says so, and why, if there is only one page or most have suddenly gone.
    """

    id: str
    made: Moment
    origin: str
    excluded: tuple[str, ...] = ()
    version: str = ""
    index_checksum: int | None = None
    reached: bool = False
    proven: bool = False
    closed: bool = False
    problem: Problem | None = None
    failing: int = 0
    failure: str | None = None
    parameters: Mapping[str, list[str]] = field(default_factory=dict)
    cmss: tuple[str, ...] = ()
    too_few: str | None = None


class SiteManifests(SnapshotStorage):
    """Only the newest is ever read: an older one may list a page that has been withdrawn."""

    def __init__(self, site_dir: Path) -> None:
        super().__init__(site_dir / "public", _KEPT)

    def latest_manifest(self) -> SiteManifest | None:
        with suppress(SnapshotError, OSError):
            if folder := self.newest_folder():
                return read_site_manifest(folder)
        return None


def learned_parameters(settings: Settings, site: str) -> LearnedParameters:
    manifest = SiteManifests(settings.site_dir(site)).latest_manifest()
    return manifest.parameters if manifest else {}


def read_site_manifest(folder: Path) -> SiteManifest:
    with reading(folder):
        stored = json.loads((folder / MANIFEST_FILE).read_bytes())
        found = stored.pop("format")
        if found != FORMAT:
            raise ValueError(f"it has format {found}, not {FORMAT}")
        stored["made"] = Moment(*stored["made"])
        stored["excluded"] = tuple(stored["excluded"])
        stored["cmss"] = tuple(stored["cmss"])
        if stored["problem"]:
            text, kind = stored["problem"]
            stored["problem"] = Problem(text, ProblemKind(kind))
        return SiteManifest(**stored)
