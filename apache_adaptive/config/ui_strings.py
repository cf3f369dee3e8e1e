"""Every word a visitor sees. `appearance.words` replaces any of them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Words:
    title: str = "Pages for you"
    title_default: str = "Suggested pages"
    home: str = "Go to the home page"
    nothing_yet: str = "There is nothing to suggest yet."
    section_pinned: str = "Featured"
    section_next: str = "Read next"
    section_returning: str = "Pages you return to"
    section_audience: str = "For people like you"
    section_popular: str = "Popular on this site"
    section_trending: str = "Much read lately"
    section_new: str = "New or recently updated"
    section_explore: str = "Explore this site"
    reason_pinned: str = "Chosen by this site"
    reason_follows: str = "Read next after “{page}”"
    reason_together: str = "Read along with pages you opened"
    reason_together_page: str = "Read along with this page"
    reason_returning: str = "You have read this before"
    reason_audience: str = "Read by visitors with similar interests"
    reason_nearby: str = "From a section you have been reading"
    reason_linked: str = "Linked from “{page}”"
    reason_following: str = "Comes after “{page}”"
    reason_related: str = "Related to pages you opened"
    reason_related_page: str = "Related to this page"
    reason_popular: str = "Popular on this site"
    reason_trending: str = "Much read lately"
    reason_new: str = "New or recently updated"
    reason_explore: str = "From this site’s own links"
    unnamed_page: str = "the last page"
    date: str = "{day} {month} {year}"
    months: str = (
        "January, February, March, April, May, June, July, August, September, October, November, "
        "December"
    )
    why_heading: str = "Why these pages?"
    why_personal: str = (
        "They are chosen from the pages this browser has opened here, recognised by a random "
        "cookie. Nothing is shared with anyone, and visits are deleted after {days} days."
    )
    why_default: str = "They are the same for everyone: no history of yours was used."
    why_opted_out: str = "You have opted out, so your visits are not recorded."
    forget: str = "Forget me"
    opt_out: str = "Also stop recording my visits"
    stop_recording: str = "Stop recording my visits"
    opt_in: str = "Record my visits again"
    opted_in: str = "Your visits are being recorded again."
    opted_in_browser_refuses: str = (
        "You have opted in, but your browser asks not to be tracked, so your visits are still "
        "not recorded."
    )
    opted_in_needs_consent: str = (
        "You have opted in. Your visits will be recorded once you accept this site’s cookies."
    )
    forgotten: str = "Your history on this site has been erased."
    forget_failed: str = "Your history could not be erased just now. Please try again."
    search: str = "Search"
    search_label: str = "Search this site"
    search_found: str = "Results for “{query}”: {count}"
    search_nothing: str = "Nothing was found for “{query}”."
    search_too_long: str = "That query is too long. Please shorten it."
    search_failed: str = "Search is not available just now. Please try again."
    groups: str = "Topics"
    all_results: str = "All results"
    miscellaneous: str = "Miscellaneous"
    result_pages: str = "Pages of results"
    previous: str = "Previous"
    next: str = "Next"
