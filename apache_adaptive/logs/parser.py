"""Log lines to events. The pipe and the importer share this one path."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from ipaddress import ip_address

from ..config import Settings
from ..memo import Memo
from ..pages.url_normalisation import LearnedParameters, NotAPage, abbreviated, is_document_type
from ..store import Event, event_kinds
from ..units import HOUR, MINUTE_US, SECOND_US, now_us
from .formats import LogFormat, hide_escaped_quotes
from .handler_events import KIND_OF_HANDLER_EVENT
from .line_outcomes import LineOutcome, Outcome
from .request_lines import ROBOTS_TXT, SAVE, WRITE, RequestParser, Target
from .robot_or_visitor import CLIENT_FIELDS, Clients

# A line may be dated this far ahead, by another server's clock.
_CLOCK_SLACK_US = HOUR * SECOND_US
# Servers listen on ports below this, and clients connect from ports above it.
_LOWEST_CLIENT_PORT = 10_000
_MOST_KNOWN_NON_DOCUMENTS = 10_000
_KIND_OF_STATUS = {
    **dict.fromkeys(("200", "203", "204", "304"), event_kinds.VIEW),
    "206": event_kinds.VIEW_IF_FIRST,  # A PDF viewer asks for one document in many ranges.
    **dict.fromkeys(("401", "403", "404", "410"), event_kinds.REFUSAL),
    **dict.fromkeys(("301", "302", "303", "307", "308"), event_kinds.REDIRECT),
}
# A form that has been accepted often answers with a redirect.
_SUCCESSFUL_WRITE = re.compile("2|30[23]")
_OUTCOME_OF_KIND = {
    event_kinds.VIEW: Outcome.PAGE_VIEW,
    event_kinds.AUTHENTICATED_VIEW: Outcome.PAGE_VIEW,
    event_kinds.VIEW_IF_FIRST: Outcome.PAGE_VIEW,
    event_kinds.REFUSAL: Outcome.ERROR,
    event_kinds.REDIRECT: Outcome.REDIRECT,
    event_kinds.ROBOTS_TXT: Outcome.ROBOTS_TXT,
}

Line = re.Match[str]
# Gives what the crawl has learned of a site's query parameters, by the site's name.
ReadLearned = Callable[[Settings, str], LearnedParameters]


@dataclass
class ParsedLines:
    """
    tallies: each line once, under its LineOutcome.
    times: when each site was seen, also by visitors who opted out and so leave no event.
    """

    events: dict[str, list[Event]] = field(default_factory=lambda: defaultdict(list))
    tallies: Counter[str] = field(default_factory=Counter)
    times: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    first_unreadable: str | None = None


class SiteParser:
    """`targets` maps a request line to what it asks for."""

    def __init__(
        self, settings: Settings, name: str, learned: LearnedParameters, is_piped: bool
    ) -> None:
        self.name = name
        self.learned = learned
        self.requests = RequestParser(settings.site(name), settings.mount, learned, is_piped)
        self.targets = Memo(self.requests.target)
        self._not_documents: set[str | None] = set()

    def why_skipped(self, target: Target, content_type: str) -> LineOutcome | None:
        """Given the response's content type, which overrules a guess from the URL."""
        if content_type == "text/html":  # Nearly always, and quick to tell.
            return None
        if content_type == "-":  # A 304 has none, so the page's last full response decides.
            if target.page in self._not_documents:
                return Outcome.NOT_A_DOCUMENT
            return target.why_skipped
        if is_document_type(content_type):
            return None if "html" in content_type else target.why_skipped
        if len(self._not_documents) < _MOST_KNOWN_NON_DOCUMENTS:
            self._not_documents.add(target.page)
        return Outcome.NOT_A_DOCUMENT


