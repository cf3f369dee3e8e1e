"""Log files as chunks of whole lines: plain, gzip, bzip2 or xz, whatever they are called."""

import importlib
import io
import os
import sys
import zlib
from collections.abc import Iterator
from lzma import LZMAError
from typing import IO

from ..errors import InputError

CHUNK = 1 << 20
_PIECE = 1 << 13
# Apache's own limits keep a line under 100 KB. A longer one is cut, and counts as unreadable.
LONGEST_LINE = 1 << 20
BYTE_ORDER_MARK = "\xef\xbb\xbf"

_MAGIC = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}


class LogFile:
    """`-` is standard input. Opened at once, while the process may still be privileged."""

    def __init__(self, name: str) -> None:
        self.name = "standard input" if name == "-" else name
        try:
            self._raw = io.BufferedReader(io.FileIO(sys.stdin.fileno() if name == "-" else name))
        except OSError as error:
            raise InputError(f"{name}: cannot be read: {error.strerror}") from None
        self.size = os.fstat(self._raw.fileno()).st_size
        self.can_grow = name != "-" and self._raw.seekable() and self._compression_module() is None

    def position(self) -> int:
        return self._raw.tell() if self.size and not self._raw.closed else self.size

    def chunks(self) -> Iterator[str]:
        """Raises InputError after the last good chunk of a damaged file."""
        with self._raw, io.TextIOWrapper(self._decompressed(), "latin-1") as stream:
            pieces: list[str] = []
            try:
                # Read in small pieces, so that damage costs only the piece it is in.
                while piece := stream.read(_PIECE):
                    pieces.append(piece)
                    if len(pieces) * _PIECE >= CHUNK:
                        pieces.append(stream.readline(LONGEST_LINE))
                        yield _joined(pieces)
                yield _joined(pieces)
            except (OSError, EOFError, zlib.error, LZMAError) as error:
                yield _joined(pieces).rpartition("\n")[0]
                raise InputError(f"{self.name}: was read only in part: {error}") from None

    def _compression_module(self) -> str | None:
        start = self._raw.peek(8)
        for magic, module in _MAGIC.items():
            if start.startswith(magic):
                return module
        return None

    def _decompressed(self) -> IO[bytes]:
        module = self._compression_module()
        return importlib.import_module(module).open(self._raw) if module else self._raw


def _joined(pieces: list[str]) -> str:
    text = "".join(pieces).removeprefix(BYTE_ORDER_MARK)
    pieces.clear()
    return text
