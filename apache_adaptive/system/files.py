"""Atomic writes, file locks and checksums.

A file or folder is built as a draft beside its target, synced to disk, and then given its name.
So a reader sees the old version or the new one, and so does a machine that has lost power.
"""

import fcntl
import os
import re
import shutil
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from .processes import is_running

# A draft is named TARGET.PID-THREAD.draft, so that writers never share one.
_DRAFT_NAME = re.compile(r".*\.(?P<pid>\d{1,7})-\d+\.draft")
_BYTES_AT_ONCE = 1 << 20


def make_folder(folder: Path) -> None:
    """With its parents. Other users cannot list it."""
    folder.mkdir(0o750, parents=True, exist_ok=True)


def checksum_of(file: Path) -> int:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(_BYTES_AT_ONCE):
            checksum = zlib.crc32(block, checksum)
    return checksum


def touch(path: Path) -> None:
    """To the nanosecond. The kernel's own time stamps are too coarse to tell two changes apart."""
    now = time.time_ns()
    with suppress(FileNotFoundError):
        os.utime(path, ns=(now, now))


def write_atomically(file: Path, content: bytes, mode: int = 0o666) -> None:
    with replacing(file) as draft:
        draft.touch(mode)
        draft.write_bytes(content)


@contextmanager
def replacing(target: Path, sync: bool = True) -> Iterator[Path]:
    """Yields a path at which to build a file or a folder. On success, that becomes `target`.

    Without `sync`, a power cut may leave `target` incomplete.
    """
    with _draft_of(target) as draft:
        yield draft
        if sync:
            _sync_with_contents(draft)
        draft.replace(target)
    if sync:
        _sync(target.parent)


@contextmanager
def creating(target: Path) -> Iterator[Path]:
    """Like `replacing` for a file, but the first writer wins: an existing one is kept."""
    with _draft_of(target) as draft:
        yield draft
        _sync(draft)
        with suppress(FileExistsError):
            os.link(draft, target)
    _sync(target.parent)


@contextmanager
def locked(file: Path, wait: bool = True) -> Iterator[IO[str]]:
    """Holds a lock file against other processes and threads.

    Raises BlockingIOError if someone else holds it and `wait` is false. Each attempt updates the
    file's modification time.
    """
    make_folder(file.parent)
    with file.open("w") as stream:
        lock(stream, wait)
        yield stream


def lock(stream: IO[Any] | int, wait: bool = True) -> None:
    """Locks an open file until it is closed. Raises BlockingIOError as `locked` does."""
    flags = fcntl.LOCK_EX
    if not wait:
        flags |= fcntl.LOCK_NB
    fcntl.flock(stream, flags)


def is_locked(file: Path) -> bool:
    try:
        with file.open() as stream:
            fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    _remove_abandoned_drafts(target.parent)
    draft = target.with_name(f"{target.name}.{os.getpid()}-{threading.get_ident()}.draft")
    _remove(draft)  # A killed process may have had the same id.
    try:
        yield draft
    finally:
        _remove(draft)


def _remove_abandoned_drafts(folder: Path) -> None:
    """A killed writer leaves its draft behind, which may be large or hold visitor keys."""
    for name in os.listdir(folder):
        match = _DRAFT_NAME.fullmatch(name)
        if match and not is_running(int(match["pid"])):
            _remove(folder / name)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def _sync_with_contents(path: Path) -> None:
    if path.is_dir():
        for file in path.iterdir():
            _sync(file)
    _sync(path)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
