"""The pages that the crawl has found public. `visibility.py` says which may be shown now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..analysis.kinds import Kind
from ..arrays import Flags, Floats, Ints

# The columns of PublicPages, other than `names` and `ids`.
TEXT_COLUMNS = ("titles", "snippets", "languages", "pictures", "categories", "chapters")
NUMBER_COLUMNS = ("confirmed", "days", "kinds", "translation_sets", "next_ids", "digests")
NO_NEXT = -1


def _empty() -> Any:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class PublicPages:
    """Parallel columns, with the pages nearest the home page first.

    ids: each page's row in the text index.
    confirmed: when a fetch last found each page open, in seconds since 1970.
    kinds: each one's Kind. languages: codes such as `pt`, or empty.
    days: their dates, as days since 1970, or NaN. pictures: URLs on the site, or empty.
    categories: one a line. chapters: in a manual, the title of the page above it.
    translation_sets: a number that a page shares with its translations.
    next_ids: the id of the page that it names as the next, or 0.
    digests: a number that changes with what the page is about.

    `originals` is no column. For the name of each copy, it has that of the listed page.
    """

    names: Sequence[str] = ()
    ids: Sequence[int] = ()
    titles: Sequence[str] = ()
    snippets: Sequence[str] = ()
    languages: Sequence[str] = ()
    pictures: Sequence[str] = ()
    categories: Sequence[str] = ()
    chapters: Sequence[str] = ()
    confirmed: Floats = field(default_factory=_empty)
    days: Floats = field(default_factory=_empty)
    kinds: Ints = field(default_factory=_empty)
    translation_sets: Ints = field(default_factory=_empty)
    next_ids: Ints = field(default_factory=_empty)
    digests: Ints = field(default_factory=_empty)
    originals: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def is_article(self) -> Flags:
        return self.kinds == Kind.ARTICLE

    @cached_property
    def is_suggestible(self) -> Flags:
        """The articles, unless the site has nothing but listings."""
        return self.is_article if self.is_article.any() else np.ones_like(self.is_article)

    @cached_property
    def position(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def position_of_id(self) -> dict[int, int]:
        return dict(zip(self.ids, range(len(self.ids)), strict=True))

    @cached_property
    def next_positions(self) -> Ints:
        """For each page, the position of the one that it names as the next, or NO_NEXT."""
        position = self.position_of_id
        return np.array([position.get(each, NO_NEXT) for each in self.next_ids.tolist()], int)

    def date(self, at: int) -> str:
        """As YYYY-MM-DD, or empty."""
        return "" if np.isnan(self.days[at]) else str(np.datetime64(int(self.days[at]), "D"))

    def only(self, positions: Sequence[int]) -> "PublicPages":
        columns = {name: getattr(self, name)[list(positions)] for name in NUMBER_COLUMNS}
        for name in ("names", "ids", *TEXT_COLUMNS):
            column = getattr(self, name)
            columns[name] = [column[at] for at in positions]
        return PublicPages(**columns, originals=self.originals)
