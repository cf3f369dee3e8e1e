"""What a fetch has found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from ..pages.content import Content


class PageState(StrEnum):
    """Each value completes "The page …" for `explain`."""

    NEW = "has not been fetched yet"
    OPEN = "is open to anonymous visitors"
    NOINDEX = "is marked noindex"
    REDIRECT = "redirects elsewhere"
    LOGIN = "is a login form"
    UTILITY = "is a utility page of its CMS"
    REFUSED = "is refused to anonymous visitors, or is missing"
    NOT_A_DOCUMENT = "is not a document"
    FAILED = "could not be fetched"


@dataclass(frozen=True)
class FetchResult:
    """`links` and `canonical` are names.

    stamps: for a list, what it says of each of its links. See `Listed`.
    may_be_hidden: it is public only if its CMS lists it.
    """

    state: PageState
    links: tuple[str, ...] = ()
    content: Content = field(default_factory=Content)
    canonical: str | None = None
    etag: str = ""
    modified: str = ""
    cms: str = ""
    may_be_hidden: bool = False
    stamps: Mapping[str, int] = field(default_factory=dict)
