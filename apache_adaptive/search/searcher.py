"""A search from query to groups, for the handler and the terminal alike."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any
from urllib.parse import urlsplit

from ..config import Site
from ..snapshots.usage import UsageSnapshot
from ..snapshots.visibility import Visibility
from .external_engine import ExternalEngine
from .grouping import Grouping, group_results
from .query import Query
from .results import Hit, Result
from .site_index import SiteIndex

_CACHED_QUERIES = 128
# The best result scores about 1, so this decides only near-ties.
_PERSONAL_BONUS = 0.05


@dataclass(frozen=True)
class SearchResults:
    """Groups refer to `hits` by position. They are the same for everyone, and linkable."""

    query: Query
    hits: Sequence[Hit]
    grouping: Grouping

    def order(self, favoured: Collection[str] = ()) -> list[int]:
        """Positions, best first. Pages that suit the visitor win near-ties."""
        scores = [
            hit.score + _PERSONAL_BONUS if hit.url in favoured else hit.score for hit in self.hits
        ]
        return sorted(range(len(scores)), key=lambda at: -scores[at])


def external_engine_of(site: Site) -> ExternalEngine | None:
    if not site.search.engine.url:
        return None
    return ExternalEngine(site.search.engine, site.search.max_results)


def _grouped(site: Site, query: Query, hits: tuple[Hit, ...]) -> SearchResults:
    # A page's own snippet says what it is about better than the passage with the query does.
    return SearchResults(query, hits, group_results(query.text, hits, site.search.grouping))


class Searcher:
    """Lasts as long as its snapshots. `usage` only tells which pages are popular."""

    def __init__(
        self,
        site: Site,
        visibility: Visibility,
        usage: UsageSnapshot | None,
        engine: ExternalEngine | None,
    ) -> None:
        self.visibility = visibility
        self.usage = usage
        self._site = site
        self._engine = engine
        self._index = None if engine else SiteIndex(visibility, usage, site.pages.min_visitors)
        self._grouped = lru_cache(_CACHED_QUERIES)(partial(_grouped, site))

    def search(self, query: Query) -> SearchResults:
        hits: Sequence[Hit] = ()
        if self._index:
            hits = self._index.search(query, self._site.search.max_results)
        elif self._engine and query.text:
            hits = list(self._linkable(self._engine.search(query)))
        return self._grouped(query, tuple(hits))

    def snippet(self, found: SearchResults, at: int) -> str:
        hit = found.hits[at]
        return self._index.passage(found.query, hit) if self._index else hit.snippet

    def as_json(self, found: SearchResults, order: Sequence[int]) -> dict[str, Any]:
        place = {at: rank for rank, at in enumerate(order)}
        results = [
            {
                "url": found.hits[at].url,
                "title": found.hits[at].title,
                "snippet": self.snippet(found, at),
            }
            for at in order
        ]
        return {
            "query": found.query.text,
            "results": results,
            **groups_as_json(found.grouping, place),
        }

    def _linkable(self, results: Sequence[Result]) -> Iterator[Hit]:
        for rank, result in enumerate(results):
            if self._may_link(result.url):
                yield Hit(result.url, result.title, result.snippet, -rank)

    def _may_link(self, url: str) -> bool:
        """An engine that indexes this site's files may know pages that are not public."""
        try:
            parts = urlsplit(url)
        except ValueError:
            return False
        is_path = url.startswith("/") and url[1:2] not in ("/", "\\")
        is_web_url = parts.scheme in ("http", "https") and parts.hostname
        if not url.isprintable() or not (is_path or is_web_url):
            return False
        if not is_path and parts.hostname not in self._site.host_names:
            return True
        return self.visibility.shows(self.visibility.rules.name_of_text(url) or "")


def groups_as_json(grouping: Grouping, place: dict[int, int] | range) -> dict[str, Any]:
    """`place` maps a result's position in the grouping to its position in the output."""

    def placed(positions: Sequence[int]) -> list[int]:
        return sorted(place[at] for at in positions)

    groups = [
        {
            "label": group.label,
            "keywords": group.keywords,
            "results": placed(group.results),
            "also": placed(group.also),
        }
        for group in grouping.groups
    ]
    return {
        "groups": groups,
        "other": placed(grouping.other),
        "intra": grouping.intra,
        "inter": grouping.inter,
    }
