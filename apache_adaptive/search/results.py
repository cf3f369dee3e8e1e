"""A search result, whichever engine found it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    """`title` and `snippet` are plain text."""

    url: str
    title: str
    snippet: str


@dataclass(frozen=True)
class Hit(Result):
    """A result with its score, which only orders the results of one search."""

    score: float
