"""What became of a log line. The values are stored as tallies, and shown to the operator."""

from enum import StrEnum

from ..pages.url_normalisation import NotAPage


class Outcome(StrEnum):
    PAGE_VIEW = "page views"

    # The line itself.
    UNREADABLE = "unreadable"
    IMPOSSIBLE_DATE = "impossible date"
    OTHER_SITE = "other site"
    NO_SITE = "no site"
    ADDRESS_FIRST = "address in place of a vhost"

    # The request. A URL that is no page is counted under its `NotAPage`.
    NO_USABLE_REQUEST = "no usable request"
    NOT_A_GET = "not a GET"
    ROBOTS_TXT = "robots.txt"
    LIKELY_FEED_OR_API = "likely feed or API"

    # The response.
    ERROR = "error"
    REDIRECT = "redirect"
    NOT_A_DOCUMENT = "not a document"

    # The client.
    ROBOT = "robot"
    OUR_OWN_CRAWL = "our own crawl"
    PREFETCH = "prefetch"
    OPTED_OUT = "opted out"

    # Only in an import.
    RECORDED_BY_PIPE = "recorded by the pipe"
    MAY_HAVE_OPTED_OUT = "opted out, or may have"


LineOutcome = Outcome | NotAPage
