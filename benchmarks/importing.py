"""Importing beside GoAccess, and memory at ten times the size."""

import lzma
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from .measuring import Run, ours, run, table

LOGS = {"nasa-jul95": "COMMON", "blogs-2016": "COMBINED"}
_ROUNDS = 5


def unpacked(data: Path, name: str, folder: Path) -> Path:
    file = folder / f"{name}.log"
    file.write_bytes(lzma.decompress((data / "logs" / f"{name}.log.xz").read_bytes()))
    return file


def ten_times(log: Path) -> Path:
    """The log ten times over, each copy a year earlier and with clients of its own."""
    text, larger = log.read_bytes(), log.with_suffix(".x10")
    year = re.search(rb"/(\d{4}):", text)[1]
    with larger.open("wb") as stream:
        for copy in range(10):
            dated = text.replace(b"/%s:" % year, b"/%d:" % (int(year) - copy))
            stream.write(re.sub(rb"(?m)^(?=.)", b"c%d." % copy, dated))
    return larger


def fresh_import(log: Path, state: Path) -> Run:
    shutil.rmtree(state, ignore_errors=True)
    return ours(state, "import", log)


def _rows(data: Path, folder: Path) -> Iterator[list[str]]:
    for name, layout in LOGS.items():
        log, state = unpacked(data, name, folder), folder / "state"
        goaccess = ["goaccess", log, f"--log-format={layout}", "--no-ip-validation"]
        pairs = [
            (run(*goaccess, "-o", folder / "out.json").seconds, fresh_import(log, state).seconds)
            for _ in range(_ROUNDS)
        ]
        theirs, mine = map(median, zip(*pairs, strict=True))
        large = fresh_import(ten_times(log), state)
        speeds = [f"{theirs:.2f} s", f"{mine:.2f} s", f"{theirs / mine:.1f}×"]
        yield [name, *speeds, f"{large.seconds:.1f} s, {large.megabytes:.0f} MB"]


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = ["log", "GoAccess", "import", "ratio", "import of ten times the log"]
        table("Import", header, _rows(data, Path(folder)))
