"""One page, one name; and which URLs are pages at all."""

import re
from hashlib import blake2b
from urllib.parse import quote, unquote, unquote_to_bytes

from ..config import PageSettings

MAX_NAME_LENGTH = 1500
_LONGEST_UNABBREVIATED, _ABBREVIATION_START = 200, 60

_ASSET_ENDINGS = """
    css js mjs map wasm webmanifest ico cur gif jpg jpeg jfif png apng svg svgz webp avif heic bmp
    tif tiff xbm xpm woff woff2 otf ttf eot mp2 mp3 mp4 mpg mpeg m4a m4s m4v m3u8 ts mov avi weba
    webm oga ogg ogv wav au aif aiff flac flv wma wmv vtt swf class jar zip gz xz tgz bz2 zst 7z rar
    tar exe msi dmg iso deb rpm apk whl bin inv
"""
_ASSETS = frozenset(_ASSET_ENDINGS.split())
_MACHINERY = re.compile(
    r"""^/(?:\.well-known/|(?:ads|app-ads|humans|security|llms)\.txt$|server-status)
    |/(?:wp-(?:admin|json)(?:/|$)|(?:wp-login|wp-cron|wp-comments-post|xmlrpc)\.php)
    |\.(?:json|xml|rss|atom|rdf|ics)$""",
    re.VERBOSE | re.IGNORECASE,
)
# Only a guess: a page about an API may live at such a URL, which its content type then shows.
_LIKELY_MACHINERY = re.compile(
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


def abbreviated(name: str) -> str:
    """How a refused or redirected URL is stored. Anyone can make those up, at any length."""
    if len(name) <= _LONGEST_UNABBREVIATED:
        return name
    return f"{name[:_ABBREVIATION_START]}#{blake2b(name.encode(), digest_size=8).hexdigest()}"


def is_asset(path: str) -> bool:
    return path.rpartition(".")[2].lower() in _ASSETS


def is_document_type(content_type: str) -> bool:
    return bool(_DOCUMENT_TYPE.match(content_type))


def is_likely_machinery(path: str, query: str) -> bool:
    return bool(_LIKELY_MACHINERY.search(path) or _FEED_QUERY.search(query))


class PageRules:
    def __init__(self, settings: PageSettings, mount: str) -> None:
        self._kept = frozenset(name.lower() for name in settings.keep_query)
        self._index_files = tuple(f"/{name}" for name in settings.index_files)
        self._mount = mount
        patterns = "|".join(map(self._exclusion, settings.exclude))
        self.has_exclusions = bool(patterns)
        self._excluded = re.compile(patterns, re.DOTALL).fullmatch if patterns else None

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

    def objection(self, name: str) -> str | None:
        """Why this name is not a page, if it is not."""
        path = name.partition("?")[0]
        if path.startswith(self._mount) and path[len(self._mount) :][:1] in ("", "/"):
            return "own endpoint"
        if is_asset(path):
            return "asset"
        if self._excluded and (self._excluded(unquote(name)) or self._excluded(unquote(path))):
            return "excluded"
        return "feed or API" if _MACHINERY.search(path) else None

    def _without_index(self, path: str) -> str:
        return path[: path.rindex("/") + 1] if path.endswith(self._index_files) else path

    def _exclusion(self, pattern: str) -> str:
        """Only * is special, and a pattern that names a folder covers what is in it."""
        if pattern.endswith("/") and pattern != "/":
            pattern += "*"
        return ".*".join(map(re.escape, self._without_index(unquote(pattern)).split("*")))

    def _kept_query(self, query: str) -> str:
        pairs = (pair.replace("+", " ").partition("=") for pair in re.split("[&;]", query))
        kept = {
            _respell(name, ""): _respell(value, "/:,")
            for name, _, value in pairs
            if value and unquote(name).lower() in self._kept
        }
        return "&".join(f"{name}={value}" for name, value in sorted(kept.items()))


def _respell(text: str, safe: str) -> str:
    return quote(unquote_to_bytes(text.encode("latin-1")), safe)


def _clean_path(path: str) -> str:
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
