"""The visitor's page, the fragment, the JSON, and counting clicks."""

import json
import math
from enum import Enum
from functools import lru_cache
from http import HTTPStatus
from typing import NamedTuple

from ..logs.handler_events import HandlerEvent
from ..ranking.ranker import MOST_SUGGESTIONS
from ..ranking.recommender import Purpose, Recommender, Suggestion
from ..units import DAY
from .notices import confirmation
from .request_response import JSON, Request, Response, redirect
from .site_state import ServedSite
from .theme import Theme

# How many suggestions each has, unless `limit` says otherwise.
_ON_PAGE = 12
_IN_FRAGMENT = 5
_IN_JSON = 10
# The holdout is drawn by lot from the visitor's key, in steps of one in this many.
_HOLDOUT_LOTS = 1000
# A body depends on its arguments alone, so reusing it gives away nothing.
_CACHED_BODIES = 4096


class _Layout(Enum):
    LIST = "list"
    CARDS = "cards"


_LAYOUTS = {layout.value: layout for layout in _Layout}


class _Selection(NamedTuple):
    """`outcome` names the events that the pipe is to record."""

    pages: tuple[Suggestion, ...]
    personalised: bool = False
    outcome: str = ""


def page(served: ServedSite, request: Request) -> Response:
    notice = request.query.get("notice")
    default_url = served.site.suggestions.default_url
    if default_url and not (notice or _needs_the_page(served, request)):
        return redirect(default_url)._replace(status=HTTPStatus.FOUND)
    selection = _select(served, request, "", _ON_PAGE)
    confirmed = confirmation(served, request)
    body = _page_body(
        served.theme,
        selection.pages,
        personalised=selection.personalised,
        has_cookie=request.cookie is not None,
        opted_out=request.has_opted_out,
        can_opt_in=request.pressed_opt_out,
        forgotten=confirmed.forgotten,
        recording=confirmed.recording,
        days=math.ceil(served.settings.sessions.retention / DAY),
    )
    return Response(body, outcome=selection.outcome)


def fragment(served: ServedSite, request: Request) -> Response:
    viewing = request.query.get("page") or request.environ.get("DOCUMENT_URI", "")
    # widget.conf also reaches logins, editors and other applications, which no crawl finds.
    is_automatic = "auto" in request.query
    if is_automatic and not (served.recommender and _public_name(served.recommender, viewing)):
        return Response("")
    pages, personalised, outcome = _select(served, request, viewing, _IN_FRAGMENT)
    layout = _LAYOUTS.get(request.query.get("layout", ""))
    return Response(_fragment_body(served.theme, pages, personalised, layout), outcome=outcome)


def suggestions_json(served: ServedSite, request: Request) -> Response:
    pages, personalised, outcome = _select(served, request, request.query.get("page", ""), _IN_JSON)
    return Response(_json_body(pages, personalised), JSON, outcome=outcome)


def click(served: ServedSite, request: Request) -> Response:
    """Links go straight to their pages and report here on the side, so there is no redirect."""
    visitor = served.histories.visitor(request)
    recommender = served.recommender
    outcome = ""
    if visitor and recommender and _public_name(recommender, request.query.get("page", "")):
        is_held_out = _is_held_out(served, visitor)
        outcome = HandlerEvent.CLICK_HOLDOUT if is_held_out else HandlerEvent.CLICK
    return Response("", status=HTTPStatus.NO_CONTENT, outcome=outcome)


def _needs_the_page(served: ServedSite, request: Request) -> bool:
    """Whoever has a history must be able to erase it, even if it is not used for them."""
    return request.has_opted_out or served.histories.has_history(served.site.name, request)


def _select(served: ServedSite, request: Request, viewing: str, usual_limit: int) -> _Selection:
    recommender = served.recommender
    if recommender is None:
        return _Selection(())
    limit = request.number("limit", usual_limit, MOST_SUGGESTIONS)
    visitor = served.histories.visitor(request)
    current, history = served.histories.visits_of(served.site.name, visitor)
    is_held_out = _is_held_out(served, visitor)
    personalised = bool(current or history) and not is_held_out
    here = _public_name(recommender, viewing)
    current = list(map(recommender.visibility.original_of, current))
    if here and current[-1:] != [here]:
        current.append(here)

    purpose = Purpose.WIDGET if here else Purpose.OWN_PAGE
    if is_held_out:
        purpose = Purpose.HOLDOUT
    pages = recommender.suggest(current, history, limit, purpose)

    shown = [each.path for each in pages]
    events = []
    if here:
        shown.append(here)  # A reason may name it.
        events.append(HandlerEvent.WIDGET_RAN)
    if visitor and pages:
        events.append(HandlerEvent.SHOWN_HOLDOUT if is_held_out else HandlerEvent.SHOWN)
    served.note_shown(shown)
    return _Selection(pages, personalised, " ".join(events))


def _public_name(recommender: Recommender, url: str) -> str | None:
    """Only a public page is believed; anything else would let a client probe for private ones."""
    if not url or recommender.rules.is_back_office(url):
        return None
    name = recommender.visibility.original_of(recommender.rules.name_of_text(url) or "")
    return name if recommender.shows(name) else None


def _is_held_out(served: ServedSite, visitor: int | None) -> bool:
    if visitor is None:
        return False
    return visitor % _HOLDOUT_LOTS < _HOLDOUT_LOTS * served.site.suggestions.holdout


@lru_cache(_CACHED_BODIES)
def _page_body(theme: Theme, pages: tuple[Suggestion, ...], **state: int | str) -> str:
    sections: dict[str, list[Suggestion]] = {}
    for suggestion in pages:
        sections.setdefault(suggestion.heading, []).append(suggestion)
    cards = {heading: theme.entries("card.html", listed) for heading, listed in sections.items()}
    return theme.render("page.html", sections=cards, **state)


@lru_cache(_CACHED_BODIES)
def _fragment_body(
    theme: Theme, pages: tuple[Suggestion, ...], personalised: bool, layout: _Layout | None
) -> str:
    # An operator's fragment.html may know only of `items`, so it always gets them.
    items = theme.entries("item.html", pages)
    cards = ""
    if (layout or _default_layout(theme, pages)) is _Layout.CARDS:
        cards = theme.entries("widget_card.html", pages)
    return theme.render("fragment.html", items=items, cards=cards, personalised=personalised)


def _default_layout(theme: Theme, pages: tuple[Suggestion, ...]) -> _Layout:
    """Cards if at least half of the pages have a picture, unless only the list is customised."""
    if theme.has_own("item.html") and not theme.has_own("widget_card.html"):
        return _Layout.LIST
    with_picture = [each for each in pages if each.picture]
    return _Layout.CARDS if len(with_picture) >= len(pages) / 2 else _Layout.LIST


@lru_cache(_CACHED_BODIES)
def _json_body(pages: tuple[Suggestion, ...], personalised: bool) -> str:
    listed = [
        {
            "path": path,
            "title": title,
            "snippet": snippet,
            "date": date,
            "picture": picture,
            "reason": reason,
        }
        for path, title, snippet, date, picture, reason, _, _ in pages
    ]
    return json.dumps({"personalised": personalised, "pages": listed})
