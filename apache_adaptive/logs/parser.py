"""Log lines to events. The pipe and the importer share this one path."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from ipaddress import ip_address

from ..config import Settings
from ..memo import Memo
from ..pages.names import abbreviated, is_document_type
from ..store import Event, event_kinds
from ..units import HOUR, MINUTE_US, SECOND_US, now_us
from .clients import CLIENT_FIELDS, OURSELVES, ROBOT, Clients
from .formats import LogFormat, hide_escaped_quotes
from .request_lines import (
    LIKELY_MACHINERY,
    NOT_A_GET,
    OWN_ENDPOINT,
    ROBOTS_TXT,
    WRITE,
    RequestParser,
    Target,
)

UNREADABLE = "unreadable"
PAGE_VIEWS = "page views"
OTHER_SITE = "other site"
NO_SITE = "no site"
ADDRESS_FIRST = "address in place of a vhost"

_CLOCK_SLACK = HOUR * SECOND_US
_LOWEST_CLIENT_PORT = 10_000
_STATUS_KINDS = {
    **dict.fromkeys(("200", "203", "204", "304"), event_kinds.VIEW),
    "206": event_kinds.ECHO,  # A PDF viewer asks for one document in many ranges.
    **dict.fromkeys(("401", "403", "404", "410"), event_kinds.REFUSAL),
    **dict.fromkeys(("301", "302", "303", "307", "308"), event_kinds.REDIRECT),
}
# A form that has been accepted often answers with a redirect.
_SUCCESS = re.compile("2|30[23]")
_TALLIES = {
    event_kinds.VIEW: PAGE_VIEWS,
    event_kinds.AUTHENTICATED_VIEW: PAGE_VIEWS,
    event_kinds.ECHO: PAGE_VIEWS,
    event_kinds.REFUSAL: "error",
    event_kinds.REDIRECT: "redirect",
    event_kinds.ROBOTS_TXT: "robots.txt",
}
# The handler names these in a response header, so that only the pipe ever writes events.
_OUTCOMES = {
    "echo": event_kinds.ECHO,
    "shown": event_kinds.SHOWN,
    "shown-holdout": event_kinds.SHOWN_HOLDOUT,
    "click": event_kinds.CLICK,
    "click-holdout": event_kinds.CLICK_HOLDOUT,
    "probe": event_kinds.PROBE,
}

Line = re.Match[str]


@dataclass
class ParsedLines:
    """
    tallies: each line once, as a page view or under the reason that it was skipped.
    times: when each site was seen, also by visitors who opted out and so leave no event.
    """

    events: dict[str, list[Event]] = field(default_factory=lambda: defaultdict(list))
    tallies: Counter[str] = field(default_factory=Counter)
    times: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    first_unreadable: str | None = None


class SiteParser:
    def __init__(self, settings: Settings, name: str, is_piped: bool) -> None:
        self.name = name
        self.requests = RequestParser(settings.site(name), settings.mount, notes_writes=is_piped)
        self.targets = Memo(self.requests.target)
        self._not_documents: set[str | None] = set()

    def objection(self, target: Target, content_type: str) -> str | None:
        """A 304 has no content type, so the page's last full response speaks for it."""
        if content_type == "-":
            return "not a document" if target.page in self._not_documents else target.objection
        if is_document_type(content_type):
            return None if "html" in content_type else target.objection
        if len(self._not_documents) < 10_000:
            self._not_documents.add(target.page)
        return "not a document"


