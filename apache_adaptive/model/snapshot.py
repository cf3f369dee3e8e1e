"""Snapshots on disk: immutable numbered folders, published by rename.

A snapshot holds arrays and JSON, never a pickle, and no visitor keys.
"""

import json
import os
import shutil
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..arrays import Floats, Ints
from ..errors import SnapshotError
from ..site.pages import PublicPages
from .features import Model, Sources
from .lists import Lists
from .profile import Prefix, Profile, Profiles
from .texts import Texts, packed

FORMAT = 1
INDEX_FILE = "index.sqlite"
# Only the miner notices that a page has gone private, so its word holds for a limited time.
# The lifetime leaves room for a daily `mine` from cron.
RENEWAL_HOURS, LIFETIME_HOURS = 6, 36
LAPSED = (
    f"the snapshot is over {LIFETIME_HOURS} hours old, so visitors get no suggestions or search "
    "results; start the miner with `systemctl start apache-adaptive`"
)

T = TypeVar("T")

_MODEL = "model.npz"
_KEPT = 3
_ARRAYS = ("folder", "pairs", "pair_doubt", "priors", "profile_terms", "public", "twin")
_FINDINGS = ("proven", "closed", "problem")


@dataclass(frozen=True)
class Manifest:
    """
    made: seconds since 1970. newest_view: microseconds, as in the store.
    recipe: a digest of the settings that the model depends on.
    fitted_on: how many sessions there were when the weights were last fitted.
    excluded: the patterns of `pages.exclude`, which no public page matches.
    """

    made: float
    newest_view: int
    sessions: int
    profiles: Profiles
    weights: tuple[tuple[float, ...], ...]
    fitted_on: int
    recipe: str
    excluded: tuple[str, ...]
    site_version: str
    text_version: str
    problem: str | None

    @property
    def hours_old(self) -> float:
        return (time.time() - self.made) / 3600

    @property
    def has_lapsed(self) -> bool:
        return self.hours_old >= LIFETIME_HOURS


@dataclass(frozen=True)
class Snapshot:
    """
    public_numbers: the page number of each of `public`.
    visitors: (pages,) how many different visitors each page has had.
    """

    manifest: Manifest
    names: Sequence[str]
    public: PublicPages
    public_numbers: Ints
    model: Model
    visitors: Ints
    index: Path | None = None

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def weights(self) -> Floats:
        return np.array(self.manifest.weights, dtype=np.float32)

    def title_and_snippet(self, page: int) -> tuple[str, str]:
        """A page that is not public has only its name."""
        if (at := self._positions.data[page]) < 0:
            return self.names[page], ""
        return self.public.titles[at], self.public.snippets[at]

    @cached_property
    def _positions(self) -> Ints:
        positions = np.full(len(self.names), -1)
        positions[self.public_numbers] = np.arange(len(self.public_numbers))
        return positions


class Snapshots:
    """The snapshots of one site."""

    def __init__(self, site_dir: Path) -> None:
        self._folder = site_dir / "snapshots"

    def stamp(self) -> int:
        """Changes when a snapshot is published."""
        try:
            return os.stat(self._folder).st_mtime_ns
        except OSError:
            return 0

    def folders(self) -> list[Path]:
        """Newest first."""
        with suppress(FileNotFoundError):
            names = filter(str.isdecimal, os.listdir(self._folder))
            return [self._folder / name for name in sorted(names, key=int, reverse=True)]
        return []

    def latest(self) -> Snapshot:
        """The newest one that can be read."""
        return self._newest(read_snapshot)

    def latest_manifest(self) -> Manifest:
        return self._newest(read_manifest)

    def is_sound(self) -> bool:
        """Whether the newest snapshot is whole."""
        try:
            with _reading(newest := self.folders()[0]), zipfile.ZipFile(newest / _MODEL) as model:
                return read_manifest(newest) is not None and model.testzip() is None
        except SnapshotError:
            return False

    def publish(self, snapshot: Snapshot, write_index: Callable[[Path], None] | None) -> Path:
        """An index whose text has not changed is shared with the previous snapshot."""
        with self.draft() as (draft, final):
            _write(draft, snapshot)
            if write_index and not self._link_index(draft, snapshot.manifest.text_version):
                write_index(draft / INDEX_FILE)
        return final

    @contextmanager
    def draft(self) -> Iterator[tuple[Path, Path]]:
        """A folder to fill, and the name that it gets on success. One writer at a time."""
        older = self.folders()
        draft = self._folder / "draft"
        final = self._folder / f"{int(older[0].name) + 1 if older else 1:08}"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(0o750, parents=True)
        try:
            yield draft, final
            for path in (*draft.iterdir(), draft):
                _sync(path)
            draft.rename(final)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        for folder in older[_KEPT - 1 :]:
            shutil.rmtree(folder, ignore_errors=True)

    def _link_index(self, draft: Path, text_version: str) -> bool:
        for folder in self.folders()[:1]:
            with suppress(SnapshotError, OSError):
                if read_manifest(folder).text_version == text_version:
                    os.link(folder / INDEX_FILE, draft / INDEX_FILE)
                    return True
        return False

    def _newest(self, read: Callable[[Path], T]) -> T:
        problem = SnapshotError("there is no snapshot yet; run `apache-adaptive mine`")
        for folder in self.folders():
            try:
                return read(folder)
            except SnapshotError as error:
                problem = error
        raise problem


