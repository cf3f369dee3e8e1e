"""Asking about other processes, and resuming those that a signal has stopped."""

import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:  # It is another user's.
        pass
    return True


def is_stopped(pid: int) -> bool:
    """A stopped process neither works nor dies, so nothing replaces it."""
    try:
        status = Path(f"/proc/{pid}/stat").read_bytes()
    except OSError:
        return False
    _, _, after_name = status.rpartition(b") ")
    return after_name.startswith(b"T")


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
