"""What a request line asks for, on one site."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import parse_qs

from ..config import Site
from ..pages.cms import CMSS, is_save
from ..pages.url_normalisation import LearnedParameters, NotAPage, PageRules, is_likely_feed_or_api
from .line_outcomes import LineOutcome, Outcome

_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|([bnrtv]))")
_CONTROLS = {"b": "\b", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# Each run of spaces is taken whole, or a line of them would cost quadratic time.
_REQUEST = re.compile(
    r"(?P<method>[A-Za-z-]++) ++(?P<url>[^ ]++(?: ++[^ ]++)*?)(?: ++HTTP/[\d.]++)? *+"
)
_NAMES_A_PAGE = re.compile(
    r"(?:^|&)((?:\w{0,12}_?)id|p|page|title|article|post|topic|t|doc|node|view|item|cat|route"
    r"|option)=",
    re.IGNORECASE,
)
_TRACKING = re.compile(r"clid|sess|^sid$|^utm|^mc_|^[cu]id$|srsltid|^gad_|user", re.IGNORECASE)

# A parameter seems to name pages if it has three values, and one for every five other pages.
_LEAST_VALUES = 3
_PAGES_PER_VALUE = 5
# A site with this many pages has paths that tell them apart.
_MOST_WATCHED = 5000


class Target(NamedTuple):
    """`page` is None if nothing about the response could make the request count."""

    page: str | None
    why_skipped: LineOutcome | None


ROBOTS_TXT = Target("/robots.txt", Outcome.ROBOTS_TXT)
# Their URLs are of no use, and are not kept.
WRITE = Target("/", Outcome.NOT_A_GET)
SAVE = Target("/", Outcome.NOT_A_GET)
_WRITES = ("POST /", "PUT /", "PATCH /", "DELETE /")


class RequestParser:
    def __init__(
        self, site: Site, mount: str, learned: LearnedParameters, notes_writes: bool
    ) -> None:
        self._notes_writes = notes_writes
        self._rules = PageRules(site.pages, mount, learned)
        self._mount = mount
        self._pages: set[str] = set()
        # For each page and dropped parameter, hashes of the values that it has had.
        self._dropped: dict[tuple[str, str], set[int]] = defaultdict(set)

    def target(self, line: str) -> Target:
        if self._notes_writes and is_save(line):
            return SAVE
        if self._notes_writes and line.startswith(_WRITES) and f" {self._mount}/" not in line:
            return WRITE
        if self._mount not in line and line.startswith(("POST /", "HEAD /")):
            return Target(None, Outcome.NOT_A_GET)  # Common, and often unique, so not worth naming.
        request = _REQUEST.fullmatch(unescaped(line))
        name = self._rules.name(request["url"]) if request else None
        if not request or not name:
            return Target(None, Outcome.NO_USABLE_REQUEST)
        not_a_page = self._rules.why_not_a_page(name)
        _, _, query = request["url"].partition("?")
        if not_a_page is NotAPage.OWN_ENDPOINT:  # Its events are about the page that it names.
            page, *_ = parse_qs(query, encoding="latin-1").get("page", [""])
            return Target(self._rules.name(page) or "", not_a_page)
        if request["method"].upper() != "GET":
            return Target(None, Outcome.NOT_A_GET)
        if not_a_page:
            return Target(None, not_a_page)
        if self._rules.is_back_office(request["url"]):
            return Target(None, NotAPage.BACK_OFFICE)
        if name == ROBOTS_TXT.page:
            return ROBOTS_TXT
        if is_likely_feed_or_api(name, query):
            return Target(name, Outcome.LIKELY_FEED_OR_API)
        self._watch_dropped_parameters(name, query)
        return Target(name, None)

    def missed_parameters(self) -> list[str]:
        """Dropped query parameters that seem to tell apart a good share of the site's pages."""
        least = max(_LEAST_VALUES, len(self._pages) // _PAGES_PER_VALUE)
        missed = {key for (_, key), values in self._dropped.items() if len(values) >= least}
        # A CMS's other parameters may have few values, but are needed all the same.
        seen = {key for _, key in self._dropped}
        for cms in CMSS:
            if missed.intersection(cms.parameters):
                missed |= seen.intersection(cms.parameters)
        return sorted(missed)

    def _watch_dropped_parameters(self, name: str, query: str) -> None:
        if len(self._pages) >= _MOST_WATCHED:
            return
        self._pages.add(name)
        if "?" in name:  # Some parameter is kept already.
            return
        for found in _NAMES_A_PAGE.finditer(query):
            parameter = found[1]
            if not _TRACKING.search(parameter) and len(self._dropped) < _MOST_WATCHED:
                values = self._dropped[name, parameter]
                if len(values) <= _MOST_WATCHED // _PAGES_PER_VALUE:
                    value, _, _ = query[found.end() :].partition("&")
                    values.add(hash(value))


def query_hint(parameters: Iterable[str]) -> str:
    return (
        "This site seems to tell its pages apart by query parameters, which are dropped. Before "
        "importing any logs, run `apache-adaptive mine`, which learns them from the site. Failing "
        f"that, set pages.keep_query: [{', '.join(sorted(parameters))}]"
    )


def unescaped(field: str) -> str:
    return _ESCAPE.sub(_unescape, field) if "\\" in field else field


def _unescape(escape: re.Match[str]) -> str:
    hexadecimal, letter = escape.groups()
    return chr(int(hexadecimal, 16)) if hexadecimal else _CONTROLS[letter]
