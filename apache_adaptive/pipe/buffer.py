"""Emptying Apache's pipe, come what may: if it fills, every request to the site hangs."""

import fcntl
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

BUFFER_BYTES = 32 << 20
# The most that Linux lets an ordinary user give a pipe.
_PIPE_BYTES = 1 << 20
# Pausing lets lines gather, so that Apache wakes this process per batch and not per request.
_PAUSE = 0.02


class PipeBuffer:
    """A thread that only reads. What does not fit in its buffer is dropped and counted."""

    def __init__(self, descriptor: int, capacity: int = BUFFER_BYTES) -> None:
        self._descriptor = descriptor
        self._capacity = capacity
        self._chunks: deque[bytes] = deque()
        self._held = 0
        self._changed = threading.Condition()
        self._observers: list[Callable[[bytes], None]] = []
        self.dropped = 0
        self.closed = False
        self._pause = 0.0
        with suppress(OSError):  # Only a roomy pipe can be left alone for a moment.
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            self._pause = _PAUSE
        threading.Thread(target=self._run, name="pipe buffer", daemon=True).start()

    def observe(self, observer: Callable[[bytes], None]) -> None:
        """It is shown the lines that are held, and then all that are read, even if they are
        dropped. It runs in the reading thread, so it must be quick."""
        with self._changed:
            for lines in self._chunks:
                observer(lines)
            self._observers.append(observer)

    def take(self, limit: int = _PIPE_BYTES) -> bytes | None:
        """Whole lines. Blocks until there are some; None after Apache has closed the pipe.

        An empty result marks the place where lines were dropped.
        """
        with self._changed:
            self._changed.wait_for(lambda: self._chunks or self.closed)
            if not self._chunks:
                return None
            taken = [self._chunks.popleft()]
            size = len(taken[0])
            # An empty chunk is a mark, and is returned by itself.
            while 0 < size < limit and self._chunks and self._chunks[0]:
                taken.append(self._chunks.popleft())
                size += len(taken[-1])
            self._held -= size
        return b"".join(taken)

    def wait_until_closed(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.closed, seconds)

    def _run(self) -> None:
        partial = b""
        try:
            while data := os.read(self._descriptor, _PIPE_BYTES):
                lines, newline, partial = (partial[-_PIPE_BYTES:] + data).rpartition(b"\n")
                if newline:
                    self._keep(lines + newline)
                if len(data) < _PIPE_BYTES // 2:
                    time.sleep(self._pause)
            if partial:
                self._keep(partial + b"\n")
        finally:
            with self._changed:
                self.closed = True
                self._changed.notify_all()

    def _keep(self, lines: bytes) -> None:
        with self._changed:
            for observer in self._observers:
                observer(lines)
            if self._held + len(lines) <= self._capacity:
                self._chunks.append(lines)
                self._held += len(lines)
            else:
                self.dropped += lines.count(b"\n")
                if not self._chunks or self._chunks[-1]:
                    self._chunks.append(b"")
            self._changed.notify_all()
