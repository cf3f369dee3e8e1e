"""Following a growing log through rename and copytruncate rotation."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager

from ..errors import InputError
from .files import BYTE_ORDER_MARK, CHUNK, LONGEST_LINE

# A file that no longer starts with the same bytes has been truncated.
_COMPARED_BYTES = 256


class _Tail:
    def __init__(self, name: str) -> None:
        self.descriptor = os.open(name, os.O_RDONLY)
        self.offset = 0
        self._start = b""

    def was_truncated(self) -> bool:
        """Also true if the file has since grown past its old size."""
        shrunk = os.fstat(self.descriptor).st_size < self.offset
        return shrunk or os.pread(self.descriptor, len(self._start), 0) != self._start

    def whole_lines(self) -> str:
        data = os.pread(self.descriptor, CHUNK + LONGEST_LINE, self.offset)
        end = data.rfind(b"\n") + 1
        if end == 0 and len(data) > LONGEST_LINE:  # Waiting for its end would block the file.
            end = len(data)
        if self.offset == 0:
            self._start = data[: min(end, _COMPARED_BYTES)]
        self.offset += end
        return data[:end].decode("latin-1").removeprefix(BYTE_ORDER_MARK).replace("\r\n", "\n")

    def rewind(self) -> None:
        self.offset, self._start = 0, b""

    def continue_from(self, other: "_Tail") -> None:
        self.offset, self._start = other.offset, other._start


class FollowedFile:
    """`privileged` wraps each reopening, as a new log is often readable by root alone."""

    def __init__(self, name: str, privileged: Callable[[], AbstractContextManager[None]]) -> None:
        self.name = name
        self._privileged = privileged
        try:
            self._tail = _Tail(name)
        except OSError as error:
            raise InputError(f"{name}: cannot be read: {error.strerror}") from None
        self._rotated: _Tail | None = None

    def new_lines(self) -> str:
        """Empty when there is nothing new."""
        if self._tail.was_truncated():
            # Lines written since the last look are now only in logrotate's copy.
            if copy := self._open(f"{self.name}.1"):
                copy.continue_from(self._tail)
                self._keep_rotated(copy)
            self._tail.rewind()
        # Apache writes to a renamed file until its old workers have finished.
        lines = ""
        if self._rotated and not self._rotated.was_truncated():
            lines = self._rotated.whole_lines()
        lines = lines or self._tail.whole_lines()
        if lines:
            return lines
        if fresh := self._open(self.name):
            if os.path.sameopenfile(fresh.descriptor, self._tail.descriptor):
                os.close(fresh.descriptor)
            else:
                self._keep_rotated(self._tail)
                self._tail = fresh
                return self._tail.whole_lines()
        return ""

    def _open(self, name: str) -> _Tail | None:
        try:
            with self._privileged():
                return _Tail(name)
        except OSError:
            return None

    def _keep_rotated(self, tail: _Tail) -> None:
        if self._rotated:
            os.close(self._rotated.descriptor)
        self._rotated = tail
