"""How a setting is declared, and the list of all those in a section."""

from collections.abc import Callable, Iterator
from dataclasses import Field, dataclass, field, fields, is_dataclass
from enum import Enum, auto
from typing import Any, TypeVar

T = TypeVar("T")


class Shape(Enum):
    VALUE = auto()
    LIST = auto()  # A single value is taken as a list of one.
    MAPPING = auto()  # The converter reads the keys, and the values are text.


@dataclass(frozen=True)
class Spec:
    """
    convert: from YAML text to a value. Raises ValueError with the remedy.
    help: its line in docs/configuration.md, where `see` is a link to more.
    for_apache: Apache has a copy of it, so a change needs `setup` again.
    if_unset: what applies when it has no value.
    """

    convert: Callable[[str], Any]
    help: str
    shape: Shape = Shape.VALUE
    see: str | None = None
    for_apache: bool = False
    if_unset: str = "none"


def setting(default: T, convert: Callable[[str], Any], help: str, **options: Any) -> T:
    """A dataclass field. `options` are the other fields of Spec."""
    spec = Spec(convert, help, **options)
    return field(default_factory=lambda: default, metadata={"spec": spec})


def spec_of(declared: Field[Any]) -> Spec | None:
    return declared.metadata.get("spec")


def settings_in(section: Any, prefix: str = "") -> Iterator[tuple[str, Spec, Any]]:
    """The dotted key, the spec and the value of each setting, also in subsections."""
    for declared in fields(section):
        value = getattr(section, declared.name)
        if spec := spec_of(declared):
            yield prefix + declared.name, spec, value
        elif is_dataclass(value):
            yield from settings_in(value, f"{prefix}{declared.name}.")
