"""A report as HTML, JSON or CSV."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import NamedTuple

from ..config import UNNAMED_SITE
from ..evaluation.baselines import MOST_POPULAR
from ..evaluation.replay import LEAST_SESSIONS, OURS
from . import charts
from .clicks import ClickComparison
from .contents import MissingLink, PageShare, ProfileSummary, Report
from .page_visibility import Naming
from .profile_trends import Direction
from .templating import render_template

# A spreadsheet may also start a cell after a semicolon or a tab, whatever the quotes say.
_FORMULA_START = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[-=+@＝＋－＠])")
_MOST_LINKS = 10


class _ProfileLink(NamedTuple):
    profile: ProfileSummary
    link: MissingLink


def as_html(report: Report, downloads: bool = False) -> str:
    """One page that needs no other file. `downloads` adds links to the live view's exports."""
    links = [_ProfileLink(each, link) for each in report.profiles for link in each.missing_links]
    links.sort(key=lambda each: -each.link.visitors)
    return render_template(
        "report.html",
        report=report,
        site=None if report.site == UNNAMED_SITE else report.site,
        links=links[:_MOST_LINKS],
        downloads=downloads,
        charts=charts,
        our_method=OURS,
        popular_method=MOST_POPULAR,
        least_sessions=LEAST_SESSIONS,
        ClickComparison=ClickComparison,
        Direction=Direction,
        Naming=Naming,
    )


def as_json(report: Report) -> str:
    return json.dumps(asdict(report), allow_nan=False) + "\n"


_COLUMNS: dict[str, Callable[[ProfileSummary], object]] = {
    "id": lambda profile: profile.id,
    "label": lambda profile: profile.label,
    "sessions": lambda profile: profile.sessions,
    "visitors": lambda profile: profile.visitors,
    "share": lambda profile: profile.share,
    "trend": lambda profile: profile.trend and profile.trend.direction,
    "share_before": lambda profile: profile.trend and profile.trend.before,
    "share_after": lambda profile: profile.trend and profile.trend.after,
    "pages_per_session": lambda profile: profile.pages_per_session,
    "intra": lambda profile: profile.intra,
    "inter": lambda profile: profile.inter,
    "top_pages": lambda profile: _paths(profile.top_pages),
    "entry_pages": lambda profile: _paths(profile.entry_pages),
    "exit_pages": lambda profile: _paths(profile.exit_pages),
    "typical_path": lambda profile: (
        profile.typical_path and " ".join(page.path for page in profile.typical_path.pages)
    ),
}


def as_csv(report: Report) -> str:
    """One row for each profile."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    writer.writerows([_cell(read(each)) for read in _COLUMNS.values()] for each in report.profiles)
    return text.getvalue()


def _paths(pages: Sequence[PageShare]) -> str:
    return " ".join(each.page.path for each in pages)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA_START.sub(r"\1'", value)
    return round(value, 4) if isinstance(value, float) else value


FORMATS: dict[str, Callable[[Report], str]] = {"html": as_html, "json": as_json, "csv": as_csv}
