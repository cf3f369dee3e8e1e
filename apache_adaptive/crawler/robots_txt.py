"""robots.txt as in RFC 9309. The standard library's parser lacks wildcards and longest match."""

import re
from urllib.parse import unquote

from .. import OWN_AGENT
from ..errors import FetchError
from .anonymous_client import AnonymousClient
from .page_checker import PageChecker, unless_unavailable

_LONGEST_DELAY = 10.0
# The least that the RFC asks a crawler to follow, and to read.
_MOST_REDIRECTS, _MOST_BYTES = 5, 500 << 10


class RobotsTxt:
    def __init__(self, text: str) -> None:
        self.sitemaps: list[str] = []
        groups: dict[str, list[tuple[str, str]]] = {}
        agents: list[str] = []
        in_rules = False
        for line in re.split("[\r\n]", text.lstrip("\ufeff")):
            key, _, value = (part.strip() for part in line.partition("#")[0].partition(":"))
            key = key.lower()
            if key == "sitemap":
                self.sitemaps.append(value)
            elif key == "user-agent":
                agents, in_rules = [*([] if in_rules else agents), _product(value)], False
                groups.setdefault(agents[-1], [])
            elif key in ("allow", "disallow", "crawl-delay"):
                in_rules = True
                for agent in agents:
                    groups[agent].append((key, unquote(value)))
        rules = groups.get(OWN_AGENT, groups.get("*", []))
        delays = (value for key, value in rules if key == "crawl-delay")
        delay = next((float(value) for value in delays if re.fullmatch(r"\d+(\.\d+)?", value)), 0)
        self.delay = min(delay, _LONGEST_DELAY)
        paths = [(key == "allow", path) for key, path in rules if path and key != "crawl-delay"]
        paths.sort(key=lambda rule: (len(rule[1]), rule[0]), reverse=True)
        self._rules = [(allowed, _pattern(path).match) for allowed, path in paths]

    def allows(self, name: str) -> bool:
        name = unquote(name)
        return next((allowed for allowed, match in self._rules if match(name)), True)


def fetch_robots_txt(
    client: AnonymousClient, checker: PageChecker, known: str | None
) -> tuple[str, str | None]:
    """The rules to follow, and what went wrong if those are the last good ones, `known`.

    Raises FetchError if there are none to go by: nothing may then be fetched.
    """
    try:
        return _download(client, checker, has_rules=bool(known)), None
    except FetchError as error:
        if known is None:
            raise FetchError(f"{error}, so nothing may be fetched") from None
        return known, f"{error}; the crawl keeps to the rules that it last read there"


def _download(client: AnonymousClient, checker: PageChecker, has_rules: bool) -> str:
    target = "/robots.txt"
    for _ in range(_MOST_REDIRECTS + 1):
        response = client.get(target, {}, lambda _: _MOST_BYTES)
        status = unless_unavailable("/robots.txt", response).status
        if 200 <= status < 300:
            return response.body.decode(errors="replace")
        # A refusal means that there are no rules, but does not show that known ones have gone.
        if has_rules and status in (401, 403):
            raise FetchError(f"/robots.txt answered {status}")
        if status >= 400:
            return ""
        if not (moved := checker.local_target(target, response.headers.get("Location", ""))):
            raise FetchError("/robots.txt redirects off the site, where the crawl never goes")
        target = moved
    raise FetchError(f"/robots.txt redirects more than {_MOST_REDIRECTS} times")


def _product(agent: str) -> str:
    """Without a version or a comment."""
    return re.split(r"[/\s]", agent.lower())[0]


def _pattern(path: str) -> re.Pattern[str]:
    first, *rest = map(re.escape, path.removesuffix("$").split("*"))
    parts = [first, *(f".*?{part}" for part in rest)]
    parts[-1] += r"\Z" if path.endswith("$") else ""
    return re.compile("".join(f"(?>{part})" for part in parts), re.DOTALL)  # No backtracking.
