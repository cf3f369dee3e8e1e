"""Forwarding a query to another search engine, and paging through its answer."""

import base64
import re
import threading
import time
from contextlib import closing
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import SplitResult, quote, unquote, urlsplit

from cachetools import TTLCache

from ..config import EngineSettings
from ..config.converters import PLACEHOLDER
from ..errors import FetchError
from ..system.http_client import HttpClient
from .external_formats import Fields, read_feed, read_json
from .query import Query
from .results import Result

# For each format, the parameters added to a URL that has no placeholders, and its fields.
_PRESETS = {
    "opensearch": ("q={query}", Fields()),
    "json": ("q={query}", Fields()),
    "searxng": ("q={query}&format=json&pageno={page}", Fields(snippet="content")),
    # DisMax and {words} keep visitors from naming fields, and from making syntax errors.
    "solr": (
        "q={query}&defType=dismax&wt=json&start={start}&rows={count}",
        Fields("response.docs", snippet="content"),
    ),
    "elasticsearch": (
        "q={words}&default_operator=AND&from={start}&size={count}",
        Fields("hits.hits", "_source.url", "_source.title", "_source.content"),
    ),
}
# At ten results a page, twice the default `search.max_results`.
_MOST_PAGES = 20
_MOST_PER_PAGE = 100
_MOST_ANSWER_BYTES = 8 << 20
# Of all queries together; about 10 MB.
_CACHED_RESULTS = 20_000
# So that a slow engine is not flooded, and does not hold all the search threads.
_CONCURRENT_QUERIES = 3
# After the engine has failed, queries are refused for this long and do not wait on it.
_BACKOFF_SECONDS = 5
_SHORTEST_WAIT_SECONDS = 0.01


class ExternalEngine:
    def __init__(self, settings: EngineSettings, limit: int) -> None:
        self._settings = settings
        self._limit = limit
        self._url = urlsplit(settings.url or "")
        self._template = _url_template(self._url, settings.format)
        self._fields = _fields_of(settings)
        self._cache: TTLCache[str, tuple[Result, ...]] = TTLCache(
            maxsize=max(1, _CACHED_RESULTS // limit), ttl=settings.cache
        )
        self._cache_lock = threading.Lock()
        self._slots = threading.Semaphore(_CONCURRENT_QUERIES)
        self._resume_at = 0.0

    def search(self, query: Query) -> tuple[Result, ...]:
        """Raises FetchError at once if the engine has just failed, or is too busy."""
        with self._cache_lock:
            cached = self._cache.get(query.text)
        if cached is not None:
            return cached
        if time.monotonic() < self._resume_at or not self._slots.acquire(blocking=False):
            raise FetchError("the search engine is busy, or has just failed")
        try:
            results = self._fetch(query)
        finally:
            self._slots.release()
        with self._cache_lock:
            self._cache[query.text] = results
        return results

    def _fetch(self, query: Query) -> tuple[Result, ...]:
        deadline = time.monotonic() + self._settings.timeout
        found: dict[str, Result] = {}
        start = 0
        for page in range(1, _MOST_PAGES + 1):
            try:
                results = self._page(self._target(query, page, start), deadline - time.monotonic())
            except FetchError:
                if not found:
                    raise
                break
            start += len(results)
            before = len(found)
            for result in results:
                found.setdefault(result.url.partition("#")[0].rstrip("/"), result)
            if len(found) == before or len(found) >= self._limit:
                break
        return tuple(found.values())[: self._limit]

    def _target(self, query: Query, page: int, start: int) -> str:
        values = {
            "query": query.text,
            "words": " ".join(re.findall(r"\w+", query.text.lower())),
            "page": page,
            "start": start,
            "count": min(self._limit, _MOST_PER_PAGE),
            # OpenSearch's names.
            "searchTerms": query.text,
            "startPage": page,
            "startIndex": start + 1,
        }

        def filled(placeholder: re.Match[str]) -> str:
            return quote(str(values.get(placeholder["name"], "")), safe="")

        return PLACEHOLDER.sub(filled, self._template)

    def _page(self, target: str, seconds: float) -> list[Result]:
        url = self._url
        headers = {}
        if url.username:
            credentials = unquote(f"{url.username}:{url.password or ''}").encode()
            headers["Authorization"] = f"Basic {base64.b64encode(credentials).decode()}"
        try:
            with closing(HttpClient(url.geturl(), max(seconds, _SHORTEST_WAIT_SECONDS))) as client:
                response = client.get(target, headers, lambda _: _MOST_ANSWER_BYTES)
        except FetchError:
            self._resume_at = time.monotonic() + _BACKOFF_SECONDS
            raise
        if response.status != HTTPStatus.OK:
            raise FetchError(f"the search engine answered {response.status}")
        if self._settings.format == "opensearch":
            return read_feed(response.body)
        return read_json(response.body, self._fields)


def _url_template(url: SplitResult, format: str) -> str:
    """The path and query, with the format's usual parameters if there is no placeholder."""
    template = f"{url.path or '/'}?{url.query}"
    if PLACEHOLDER.search(template):
        return template
    parameters, _ = _PRESETS[format]
    return f"{template}&{parameters}" if url.query else template + parameters


def _fields_of(settings: EngineSettings) -> Fields:
    _, usual = _PRESETS[settings.format]
    chosen = {name: getattr(settings, f"{name}_field") for name in vars(usual)}
    return replace(usual, **{name: path for name, path in chosen.items() if path is not None})
