"""The chapter's proxy role: forwarding a query to another engine, and paging through its answer."""

import base64
import re
import threading
import time
from collections import OrderedDict
from contextlib import closing
from dataclasses import replace
from urllib.parse import quote, unquote, urlsplit

from ..config import EngineSettings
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
_PLACEHOLDER = re.compile(r"\{(\w+)\??\}")
_MOST_PAGES = 20
_CACHED_RESULTS = 20_000
_AT_ONCE = 3
_RESPITE_SECONDS = 5


class ExternalEngine:
    def __init__(self, settings: EngineSettings, limit: int) -> None:
        parameters, fields = _PRESETS[settings.format]
        self._url = urlsplit(settings.url or "")
        self._template = f"{self._url.path or '/'}?{self._url.query}"
        if not _PLACEHOLDER.search(self._template):
            self._template += "&" * bool(self._url.query) + parameters
        chosen = {name: getattr(settings, f"{name}_field") for name in vars(fields)}
        self._fields = replace(fields, **{k: v for k, v in chosen.items() if v is not None})
        self._settings, self._limit = settings, limit
        self._cache: OrderedDict[str, tuple[float, list[Result]]] = OrderedDict()
        self._lock, self._slots = threading.Lock(), threading.Semaphore(_AT_ONCE)
        self._resume_at = 0.0

    def search(self, query: Query) -> list[Result]:
        """Raises FetchError at once if the engine has just failed, or is too busy."""
        with self._lock:
            expires, results = self._cache.get(query.text, (0.0, []))
        if time.monotonic() < expires:
            return results
        if time.monotonic() < self._resume_at or not self._slots.acquire(blocking=False):
            raise FetchError("the search engine is busy, or has just failed")
        try:
            results = self._fetch(query)
        finally:
            self._slots.release()
        with self._lock:
            self._cache[query.text] = (time.monotonic() + self._settings.cache, results)
            self._cache.move_to_end(query.text)
            while len(self._cache) > max(1, _CACHED_RESULTS // self._limit):
                self._cache.popitem(last=False)
        return results

    def _fetch(self, query: Query) -> list[Result]:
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
            before, start = len(found), start + len(results)
            for result in results:
                found.setdefault(result.url.partition("#")[0].rstrip("/"), result)
            if len(found) == before or len(found) >= self._limit:
                break
        return list(found.values())[: self._limit]

    def _target(self, query: Query, page: int, start: int) -> str:
        """Takes OpenSearch's names for the placeholders too."""
        words = " ".join(re.findall(r"\w+", query.text.lower()))
        values = {
            **dict.fromkeys(("query", "searchTerms"), query.text),
            **dict.fromkeys(("page", "startPage"), page),
            "words": words,
            "start": start,
            "startIndex": start + 1,
            "count": min(self._limit, 100),
        }
        return _PLACEHOLDER.sub(
            lambda name: quote(str(values.get(name[1], "")), ""), self._template
        )

    def _page(self, target: str, seconds: float) -> list[Result]:
        url, headers = self._url, {}
        if url.username:
            credentials = unquote(f"{url.username}:{url.password or ''}").encode()
            headers["Authorization"] = f"Basic {base64.b64encode(credentials).decode()}"
        try:
            with closing(HttpClient(url.geturl(), max(seconds, 0.01))) as client:
                response = client.get(target, headers, lambda _: 8 << 20)
        except FetchError:
            self._resume_at = time.monotonic() + _RESPITE_SECONDS
            raise
        if response.status != 200:
            raise FetchError(f"the search engine answered {response.status}")
        if self._settings.format == "opensearch":
            return read_feed(response.body)
        return read_json(response.body, self._fields)
