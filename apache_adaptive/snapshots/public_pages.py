"""The pages that the crawl has found public. `visibility.py` says which may be shown now."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..arrays import Floats


@dataclass(frozen=True)
class PublicPages:
    """Parallel columns, with the pages nearest the home page first.

    ids: each page's row in the text index.
    confirmed: when a fetch last found each page open, in seconds since 1970.
    """

    names: Sequence[str] = ()
    titles: Sequence[str] = ()
    snippets: Sequence[str] = ()
    ids: Sequence[int] = ()
    confirmed: Floats = field(default_factory=lambda: np.zeros(0))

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
        )
