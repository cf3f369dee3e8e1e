"""Finding damage in the SQLite store, and saving what can be saved."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..system.files import locked, write_atomically
from ..units import DAY
from .sqlite_connection import DAMAGED, SET_ASIDE, Database, check_integrity, is_damage

_REPORTED_SECONDS = DAY
_CHECKED_FILE = "checked.v1.json"


def set_aside_if_damaged(folder: Path, databases: list[Database]) -> None:
    """A damaged page can also hide rows from a query without any error.

    A file that has passed is not read again until it has changed.
    """
    known: dict[str, list[int]] = {}
    with suppress(OSError, ValueError):
        known = json.loads((folder / _CHECKED_FILE).read_bytes())
    passed = {}
    for database in databases:
        with suppress(FileNotFoundError):
            status = database.file.stat()
            name = database.file.name
            stamp = [status.st_ino, status.st_size, status.st_mtime_ns]
            if known.get(name) == stamp or _is_whole(database):
                passed[name] = stamp
    if passed != known:
        with suppress(OSError):
            write_atomically(folder / _CHECKED_FILE, json.dumps(passed).encode())


def _is_whole(database: Database) -> bool:
    try:
        if connection := database.existing():
            check_integrity(database.file)
            if database.file.stem != "ledger":  # SQLite's own check does not read texts.
                connection.execute("SELECT DISTINCT page FROM events").fetchall()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        database.set_aside(error)
        return False
    finally:
        database.close()
    return True


def needs_salvage(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        return any(name.endswith(SET_ASIDE) for name in os.listdir(folder))
    return False


def waiting_for_salvage(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each file that was set aside, and the one that it was. After its turn it counts as saved."""
    with locked(folder / "salvage.lock"):
        for file in sorted(folder.glob(f"*{SET_ASIDE}")):
            original = folder / (file.name.partition(".")[0] + ".sqlite")
            yield file, original
            os.utime(file)
            file.replace(f"{original}{DAMAGED}")
            Path(f"{file}-wal").unlink(missing_ok=True)


def empty_damaged_files(folder: Path) -> None:
    """They may hold an erased visitor, and cannot be searched. The names stay, for `status`."""
    for file in folder.glob(f"*{DAMAGED}"):
        with suppress(FileNotFoundError):
            status = file.stat()
            os.truncate(file, 0)
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def recent_damage(folder: Path) -> list[str]:
    found = []
    for file in sorted(folder.glob(f"*{DAMAGED}")):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime < _REPORTED_SECONDS:
                found.append(_describe(file.with_suffix("")))
    return found


def _describe(file: Path) -> str:
    if file.stem == "ledger":
        return f"{file} was damaged, and has been made again from the other files; check the disk"
    return f"{file} was damaged; the events that could be read have been kept; check the disk"
