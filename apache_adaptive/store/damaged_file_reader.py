"""Reading what is left of a damaged SQLite file, page by page.

SQLite itself stops at the first bad page, and reaches nothing below a bad one. The layout is that
of https://www.sqlite.org/fileformat.html, for the 4,096-byte pages that it makes by default.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

Value = int | str | None

_PAGE = 4096
_WIDEST_HEADER = 12
_LOG_HEADER = 32
_FRAME_HEADER = 24
# The first byte of a page gives its type.
_INDEX_INTERIOR = 2
_INDEX_LEAF = 10
_TABLE_LEAF = 13
# For each type of page that holds records.
_HEADER_BYTES = {_INDEX_INTERIOR: 12, _INDEX_LEAF: 8, _TABLE_LEAF: 8}
# The most and the least of a long record that lie on the page itself.
_MOST_LOCAL = {_INDEX_INTERIOR: 1002, _INDEX_LEAF: 1002, _TABLE_LEAF: 4061}
_LEAST_LOCAL = 489
_LONGEST_RECORD = 4 * _PAGE
# By the serial type that a record's header gives for each value.
_INTEGER_SIZES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_FIRST_TEXT_TYPE = 13


def readable_records(file: Path) -> Iterator[list[Value]]:
    """Of every table and index, in no order. A table's row id fills its first column."""
    pages = _pages(file)
    for page in pages.values():
        if len(page) > _WIDEST_HEADER and page[0] in _HEADER_BYTES:
            for offset in _cell_offsets(page):
                with suppress(ValueError, LookupError):
                    yield _record(*_payload(pages, page, offset))


def _pages(file: Path) -> dict[int, bytes]:
    """By number, each in its latest committed version. The first holds only the schema."""
    with file.open("rb") as stream:
        pages = dict(enumerate(iter(lambda: stream.read(_PAGE), b""), 1))
    with suppress(FileNotFoundError), open(f"{file}-wal", "rb") as log:
        salt = log.read(_LOG_HEADER)[16:24]  # Frames with another are left from an older log.
        uncommitted = {}
        while (frame := log.read(_FRAME_HEADER + _PAGE)) and frame[8:16] == salt:
            uncommitted[int.from_bytes(frame[:4])] = frame[_FRAME_HEADER:]
            if any(frame[4:8]):  # The last frame of a transaction.
                pages |= uncommitted
                uncommitted = {}
    pages.pop(1, None)
    return pages


def _cell_offsets(page: bytes) -> Iterator[int]:
    header = _HEADER_BYTES[page[0]]
    count = int.from_bytes(page[3:5])
    for at in range(header, min(header + 2 * count, len(page)), 2):
        yield int.from_bytes(page[at : at + 2])


def _payload(pages: Mapping[int, bytes], page: bytes, at: int) -> tuple[bytes, int | None]:
    """A cell's record, and its row id."""
    if page[0] == _INDEX_INTERIOR:
        at += 4  # The number of a child page.
    size, at = _varint(page, at)
    row_id = None
    if page[0] == _TABLE_LEAF:
        row_id, at = _varint(page, at)
    most = _MOST_LOCAL[page[0]]
    if size <= most:
        return page[at : at + size], row_id
    local = _LEAST_LOCAL + (size - _LEAST_LOCAL) % (_PAGE - 4)
    if local > most:
        local = _LEAST_LOCAL
    payload, following = page[at : at + local], page[at + local : at + local + 4]
    while len(payload) < size <= _LONGEST_RECORD:
        overflow = pages[int.from_bytes(following)]
        following, payload = overflow[:4], payload + overflow[4:]
    return payload[:size], row_id


def _record(payload: bytes, row_id: int | None) -> list[Value]:
    body, at = _varint(payload, 0)
    header_end = body
    values: list[Value] = []
    while at < header_end:
        kind, at = _varint(payload, at)
        if kind in _CONSTANTS:
            values.append(_CONSTANTS[kind])
        elif kind in _INTEGER_SIZES:
            start, body = body, body + _INTEGER_SIZES[kind]
            values.append(int.from_bytes(payload[start:body], signed=True))
        elif kind >= _FIRST_TEXT_TYPE and kind % 2:
            start, body = body, body + (kind - _FIRST_TEXT_TYPE) // 2
            values.append(payload[start:body].decode())
        else:
            raise ValueError("the store has no such values")
    if body != len(payload) or not values:
        raise ValueError("the record's parts do not add up")
    return values if row_id is None else [row_id, *values[1:]]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where the next thing begins."""
    number = 0
    for offset in range(at, at + 8):
        number = number << 7 | data[offset] & 0x7F
        if data[offset] < 0x80:
            return number, offset + 1
    return number << 8 | data[at + 8], at + 9