def read_manifest(folder: Path) -> Manifest:
    with _reading(folder):
        fields = json.loads((folder / "manifest.json").read_bytes())
        if (found := fields.pop("format")) != FORMAT:
            raise ValueError(f"it has format {found}, not {FORMAT}")
        listed = tuple(map(_profile, fields["profiles"]["profiles"]))
        profiles = Profiles(**fields["profiles"] | {"profiles": listed})
        weights = tuple(map(tuple, fields["weights"]))
        return Manifest(**_tuples(fields | {"profiles": profiles, "weights": weights}))


def read_snapshot(folder: Path) -> Snapshot:
    manifest = read_manifest(folder)
    with _reading(folder), np.load(folder / _MODEL) as arrays:
        text = json.loads(arrays["text"].tobytes())
        model = Model(
            lists=Lists(arrays["bounds"], arrays["entries"]),
            sources=Sources(*text["sources"]),
            fuzzifier=text["fuzzifier"],
            **{name: arrays[name] for name in _ARRAYS},
        )
        names, numbers, index = text["names"], arrays["public_numbers"], folder / INDEX_FILE
        public = PublicPages(
            names=tuple(map(names.__getitem__, numbers.tolist())),
            ids=tuple(arrays["ids"].tolist()),
            titles=Texts(arrays["title_bounds"], arrays["titles"]),
            snippets=Texts(arrays["snippet_bounds"], arrays["snippets"]),
            **text["findings"],
        )
        return Snapshot(
            manifest,
            names,
            public,
            numbers,
            model,
            arrays["visitors"],
            index if index.exists() else None,
        )


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
        raise SnapshotError(f"{folder}: cannot be read: {error}; run `mine` again") from None


def _profile(fields: dict[str, Any]) -> Profile:
    fields["prefixes"] = [Prefix(**prefix) for prefix in fields["prefixes"]]
    return Profile(**_tuples(fields))


def _tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()
    }


def _write(folder: Path, snapshot: Snapshot) -> None:
    model, public = snapshot.model, snapshot.public
    text = {
        "names": snapshot.names,
        "findings": {name: getattr(public, name) for name in _FINDINGS},
        "sources": model.sources,
        "fuzzifier": model.fuzzifier,
    }
    arrays = {name: getattr(model, name) for name in _ARRAYS}
    arrays["title_bounds"], arrays["titles"] = packed(public.titles)
    arrays["snippet_bounds"], arrays["snippets"] = packed(public.snippets)
    np.savez(  # The archive's checksums reveal damage when it is read.
        folder / _MODEL,
        text=np.frombuffer(json.dumps(text).encode(), np.uint8),
        bounds=model.lists.bounds,
        entries=model.lists.entries,
        visitors=snapshot.visitors,
        public_numbers=snapshot.public_numbers,
        ids=np.array(public.ids, np.int64),
        **arrays,
    )
    manifest = {"format": FORMAT, **asdict(snapshot.manifest)}
    (folder / "manifest.json").write_text(json.dumps(manifest))


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
