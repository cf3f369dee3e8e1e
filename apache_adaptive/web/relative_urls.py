"""Makes the URLs of a site's header and footer lead from the mount to where they were meant to.

A <base> tag would be shorter, but it breaks links to `#content`, and a strict
Content-Security-Policy forbids it.
"""

import re
from itertools import pairwise
from urllib.parse import urljoin

from .html_tags import tags_of

# urljoin loses the first slash of a path that climbs above the root, unless there is a host.
_ANY_ORIGIN = "http://site.invalid"
_URL_ATTRIBUTES = {
    "href",
    "xlink:href",
    "src",
    "action",
    "formaction",
    "poster",
    "data",
    "background",
}
_SRCSET_ATTRIBUTES = {"srcset", "imagesrcset"}

# Each of these has what comes before a URL or value, and then that itself.
_ATTRIBUTE = re.compile(
    r"""(?P<before>(?P<name>[^\s"'=/]+)\s*=\s*)(?P<value>"[^"]*"|'[^']*'|[^\s>]+)"""
)
_IN_SRCSET = re.compile(r"(?P<before>[\s,]*)(?P<url>\S*[^\s,])(?P<after>[^,]*)")
_IN_CSS = re.compile(
    r"""(?i)(?P<before>\burl\(\s*(?:["']|&quot;)?|@import\s*["'])(?P<url>[^\s"')]*)(?P<after>)"""
)


def base_of(header: str) -> str:
    """The home page, unless the header has a <base> of its own."""
    for tag in tags_of(header):
        if tag.name == "base" and (href := tag.attributes.get("href")):
            return _resolve(href, "/")
    return "/"


def resolve_urls(html: str, base: str) -> str:
    """Everything else stays as it was written."""
    tags = tags_of(html)
    edits = []
    for tag in tags:
        text = html[tag.start : tag.end]
        edits.append((tag.start, tag.end, _in_tag(text, "/" if tag.name == "base" else base)))
    for tag, following in pairwise(tags):
        if tag.name == "style":
            css = html[tag.end : following.start]
            edits.append((tag.end, following.start, _in_text(_IN_CSS, css, base)))
    for start, end, text in sorted(edits, reverse=True):
        html = html[:start] + text + html[end:]
    return html


def _in_tag(tag: str, base: str) -> str:
    def replace(attribute: re.Match[str]) -> str:
        name, value = attribute["name"].lower(), attribute["value"]
        quote = value[0] if value[0] in "\"'" else ""
        value = value.strip(quote)
        if name in _URL_ATTRIBUTES:
            value = _resolve(value, base)
        elif name in _SRCSET_ATTRIBUTES:
            value = _in_text(_IN_SRCSET, value, base)
        elif name == "style":
            value = _in_text(_IN_CSS, value, base)
        return f"{attribute['before']}{quote}{value}{quote}"

    return _ATTRIBUTE.sub(replace, tag)


def _in_text(pattern: re.Pattern[str], text: str, base: str) -> str:
    return pattern.sub(lambda at: at["before"] + _resolve(at["url"], base) + at["after"], text)


def _resolve(url: str, base: str) -> str:
    """A bare `#anchor` or `?query` means the current page, wherever that is."""
    url = url.strip()
    if not url or url.startswith(("#", "?", "/")):
        return url
    try:
        return urljoin(urljoin(_ANY_ORIGIN, base), url).removeprefix(_ANY_ORIGIN)
    except ValueError:
        return url
