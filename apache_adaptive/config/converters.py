"""Converters from YAML text to values. Each raises ValueError with the remedy."""

import ipaddress
import re
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from urllib.parse import urlsplit

from ..units import DAY, HOUR, MINUTE, WEEK

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}
_LONGEST_DURATION = 3650 * DAY
# conf/server.conf gives up on a search after five seconds.
_LONGEST_ENGINE_TIMEOUT = 4
_MOST_CLUSTERS = 200
_HIGHEST_PORT = 65_535
# Among more choices than this, the one that was meant is hard to spot.
_MOST_LISTED_CHOICES = 8

# In a search engine's URL. As in OpenSearch, one that ends in ? may be left empty.
PLACEHOLDER = re.compile(r"\{(?P<name>\w+)(?P<optional>\??)\}")
_OWN_PLACEHOLDERS = ("query", "words", "start", "page", "count")
_OPENSEARCH_PLACEHOLDERS = (
    "searchTerms",
    "startIndex",
    "startPage",
    "language",
    "inputEncoding",
    "outputEncoding",
)


def duration(text: str) -> int:
    """Seconds."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", text.lower())
    seconds = round(float(match[1]) * UNITS[match[2]]) if match else 0
    if not 1 <= seconds <= _LONGEST_DURATION:
        raise ValueError("is not a duration; write 30m, 2h or 60d")
    return seconds


def engine_timeout(text: str) -> int:
    if duration(text) > _LONGEST_ENGINE_TIMEOUT:
        raise ValueError(
            f"is too long for a visitor to wait; write at most {_LONGEST_ENGINE_TIMEOUT}s"
        )
    return duration(text)


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "yes", "on", "false", "no", "off"):
        raise ValueError("is not a switch; write true or false")
    return text.lower() in ("true", "yes", "on")


def whole(low: int, high: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            raise ValueError(f"is out of range; write a whole number from {low} to {high}")
        return int(text)

    return read


def number(low: float, high: float) -> Callable[[str], float]:
    def read(text: str) -> float:
        if not (re.fullmatch(r"\d+\.?\d*|\.\d+", text) and low <= float(text) <= high):
            raise ValueError(f"is out of range; write a number from {low} to {high}")
        return float(text)

    return read


def choice(*options: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.lower() in options:
            return text.lower()
        remedy = f"write one of {', '.join(options)}"
        if len(options) > _MOST_LISTED_CHOICES and (
            close := get_close_matches(text.lower(), options, 1)
        ):
            remedy = f"did you mean {close[0]}?"
        raise ValueError(f"is not known; {remedy}")

    return read


def matching(pattern: str, example: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"cannot be used; write something like {example}")
        return text

    return read


def cluster_count(text: str) -> int | None:
    if text.lower() == "auto":
        return None
    if not (text.isdecimal() and 1 <= int(text) <= _MOST_CLUSTERS):
        raise ValueError(f"is not a count; write auto or a number from 1 to {_MOST_CLUSTERS}")
    return int(text)


def network(text: str) -> Network:
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        raise ValueError("is not an address; write 203.0.113.7 or 203.0.113.0/24") from None


def host_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,252}(:\d+)?", text, re.ASCII):
        raise ValueError("is not a host name; write something like www.example.edu")
    return text.lower().partition(":")[0]


def host_pattern(text: str) -> str:
    """As in ServerAlias, `*` and `?` are wildcards."""
    host_name(re.sub(r"[*?]", "x", text))
    return text.lower().partition(":")[0]


def web_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("is not a URL; write something like https://www.example.edu")
    return text


def engine_url(text: str) -> str:
    for placeholder in PLACEHOLDER.finditer(text):
        is_known = placeholder["name"] in (*_OWN_PLACEHOLDERS, *_OPENSEARCH_PLACEHOLDERS)
        if not is_known and not placeholder["optional"]:
            known = ", ".join(f"{{{name}}}" for name in _OWN_PLACEHOLDERS)
            raise ValueError(f"has the unknown placeholder {placeholder[0]}; use {known}")
    return web_url(text)


def server_address(text: str) -> str:
    matching(r"(https?://)?([\w.-]+|\[[\da-f:]+\]):\d{1,5}", "127.0.0.1:443")(text)
    _, _, port = text.rpartition(":")
    if not 1 <= int(port) <= _HIGHEST_PORT:
        raise ValueError(f"has no usable port; write one from 1 to {_HIGHEST_PORT}")
    return text


def stemmer_language(text: str) -> str:
    import snowballstemmer  # It is slow to import, and this setting is seldom given.

    return choice(*sorted(snowballstemmer.algorithms()))(text)


def origin(text: str) -> str:
    parts = urlsplit(web_url(text))
    if parts.path.strip("/") or parts.query or parts.username:
        raise ValueError(f"is more than an origin; write {parts.scheme}://{parts.hostname}")
    return f"{parts.scheme}://{parts.netloc.lower()}"


def store_address(text: str) -> str:
    if text.lower() == "sqlite":
        return "sqlite"
    if not text.startswith(("postgresql://", "postgres://")):
        raise ValueError("is not a store; write sqlite or a postgresql:// URL")
    return text


def mount(text: str) -> str:
    return matching(r"(/[\w-]+)+/?", "/adaptive")(text).rstrip("/")


def path(text: str) -> Path:
    return Path(text).expanduser()
