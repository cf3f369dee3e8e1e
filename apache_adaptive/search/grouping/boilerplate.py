"""Titles without the parts that their site adds to every page."""

import re
from collections import Counter
from collections.abc import Sequence

from ..results import Result

_LONGEST_TITLE = 200
_SEPARATOR = re.compile(r"\s(?:[-|–—·•»/]|::|--)\s|｜")
_LEAST_REPEATS = 5


def bare_titles(results: Sequence[Result]) -> list[str]:
    """Drop each part of a title that at least half of the results from its host share."""
    hosts = [result.url.partition("//")[2].partition("/")[0] for result in results]
    titles = [_SEPARATOR.split(result.title[:_LONGEST_TITLE]) for result in results]
    pages = Counter(hosts)
    repeats = Counter(
        (host, part) for host, parts in zip(hosts, titles, strict=True) for part in set(parts)
    )
    shared = {
        (host, part)
        for (host, part), count in repeats.items()
        if count >= _LEAST_REPEATS and 2 * count >= pages[host]
    }
    return [
        " | ".join([part for part in parts if (host, part) not in shared])
        for host, parts in zip(hosts, titles, strict=True)
    ]
