"""The related lists on disk. They can always be made again from the site snapshot."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Sparse, sparse_matrix
from ..errors import SnapshotError
from ..snapshots.site import SiteSnapshot
from ..snapshots.storage import reading
from ..system.disk_space import has_room
from ..system.files import replacing
from .related_lists import RelatedLists, article_keys, update_lists
from .term_vectors import TermStatistics

FORMAT = 1
RELATED_FILE = "related.npz"
_PARTS = ("data", "indices", "indptr", "shape")


def current_lists(site_dir: Path, snapshot: SiteSnapshot, save: bool = False) -> Sparse:
    """(articles, articles), as in RelatedLists. Only the miner saves what has changed."""
    file = site_dir / RELATED_FILE
    known = None
    with suppress(SnapshotError), reading(file), file.open("rb") as stream:
        arrays = np.load(stream)
        if arrays["format"] == FORMAT:
            if np.array_equal(arrays["keys"], article_keys(snapshot)):
                return _matrix(arrays, "lists")  # The far larger vectors stay on disk.
            known = _read(arrays)
    updated = update_lists(known, snapshot)
    if save:
        _write(file, updated)
    return updated.lists


def _read(arrays: Any) -> RelatedLists:
    pages_in = json.loads(str(arrays["pages_in"]))
    return RelatedLists(
        keys=arrays["keys"],
        lists=_matrix(arrays, "lists"),
        vectors=_matrix(arrays, "vectors"),
        statistics=TermStatistics(_matrix(arrays, "pages_with").toarray()[0], pages_in),
        changes=int(arrays["changes"]),
    )


def _matrix(arrays: Any, name: str) -> Sparse:
    *entries, shape = (arrays[f"{name}_{part}"] for part in _PARTS)
    return sparse_matrix(tuple(entries), tuple(shape))


def _write(file: Path, related: RelatedLists) -> None:
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "keys": related.keys,
        "pages_in": json.dumps(related.statistics.pages_in),
        "changes": related.changes,
    }
    pages_with = sparse_matrix(related.statistics.pages_with)  # Most columns are 0.
    matrices = {"lists": related.lists, "vectors": related.vectors, "pages_with": pages_with}
    for name, matrix in matrices.items():
        arrays |= {f"{name}_{part}": getattr(matrix, part) for part in _PARTS}
    if has_room(file.parent, sum(np.asarray(array).nbytes for array in arrays.values())):
        # A power cut is caught by the archive's checksums.
        with replacing(file, sync=False) as draft, draft.open("wb") as stream:
            np.savez(stream, **arrays)
