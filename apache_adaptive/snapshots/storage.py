"""Where snapshots are kept: immutable numbered folders, each published by a rename."""

import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path

from ..errors import SnapshotError
from ..system.files import make_folder, replacing, touch

MANIFEST_FILE = "manifest.json"
NO_SNAPSHOT = "there is no snapshot yet; run `apache-adaptive mine`"


class SnapshotStorage:
    def __init__(self, folder: Path, kept: int) -> None:
        self.folder = folder
        self._folder_name = str(folder)  # Quicker for the handler's frequent os.stat.
        self._kept = kept

    def stamp(self) -> int:
        """Changes when a snapshot is published."""
        try:
            return os.stat(self._folder_name).st_mtime_ns
        except OSError:
            return 0

    def folders(self) -> list[Path]:
        """Newest first."""
        with suppress(FileNotFoundError):
            names = filter(str.isdecimal, os.listdir(self.folder))
            return [self.folder / name for name in sorted(names, key=int, reverse=True)]
        return []

    def newest_folder(self) -> Path | None:
        return next(iter(self.folders()), None)

    @contextmanager
    def draft(self) -> Iterator[tuple[Path, Path]]:
        """A folder to fill, and the name that it gets on success. One writer at a time."""
        older = self.folders()
        number = int(older[0].name) + 1 if older else 1
        final = self.folder / f"{number:08}"
        make_folder(self.folder)
        with replacing(final) as draft:
            make_folder(draft)
            yield draft, final
        for folder in older[self._kept - 1 :]:
            shutil.rmtree(folder, ignore_errors=True)
        touch(self.folder)


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Whatever damage does to a snapshot's reader becomes a SnapshotError."""
    try:
        yield
    except Exception as error:  # zipfile and numpy raise all sorts.
        raise SnapshotError(f"{folder}: cannot be read: {error}; run `mine` again") from None


def check_archive(file: Path) -> None:
    """Use it within `reading`."""
    with zipfile.ZipFile(file) as archive:
        if archive.testzip():
            raise ValueError(f"{file.name} is damaged")


class Stage(Enum):
    """Each publishes snapshots of its own."""

    CRAWLER = "crawler"
    MINER = "miner"
