"""A search result, whichever engine found it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """`title` and `snippet` are plain text."""

    url: str
    title: str
    snippet: str
