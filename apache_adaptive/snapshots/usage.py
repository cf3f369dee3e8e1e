"""The usage snapshot: what the miner publishes.

It holds arrays and JSON, never a pickle, and no visitor keys. It has no say in what is public.
"""

import json
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..arrays import Floats, Ints
from ..errors import SnapshotError
from ..profiles.profile import Prefix, Profile, Profiles
from ..system.disk_space import require_room
from .packed_lists import PackedLists
from .ranking_model import RankingModel
from .storage import MANIFEST_FILE, NO_SNAPSHOT, SnapshotStorage, check_archive, reading

FORMAT = 4
_MODEL_FILE = "model.npz"
_KEPT = 3
# The fields of RankingModel that are single arrays, and their names in the file.
_ARRAYS = {
    "folder": "folder",
    "pairs": "pairs",
    "pair_backoff": "pair_doubt",
    "page_backoff": "page_backoff",
    "profile_terms": "profile_terms",
    "suggestible": "public",
    "language": "language",
    "lookalike": "twin",
    "series": "series",
}

_FORMAT_WITHOUT_LANGUAGES = 3
# Formats 1 and 2 have the same contents as that, but give these by position and not by name.
_FORMATS_WITHOUT_NAMES = (1, 2)
_UNNAMED_SIGNALS = """
    next next_two next_before soon soon_visit led_here soon_history profile folder linked history
    habit familiar commonplace popular recent
"""
_UNNAMED_TABLES = """
    next_pages later_pages earlier_pages linked_pages folder_pages pages_after_pair profile_pages
    popular_pages
"""
_UNNAMED_PAGE_VALUES = "popular recent"

T = TypeVar("T")


@dataclass(frozen=True)
class UsageManifest:
    """
    made: seconds since 1970. newest_view: microseconds, as in the store.
    weights: for each signal, by name, its weight at each stage of a visit.
    fitted_on: how many sessions there were when the weights were last fitted.
    settings_hash: a digest of the settings that the model depends on.
    site_version: a digest of what the model took from the site snapshot.
    """

    made: float
    newest_view: int
    sessions: int
    profiles: Profiles
    weights: Mapping[str, Sequence[float]]
    fitted_on: int
    settings_hash: str
    site_version: str


@dataclass(frozen=True)
class UsageSnapshot:
    """
    visitors: (pages,) how many different visitors each page has had.
    recent_visitors: (pages,) the same, halving with each day before the newest view.
    """

    manifest: UsageManifest
    names: Sequence[str]
    model: RankingModel
    visitors: Ints
    recent_visitors: Floats

    @cached_property
    def numbers(self) -> Mapping[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    def visitors_of(self, name: str) -> int:
        if name not in self.numbers:
            return 0
        return int(self.visitors[self.numbers[name]])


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
        if folder := self.newest_folder():
            read_manifest(folder)
            with reading(folder):
                check_archive(folder / _MODEL_FILE)

    def is_sound(self) -> bool:
        try:
            self.check()
        except SnapshotError:
            return False
        return True

    def publish(self, snapshot: UsageSnapshot) -> None:
        require_room(self.folder, snapshot.model.lists.entries.nbytes)
        with self.draft() as (draft, _):
            _write_model(draft / _MODEL_FILE, snapshot)
            manifest = {"format": FORMAT, **asdict(snapshot.manifest)}
            (draft / MANIFEST_FILE).write_text(json.dumps(manifest))

    def _newest(self, read: Callable[[Path], T]) -> T:
        problem = SnapshotError(NO_SNAPSHOT)
        for folder in self.folders():
            try:
                return read(folder)
            except SnapshotError as error:
                problem = error
        raise problem


def read_manifest(folder: Path) -> UsageManifest:
    with reading(folder):
        stored = json.loads((folder / MANIFEST_FILE).read_bytes())
        if stored["format"] in _FORMATS_WITHOUT_NAMES:
            by_signal = zip(*stored["weights"], strict=True)
            stored["weights"] = dict(zip(_UNNAMED_SIGNALS.split(), by_signal, strict=True))
            stored["settings_hash"] = stored["recipe"]
        elif stored["format"] not in (_FORMAT_WITHOUT_LANGUAGES, FORMAT):
            raise ValueError(f"it has format {stored['format']}, not {FORMAT}")
        stored["profiles"] = _profiles_from(stored["profiles"])
        return UsageManifest(**{each.name: stored[each.name] for each in fields(UsageManifest)})


def read_snapshot(folder: Path) -> UsageSnapshot:
    manifest = read_manifest(folder)
    with reading(folder), np.load(folder / _MODEL_FILE) as archive:
        arrays = ChainMap[str, Any](archive, _stand_ins(len(archive["visitors"])))
        text = json.loads(arrays["text"].tobytes())
        if "sources" in text:  # One of _FORMATS_WITHOUT_NAMES.
            text["table_starts"] = dict(zip(_UNNAMED_TABLES.split(), text["sources"], strict=True))
            text["page_values"] = _UNNAMED_PAGE_VALUES.split()
        model = RankingModel(
            lists=PackedLists(arrays["bounds"], arrays["entries"]),
            table_starts=text["table_starts"],
            page_values=dict(zip(text["page_values"], arrays["priors"], strict=True)),
            fuzzifier=text["fuzzifier"],
            **{name: arrays[stored_name] for name, stored_name in _ARRAYS.items()},
        )
        return UsageSnapshot(
            manifest, text["names"], model, arrays["visitors"], arrays["recent_visitors"]
        )


def _stand_ins(page_count: int) -> dict[str, Any]:
    """For the arrays that earlier formats lack."""
    return {
        "page_backoff": np.zeros(page_count, np.float32),
        "language": np.zeros(page_count, np.int16),
        "series": np.arange(page_count),
        "recent_visitors": np.zeros(page_count, np.float32),
    }


def _profiles_from(stored: dict[str, Any]) -> Profiles:
    listed = []
    for profile in stored["profiles"]:
        prefixes = tuple(Prefix(**prefix) for prefix in profile["prefixes"])
        medoid = tuple(profile["medoid"])
        listed.append(replace(Profile(**profile), prefixes=prefixes, medoid=medoid))
    return replace(Profiles(**stored), profiles=tuple(listed))


def _write_model(file: Path, snapshot: UsageSnapshot) -> None:
    model = snapshot.model
    text = {
        "names": snapshot.names,
        "table_starts": model.table_starts,
        "page_values": list(model.page_values),
        "fuzzifier": model.fuzzifier,
    }
    np.savez(  # The archive's checksums reveal damage when it is read.
        file,
        text=np.frombuffer(json.dumps(text).encode(), np.uint8),
        bounds=model.lists.bounds,
        entries=model.lists.entries,
        priors=np.stack(list(model.page_values.values())),
        visitors=snapshot.visitors,
        recent_visitors=snapshot.recent_visitors,
        **{stored_name: getattr(model, name) for name, stored_name in _ARRAYS.items()},
    )
