"""What the visitor's page confirms after Forget me, opting out and opting in.

The URL names a notice, but Back, a bookmark or a link can bring that URL up at any time.
So a notice is shown only if the request bears it out.
"""

from enum import StrEnum
from typing import NamedTuple

from .request_response import Request
from .site_state import ServedSite


class Notice(StrEnum):
    """The values of `?notice=`. Any of them keeps `default_url` from redirecting the page."""

    PRIVACY = "privacy"
    FORGOTTEN = "forgotten"
    OPTED_OUT = "opted-out"
    OPTED_IN = "opted-in"


class Confirmation(NamedTuple):
    """`recording` is a sentence on whether visits are recorded from now on, or empty."""

    forgotten: bool = False
    recording: str = ""


def confirmation(served: ServedSite, request: Request) -> Confirmation:
    notice = request.query.get("notice")
    opted_out = served.theme.words.why_opted_out if request.pressed_opt_out else ""
    if notice == Notice.FORGOTTEN and _is_forgotten(served, request):
        return Confirmation(forgotten=True, recording=opted_out)
    if notice == Notice.OPTED_OUT:
        return Confirmation(recording=opted_out)
    if notice == Notice.OPTED_IN and not request.pressed_opt_out:
        return Confirmation(recording=_opted_in_sentence(served, request))
    return Confirmation()


def _is_forgotten(served: ServedSite, request: Request) -> bool:
    """An erasure takes the cookie away. Whoever has one again may have a new history."""
    if request.cookie is not None:
        return False
    # In this mode nobody is given a cookie, so lacking one proves nothing.
    if served.settings.cookie.mode == "none":
        return request.is_same_origin
    return True


def _opted_in_sentence(served: ServedSite, request: Request) -> str:
    words = served.theme.words
    if request.has_opted_out:
        return words.opted_in_browser_refuses
    if served.histories.lacks_consent(request):
        return words.opted_in_needs_consent
    return words.opted_in
