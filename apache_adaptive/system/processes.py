"""Processes that a signal has stopped. They neither work nor die, so nothing replaces them."""

import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def is_stopped(pid: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"T")
    return False


def resume(pid: int) -> None:
    with suppress(OSError):
        os.kill(pid, signal.SIGCONT)


def siblings_named(start: str) -> Iterator[int]:
    """This user's processes in this session, whose command line starts so."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            pid = int(folder.name)
            is_sibling = os.getsid(pid) == os.getsid(0) and _user_of(folder) == os.getuid()
            if is_sibling and (folder / "cmdline").read_bytes().startswith(start.encode()):
                yield pid


def _user_of(folder: Path) -> int:
    """The folder of a process that has changed its user belongs to root."""
    return int((folder / "status").read_bytes().partition(b"\nUid:")[2].split()[0])
