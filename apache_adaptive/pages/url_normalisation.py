"""Giving each page one name, however its URL is spelled, and telling pages from other URLs."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import StrEnum
from hashlib import blake2b
from urllib.parse import quote, unquote, unquote_to_bytes

from ..config import PageSettings
from .back_office import is_back_office

# For each path, the query parameters that the crawl has found to name pages there.
LearnedParameters = Mapping[str, Collection[str]]
ANY_PATH = "*"

# PostgreSQL cannot index a much longer one.
MAX_NAME_LENGTH = 1500
_LONGEST_UNABBREVIATED = 200
_ABBREVIATION_START = 60

_ASSET_ENDINGS = """
    css js mjs map wasm webmanifest ico cur gif jpg jpeg jfif png apng svg svgz webp avif heic bmp
    tif tiff xbm xpm woff woff2 otf ttf eot mp2 mp3 mp4 mpg mpeg m4a m4s m4v m3u8 ts mov avi weba
    webm oga ogg ogv wav au aif aiff flac flv wma wmv vtt swf class jar zip gz xz tgz bz2 zst 7z rar
    tar exe msi dmg iso deb rpm apk whl bin inv
"""
_ASSETS = frozenset(_ASSET_ENDINGS.split())
_FEED_OR_API = re.compile(
    r"""^/(?:\.well-known/|(?:ads|app-ads|humans|security|llms)\.txt$|server-status)
    |/(?:wp-json(?:/|$)|(?:wp-cron|wp-comments-post|xmlrpc)\.php)
    |\.(?:json|xml|rss|atom|rdf|ics)$""",
    re.VERBOSE | re.IGNORECASE,
)
_BACK_OFFICE = re.compile(r"/wp-(?:admin(?:/|$)|login\.php)", re.IGNORECASE)
# Only a guess: a page about an API may live at such a URL, which its content type then shows.
_LIKELY_FEED_OR_API = re.compile(
    r"(?:/(?:feed|rss2?|atom|trackback|graphql)/?$|/api/v\d|^/api/.)(?!.*\.html?$)", re.IGNORECASE
)
_FEED_QUERY = re.compile(r"(?:^|&)(?:feed=|rest_route=|wc-ajax=|format=(?:feed|rss|atom|json))")
_SESSION_ID = re.compile(r";\w*(?:sess(?:ion)?_?id|sid)=[^/]*|/\(S\(\w+\)\)", re.IGNORECASE)
_ALREADY_CLEAN = re.compile(r"(?:/[\w~-][\w.~-]*+)*+/?", re.ASCII)
_ABSOLUTE = re.compile(r"https?://[^/?]*", re.IGNORECASE)
_DOCUMENT_TYPE = re.compile(
    r"text/(?:html|plain|markdown)|application/(?:xhtml|pdf|msword|rtf|epub|postscript"
    r"|vnd\.(?:ms-(?:excel|powerpoint)|openxmlformats|oasis))",
    re.IGNORECASE,
)


class NotAPage(StrEnum):
    """Why a URL is no page. The values are stored, and shown to the operator."""

    OWN_ENDPOINT = "own endpoint"
    ASSET = "asset"
    EXCLUDED = "excluded"
    FEED_OR_API = "feed or API"
    BACK_OFFICE = "editor, login or preview"


def abbreviated(name: str) -> str:
    """How a refused or redirected URL is stored. Anyone can make those up, at any length."""
    if len(name) <= _LONGEST_UNABBREVIATED:
        return name
    return f"{name[:_ABBREVIATION_START]}#{blake2b(name.encode(), digest_size=8).hexdigest()}"


def is_abbreviated(name: str) -> bool:
    return "#" in name  # A real name has no fragment.


def is_asset(path: str) -> bool:
    return path.rpartition(".")[2].lower() in _ASSETS


def is_document_type(content_type: str) -> bool:
    return bool(_DOCUMENT_TYPE.match(content_type))


def is_likely_feed_or_api(path: str, query: str) -> bool:
    return bool(_LIKELY_FEED_OR_API.search(path) or _FEED_QUERY.search(query))


class PageRules:
    def __init__(
        self, settings: PageSettings, mount: str, learned: LearnedParameters | None = None
    ) -> None:
        self.learned = learned or {}
        self._kept = frozenset(name.lower() for name in settings.keep_query)
        self._index_files = tuple(f"/{name}" for name in settings.index_files)
        self._mount = mount
        self._mount_folder = f"{mount}/"
        self.has_exclusions = bool(settings.exclude)
        self._exclusions = self._compiled(settings.exclude)
        self._hidden = self._compiled(settings.hide)

    def name(self, target: str) -> str | None:
        """The page's name, which is also a safe relative link. None if `target` is no URL.

        Each character of `target` is one byte; pass real text through `name_of_text`.
        """
        if absolute := _ABSOLUTE.match(target):
            target = "/" + target[absolute.end() :]
        if not target.startswith("/"):
            return None
        path, _, query = target.partition("#")[0].partition("?")
        if not _ALREADY_CLEAN.fullmatch(path):
            path = _clean_path(path)
        path = self._without_index(path)
        if query and (self._kept or self.learned) and (kept := self._kept_query(path, query)):
            path = f"{path}?{kept}"
        return path if len(path) <= MAX_NAME_LENGTH else None

    def name_of_text(self, target: str) -> str | None:
        return self.name(target.encode(errors="replace").decode("latin-1"))

    def keeps(self, path: str, parameter: str) -> bool:
        """`parameter` is in lower case."""
        if parameter in self._kept:
            return True
        return parameter in self.learned.get(path, ()) or parameter in self.learned.get(
            ANY_PATH, ()
        )

    def is_page(self, name: str) -> bool:
        return self.why_not_a_page(name) is None

    def why_not_a_page(self, name: str) -> NotAPage | None:
        path, _, _ = name.partition("?")
        if path == self._mount or path.startswith(self._mount_folder):
            return NotAPage.OWN_ENDPOINT
        if is_asset(path):
            return NotAPage.ASSET
        if self.is_excluded(name):
            return NotAPage.EXCLUDED
        if _FEED_OR_API.search(path):
            return NotAPage.FEED_OR_API
        if _BACK_OFFICE.search(path):
            return NotAPage.BACK_OFFICE
        return None

    def is_excluded(self, name: str) -> bool:
        return self.has_exclusions and bool(self._exclusions.fullmatch(unquote(name)))

    def is_back_office(self, target: str) -> bool:
        """It takes a whole URL, as a page's name has lost the parameters that tell."""
        return "?" in target and is_back_office(target.partition("?")[2], self._kept)

    def may_fetch(self, name: str) -> bool:
        """The home page is fetched even if it is excluded, or no other page would be found."""
        return name == "/" or self.is_page(name)

    def may_show(self, name: str) -> bool:
        return self.is_page(name) and not self._hidden.fullmatch(unquote(name))

    def _without_index(self, path: str) -> str:
        if path.endswith(self._index_files):
            return path[: path.rindex("/") + 1]
        return path

    def _compiled(self, patterns: Iterable[str]) -> re.Pattern[str]:
        return re.compile("|".join(map(self._expression, patterns)), re.DOTALL)

    def _expression(self, pattern: str) -> str:
        """* matches anything, and a pattern that names a folder covers what is in it.

        Any query may follow, unless it ends in $. "/" stands for the home page alone.
        """
        is_exact = pattern.endswith("$") or pattern == "/"
        pattern = pattern.removesuffix("$")
        if pattern.endswith("/") and not is_exact:
            pattern += "*"
        path, mark, query = unquote(pattern).partition("?")
        parts = (self._without_index(path) + mark + query).split("*")
        expression = ".*".join(map(re.escape, parts))
        return expression if is_exact or mark else rf"{expression}(?:\?.*)?"

    def _kept_query(self, path: str, query: str) -> str:
        """In order of name."""
        kept = {
            _respell(name, ""): _respell(value, "/:,")
            for name, value in parameters_of(query)
            if self.keeps(path, unquote(name).lower())
        }
        return "&".join(f"{name}={value}" for name, value in sorted(kept.items()))


def parameters_of(query: str) -> Iterator[tuple[str, str]]:
    """Names and values, still escaped, and without those that have no value."""
    for pair in re.split("[&;]", query):
        name, _, value = pair.replace("+", " ").partition("=")
        if value:
            yield name, value


def _respell(text: str, safe: str) -> str:
    """With exactly the percent-escapes that it needs."""
    return quote(unquote_to_bytes(text.encode("latin-1")), safe)


def _clean_path(path: str) -> str:
    """Without session ids, dot segments or doubled slashes."""
    segments: list[str] = []
    spelled = [_respell(part, "!$&'()*+,;=:@") for part in _SESSION_ID.sub("", path).split("/")]
    for segment in spelled:
        if segment == "..":
            del segments[-1:]
        elif segment not in ("", "."):
            segments.append(segment)
    if spelled[-1] in ("", ".", ".."):
        segments.append("")
    return "/" + "/".join(segments)
