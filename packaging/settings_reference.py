"""Rewrites the tables in docs/configuration.md from the schema. `make docs` runs it.

Each table follows a comment that lists the sections in it, such as <!-- settings: pages crawl -->.
"""

import re
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from apache_adaptive.config import Settings, Site, converters
from apache_adaptive.config.setting_declaration import Spec, settings_in

PAGE = Path(__file__).parents[1] / "docs" / "configuration.md"
_TABLE = re.compile(r"^<!-- settings: (?P<sections>.*) -->\n\n(?:\|.*\n)*", re.MULTILINE)


def all_settings() -> list[tuple[str, Spec, Any]]:
    """The top level's, and those that only a site has."""
    listed = list(settings_in(Settings()))
    inherited = {key for key, _, _ in listed}
    for key, spec, default in settings_in(Site()):
        if key not in inherited:
            listed.append((f"sites.NAME.{key}", spec, default))
    return listed


def with_tables(text: str) -> str:
    return _TABLE.sub(lambda match: _table(match["sections"]), text)


def _table(sections: str) -> str:
    lines = [f"<!-- settings: {sections} -->", "", "| Key | Default | Meaning |", "|---|---|---|"]
    for section in sections.split():
        for key, spec, default in all_settings():
            if key.partition(".")[0] == section:
                lines.append(f"| `{key}` | {_default_text(spec, default)} | {_help_text(spec)} |")
    return "\n".join(lines) + "\n"


def _default_text(spec: Spec, default: Any) -> str:
    if default in (None, (), {}) or is_dataclass(default):
        return spec.if_unset
    if spec.convert in (converters.duration, converters.engine_timeout):
        unit = [unit for unit in "smhd" if default % converters.UNITS[unit] == 0][-1]
        return f"{default // converters.UNITS[unit]}{unit}"
    if isinstance(default, bool):
        return str(default).lower()
    if isinstance(default, float):
        return f"{default:g}"
    if isinstance(default, tuple):
        return f"[{', '.join(default)}]"
    return str(default)


def _help_text(spec: Spec) -> str:
    text = spec.help
    if spec.for_apache:
        text = f"(Apache) {text}"
    if spec.see:
        text = f"{text} ([more]({spec.see}))"
    return text


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text()))
