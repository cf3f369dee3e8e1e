"""What each pipe consumer tells `status`, by a route that works when the store does not."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ..system.files import is_locked, lock, make_folder
from ..system.processes import is_stopped, resume

FORMAT = 1
# The purpose of the token that stands for the secret.
SECRET_FINGERPRINT = "vitals"
# The file never changes size, so rewriting it needs no free space.
_FILE_BYTES = 4096
_LONGEST_PROBLEM = 400
# A consumer that is found stopped twice, this far apart, is resumed.
_STOPPED_SECONDS = 15


@dataclass(frozen=True)
class PipeStatus:
    """`secret` is a fingerprint of the one in use. The reader fills in the last two."""

    dropped: int = 0
    last_drop: float | None = None
    problem: str | None = None
    hint: str | None = None
    secret: str | None = None
    running: bool = False
    pid: int = 0


class PipeStatusFile:
    """Locked for as long as its consumer lives. Failures to write it are ignored."""

    def __init__(self, state_dir: Path) -> None:
        self._file = state_dir / "pipe" / f"{time.time_ns()}-{os.getpid()}.json"
        self._descriptor: int | None = None
        self._written: PipeStatus | None = None

    def write(self, status: PipeStatus) -> None:
        if status == self._written:
            return
        with suppress(OSError):
            if self._descriptor is None:
                make_folder(self._file.parent)
                self._descriptor = os.open(self._file, os.O_WRONLY | os.O_CREAT, 0o640)
                lock(self._descriptor)
            short = replace(status, problem=status.problem and status.problem[:_LONGEST_PROBLEM])
            text = json.dumps({"format": FORMAT, **asdict(short)})
            os.pwrite(self._descriptor, text.encode().ljust(_FILE_BYTES), 0)
            self._written = status

    def remove(self) -> None:
        with suppress(OSError):
            self._file.unlink()


def read_pipe_statuses(state_dir: Path) -> Iterator[PipeStatus]:
    for file in sorted(state_dir.glob("pipe/*.json")):
        with suppress(OSError, ValueError), file.open() as stream:
            fields = json.load(stream)
            if fields.pop("format") == FORMAT:
                pid = int(file.stem.rpartition("-")[2])
                yield replace(PipeStatus(**fields), running=is_locked(file), pid=pid)


def resume_stopped_consumers(state_dir: Path) -> None:
    """Runs for ever. Nothing else would read the pipe, and Apache hangs once that is full."""
    before: set[int] = set()
    while True:
        stopped = {
            each.pid
            for each in read_pipe_statuses(state_dir)
            if each.running and is_stopped(each.pid)
        }
        for pid in stopped & before:
            resume(pid)
        before = stopped
        time.sleep(_STOPPED_SECONDS)


def handlers_down(state_dir: Path) -> list[str]:
    """The parts of the handler for which Apache is refusing requests."""
    return sorted(file.stem for file in state_dir.glob("*.down"))


def expire_pipe_statuses(state_dir: Path, before: float) -> None:
    for file in state_dir.glob("pipe/*.json"):
        with suppress(OSError):
            if file.stat().st_mtime < before and not is_locked(file):
                file.unlink()
