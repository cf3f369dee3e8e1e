"""What a report says. Every format is made from this, and nothing in it points to one visitor."""

from dataclasses import dataclass

from ..evaluation.replay import Evaluation
from ..health.overall import Health
from ..profiles.profile import Prefix
from .clicks import Clicks
from .page_visibility import Naming, Page
from .profile_trends import Timeline, Trend


@dataclass(frozen=True)
class PageShare:
    """`share` is of the profile's sessions."""

    page: Page
    sessions: int
    share: float


@dataclass(frozen=True)
class TypicalPath:
    """Pages that this many visitors opened one straight after another."""

    pages: tuple[Page, ...]
    visitors: int


@dataclass(frozen=True)
class MissingLink:
    """`visitors` entered at `source` and took several clicks to `target`; `clicks` is the mean."""

    source: Page
    target: Page
    visitors: int
    clicks: float


@dataclass(frozen=True)
class ProfileSummary:
    """One profile.

    share: of all sessions. single_page: the share of its sessions that saw only one page.
    distances: the mean distance to the sessions of each profile, in the report's order.
    """

    id: int
    label: str
    sessions: int
    visitors: int
    share: float
    trend: Trend | None
    pages_per_session: float
    single_page: float
    top_pages: tuple[PageShare, ...]
    entry_pages: tuple[PageShare, ...]
    exit_pages: tuple[PageShare, ...]
    typical_path: TypicalPath | None
    missing_links: tuple[MissingLink, ...]
    prefixes: tuple[Prefix, ...]
    intra: float
    inter: float | None
    distances: tuple[float, ...]


@dataclass(frozen=True)
class Filtered:
    """`lines` counts skipped log lines by reason, for the whole server; `sessions`, by rule."""

    lines_read: int
    lines: dict[str, int]
    sessions: dict[str, int]


@dataclass(frozen=True)
class Report:
    """Times are seconds since 1970.

    unassigned: the sessions in no profile, or in one too small to be shown.
    evaluated_sessions: how many of the sessions `evaluation` replayed.
    """

    site: str
    made: float
    first_day: int | None
    last_day: int | None
    sessions: int
    visitors: int
    page_views: int
    unassigned: int
    min_visitors: int
    naming: Naming
    profiles: tuple[ProfileSummary, ...]
    timeline: Timeline | None
    filtered: Filtered
    evaluation: Evaluation | None
    evaluated_sessions: int
    clicks: Clicks
    health: Health
