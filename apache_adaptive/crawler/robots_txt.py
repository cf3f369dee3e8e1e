"""robots.txt as in RFC 9309. The standard library's parser lacks wildcards and longest match."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from .. import OWN_AGENT
from ..errors import FetchError
from .anonymous_client import AnonymousClient, unless_unavailable
from .link_resolver import LinkResolver

_LONGEST_DELAY = 10.0
# The least that the RFC asks a crawler to follow, and to read.
_MOST_REDIRECTS = 5
_MOST_BYTES = 500 << 10


class _Line(NamedTuple):
    key: str
    value: str


class RobotsTxt:
    def __init__(self, text: str) -> None:
        lines = _lines(text)
        self.sitemaps = [line.value for line in lines if line.key == "sitemap"]
        groups = _groups(lines)
        ours = groups.get(OWN_AGENT, groups.get("*", []))
        self.delay = _delay(ours)
        rules = [line for line in ours if line.key != "crawl-delay" and line.value]
        # The longest match decides, and of two equally long ones, Allow.
        rules.sort(key=lambda rule: (len(rule.value), rule.key == "allow"), reverse=True)
        self._rules = [(rule.key == "allow", _pattern(rule.value)) for rule in rules]

    def allows(self, name: str) -> bool:
        name = unquote(name)
        for is_allowed, pattern in self._rules:
            if pattern.match(name):
                return is_allowed
        return True


def fetch_robots_txt(
    client: AnonymousClient, links: LinkResolver, known: str | None
) -> tuple[str, str | None]:
    """The rules to follow, and what went wrong if those are the last good ones, `known`.

    Raises FetchError if there are none to go by: nothing may then be fetched.
    """
    try:
        return _download(client, links, has_rules=bool(known)), None
    except FetchError as error:
        if known is None:
            raise FetchError(f"{error}, so nothing may be fetched") from None
        return known, f"{error}; the crawl keeps to the rules that it last read there"


def _download(client: AnonymousClient, links: LinkResolver, has_rules: bool) -> str:
    target = "/robots.txt"
    for _ in range(_MOST_REDIRECTS + 1):
        response = client.get(target, {}, lambda _: _MOST_BYTES)
        status = unless_unavailable("/robots.txt", response).status
        if response.is_success:
            return response.body.decode(errors="replace")
        # A refusal means that there are no rules, but does not show that known ones have gone.
        if has_rules and response.is_refusal:
            raise FetchError(f"/robots.txt answered {status}")
        if status >= 400:
            return ""
        moved = links.target(target, response.headers.get("Location", ""))
        if not moved:
            raise FetchError("/robots.txt redirects off the site, where the crawl never goes")
        target = moved
    raise FetchError(f"/robots.txt redirects more than {_MOST_REDIRECTS} times")


def _lines(text: str) -> list[_Line]:
    lines = []
    for line in re.split("[\r\n]", text.lstrip("\ufeff")):
        without_comment, _, _ = line.partition("#")
        key, _, value = without_comment.partition(":")
        lines.append(_Line(key.strip().lower(), value.strip()))
    return lines


def _groups(lines: list[_Line]) -> dict[str, list[_Line]]:
    """Each agent's rules. User-agent lines that follow each other share the rules after them."""
    groups: dict[str, list[_Line]] = {}
    agents: list[str] = []
    is_in_rules = False
    for key, value in lines:
        if key == "user-agent":
            if is_in_rules:
                agents = []
            is_in_rules = False
            agent = re.split(r"[/\s]", value.lower())[0]  # Without a version or a comment.
            agents.append(agent)
            groups.setdefault(agent, [])
        elif key in ("allow", "disallow", "crawl-delay"):
            is_in_rules = True
            for agent in agents:
                groups[agent].append(_Line(key, unquote(value)))
    return groups


def _delay(rules: list[_Line]) -> float:
    for key, value in rules:
        if key == "crawl-delay" and re.fullmatch(r"\d+(\.\d+)?", value):
            return min(float(value), _LONGEST_DELAY)
    return 0


def _pattern(path: str) -> re.Pattern[str]:
    first, *rest = map(re.escape, path.removesuffix("$").split("*"))
    parts = [first, *(f".*?{part}" for part in rest)]
    if path.endswith("$"):
        parts[-1] += r"\Z"
    return re.compile("".join(f"(?>{part})" for part in parts), re.DOTALL)  # No backtracking.
