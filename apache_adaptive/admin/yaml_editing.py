"""Adding to config.yaml as text, so that the operator's comments and layout survive."""

import re
import textwrap
from collections.abc import Mapping

import yaml

from ..errors import ConfigError


def has_section(text: str, name: str) -> bool:
    return bool(re.search(rf"(?mi)^{name}\s*:", text))


def with_entries(text: str, section: str, entries: Mapping[str, object]) -> str:
    """`entries` are added under the top-level key `section`, which is made if need be."""
    if not entries:
        return text
    added = yaml.safe_dump(dict(entries), sort_keys=False)
    if not has_section(text, section):
        return f"{text.rstrip()}\n\n{section}:\n{textwrap.indent(added, '  ')}".lstrip()
    heading = re.search(rf"(?mi)^{section}\s*: *(?:#.*)?$", text)
    if not heading:
        raise ConfigError(f"`{section}` is written on one line; add this to it by hand:\n{added}")
    rest = text[heading.end() :]
    first_entry = re.search(r"(?m)^( *)[^#\s]", rest)
    indent = first_entry[1] if first_entry else ""
    added = textwrap.indent(added, indent or "  ").rstrip()
    return f"{text[: heading.end()]}\n{added}" + (rest or "\n")
