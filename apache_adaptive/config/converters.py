"""Converters from YAML text to values. Each raises ValueError with the remedy."""

import ipaddress
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from ..units import DAY, HOUR, MINUTE, WEEK

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}


def duration(text: str) -> int:
    """Seconds."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhdw])", text.lower())
    seconds = round(float(match[1]) * _UNITS[match[2]]) if match else 0
    if not 1 <= seconds <= 3650 * DAY:
        raise ValueError("is not a duration; write 30m, 2h or 60d")
    return seconds


def engine_timeout(text: str) -> int:
    """Apache gives up on the handler after five seconds."""
    if duration(text) > 4:
        raise ValueError("is too long for a visitor to wait; write at most 4s")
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
        if text.lower() not in options:
            raise ValueError(f"is not known; write one of {', '.join(options)}")
        return text.lower()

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
    if not (text.isdecimal() and 1 <= int(text) <= 200):
        raise ValueError("is not a count; write auto or a number from 1 to 200")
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
