"""What a request line asks for, on one site."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import parse_qs

from ..config import Site
from ..pages.names import PageRules, is_likely_machinery

_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|([bnrtv]))")
_CONTROLS = {"b": "\b", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# Each run of spaces is taken whole, or a line of them would cost quadratic time.
_REQUEST = re.compile(r"([A-Za-z-]++) ++([^ ]++(?: ++[^ ]++)*?)(?: ++HTTP/[\d.]++)? *+")
_NAMES_A_PAGE = re.compile(
    r"(?:^|&)((?:\w{0,12}_?)id|p|page|title|article|post|topic|t|doc|node|view|item|cat|route)=",
    re.IGNORECASE,
)
_TRACKING = re.compile(r"clid|sess|^sid$|^utm|^mc_|^[cu]id$|srsltid|^gad_|user", re.IGNORECASE)


class Target(NamedTuple):
    """`objection` says why this is no page view. `page` is None if nothing could make it count."""

    page: str | None
    objection: str | None


ROBOTS_TXT = Target("/robots.txt", "robots.txt")
LIKELY_MACHINERY = "likely feed or API"
OWN_ENDPOINT = "own endpoint"
NOT_A_GET = "not a GET"
# Its URL is of no use, and is not kept.
WRITE = Target("/", NOT_A_GET)
_WRITES = ("POST /", "PUT /", "PATCH /", "DELETE /")


class RequestParser:
    def __init__(self, site: Site, mount: str, notes_writes: bool = False) -> None:
        self._notes_writes = notes_writes
        self._rules = PageRules(site.pages, mount)
        self._mount = mount
        self._pages: set[str] = set()
        self._dropped: dict[tuple[str, str], set[int]] = defaultdict(set)

    def target(self, line: str) -> Target:
        if self._notes_writes and line.startswith(_WRITES) and f" {self._mount}/" not in line:
            return WRITE
        if self._mount not in line and line.startswith(("POST /", "HEAD /")):
            return Target(None, NOT_A_GET)  # Common, and often unique, so not worth naming.
        request = _REQUEST.fullmatch(unescaped(line))
        name = request and self._rules.name(request[2])
        if not request or not name:
            return Target(None, "no usable request")
        objection = self._rules.objection(name)
        query = request[2].partition("?")[2]
        if objection == OWN_ENDPOINT:
            page = parse_qs(query, encoding="latin-1").get("page", [""])[0]
            return Target(self._rules.name(page) or "", OWN_ENDPOINT)
        if request[1].upper() != "GET":
            return Target(None, NOT_A_GET)
        if objection:
            return Target(None, objection)
        if name == ROBOTS_TXT.page:
            return ROBOTS_TXT
        if is_likely_machinery(name, query):
            return Target(name, LIKELY_MACHINERY)
        self._watch_dropped_parameters(name, query)
        return Target(name, None)

    def missed_parameters(self) -> list[str]:
        """Dropped query parameters that seem to tell apart a good share of the site's pages."""
        least = max(3, len(self._pages) // 5)
        return sorted({key for (_, key), seen in self._dropped.items() if len(seen) >= least})

    def _watch_dropped_parameters(self, name: str, query: str) -> None:
        if len(self._pages) >= 5000:
            return
        self._pages.add(name)
        for found in _NAMES_A_PAGE.finditer(query if "?" not in name else ""):
            if not _TRACKING.search(found[1]) and len(self._dropped) < 5000:
                seen = self._dropped[name, found[1]]
                if len(seen) <= 1000:
                    seen.add(hash(query[found.end() :].partition("&")[0]))


def query_hint(parameters: Iterable[str]) -> str:
    return (
        "This site seems to tell its pages apart by query parameters, which are dropped. Set "
        f"pages.keep_query: [{', '.join(sorted(parameters))}], before importing any logs."
    )


def unescaped(field: str) -> str:
    return _ESCAPE.sub(_unescape, field) if "\\" in field else field


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else _CONTROLS[escape[2]]
