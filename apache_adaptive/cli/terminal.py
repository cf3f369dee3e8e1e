"""Reading from and writing to the terminal. Results go to stdout, and messages to stderr."""

import json
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import click

from ..errors import InputError

T = TypeVar("T")


def print_json(value: object) -> None:
    print(json.dumps(value), flush=True)


def say(message: str) -> None:
    click.echo(message, err=True)


def printable(text: str) -> str:
    """Text from pages and logs must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else "\ufffd" for character in text)


def json_lines(read: Callable[[Any], T], shape: str) -> Iterator[T]:
    """Standard input, line by line. `read` raises ValueError or TypeError on a wrong shape."""
    for number, line in enumerate(sys.stdin.buffer, 1):
        if line.strip():
            try:
                yield read(json.loads(line))
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
                raise InputError(f"line {number}: {error}; each line must be {shape}") from None
