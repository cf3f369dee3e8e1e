"""Who sent a request: a robot, someone who has opted out, or a visitor with a key."""

import re
from collections import Counter
from collections.abc import Sequence

from .. import OWN_AGENT
from ..config import Settings
from ..memo import Memo
from .line_outcomes import Outcome
from .user_agents import is_declared_robot
from .visitor_keys import COOKIE_VALUE, OPT_OUT_COOKIE, VisitorKeys, client_address, cookie_in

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
_LONGEST_COOKIE_FIELD = 200
_CACHED_AGENTS = 10_000

# A proxy is suspected if, of the first browsers seen, nearly all sit behind a few addresses.
_WATCHED_BROWSERS = 1000
_MOST_PROXIES = 3
_SHARE_BEHIND_PROXIES = 0.9
_LEAST_BROWSERS_PER_PROXY = 5
# A log without user agents shows no crowd, only this many views from those few addresses.
_LEAST_VIEWS_OF_PROXIES = 200

# The visitor's key; their address key if the first is a cookie's, else 0; and why to skip them.
ClientIdentity = tuple[int, int, Outcome | None]


class Clients:
    """`known` maps the values of `fields`, as a log line has them, to the client."""

    def __init__(self, settings: Settings, fields: Sequence[str]) -> None:
        self.keys = VisitorKeys(settings)
        self.known = Memo(self._identify)
        self.blank_agents_are_robots = True
        self._fields = fields
        self._proxies = settings.logs.trusted_proxies
        self._has_cookies_or_signals = not set(fields) <= {"address", "agent", "forwarded"}
        self._robots = Memo(self._is_robot, _CACHED_AGENTS)
        self._address_of_browser: dict[int, str] = {}

    def likely_proxies(self, views: int = 0) -> set[str]:
        """The few addresses, if any, behind which nearly all the different browsers sit."""
        browsers = len(self._address_of_browser)
        busiest = dict(Counter(self._address_of_browser.values()).most_common(_MOST_PROXIES))
        is_crowded = (
            browsers >= _LEAST_BROWSERS_PER_PROXY * len(busiest)
            and sum(busiest.values()) >= _SHARE_BEHIND_PROXIES * browsers
        )
        is_busy = browsers <= _MOST_PROXIES and views >= _LEAST_VIEWS_OF_PROXIES
        if is_crowded or is_busy:
            return set(busiest)
        return set()

    def _identify(self, values: tuple[str | None, ...]) -> ClientIdentity:
        found = dict(zip(self._fields, values, strict=False))
        agent = found.get("agent")
        address = found.get("address") or ""
        if agent is not None and self._robots[agent]:
            return 0, 0, Outcome.OUR_OWN_CRAWL if agent.startswith(OWN_AGENT) else Outcome.ROBOT
        if "," in address or "forwarded" in found:
            address = client_address(address, found.get("forwarded") or "", self._proxies)
        key = self.keys.of_address(address, agent or "")
        if len(self._address_of_browser) < _WATCHED_BROWSERS:
            self._address_of_browser[key] = address
        if not self._has_cookies_or_signals:
            return key, 0, None
        fields = {name: value or "" for name, value in found.items()}
        if cookie := _cookie(fields):
            return self.keys.of_cookie(cookie), key, _why_unwanted(fields)
        return key, 0, _why_unwanted(fields)

    def _is_robot(self, agent: str) -> bool:
        if agent in ("-", ""):
            return self.blank_agents_are_robots
        return is_declared_robot(agent)


def _cookie(fields: dict[str, str]) -> str | None:
    issued = _ISSUED_COOKIE.search(fields.get("cookie", "")[:_LONGEST_COOKIE_FIELD])
    return issued[0] if issued else cookie_in(fields.get("cookies", ""))


def _why_unwanted(fields: dict[str, str]) -> Outcome | None:
    """`skip` is what conf/site.conf has decided. Other logs have the headers themselves."""
    skip = fields.get("skip")
    sends_signal = "1" in (fields.get("gpc"), fields.get("dnt"))
    if skip == "off" or sends_signal or f"{OPT_OUT_COOKIE}=1" in fields.get("cookies", ""):
        return Outcome.OPTED_OUT
    if skip == "prefetch" or "prefetch" in fields.get("purpose", ""):
        return Outcome.PREFETCH
    return None
