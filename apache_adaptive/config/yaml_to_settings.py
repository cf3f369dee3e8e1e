"""Checking a YAML document against the schema.

Scalars are converted from their text, so YAML's own guesses (`no` as false, `010` as 8) never
apply, and every message can name its line.
"""

import difflib
from collections.abc import Callable, Iterator
from dataclasses import Field, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

import yaml

from ..errors import ConfigError
from . import converters
from .setting_declaration import Shape, spec_of
from .settings import Settings, Site

_MAY_HOLD_A_PASSWORD = ("store", "engine.url")


def parse_document(content: bytes, file: Path) -> Settings:
    """`file` is named in messages, and relative paths start from its folder."""
    try:
        root = yaml.compose(content, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = "check the quotes, and indent with spaces"
        if "\N{NO-BREAK SPACE}".encode() in content:  # Pasted from a web page, and invisible.
            remedy = "replace the file's no-break spaces with plain ones"
        raise ConfigError(
            f"{file}: is not valid YAML: {error.problem}; {remedy} (line {line})"
        ) from None
    except (yaml.YAMLError, RecursionError):
        raise ConfigError(f"{file}: is not YAML text; save it as UTF-8") from None
    return _Document(file).settings(root) if root else Settings()


def _is_empty(node: yaml.Node) -> bool:
    return node.tag.endswith(":null")


class _Document:
    def __init__(self, file: Path) -> None:
        self._file = file

    def settings(self, root: yaml.Node) -> Settings:
        """Sites come last, as they inherit from the top level wherever they stand in the file."""
        top: Settings = self._section(Settings(), root, "")
        sites: dict[str, Site] = {}
        listed = dict(self._entries(root, "")).get("sites")
        if listed is not None:
            for key, node in self._entries(listed, "sites"):
                name = self._convert(converters.host_name, key, node, "sites")
                sites[name] = self._section(top.site(name), node, f"sites.{key}")
        return replace(top, sites=sites)

    def _section(self, base: Any, node: yaml.Node, where: str) -> Any:
        known = {field.name: field for field in fields(base) if field.name != "name"}
        changes = {}
        for key, value in self._entries(node, where):
            place = f"{where}.{key}".lstrip(".")
            if key not in known:
                close = difflib.get_close_matches(key, known, 1)
                remedy = f"did you mean {close[0]}?" if close else f"use {', '.join(known)}"
                self._fail(value, place, f"is not a setting; {remedy}")
            if place != "sites" and not _is_empty(value):
                changes[key] = self._value(known[key], getattr(base, key), value, place)
        return replace(base, **changes)

    def _value(self, field: Field[Any], current: Any, node: yaml.Node, where: str) -> Any:
        if is_dataclass(current):
            return self._section(current, node, where)
        spec = spec_of(field)
        if spec is None:  # One of the words.
            return self._scalar(str, node, where)
        match spec.shape:
            case Shape.VALUE:
                return self._scalar(spec.convert, node, where)
            case Shape.LIST:
                items = node.value if isinstance(node, yaml.SequenceNode) else [node]
                return tuple(self._scalar(spec.convert, item, where) for item in items)
            case Shape.MAPPING:
                return {
                    self._convert(spec.convert, key, value, where): self._scalar(str, value, where)
                    for key, value in self._entries(node, where)
                }

    def _scalar(self, read: Callable[[str], Any], node: yaml.Node, where: str) -> Any:
        if not isinstance(node, yaml.ScalarNode):
            self._fail(node, where, "takes a single value; quote text that has { } or [ ] in it")
        value = self._convert(read, node.value.strip(), node, where)
        if isinstance(value, Path):
            return self._file.absolute().parent / value
        return value

    def _convert(self, read: Callable[[str], Any], text: str, node: yaml.Node, where: str) -> Any:
        try:
            return read(text)
        except ValueError as error:
            shown = "the value" if where.endswith(_MAY_HOLD_A_PASSWORD) else f'"{text}"'
            self._fail(node, where, f"{shown} {error}")

    def _entries(self, node: yaml.Node, where: str) -> Iterator[tuple[str, yaml.Node]]:
        if _is_empty(node):
            return
        if not isinstance(node, yaml.MappingNode):
            self._fail(node, where or "top level", "takes lines of the form `key: value`")
        seen = set()
        for key_node, value in node.value:
            key = self._scalar(str.lower, key_node, where)
            if key in seen:
                self._fail(key_node, f"{where}.{key}".lstrip("."), "is set twice; keep one")
            seen.add(key)
            yield key, value

    def _fail(self, node: yaml.Node, where: str, problem: str) -> NoReturn:
        raise ConfigError(f"{self._file}: {where}: {problem} (line {node.start_mark.line + 1})")
