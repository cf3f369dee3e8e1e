"""Events on local disk, on their way to a store that may be out of reach.

A segment is a file of JSON lines. It holds visitor keys, never a log line. Whoever is writing or
sending a segment holds its lock, so that two consumers can overlap.
"""

import errno
import json
import logging
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from ..store import EventBatch
from ..store.events import Event
from ..store.interface import Interval, Store
from ..system.files import lock, make_folder, replacing

FORMAT = 1
CAPACITY = 512 << 20

_SEGMENT_BYTES = 1 << 20

log = logging.getLogger(__name__)


class Spool:
    """One thread may append while another sends."""

    def __init__(self, state_dir: Path, capacity: int = CAPACITY) -> None:
        self._folder = state_dir / "spool"
        self._capacity = capacity
        self._open: BinaryIO | None = None
        self._lock = threading.RLock()

    def append(self, batch: EventBatch) -> None:
        """Raises OSError if the spool or the disk is full."""
        line = json.dumps(batch, separators=(",", ":")).encode() + b"\n"
        with self._lock:
            if self._open is None:
                self._open = self._new_segment()
            stream = self._open
            try:
                stream.write(line)
                stream.flush()
            except OSError:
                self.seal()  # Nothing may follow half a line.
                raise
            if stream.tell() >= _SEGMENT_BYTES:
                self.seal()

    def seal(self) -> None:
        """Ends the segment being written, so that it can be sent."""
        with self._lock, suppress(OSError):
            stream, self._open = self._open, None
            if stream:
                stream.close()

    def send(self, store: Store) -> int:
        """Sends the sealed segments, oldest first, and returns their number.

        One that is sent twice, after a crash, changes nothing: an event is its own key.
        """
        sent = 0
        for file in sorted(self._folder.glob(f"*.v{FORMAT}.jsonl")):
            with suppress(FileNotFoundError, BlockingIOError), file.open("rb") as stream:
                lock(stream, wait=False)
                for batch in _merged(_batches(stream)):
                    batch.write_to(store)
                file.unlink()
                sent += 1
        return sent

    def size(self) -> int:
        total = 0
        for file in self._folder.glob("*.jsonl"):
            with suppress(FileNotFoundError):
                total += file.stat().st_size
        return total

    def _new_segment(self) -> BinaryIO:
        """Locked before it gets its name, or a sender could take it for an empty one."""
        if self.size() >= self._capacity:
            raise OSError(errno.ENOSPC, "it is full")
        make_folder(self._folder)
        file = self._folder / f"{time.time_ns()}-{os.getpid()}.v{FORMAT}.jsonl"
        # Not synced: there are several a second, and most are sent and deleted at once.
        with replacing(file, sync=False) as draft:
            stream = draft.open("wb")
            lock(stream)
        return stream


def _batches(stream: BinaryIO) -> Iterator[EventBatch]:
    for line in stream:
        try:
            events, source, tallies, covered = json.loads(line)
            rows = {site: list(map(tuple, listed)) for site, listed in events.items()}
            yield EventBatch(rows, source, tallies, [Interval(*each) for each in covered])
        except (ValueError, TypeError, AttributeError):
            log.warning("%s: a line is cut short or damaged, and is skipped", stream.name)


def _merged(batches: Iterable[EventBatch]) -> Iterator[EventBatch]:
    """One batch for each source, so that a backlog goes in bulk."""
    sources: dict[str, list[EventBatch]] = {}
    for batch in batches:
        sources.setdefault(batch.source, []).append(batch)
    for source, parts in sources.items():
        events: dict[str, list[Event]] = {}
        for part in parts:
            for site, rows in part.events.items():
                events.setdefault(site, []).extend(rows)
        covered = {interval.site: interval for part in parts for interval in part.covered}
        yield EventBatch(events, source, parts[-1].tallies, list(covered.values()))
