"""How the handler tells the crawler which pages it has just shown: a file of their names.

The log would carry this too, but the store would then keep every list for the retention period,
also those of visitors who have opted out.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

FORMAT = 1

# A process names a page only once in this long.
_REPEAT_SECONDS = 5
_FILE = f"shown.v{FORMAT}"
# With no crawler to empty it, the file stops growing here.
_MOST_BYTES = 4 << 20


class ShownPages:
    def __init__(self, site_dir: Path) -> None:
        self._file = site_dir / _FILE
        self._taken = site_dir / f"{_FILE}.taken"
        self._noted: set[str] = set()
        self._forget_at = self._take_at = 0.0

    def note(self, names: Iterable[str]) -> None:
        """Never fails: the lease bounds what a lost name can do."""
        if time.monotonic() >= self._forget_at:
            self._noted = set()
            self._forget_at = time.monotonic() + _REPEAT_SECONDS
        if fresh := set(names) - self._noted:
            self._noted |= fresh
            with suppress(OSError), open(self._file, "ab", buffering=0) as stream:
                if stream.tell() < _MOST_BYTES:
                    stream.write("".join(f"{name}\n" for name in sorted(fresh)).encode())

    def are_waiting(self) -> bool:
        files = (self._file, self._taken)
        return time.monotonic() >= self._take_at and any(map(os.path.exists, files))

    def take(self) -> set[str]:
        """The file is set aside for a while first. Then nobody is still writing to it, and a
        fetch comes after every showing that a name stands for."""
        names: set[str] = set()
        if time.monotonic() < self._take_at:
            return names
        with suppress(FileNotFoundError):
            names.update(self._taken.read_text("latin-1").split())
            self._taken.unlink()
        with suppress(FileNotFoundError):
            self._file.rename(self._taken)
            self._take_at = time.monotonic() + _REPEAT_SECONDS
        return names
