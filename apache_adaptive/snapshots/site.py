"""The site snapshot: all that the crawler publishes, and all that others know of its work."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Ints
from ..errors import SnapshotError
from ..system.clock import Moment
from ..system.disk import checksum_of
from .packed_strings import PackedStrings, packed
from .public_pages import PublicPages
from .storage import MANIFEST_FILE, SnapshotStorage, check_archive, reading

FORMAT = 1
INDEX_FILE = "index.sqlite"

_PAGES_FILE = "pages.npz"
_KEPT = 2


@dataclass(frozen=True)
class SiteManifest:
    """
    id: different for each snapshot.
    excluded: the patterns of `pages.exclude`, which no listed page matches.
    version: the catalogue's, when it was copied as the index.
    reached: the site has answered at least once.
    proven: the crawl was seen as a stranger. Without that, visitors are shown nothing.
    closed: a stranger cannot open the home page.
    problem: what keeps the crawl from doing its job, and the remedy.
    failing: how many listed pages gave an error when last fetched. `failure` describes one.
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
    problem: str | None = None
    failing: int = 0
    failure: str | None = None


class Links(NamedTuple):
    """Page i links to the pages whose ids are targets[bounds[i]:bounds[i + 1]]."""

    bounds: Ints
    targets: Ints

    @classmethod
    def none(cls, page_count: int) -> "Links":
        return cls(np.zeros(page_count + 1, np.int64), np.zeros(0, np.int32))


@dataclass(frozen=True)
class SiteSnapshot:
    manifest: SiteManifest
    pages: PublicPages
    folder: Path

    @property
    def index(self) -> Path:
        """A whole copy of the catalogue."""
        return self.folder / INDEX_FILE

    def links(self) -> Links:
        """Read on demand, as the handler has no use for them."""
        if not (self.folder / _PAGES_FILE).exists():
            return Links.none(len(self.pages.names))
        with reading(self.folder), np.load(self.folder / _PAGES_FILE) as arrays:
            return Links(arrays["link_bounds"], arrays["links"])


class SiteSnapshots(SnapshotStorage):
    """Only the newest is ever read: an older one may list a page that has been withdrawn."""

    def __init__(self, site_dir: Path) -> None:
        super().__init__(site_dir / "public", _KEPT)

    def latest(self) -> SiteSnapshot:
        if folders := self.folders():
            return read_site_snapshot(folders[0])
        from .site_from_format_1 import site_snapshot_from_format_1

        if inherited := site_snapshot_from_format_1(self.folder.parent):
            return inherited
        raise SnapshotError("there is no snapshot yet; run `apache-adaptive mine`")

    def latest_manifest(self) -> SiteManifest | None:
        try:
            return read_site_manifest(self.folders()[0])
        except (SnapshotError, IndexError):
            return None

    def check(self) -> None:
        """Raises SnapshotError unless the newest one is whole."""
        for folder in self.folders()[:1]:
            checksum = read_site_manifest(folder).index_checksum
            with reading(folder):
                check_archive(folder / _PAGES_FILE)
                if checksum != checksum_of(folder / INDEX_FILE):
                    raise ValueError("its search index is damaged")

    def publish(
        self,
        manifest: SiteManifest,
        pages: PublicPages,
        links: Links,
        index: SiteSnapshot | Callable[[Path], None],
    ) -> SiteSnapshot:
        """`index` is an earlier snapshot whose index is shared, or a function that writes one."""
        with self.draft() as (draft, final):
            if isinstance(index, SiteSnapshot):
                os.link(index.index, draft / INDEX_FILE)
                checksum = index.manifest.index_checksum or checksum_of(index.index)
                manifest = replace(manifest, version=index.manifest.version)
            else:
                index(draft / INDEX_FILE)
                checksum = checksum_of(draft / INDEX_FILE)
            manifest = replace(manifest, index_checksum=checksum)
            _write_pages(draft / _PAGES_FILE, pages, links)
            (draft / MANIFEST_FILE).write_text(json.dumps({"format": FORMAT, **asdict(manifest)}))
        return SiteSnapshot(manifest, pages, final)


def read_site_manifest(folder: Path) -> SiteManifest:
    with reading(folder):
        fields = json.loads((folder / MANIFEST_FILE).read_bytes())
        if (found := fields.pop("format")) != FORMAT:
            raise ValueError(f"it has format {found}, not {FORMAT}")
        fields |= {"made": Moment(*fields["made"]), "excluded": tuple(fields["excluded"])}
        return SiteManifest(**fields)


def read_site_snapshot(folder: Path) -> SiteSnapshot:
    manifest = read_site_manifest(folder)
    with reading(folder), np.load(folder / _PAGES_FILE) as arrays:
        pages = PublicPages(
            names=json.loads(arrays["names"].tobytes()),
            titles=PackedStrings(arrays["title_bounds"], arrays["titles"]),
            snippets=PackedStrings(arrays["snippet_bounds"], arrays["snippets"]),
            ids=arrays["ids"].tolist(),
            confirmed=arrays["confirmed"],
        )
    return SiteSnapshot(manifest, pages, folder)


def _write_pages(file: Path, pages: PublicPages, links: Links) -> None:
    arrays: dict[str, Any] = {
        "names": np.frombuffer(json.dumps(pages.names).encode(), np.uint8),
        "ids": np.array(pages.ids, np.int64),
        "confirmed": pages.confirmed,
        "link_bounds": links.bounds,
        "links": links.targets,
    }
    arrays["title_bounds"], arrays["titles"] = packed(pages.titles)
    arrays["snippet_bounds"], arrays["snippets"] = packed(pages.snippets)
    np.savez(file, **arrays)  # The archive's checksums reveal damage when it is read.
