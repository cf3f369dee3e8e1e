"""robots.txt as in RFC 9309. The standard library's parser lacks wildcards and longest match."""

import re
from urllib.parse import unquote

from ..logs.agents import OWN_AGENT

_LONGEST_DELAY = 10.0


class RobotsTxt:
    def __init__(self, text: str) -> None:
        self.sitemaps: list[str] = []
        groups: dict[str, list[tuple[str, str]]] = {}
        agents: list[str] = []
        in_rules = False
        for line in text.lstrip("\ufeff").splitlines():
            key, _, value = (part.strip() for part in line.partition("#")[0].partition(":"))
            key = key.lower()
            if key == "sitemap":
                self.sitemaps.append(value)
            elif key == "user-agent":
                agents, in_rules = [*([] if in_rules else agents), value.lower()], False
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


def _pattern(path: str) -> re.Pattern[str]:
    first, *rest = map(re.escape, path.removesuffix("$").split("*"))
    parts = [first, *(f".*?{part}" for part in rest)]
    parts[-1] += r"\Z" if path.endswith("$") else ""
    return re.compile("".join(f"(?>{part})" for part in parts), re.DOTALL)  # No backtracking.
