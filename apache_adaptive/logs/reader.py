"""Log lines to events. The pipe and the importer share this one path."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from ..config import Settings
from ..store import SECOND, Event, kinds, now
from .agents import is_declared_robot
from .formats import LogFormat, hide_escaped_quotes
from .memo import Memo
from .pages import is_document_type
from .requests import LIKELY_MACHINERY, OWN_ENDPOINT, ROBOTS_TXT, Requests, Target
from .visitors import COOKIE_VALUE, VisitorKeys, client_address, cookie_in

UNREADABLE = "unreadable"
PAGE_VIEWS = "page views"
OTHER_SITE = "other site"
NO_SITE = "no site"

_CLOCK_SLACK = 3600 * SECOND
_STATUS_KINDS = {
    **dict.fromkeys(("200", "203", "206", "304"), kinds.VIEW),
    **dict.fromkeys(("401", "403", "404", "410"), kinds.REFUSAL),
    **dict.fromkeys(("301", "302", "303", "307", "308"), kinds.REDIRECT),
}
# The handler names these in a response header, so that only the pipe ever writes events.
_OUTCOMES = {
    "echo": kinds.ECHO,
    "shown": kinds.SHOWN,
    "shown-holdout": kinds.SHOWN_HOLDOUT,
    "click": kinds.CLICK,
    "click-holdout": kinds.CLICK_HOLDOUT,
    "probe": kinds.PROBE,
}
_ISSUED_COOKIE = re.compile(rf"(?<![\w.]){COOKIE_VALUE}|(?<![\w.])[\w.:-]+\.\d{{13,20}}")
_RARE_FIELDS = ("cookie", "cookies", "type", "purpose", "gpc", "dnt", "skip", "outcome")

Line = re.Match[str]


@dataclass
class Batch:
    """`tallies` counts each line once: as a page view, or under the reason it was skipped."""

    events: dict[str, list[Event]] = field(default_factory=lambda: defaultdict(list))
    tallies: Counter[str] = field(default_factory=Counter)
    # When each site was seen, also by visitors who opted out and so leave no event.
    times: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    first_unreadable: str | None = None


class SiteReader:
    def __init__(self, settings: Settings, name: str) -> None:
        self.name = name
        self.requests = Requests(settings.site(name), settings.mount)
        self.targets = Memo(self.requests.target)
        self.not_documents: set[str] = set()


class Reader:
    """`site` takes the lines that name no vhost; with `only`, other sites' lines are skipped."""

    def __init__(
        self, settings: Settings, log_format: LogFormat, site: str | None, only: bool = False
    ) -> None:
        self._settings = settings
        self._format = log_format
        self._unnamed, self._only = site, only
        self.keys = VisitorKeys(settings)
        self.sites: dict[str, SiteReader] = Memo(lambda name: SiteReader(settings, name))
        self._vhosts = Memo(self._site_of)
        self._robots = Memo(self._is_robot, 10_000)
        self._clients = Memo(self._client_key)
        self._cookies = Memo(self._cookie_key)
        self._documents = Memo(is_document_type, 1000)
        self.blank_agents_are_robots = True
        self._addresses: Counter[str] = Counter()
        self._views = 0

    def read(self, text: str) -> Batch:
        batch = Batch()
        lines = hide_escaped_quotes(text).split("\n")
        group = self._format.pattern.groupindex
        # Group 0 is the whole line, and stands in for a field that the format lacks.
        vhost_at, request_at = group.get("vhost", 0), group.get("request", 0)
        vhosts, record = self._vhosts, self._recorder(batch)
        outcomes: list[str | None] = []
        for line, match in zip(lines, map(self._format.pattern.match, lines), strict=True):
            if match is None:
                outcome = UNREADABLE if line.strip() else None
            elif (site := vhosts[match[vhost_at] if vhost_at else None]) is None:
                outcome = OTHER_SITE if vhost_at and match[vhost_at] else NO_SITE
            else:
                target = site.targets[match[request_at] if request_at else _request(match)]
                outcome = target[1] if target[0] is None else record(match, site, target)
            outcomes.append(outcome)
        batch.tallies.update(filter(None, outcomes))
        self._views += batch.tallies[PAGE_VIEWS]
        if batch.tallies[UNREADABLE]:
            batch.first_unreadable = lines[outcomes.index(UNREADABLE)]
        return batch

    def likely_proxies(self) -> set[str]:
        """The few addresses, if any, behind which nearly all the different browsers sit."""
        busiest = dict(self._addresses.most_common(3))
        total = self._addresses.total()
        if total >= 5 * len(busiest) and sum(busiest.values()) >= 0.9 * total:
            return set(busiest)
        return set(busiest) if len(self._addresses) <= 3 and self._views >= 200 else set()

    def _recorder(self, batch: Batch) -> Callable[[Line, SiteReader, Target], str]:
        """The hot path, as a closure so that all it needs is a local name."""
        group = self._format.pattern.groupindex
        agent_at, address_at, user_at = (
            group.get(name, 0) for name in ("agent", "address", "user")
        )
        status_at, time_at = group["status"], group["time"]
        forwarded_at = group.get("forwarded", 0) if self._settings.logs.trusted_proxies else 0
        has_rare_fields = any(name in group for name in _RARE_FIELDS)
        robots, clients, parse_time = self._robots, self._clients, self._format.parse_time
        events, latest = batch.events, now() + _CLOCK_SLACK

        def record(line: Line, site: SiteReader, target: Target) -> str:
            agent = line[agent_at] if agent_at else None
            if agent is not None and robots[agent]:
                return "robot"
            kind = _STATUS_KINDS.get(line[status_at])
            if kind is None:
                return "error"
            try:
                time = parse_time(line[time_at])
            except (ValueError, OverflowError):
                return UNREADABLE
            if not 0 <= time <= latest:
                return "impossible date"
            page, objection = target
            assert page is not None
            forwarded = line[forwarded_at] if forwarded_at else ""
            visitor, address = clients[line[address_at] if address_at else "", agent, forwarded], 0
            if has_rare_fields:
                fields = line.groupdict("")
                batch.times[site.name].append(time)
                if refusal := _unwanted(fields):
                    return refusal
                if cookie := self._cookies[fields.get("cookie") or fields.get("cookies", "")]:
                    visitor, address = cookie, visitor
                if objection == OWN_ENDPOINT:
                    noted = filter(None, map(_OUTCOMES.get, fields.get("outcome", "").split()))
                    events[site.name] += [(visitor, time, page, kind, address) for kind in noted]
                elif kind == kinds.VIEW and target is not ROBOTS_TXT:
                    objection = self._type_objection(site, target, fields.get("type", "-"))
            if target is ROBOTS_TXT:
                kind = kinds.ROBOTS_TXT
            elif objection:
                return "feed or API" if objection == LIKELY_MACHINERY else objection
            elif kind == kinds.VIEW and user_at and line[user_at] != "-":
                kind = kinds.AUTHENTICATED_VIEW
            events[site.name].append((visitor, time, page, kind, address))
            return _TALLIES[kind]

        return record

    def _type_objection(self, site: SiteReader, target: Target, content_type: str) -> str | None:
        """A 304 has no content type, so the page's last full response speaks for it."""
        if content_type == "-":
            return "not a document" if target.page in site.not_documents else target.objection
        if self._documents[content_type]:
            return None if "html" in content_type else target.objection
        if len(site.not_documents) < 10_000:
            site.not_documents.add(target.page or "")
        return "not a document"

    def _site_of(self, vhost: str | None) -> SiteReader | None:
        if vhost is None:
            return self.sites[self._unnamed] if self._unnamed else None
        site = self._settings.site_serving(vhost)
        if site is None or (self._only and site.name != self._unnamed):
            return None
        return self.sites[site.name]

    def _is_robot(self, agent: str) -> bool:
        return self.blank_agents_are_robots if agent in ("-", "") else is_declared_robot(agent)

    def _client_key(self, client: tuple[str, str | None, str]) -> int:
        address, agent, forwarded = client
        if forwarded or "," in address:
            address = client_address(address, forwarded, self._settings.logs.trusted_proxies)
        if len(self._addresses) < 1000:
            self._addresses[address] += 1
        return self.keys.of_address(address, agent or "")

    def _cookie_key(self, field: str) -> int:
        if "=" in field:
            value = cookie_in(field)
        else:
            issued = _ISSUED_COOKIE.search(field[:200].strip("-"))
            value = issued[0] if issued else None
        return self.keys.of_cookie(value) if value else 0


_TALLIES = {
    kinds.VIEW: PAGE_VIEWS,
    kinds.AUTHENTICATED_VIEW: PAGE_VIEWS,
    kinds.REFUSAL: "error",
    kinds.REDIRECT: "redirect",
    kinds.ROBOTS_TXT: "robots.txt",
}


def _request(line: Line) -> str:
    fields = line.groupdict("")
    return f"{fields.get('method', 'GET')} {fields['path']}{fields.get('query', '')}"


def _unwanted(fields: dict[str, str]) -> str | None:
    skip = fields.get("skip")
    if skip == "off" or "1" in (fields.get("gpc"), fields.get("dnt")):
        return "opted out"
    if "adaptive_off=1" in fields.get("cookies", ""):
        return "opted out"
    return "prefetch" if skip == "prefetch" or "prefetch" in fields.get("purpose", "") else None
