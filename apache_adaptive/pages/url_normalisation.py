"""Giving each page one name, however its URL is spelled, and telling pages from other URLs."""

import re
from enum import StrEnum
from hashlib import blake2b
from urllib.parse import quote, unquote, unquote_to_bytes

from ..config import PageSettings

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
    |/(?:wp-(?:admin|json)(?:/|$)|(?:wp-login|wp-cron|wp-comments-post|xmlrpc)\.php)
    |\.(?:json|xml|rss|atom|rdf|ics)$""",
    re.VERBOSE | re.IGNORECASE,
)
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
    def __init__(self, settings: PageSettings, mount: str) -> None:
        self._kept = frozenset(name.lower() for name in settings.keep_query)
        self._index_files = tuple(f"/{name}" for name in settings.index_files)
        self._mount = mount
        self._mount_folder = f"{mount}/"
        patterns = "|".join(map(self._exclusion, settings.exclude))
        self.has_exclusions = bool(patterns)
        self._exclusions = re.compile(patterns, re.DOTALL)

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
        if self._kept and query and (kept := self._kept_query(query)):
            path = f"{path}?{kept}"
        return path if len(path) <= MAX_NAME_LENGTH else None

    def name_of_text(self, target: str) -> str | None:
        return self.name(target.encode(errors="replace").decode("latin-1"))

    def is_page(self, name: str) -> bool:
        return self.why_not_a_page(name) is None

    def why_not_a_page(self, name: str) -> NotAPage | None:
        path, _, _ = name.partition("?")
        if path == self._mount or path.startswith(self._mount_folder):
            return NotAPage.OWN_ENDPOINT
        if is_asset(path):
            return NotAPage.ASSET
        if self.has_exclusions and (self._is_excluded(name) or self._is_excluded(path)):
            return NotAPage.EXCLUDED
        if _FEED_OR_API.search(path):
            return NotAPage.FEED_OR_API
        return None

    def _is_excluded(self, name: str) -> bool:
        return bool(self._exclusions.fullmatch(unquote(name)))

    def _without_index(self, path: str) -> str:
        if path.endswith(self._index_files):
            return path[: path.rindex("/") + 1]
        return path

    def _exclusion(self, pattern: str) -> str:
        """Only * is special, and a pattern that names a folder covers what is in it."""
        if pattern.endswith("/") and pattern != "/":
            pattern += "*"
        return ".*".join(map(re.escape, self._without_index(unquote(pattern)).split("*")))

    def _kept_query(self, query: str) -> str:
        """In order of name, and without empty values."""
        kept = {}
        for pair in re.split("[&;]", query):
            name, _, value = pair.replace("+", " ").partition("=")
            if value and unquote(name).lower() in self._kept:
                kept[_respell(name, "")] = _respell(value, "/:,")
        return "&".join(f"{name}={value}" for name, value in sorted(kept.items()))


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
