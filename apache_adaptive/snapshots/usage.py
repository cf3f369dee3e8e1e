"""The usage snapshot: what the miner publishes.

It holds arrays and JSON, never a pickle, and no visitor keys. It has no say in what is public.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..arrays import Floats, Ints
from ..errors import SnapshotError
from ..profiles.profile import Prefix, Profile, Profiles
from ..system.disk import require_room
from .packed_lists import PackedLists
from .ranking_model import RankingModel, Sources
from .storage import MANIFEST_FILE, SnapshotStorage, check_archive, reading

FORMAT = 2
# Format 1 has all that this one has, and the crawl besides.
_READABLE_FORMATS = (1, FORMAT)

T = TypeVar("T")

_MODEL = "model.npz"
_KEPT = 3
_ARRAYS = ("folder", "pairs", "pair_doubt", "priors", "profile_terms", "public", "twin")


@dataclass(frozen=True)
class UsageManifest:
    """
    made: seconds since 1970. newest_view: microseconds, as in the store.
    recipe: a digest of the settings that the model depends on.
    fitted_on: how many sessions there were when the weights were last fitted.
    site_version: a digest of what the model took from the site snapshot.
    """

    made: float
    newest_view: int
    sessions: int
    profiles: Profiles
    weights: tuple[tuple[float, ...], ...]
    fitted_on: int
    settings_hash: str
    site_version: str


@dataclass(frozen=True)
class UsageSnapshot:
    """visitors: (pages,) how many different visitors each page has had."""

    manifest: UsageManifest
    names: Sequence[str]
    model: RankingModel
    visitors: Ints

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def weights(self) -> Floats:
        return np.array(self.manifest.weights, dtype=np.float32)

    def visitors_of(self, name: str) -> int:
        return int(self.visitors[self.numbers[name]]) if name in self.numbers else 0


class UsageSnapshots(SnapshotStorage):
    """The usage snapshots of one site."""

    def __init__(self, site_dir: Path) -> None:
        super().__init__(site_dir / "snapshots", _KEPT)

    def latest(self) -> UsageSnapshot:
        """The newest one that can be read."""
        return self._newest(read_snapshot)

    def latest_manifest(self) -> UsageManifest:
        return self._newest(read_manifest)

    def check(self) -> None:
        """Raises SnapshotError unless the newest one is whole."""
        for folder in self.folders()[:1]:
            read_manifest(folder)
            with reading(folder):
                check_archive(folder / _MODEL)

    def is_sound(self) -> bool:
        try:
            self.check()
        except SnapshotError:
            return False
        return True

    def publish(self, snapshot: UsageSnapshot) -> None:
        require_room(self.folder, snapshot.model.lists.entries.nbytes)
        with self.draft() as (draft, _):
            _write(draft, snapshot)

    def _newest(self, read: Callable[[Path], T]) -> T:
        problem = SnapshotError("there is no snapshot yet; run `apache-adaptive mine`")
        for folder in self.folders():
            try:
                return read(folder)
            except SnapshotError as error:
                problem = error
        raise problem


def read_manifest(folder: Path) -> UsageManifest:
    with reading(folder):
        stored = json.loads((folder / MANIFEST_FILE).read_bytes())
        if stored["format"] not in _READABLE_FORMATS:
            raise ValueError(f"it has format {stored['format']}, not {FORMAT}")
        stored.setdefault("settings_hash", stored.get("recipe"))
        values = {field.name: stored[field.name] for field in fields(UsageManifest)}
        listed = tuple(map(_profile, values["profiles"]["profiles"]))
        values["profiles"] = Profiles(**values["profiles"] | {"profiles": listed})
        values["weights"] = tuple(map(tuple, values["weights"]))
        return UsageManifest(**values)


def read_snapshot(folder: Path) -> UsageSnapshot:
    manifest = read_manifest(folder)
    with reading(folder), np.load(folder / _MODEL) as arrays:
        text = json.loads(arrays["text"].tobytes())
        model = RankingModel(
            lists=PackedLists(arrays["bounds"], arrays["entries"]),
            sources=Sources(*text["sources"]),
            fuzzifier=text["fuzzifier"],
            **{name: arrays[name] for name in _ARRAYS},
        )
        return UsageSnapshot(manifest, text["names"], model, arrays["visitors"])


def _profile(stored: dict[str, Any]) -> Profile:
    stored["prefixes"] = tuple(Prefix(**prefix) for prefix in stored["prefixes"])
    stored["medoid"] = tuple(stored["medoid"])
    return Profile(**stored)


def _write(folder: Path, snapshot: UsageSnapshot) -> None:
    model = snapshot.model
    text = {"names": snapshot.names, "sources": model.sources, "fuzzifier": model.fuzzifier}
    np.savez(  # The archive's checksums reveal damage when it is read.
        folder / _MODEL,
        text=np.frombuffer(json.dumps(text).encode(), np.uint8),
        bounds=model.lists.bounds,
        entries=model.lists.entries,
        visitors=snapshot.visitors,
        **{name: getattr(model, name) for name in _ARRAYS},
    )
    manifest = {"format": FORMAT, **asdict(snapshot.manifest)}
    (folder / MANIFEST_FILE).write_text(json.dumps(manifest))
