"""A second copy of the erasures, as lines of text. They must outlast damage to the ledger."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

FORMAT = 1

_LINE = re.compile(rb"^(-?\d{1,19}) (\d{1,18})\n", re.MULTILINE)


class ErasureLog:
    """Each line has a visitor key and the time of its erasure."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / f"erasures.v{FORMAT}"

    def read(self) -> dict[int, int]:
        erased: dict[int, int] = {}
        with suppress(FileNotFoundError):
            for key, time in _LINE.findall(self._file.read_bytes()):
                erased[int(key)] = max(int(time), erased.get(int(key), 0))
        return erased

    def append(self, erased: Mapping[int, int]) -> None:
        lines = "".join(f"{key} {time}\n" for key, time in erased.items())
        with self._file.open("a") as stream:
            stream.write(f"\n{lines}")  # The last line may have been cut short.
            stream.flush()
            os.fsync(stream.fileno())
