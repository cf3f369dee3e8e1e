"""Who sent a request: a robot, someone who has opted out, or a visitor with a key."""

import re
from collections import Counter
from collections.abc import Sequence

from .. import OWN_AGENT
from ..config import Settings
from ..memo import Memo
from .user_agents import is_declared_robot
from .visitor_keys import COOKIE_VALUE, OPT_OUT_COOKIE, VisitorKeys, client_address, cookie_in

ROBOT, OURSELVES = "robot", "our own crawl"
CLIENT_FIELDS = (
    "address",
    "agent",
    "forwarded",
    "cookie",
    "cookies",
    "skip",
    "purpose",
    "gpc",
    "dnt",
)

# mod_usertrack's present form, or its older one: an address, a dot and a time.
_ISSUED_COOKIE = re.compile(rf"(?<![\w.])(?:{COOKIE_VALUE}|[\w.:-]+\.\d{{13,20}})(?![\w.])")
_WATCHED_ADDRESSES = 1000

# The visitor's key; their address key if the first is a cookie's, else 0; and why to skip them.
ClientIdentity = tuple[int, int, str | None]


class Clients:
    """`known` maps the values of `fields`, as a log line has them, to the client."""

    def __init__(self, settings: Settings, fields: Sequence[str]) -> None:
        self.keys = VisitorKeys(settings)
        self.known = Memo(self._identify)
        self.blank_agents_are_robots = True
        self._fields, self._proxies = fields, settings.logs.trusted_proxies
        self._has_more_than_the_usual = not set(fields) <= {"address", "agent", "forwarded"}
        self._robots = Memo(self._is_robot, 10_000)
        self._browsers: dict[int, str] = {}

    def likely_proxies(self, views: int = 0) -> set[str]:
        """The few addresses, if any, behind which nearly all the different browsers sit."""
        busiest = dict(Counter(self._browsers.values()).most_common(3))
        total = len(self._browsers)
        is_crowded = total >= 5 * len(busiest) and sum(busiest.values()) >= 0.9 * total
        # A log without user agents shows no crowd, only a lot of views.
        is_busy = total <= 3 and views >= 200
        return set(busiest) if is_crowded or is_busy else set()

    def _identify(self, values: tuple[str | None, ...]) -> ClientIdentity:
        found = dict(zip(self._fields, values, strict=False))
        agent, address = found.get("agent"), found.get("address") or ""
        if agent is not None and self._robots[agent]:
            return 0, 0, OURSELVES if agent.startswith(OWN_AGENT) else ROBOT
        if "," in address or "forwarded" in found:
            address = client_address(address, found.get("forwarded") or "", self._proxies)
        key = self.keys.of_address(address, agent or "")
        if len(self._browsers) < _WATCHED_ADDRESSES:
            self._browsers[key] = address
        if not self._has_more_than_the_usual:
            return key, 0, None
        fields = {name: value or "" for name, value in found.items()}
        if cookie := _cookie(fields):
            return self.keys.of_cookie(cookie), key, _why_unwanted(fields)
        return key, 0, _why_unwanted(fields)

    def _is_robot(self, agent: str) -> bool:
        return self.blank_agents_are_robots if agent in ("-", "") else is_declared_robot(agent)


def _cookie(fields: dict[str, str]) -> str | None:
    issued = _ISSUED_COOKIE.search(fields.get("cookie", "")[:200])
    return issued[0] if issued else cookie_in(fields.get("cookies", ""))


def _why_unwanted(fields: dict[str, str]) -> str | None:
    skip, signals = fields.get("skip"), (fields.get("gpc"), fields.get("dnt"))
    if skip == "off" or "1" in signals or f"{OPT_OUT_COOKIE}=1" in fields.get("cookies", ""):
        return "opted out"
    return "prefetch" if skip == "prefetch" or "prefetch" in fields.get("purpose", "") else None