class LogParser:
    """`site` takes the lines that name no vhost; with `only`, other sites' lines are skipped."""

    def __init__(
        self,
        settings: Settings,
        log_format: LogFormat,
        read_learned: ReadLearned,
        site: str | None,
        only: bool = False,
    ) -> None:
        self._read_learned = read_learned
        self._settings = settings
        self._format = log_format
        self._default_site = site
        self._only = only
        # Each field's group in the pattern, or 0 if the format lacks it.
        self._group = defaultdict(int, log_format.pattern.groupindex)
        self._client_fields = [name for name in CLIENT_FIELDS if self._group[name]]
        if not settings.logs.trusted_proxies and "forwarded" in self._client_fields:
            self._client_fields.remove("forwarded")
        self.clients = Clients(settings, self._client_fields)
        self.sites: dict[str, SiteParser] = Memo(self._site_parser)
        self._site_of_vhost = Memo(self._find_site)
        self._why_no_site = Memo(self._find_why_no_site)

    def read(self, text: str) -> ParsedLines:
        parsed = ParsedLines()
        lines = hide_escaped_quotes(text).split("\n")
        vhost_at = self._group["vhost"]
        request_at = self._group["request"]
        site_of_vhost = self._site_of_vhost
        record = self._recorder(parsed)
        outcomes: list[LineOutcome | None] = []
        for line, match in zip(lines, map(self._format.pattern.match, lines), strict=True):
            if match is None:
                outcomes.append(Outcome.UNREADABLE if line.strip() else None)
                continue
            vhost = match[vhost_at] if vhost_at else None
            site = site_of_vhost[vhost]
            if site is None:
                outcomes.append(self._why_no_site[vhost])
                continue
            target = site.targets[match[request_at] if request_at else _request_line(match)]
            if target.page is None:
                outcomes.append(target.why_skipped)
            else:
                outcomes.append(record(match, site, target))
        parsed.tallies.update(filter(None, outcomes))
        if parsed.tallies[Outcome.UNREADABLE]:
            parsed.first_unreadable = lines[outcomes.index(Outcome.UNREADABLE)]
        return parsed

    def follow_the_crawl(self) -> None:
        """From now on, pages are named by the query parameters that it has learned so far."""
        for name, site in list(self.sites.items()):
            if site.learned != self._read_learned(self._settings, name):
                del self.sites[name]
                self._site_of_vhost.clear()

    def _site_parser(self, name: str) -> SiteParser:
        learned = self._read_learned(self._settings, name)
        return SiteParser(self._settings, name, learned, is_piped=bool(self._group["outcome"]))

    def _recorder(self, parsed: ParsedLines) -> Callable[[Line, SiteParser, Target], LineOutcome]:
        """A function that adds a line's events to `parsed`.

        It runs for every line, so it is one closure in which all that it needs is a local name.
        """
        status_at = self._group["status"]
        time_at = self._group["time"]
        user_at = self._group["user"]
        type_at = self._group["type"]
        outcome_at = self._group["outcome"]  # Only piped lines have it.
        client_at = [self._group[name] for name in self._client_fields]
        if len(client_at) == 1:  # With one argument, `group` would not give a tuple.
            client_at *= 2
        clients = self.clients.known
        parse_time = self._format.parse_time
        events = parsed.events
        latest = now_us() + _CLOCK_SLACK_US
        robot, our_own_crawl = Outcome.ROBOT, Outcome.OUR_OWN_CRAWL

        def record(line: Line, site: SiteParser, target: Target) -> LineOutcome:
            if target is WRITE or target is SAVE:
                if _SUCCESSFUL_WRITE.match(line[status_at]):
                    events[site.name].append(_edit_at(parse_time(line[time_at]), target))
                return Outcome.NOT_A_GET

            visitor, address, unwanted = clients[line.group(*client_at)]
            kind = _KIND_OF_STATUS.get(line[status_at])
            if unwanted is our_own_crawl or (unwanted is robot and kind != event_kinds.REFUSAL):
                return unwanted
            if kind is None:
                return Outcome.ERROR

            try:
                time = parse_time(line[time_at])
            except (ValueError, OverflowError):
                return Outcome.UNREADABLE
            if not 0 <= time <= latest:
                return Outcome.IMPOSSIBLE_DATE
            if outcome_at:
                parsed.times[site.name].append(time)

            page, why_skipped = target
            assert page is not None
            if kind > event_kinds.LAST_VIEW_KIND:
                page = abbreviated(page)
            if unwanted:
                # Whoever met it, a refusal is a reason to look at the page again.
                if kind == event_kinds.REFUSAL and not why_skipped:
                    minute = _rounded(time, MINUTE_US)
                    events[site.name].append((event_kinds.NOBODY, minute, page, kind, 0))
                return unwanted

            if target is ROBOTS_TXT:
                kind, why_skipped = event_kinds.ROBOTS_TXT, None
            elif outcome_at and why_skipped is NotAPage.OWN_ENDPOINT:
                events[site.name] += _handler_events(line[outcome_at], visitor, time, page, address)
            elif kind <= event_kinds.LAST_VIEW_KIND:
                if type_at:
                    why_skipped = site.why_skipped(target, line[type_at])
                if kind == event_kinds.VIEW and user_at and line[user_at] != "-":
                    kind = event_kinds.AUTHENTICATED_VIEW
            if why_skipped:
                if why_skipped is Outcome.LIKELY_FEED_OR_API:
                    return NotAPage.FEED_OR_API
                return why_skipped
            events[site.name].append((visitor, time, page, kind, address))
            return _OUTCOME_OF_KIND[kind]

        return record

    def _find_site(self, vhost: str | None) -> SiteParser | None:
        if vhost is None:
            return self.sites[self._default_site] if self._default_site else None
        site = self._settings.site_serving(vhost)
        if site is None or (self._only and site.name != self._default_site):
            return None
        if not self._settings.sites and self._find_why_no_site(vhost) is Outcome.ADDRESS_FIRST:
            return None
        return self.sites[site.name]

    def _find_why_no_site(self, vhost: str | None) -> Outcome:
        if vhost is None:
            return Outcome.NO_SITE
        if self._format.is_guessed and _may_be_a_client(vhost):
            return Outcome.ADDRESS_FIRST
        return Outcome.OTHER_SITE


