"""The room that must stay free on the disk."""

import shutil
from pathlib import Path
from typing import NamedTuple

from ..errors import StoreError

# The smaller of these is left free for the site.
_RESERVE_BYTES = 100 << 20
_RESERVE_SHARE = 0.05


class DiskSpace(NamedTuple):
    """In bytes."""

    total: int
    free: int


def disk_space(folder: Path) -> DiskSpace:
    """Of the disk that the folder is on, or would be."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    total, _, free = shutil.disk_usage(existing)
    return DiskSpace(total, free)


def has_room(folder: Path, wanted_bytes: int = 0) -> bool:
    total, free = disk_space(folder)
    return free - wanted_bytes >= min(_RESERVE_BYTES, _RESERVE_SHARE * total)


def require_room(folder: Path, wanted_bytes: int = 0) -> None:
    if not has_room(folder, wanted_bytes):
        raise StoreError(f"{folder}: the disk is nearly full; free some space")
