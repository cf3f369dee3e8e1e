"""Finding identical and near-identical pages, and the best address among them."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..pages.content import Line, Role
from .translations import language_in_url

# Pages with one heading are copies if this share of their runs of three words is the same.
_LEAST_SIMILARITY = 0.85
# MinHash: each of these hash functions agrees with a chance equal to that share. Pages are
# compared only if a whole band of them agrees, which keeps the time linear.
_HASHES = 64
_BAND_BYTES = 16
_MULTIPLIERS = np.array([zlib.crc32(b"%d" % n) | 1 for n in range(_HASHES)], np.uint32)

_VERSION = re.compile(r"(?<=[/=])v?(\d{1,6}(?:\.\d{1,6})*)(?:\.x)?(?=/|&|$)")
_SECOND_CHOICE = re.compile(
    r"(?<![a-z])(?:print\w*|amp|old|archives?|backup|copy|dev|devel|nightly|beta|draft)(?![a-z])"
)


class Fingerprint(NamedTuple):
    """Only pages with the same `label` can be copies. `sketch` has 4 bytes for each hash."""

    label: str
    sketch: bytes


class Candidate(NamedTuple):
    fingerprint: Fingerprint
    language: str


def fingerprint_of(title: str, lines: Sequence[Line], picture: str) -> Fingerprint | None:
    """None for a page with no text to go by."""
    body = [line.text for line in lines if line.role not in (Role.HEADING, Role.ASIDE)]
    if not body:
        return None
    heading = next((line.text for line in lines if line.role is Role.HEADING), title)
    words = " ".join([*body, ".", "."]).encode().split()
    hashes = np.fromiter(map(zlib.crc32, words), np.uint32, len(words))
    runs = hashes[:-2] * _MULTIPLIERS[0] + hashes[1:-1] * _MULTIPLIERS[1] + hashes[2:]
    sketch = (runs[:, None] * _MULTIPLIERS).min(axis=0)
    return Fingerprint(f"{heading}\n{picture.rpartition('/')[2]}", sketch.tobytes())


def find_copies(pages: Mapping[str, Candidate]) -> dict[str, str]:
    """For the name of each copy, that of its original. `pages` has the nearest to home first."""
    by_label = defaultdict(list)
    for name, page in pages.items():
        by_label[page.fingerprint.label].append(name)
    originals: dict[str, str] = {}
    for names in by_label.values():
        if len(names) > 1:
            names.sort(key=lambda name: _drawbacks(name, pages[name].language))
            originals.update(_copies_among({n: pages[n].fingerprint.sketch for n in names}))
    return originals


def _copies_among(sketches: Mapping[str, bytes]) -> Iterator[tuple[str, str]]:
    """Each is compared with the originals before it, so that differences cannot add up."""
    first_with: dict[tuple[int, bytes], str] = {}
    for name, sketch in sketches.items():
        starts = range(0, len(sketch), _BAND_BYTES)
        bands = [(start, sketch[start : start + _BAND_BYTES]) for start in starts]
        for other in dict.fromkeys(first_with[band] for band in bands if band in first_with):
            if _similarity(sketch, sketches[other]) >= _LEAST_SIMILARITY:
                yield name, other
                break
        else:
            for band in bands:
                first_with.setdefault(band, name)


def _similarity(one: bytes, other: bytes) -> float:
    return float(np.mean(np.frombuffer(one, np.uint32) == np.frombuffer(other, np.uint32)))


def _drawbacks(name: str, language: str) -> tuple[object, ...]:
    """Lowest for the best address: /latest/ is better than /2.0/, and that is better than /1.9/."""
    named_language, _ = language_in_url(name)
    version = _VERSION.search(name)
    return (
        name != "/",
        bool(language) and named_language not in ("", language),
        bool(_SECOND_CHOICE.search(name.lower())),
        name.count("="),
        version is not None,
        [-int(number) for number in version[1].split(".")] + [0] if version else [],
    )
