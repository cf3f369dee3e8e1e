"""The report's templates, and how they write numbers and dates."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def render_template(name: str, **values: object) -> str:
    return _templates().get_template(name).render(values)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(number="{:,}".format, counted=_counted, percent=_percent, date=_date)
    return templates


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _percent(share: float) -> str:
    if 0 < share < 0.001:
        return "<0.1%"
    if 0 < round(share, 3) < 0.1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def _date(seconds: float, pattern: str = "%-d %B %Y") -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime(pattern)