class LogParser:
    """`site` takes the lines that name no vhost; with `only`, other sites' lines are skipped."""

    def __init__(
        self, settings: Settings, log_format: LogFormat, site: str | None, only: bool = False
    ) -> None:
        self._settings, self._format = settings, log_format
        self._unnamed, self._only = site, only
        self._group = defaultdict(int, log_format.pattern.groupindex)  # 0 for an absent field.
        ignored = () if settings.logs.trusted_proxies else ("forwarded",)
        self._client_fields = [f for f in CLIENT_FIELDS if self._group[f] and f not in ignored]
        self.clients = Clients(settings, self._client_fields)
        is_piped = bool(self._group["outcome"])
        self.sites: dict[str, SiteParser] = Memo(lambda name: SiteParser(settings, name, is_piped))
        self._vhosts, self._why_no_site = Memo(self._site_of), Memo(self._objection_to)

    def read(self, text: str) -> ParsedLines:
        batch, lines = ParsedLines(), hide_escaped_quotes(text).split("\n")
        vhost_at, request_at = self._group["vhost"], self._group["request"]
        vhosts, record = self._vhosts, self._recorder(batch)
        outcomes: list[str | None] = []
        for line, match in zip(lines, map(self._format.pattern.match, lines), strict=True):
            if match is None:
                outcome = UNREADABLE if line.strip() else None
            elif (site := vhosts[match[vhost_at] if vhost_at else None]) is None:
                outcome = self._why_no_site[match[vhost_at] if vhost_at else None]
            else:
                target = site.targets[match[request_at] if request_at else _request(match)]
                outcome = target[1] if target[0] is None else record(match, site, target)
            outcomes.append(outcome)
        batch.tallies.update(filter(None, outcomes))
        if batch.tallies[UNREADABLE]:
            batch.first_unreadable = lines[outcomes.index(UNREADABLE)]
        return batch

    def _recorder(self, batch: ParsedLines) -> Callable[[Line, SiteParser, Target], str]:
        """The hot path, as a closure so that all it needs is a local name."""
        status_at, time_at, user_at, type_at, outcome_at = (
            self._group[name] for name in ("status", "time", "user", "type", "outcome")
        )
        # With one argument, `group` would not give a tuple.
        client_at = [self._group[name] for name in self._client_fields]
        client_at *= 1 if len(client_at) > 1 else 2
        clients, parse_time = self.clients.known, self._format.parse_time
        events, times, latest = batch.events, batch.times, now_us() + _CLOCK_SLACK

        def record(line: Line, site: SiteParser, target: Target) -> str:
            if target is WRITE:
                if _SUCCESS.match(line[status_at]):
                    events[site.name].append(_edit_at(parse_time(line[time_at])))
                return NOT_A_GET
            visitor, address, unwanted = clients[line.group(*client_at)]
            kind = _STATUS_KINDS.get(line[status_at])
            if unwanted in (ROBOT, OURSELVES) and (
                kind != event_kinds.REFUSAL or unwanted is OURSELVES
            ):
                return unwanted
            if kind is None:
                return "error"
            try:
                time = parse_time(line[time_at])
            except (ValueError, OverflowError):
                return UNREADABLE
            if not 0 <= time <= latest:
                return "impossible date"
            if outcome_at:  # Only the pipe records what it has covered.
                times[site.name].append(time)
            page, objection = target
            assert page is not None
            if kind > event_kinds.LAST_VIEW_KIND:
                page = abbreviated(page)
            if unwanted:
                # Whoever met it, a refusal is a reason to look at the page again.
                if kind == event_kinds.REFUSAL and not objection:
                    events[site.name].append(
                        (event_kinds.NOBODY, time - time % MINUTE_US, page, kind, 0)
                    )
                return unwanted
            if target is ROBOTS_TXT:
                kind, objection = event_kinds.ROBOTS_TXT, None
            elif objection is OWN_ENDPOINT and outcome_at:
                events[site.name] += _noted(line[outcome_at], visitor, time, page, address)
            elif kind <= event_kinds.LAST_VIEW_KIND:
                if type_at:
                    content_type = line[type_at]
                    is_html = content_type == "text/html"
                    objection = None if is_html else site.objection(target, content_type)
                if kind == event_kinds.VIEW and user_at and line[user_at] != "-":
                    kind = event_kinds.AUTHENTICATED_VIEW
            if objection:
                return "feed or API" if objection is LIKELY_MACHINERY else objection
            events[site.name].append((visitor, time, page, kind, address))
            return _TALLIES[kind]

        return record

    def _site_of(self, vhost: str | None) -> SiteParser | None:
        if vhost is None:
            return self.sites[self._unnamed] if self._unnamed else None
        site = self._settings.site_serving(vhost)
        if site is None or (self._only and site.name != self._unnamed):
            return None
        if not self._settings.sites and self._objection_to(vhost) is ADDRESS_FIRST:
            return None
        return self.sites[site.name]

    def _objection_to(self, vhost: str | None) -> str:
        if vhost is None:
            return NO_SITE
        return ADDRESS_FIRST if self._format.is_guessed and _may_be_a_client(vhost) else OTHER_SITE


def _may_be_a_client(field: str) -> bool:
    """A server with no name goes by its address, but that is on loopback or has a server's port."""
    host, _, port = field.rpartition(":")
    if "." in host and port.isdecimal() and len(port) <= 5:
        return int(port) >= _LOWEST_CLIENT_PORT and _may_be_a_client(host)
    try:
        return not ip_address(field.lstrip("[").partition("]")[0]).is_loopback
    except ValueError:
        return False


def _edit_at(time: int) -> Event:
    return (
        event_kinds.NOBODY,
        time - time % (event_kinds.EDIT_SECONDS * SECOND_US),
        "/",
        event_kinds.EDIT,
        0,
    )


def _noted(outcomes: str, visitor: int, time: int, page: str, address: int) -> Iterator[Event]:
    """However often a visitor asks, a list on one page counts as shown once a minute."""
    for kind in filter(None, map(_OUTCOMES.get, outcomes.split())):
        is_impression = kind in (event_kinds.SHOWN, event_kinds.SHOWN_HOLDOUT)
        yield visitor, time - time % MINUTE_US * is_impression, page, kind, address


def _request(line: Line) -> str:
    fields = line.groupdict("")
    return f"{fields.get('method', 'GET')} {fields['path']}{fields.get('query', '')}"
