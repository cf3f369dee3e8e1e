"""Reading a snapshot of format 1, which also held the crawl, as a site snapshot.

It is used after an upgrade, until the crawler has published one.
"""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from ..analysis.kinds import Kind
from ..errors import SnapshotError
from ..store.sqlite_connection import connect_to_copy
from ..system.clock import Moment
from .packed_strings import PackedStrings
from .public_pages import PublicPages
from .site import INDEX_FILE, SiteSnapshot
from .site_manifest import Problem, ProblemKind, SiteManifest
from .storage import MANIFEST_FILE, SnapshotStorage, reading


def site_snapshot_from_format_1(site_dir: Path) -> SiteSnapshot | None:
    """From the newest of that format. An older one may list a page that has been withdrawn."""
    with suppress(SnapshotError, sqlite3.Error):
        for folder in SnapshotStorage(site_dir / "snapshots", kept=0).folders():
            with reading(folder):
                fields = json.loads((folder / MANIFEST_FILE).read_bytes())
                if fields["format"] == 1:
                    return _read(folder, fields["made"], fields["excluded"], fields["problem"])
    return None


def _read(folder: Path, made: float, excluded: list[str], problem: str | None) -> SiteSnapshot:
    with closing(connect_to_copy(folder / INDEX_FILE)) as index:
        facts = dict(index.execute("SELECT * FROM facts"))
    with np.load(folder / "model.npz") as arrays:
        text = json.loads(arrays["text"].tobytes())
        numbers = arrays["public_numbers"].tolist()
        pages = PublicPages(
            names=[text["names"][number] for number in numbers],
            titles=PackedStrings(arrays["title_bounds"], arrays["titles"]),
            snippets=PackedStrings(arrays["snippet_bounds"], arrays["snippets"]),
            ids=arrays["ids"].tolist(),
            confirmed=np.full(len(numbers), made),
            kinds=np.full(len(numbers), Kind.ARTICLE, np.int8),
            languages=[""] * len(numbers),
            days=np.full(len(numbers), np.nan),
            pictures=[""] * len(numbers),
            categories=[""] * len(numbers),
            chapters=[""] * len(numbers),
            translation_sets=arrays["ids"],
            next_ids=np.zeros(len(numbers), np.int64),
            digests=np.zeros(len(numbers), np.int64),
        )
    is_closed = text["findings"]["closed"]
    kind = ProblemKind.CLOSED if is_closed else ProblemKind.FAULT
    manifest = SiteManifest(
        id=f"format 1, made {made}",
        made=Moment(made, "", 0),
        origin=facts["origin"],
        excluded=tuple(excluded),
        version="format 1",
        reached="proof" in facts,
        proven=text["findings"]["proven"],
        closed=is_closed,
        problem=Problem(problem, kind) if problem else None,
    )
    return SiteSnapshot(manifest, pages, folder)
