"""The site snapshot: all that the crawler publishes, and all that others know of its work."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Ints
from ..errors import SnapshotError
from ..system.files import checksum_of
from .packed_strings import PackedStrings, packed
from .public_pages import NUMBER_COLUMNS, TEXT_COLUMNS, PublicPages
from .site_manifest import FORMAT, SiteManifest, SiteManifests, read_site_manifest
from .storage import MANIFEST_FILE, NO_SNAPSHOT, check_archive, reading

INDEX_FILE = "index.sqlite"

_PAGES_FILE = "pages.npz"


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


class SiteSnapshots(SiteManifests):
    def latest(self) -> SiteSnapshot:
        if folder := self.newest_folder():
            return read_site_snapshot(folder)
        from .site_from_format_1 import site_snapshot_from_format_1  # It imports this module.

        if inherited := site_snapshot_from_format_1(self.folder.parent):
            return inherited
        raise SnapshotError(NO_SNAPSHOT)

    def check(self) -> None:
        """Raises SnapshotError unless the newest one is whole."""
        if folder := self.newest_folder():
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
        write_index: Callable[[Path], None],
    ) -> SiteSnapshot:
        with self.draft() as (draft, final):
            write_index(draft / INDEX_FILE)
            if manifest.index_checksum is None:
                manifest = replace(manifest, index_checksum=checksum_of(draft / INDEX_FILE))
            _write_pages(draft / _PAGES_FILE, pages, links)
            (draft / MANIFEST_FILE).write_text(json.dumps({"format": FORMAT, **asdict(manifest)}))
        return SiteSnapshot(manifest, pages, final)

    def publish_with_index_of(
        self, earlier: SiteSnapshot, manifest: SiteManifest, pages: PublicPages, links: Links
    ) -> SiteSnapshot:
        """The index is the large part, and a hard link to it takes no time or room."""
        manifest = replace(
            manifest,
            version=earlier.manifest.version,
            index_checksum=earlier.manifest.index_checksum,
        )
        return self.publish(manifest, pages, links, partial(os.link, earlier.index))


def read_site_snapshot(folder: Path) -> SiteSnapshot:
    manifest = read_site_manifest(folder)
    with reading(folder), np.load(folder / _PAGES_FILE) as arrays:
        columns = {name: arrays[name] for name in NUMBER_COLUMNS}
        for name in TEXT_COLUMNS:
            columns[name] = PackedStrings(arrays[f"{name}_bounds"], arrays[name])
        pages = PublicPages(
            names=json.loads(arrays["names"].tobytes()),
            ids=arrays["ids"].tolist(),
            originals=json.loads(arrays["originals"].tobytes()),
            **columns,
        )
    return SiteSnapshot(manifest, pages, folder)


def _write_pages(file: Path, pages: PublicPages, links: Links) -> None:
    arrays: dict[str, Any] = {
        "names": np.frombuffer(json.dumps(pages.names).encode(), np.uint8),
        "ids": np.array(pages.ids, np.int64),
        "originals": np.frombuffer(json.dumps(pages.originals).encode(), np.uint8),
        "link_bounds": links.bounds,
        "links": links.targets,
    }
    for name in NUMBER_COLUMNS:
        arrays[name] = getattr(pages, name)
    for name in TEXT_COLUMNS:
        arrays[f"{name}_bounds"], arrays[name] = packed(getattr(pages, name))
    np.savez(file, **arrays)  # The archive's checksums reveal damage when it is read.
