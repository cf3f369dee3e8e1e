"""The pages that may be shown to visitors, as a snapshot carries them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

CLOSED = "a stranger cannot open the home page, so the whole site counts as private"


@dataclass(frozen=True)
class PublicPages:
    """Parallel columns, with the pages nearest the home page first.

    ids: each page's row in the text index.
    proven: the crawl was seen as a stranger. Without that, visitors are shown nothing.
    closed: a stranger cannot open the home page.
    """

    names: tuple[str, ...] = ()
    titles: Sequence[str] = ()
    snippets: Sequence[str] = ()
    ids: tuple[int, ...] = ()
    proven: bool = False
    closed: bool = False
    problem: str | None = None

    @cached_property
    def position(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def position_of_id(self) -> dict[int, int]:
        return dict(zip(self.ids, range(len(self.ids)), strict=True))

    def title_of(self, name: str) -> str | None:
        return self.titles[self.position[name]] if name in self.position else None
