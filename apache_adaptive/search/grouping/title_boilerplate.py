"""What a site adds to the title of every page."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ..results import Result

_LONGEST_TITLE = 200
_SEPARATOR = re.compile(r"\s(?:[-|–—·•»/]|::|--)\s|｜")
_LEAST_REPEATS = 5
_ONE_SITE_SHARE = 0.8


@dataclass(frozen=True)
class Titles:
    """
    bare: each title without the parts that at least half of the results from its host share.
    one_site: whether nearly all results have the same host. site_name: if so, its shared parts.
    """

    bare: list[str]
    one_site: bool
    site_name: str


def read_titles(results: Sequence[Result]) -> Titles:
    titles = [result.title[:_LONGEST_TITLE] for result in results]
    one_site = False
    site_name = ""
    for positions in _by_host(results):
        if len(positions) < _LEAST_REPEATS:
            continue
        split = [_SEPARATOR.split(titles[position]) for position in positions]
        shared = _shared_parts(split)
        for position, parts in zip(positions, split, strict=True):
            titles[position] = " | ".join([part for part in parts if part not in shared])
        if len(positions) >= _ONE_SITE_SHARE * len(results):
            one_site = True
            site_name = " ".join(shared)
    return Titles(titles, one_site, site_name)


def _by_host(results: Sequence[Result]) -> list[list[int]]:
    """Paths without a host count as one host."""
    positions = defaultdict(list)
    for position, result in enumerate(results):
        if result.url:
            _, _, after_scheme = result.url.partition("//")
            host, _, _ = after_scheme.partition("/")
            positions[host].append(position)
    return list(positions.values())


def _shared_parts(titles: list[list[str]]) -> set[str]:
    repeats = Counter(part for parts in titles for part in set(parts))
    needed = max(_LEAST_REPEATS, len(titles) / 2)
    return {part for part, count in repeats.items() if count >= needed}