def _may_be_a_client(field: str) -> bool:
    """A server with no name goes by its address, but that is on loopback or has a server's port."""
    host, _, port = field.rpartition(":")
    if "." in host and port.isdecimal() and len(port) <= 5:
        return int(port) >= _LOWEST_CLIENT_PORT and _may_be_a_client(host)
    try:
        return not ip_address(field.lstrip("[").partition("]")[0]).is_loopback
    except ValueError:
        return False


def _rounded(time: int, step: int) -> int:
    """Events that then have the same time are stored as one."""
    return time - time % step


def _edit_at(time: int, target: Target) -> Event:
    rounded = _rounded(time, event_kinds.EDIT_SECONDS * SECOND_US)
    kind = event_kinds.SAVE if target is SAVE else event_kinds.EDIT
    return event_kinds.NOBODY, rounded, "/", kind, 0


def _handler_events(
    header: str, visitor: int, time: int, page: str, address: int
) -> Iterator[Event]:
    """However often a visitor asks, a list on one page counts as shown once a minute."""
    for word in header.split():
        kind = KIND_OF_HANDLER_EVENT.get(word)
        if kind in (event_kinds.SHOWN, event_kinds.SHOWN_HOLDOUT):
            yield visitor, _rounded(time, MINUTE_US), page, kind, address
        elif kind is not None:
            yield visitor, time, page, kind, address


def _request_line(line: Line) -> str:
    """For a format that logs its parts separately."""
    parts = line.groupdict("")
    return f"{parts.get('method', 'GET')} {parts['path']}{parts.get('query', '')}"
