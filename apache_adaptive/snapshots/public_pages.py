"""The pages that the crawl has found public. `visibility.py` says which may be shown now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..analysis.kinds import Kind
from ..arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class PublicPages:
    """Parallel columns, with the pages nearest the home page first.

    ids: each page's row in the text index.
    confirmed: when a fetch last found each page open, in seconds since 1970.
    kinds: each one's Kind. languages: codes such as `pt`, or empty.
    dates: as YYYY-MM-DD, or empty. pictures: URLs on the site, or empty.
    translation_sets: a number that a page shares with its translations.

    `originals` is no column. For the name of each copy, it has that of the listed page.
    """

    names: Sequence[str] = ()
    titles: Sequence[str] = ()
    snippets: Sequence[str] = ()
    ids: Sequence[int] = ()
    confirmed: Floats = field(default_factory=lambda: np.zeros(0))
    kinds: Ints = field(default_factory=lambda: np.zeros(0, np.int8))
    languages: Sequence[str] = ()
    dates: Sequence[str] = ()
    pictures: Sequence[str] = ()
    translation_sets: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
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

    def only(self, positions: Sequence[int]) -> "PublicPages":
        return PublicPages(
            names=[self.names[at] for at in positions],
            titles=[self.titles[at] for at in positions],
            snippets=[self.snippets[at] for at in positions],
            ids=[self.ids[at] for at in positions],
            confirmed=self.confirmed[list(positions)],
            kinds=self.kinds[list(positions)],
            languages=[self.languages[at] for at in positions],
            dates=[self.dates[at] for at in positions],
            pictures=[self.pictures[at] for at in positions],
            translation_sets=self.translation_sets[list(positions)],
            originals=self.originals,
        )
