"""Search on real Apache, over Debian's python3.11-doc and apache2-doc."""

import time
from collections.abc import Iterator
from statistics import median

from tests.rig import Rig, serve_manuals

from .measuring import table
from .serving import new_rig

_WARM_UP = ("module", "server", "string")
_QUERIES = ("socket", "format", "proxy", "cache", "file", "error", "class", "request", "thread")


def _milliseconds(rig: Rig, target: str) -> float:
    started = time.perf_counter()
    assert rig.visitor().get(target).status == 200
    return 1000 * (time.perf_counter() - started)


def _rows(rig: Rig) -> Iterator[list[str]]:
    for query in _WARM_UP:
        _milliseconds(rig, f"/adaptive/search?q={query}")
    # Each query is new to the handler; a trailing mark makes it so again for the JSON.
    for name, target in (("page", "search?q={}"), ("JSON, every snippet", "search.json?q={}.")):
        times = [_milliseconds(rig, "/adaptive/" + target.format(query)) for query in _QUERIES]
        yield [name, f"{median(times):.1f}", f"{max(times):.1f}"]


def main() -> None:
    with new_rig() as rig:
        outcome = serve_manuals(rig).start().mine()
        pages, seconds = outcome["public_pages"], outcome["seconds"]["total"]
        title = f"Search over {pages} pages, crawled in {seconds:.0f} s"
        table(title, ["up to 100 results, grouped", "median ms", "worst ms"], _rows(rig))
