"""The visitor's page, the fragment, the JSON, and counting clicks."""

import json
from functools import lru_cache
from http import HTTPStatus
from typing import NamedTuple

from ..ranking.ranker import MOST_SUGGESTIONS
from ..ranking.recommender import Suggestion
from ..ranking.signals import Reason
from ..units import DAY
from .request_response import JSON, Request, Response, redirect
from .site_state import ServedSite
from .theme import Theme

_ON_PAGE, _IN_FRAGMENT, _IN_JSON = 12, 5, 10
_SECTIONS = {
    Reason.PINNED: "pinned",
    Reason.RETURNING: "returning",
    Reason.PROFILE: "audience",
    Reason.POPULAR: "popular",
    Reason.EXPLORE: "explore",
}

# A body depends on its arguments alone, so reusing it gives away nothing.
_remembered = lru_cache(4096)


class _Offer(NamedTuple):
    pages: tuple[Suggestion, ...]
    personalised: bool = False
    outcome: str = ""


def page(served: ServedSite, request: Request) -> Response:
    offer, site = _offer(served, request, "", _ON_PAGE), served.site
    notice = request.query.get("notice")
    if site.suggestions.default_url and not (notice or _needs_the_page(served, request)):
        return redirect(site.suggestions.default_url)._replace(status=HTTPStatus.FOUND)
    body = _page_body(
        served.theme,
        offer.pages,
        personalised=offer.personalised,
        has_cookie=request.cookie is not None,
        opted_out=request.has_opted_out,
        can_opt_in=request.pressed_opt_out,
        forgotten=notice == "forgotten",
        days=-(-served.settings.sessions.retention // DAY),
    )
    return Response(body, outcome=offer.outcome)


def _needs_the_page(served: ServedSite, request: Request) -> bool:
    """Whoever has a history must be able to erase it, even if it is not used for them."""
    return request.has_opted_out or served.histories.has_history(served.site.name, request)


def fragment(served: ServedSite, request: Request) -> Response:
    viewing = request.query.get("page") or request.environ.get("DOCUMENT_URI", "")
    pages, personalised, outcome = _offer(served, request, viewing, _IN_FRAGMENT)
    return Response(_fragment_body(served.theme, pages, personalised), outcome=outcome)


def suggestions_json(served: ServedSite, request: Request) -> Response:
    pages, personalised, outcome = _offer(served, request, request.query.get("page", ""), _IN_JSON)
    return Response(_json_body(pages, personalised), JSON, outcome=outcome)


@_remembered
def _page_body(theme: Theme, pages: tuple[Suggestion, ...], **state: int) -> str:
    sections: dict[str, list[Suggestion]] = {}
    for advice in pages:
        heading = getattr(theme.words, f"section_{_SECTIONS.get(advice.kind, 'next')}")
        sections.setdefault(heading, []).append(advice)
    cards = {heading: theme.entries("card.html", listed) for heading, listed in sections.items()}
    return theme.render("page.html", sections=cards, **state)


@_remembered
def _fragment_body(theme: Theme, pages: tuple[Suggestion, ...], personalised: bool) -> str:
    items = theme.entries("item.html", pages)
    return theme.render("fragment.html", items=items, personalised=personalised)


@_remembered
def _json_body(pages: tuple[Suggestion, ...], personalised: bool) -> str:
    listed = [
        {"path": path, "title": title, "snippet": snippet, "reason": reason}
        for path, title, snippet, reason, _, _ in pages
    ]
    return json.dumps({"personalised": personalised, "pages": listed})


def click(served: ServedSite, request: Request) -> Response:
    """Links go straight to their pages and report here on the side, so there is no redirect."""
    visitor, recommender = served.histories.visitor(request), served.recommender
    name = recommender and recommender.rules.name_of_text(request.query.get("page", ""))
    counts = visitor and recommender and name and recommender.shows(name)
    outcome = _arm("click", served, visitor) if counts else ""
    return Response("", status=HTTPStatus.NO_CONTENT, outcome=outcome)


def _offer(served: ServedSite, request: Request, viewing: str, limit: int) -> _Offer:
    if (recommender := served.recommender) is None:
        return _Offer(())
    limit = request.number("limit", limit, MOST_SUGGESTIONS)
    visitor = served.histories.visitor(request)
    here = recommender.rules.name_of_text(viewing) if viewing else None
    # Only a public page is believed; anything else would let a stranger probe for private ones.
    here = here if here and recommender.shows(here) else None
    current, history = served.histories.visits_of(served.site.name, visitor)
    personalised = bool(current or history)
    if here and current[-1:] != [here]:
        current.append(here)
    if _is_held_out(served, visitor):
        personalised, pages = False, recommender.suggest([], [], limit + len(current))
        pages = tuple(advice for advice in pages if advice.path not in current)[:limit]
    else:
        pages = recommender.suggest(current, history, limit)
    # A reason may name the current page too.
    served.note_shown([*(advice.path for advice in pages), *filter(None, [here])])
    outcomes = ["echo"] * bool(here) + [_arm("shown", served, visitor)] * bool(visitor and pages)
    return _Offer(pages, personalised, " ".join(outcomes))


def _is_held_out(served: ServedSite, visitor: int | None) -> bool:
    return visitor is not None and visitor % 1000 < 1000 * served.site.suggestions.holdout


def _arm(event: str, served: ServedSite, visitor: int | None) -> str:
    return f"{event}-holdout" if _is_held_out(served, visitor) else event
