"""The layout of the miner's cache: a line with the format, a line of JSON, arrays, a checksum."""

import json
import mmap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from ..system.disk_space import has_room
from ..system.files import replacing
from .erasure import CORPUS_FILE

FORMAT = 4

_FIRST_LINE = json.dumps({"format": FORMAT}).encode() + b"\n"
# An earlier release's cache is not damaged. It is only made again.
_OLDER_STARTS = (b'{"format": 1,', b'{"format": 2}', b'{"format": 3}')
# Each array starts at a multiple of this, so that it can be used where it lies.
_ALIGNMENT = 8
_CHECKSUM_BYTES = 4


def write_corpus_file(site_dir: Path, header: dict[str, Any], arrays: Sequence[Any]) -> None:
    file = site_dir / CORPUS_FILE
    if not has_room(site_dir, sum(array.nbytes for array in arrays)):
        file.unlink(missing_ok=True)  # It may hold views that have expired.
        return
    shapes = [(array.dtype.str, len(array)) for array in arrays]
    start = _FIRST_LINE + json.dumps(header | {"arrays": shapes}).encode() + b"\n"
    # An erasure deletes the draft too. A power cut is caught by the checksum.
    with (
        suppress(FileNotFoundError),
        replacing(file, sync=False) as draft,
        draft.open("wb") as stream,
    ):
        stream.write(start)
        checksum = crc32(start)
        for array in arrays:
            padding = bytes(-stream.tell() % _ALIGNMENT)
            for part in (padding, np.ascontiguousarray(array).data):
                stream.write(part)
                checksum = crc32(part, checksum)
        stream.write(checksum.to_bytes(_CHECKSUM_BYTES))


def read_corpus_file(site_dir: Path) -> tuple[dict[str, Any], list[Any]] | None:
    """The header, and the arrays mapped into memory. None unless the file is there and whole."""
    content = _mapped(site_dir)
    if content is None or not _is_whole(content):
        return None
    content.seek(len(_FIRST_LINE))
    header = json.loads(content.readline())
    arrays = []
    offset = content.tell()
    for kind, length in header["arrays"]:
        offset += -offset % _ALIGNMENT
        arrays.append(np.frombuffer(content, kind, length, offset))
        offset += arrays[-1].nbytes
    return header, arrays


def corpus_is_damaged(site_dir: Path) -> bool:
    content = _mapped(site_dir)
    if content is None:
        return (site_dir / CORPUS_FILE).exists()
    return not (_is_whole(content) or content[: len(_FIRST_LINE)].startswith(_OLDER_STARTS))


def _mapped(site_dir: Path) -> mmap.mmap | None:
    with suppress(OSError, ValueError), (site_dir / CORPUS_FILE).open("rb") as stream:
        return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    return None


def _is_whole(content: mmap.mmap) -> bool:
    if content[: len(_FIRST_LINE)] != _FIRST_LINE:
        return False
    expected = int.from_bytes(content[-_CHECKSUM_BYTES:])
    return crc32(memoryview(content)[:-_CHECKSUM_BYTES]) == expected
