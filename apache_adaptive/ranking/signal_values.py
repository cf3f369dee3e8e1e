"""The candidate pages for a visit, and each signal's value for them.

Serving and weight fitting share this. It is most of a request's time, so it makes few numpy calls.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..snapshots.ranking_model import NO_LANGUAGE, RankingModel
from .signals import (
    HISTORY_SCALE,
    SHARE_SCALE,
    SIGNAL_NAMES,
    SIGNALS,
    Derived,
    FromHistory,
    FromSiteTable,
    FromTable,
    PerPage,
)
from .usage_tables import popular_pages, popular_row
from .visit_lookups import Visit, VisitContext, WeightedRows

# Popular pages are candidates without adding to any signal, so they are summed in a spare row.
_SPARE_ROW = len(SIGNALS)
# On a page that has had no visitors, what is popular must not crowd out what is related.
_MOST_DAMPING = 0.9


class Candidates(NamedTuple):
    """
    pages: (k,). values: (signals, k).
    citable: (signals, k) whether enough is behind a value for a reason to rest on it.
    """

    pages: Ints
    values: Floats
    citable: Flags


class FeatureExtractor:
    """Binds each signal to its part of one model. One that the model lacks stays at zero.

    With `public_only`, the candidates are the suggestible pages in the reader's language.
    """

    def __init__(self, model: RankingModel, public_only: bool) -> None:
        self._model = model
        self._public_only = public_only
        self._offered_in = np.where(model.suggestible & public_only, model.language, NO_LANGUAGE)
        self._popular_start = model.table_starts[popular_pages.__name__]
        # Each entry starts with the signal's position in SIGNALS.
        self._lookups: list[tuple[int, int, Callable[[VisitContext], WeightedRows]]] = []
        self._histories: list[tuple[int, FromHistory]] = []
        page_values: dict[int, Floats] = {}
        self._derived: list[tuple[int, Derived, list[int]]] = []
        for position, signal in enumerate(SIGNALS):
            for source in signal.sources:
                match source:
                    case FromTable(table, rows) | FromSiteTable(table, rows) if (
                        table.__name__ in model.table_starts
                    ):
                        self._lookups.append((position, model.table_starts[table.__name__], rows))
                    case FromHistory():
                        self._histories.append((position, source))
                    case PerPage() if signal.name in model.page_values:
                        page_values[position] = model.page_values[signal.name]
                    case Derived(_, arguments):
                        positions = [SIGNAL_NAMES.index(name) for name in arguments]
                        self._derived.append((position, source, positions))
        self._page_signals = np.array(list(page_values), np.intp)
        self._page_values = np.stack(list(page_values.values()))

    def language_of(self, visit: Visit) -> int:
        """That of the last page read, of those that have one."""
        if not self._public_only:
            return NO_LANGUAGE
        languages = self._model.language.data
        for pages in (visit.current, *reversed(visit.history)):
            for page in reversed(pages):
                if languages[page] != NO_LANGUAGE:
                    return languages[page]
        return 0

    def candidates(self, visit: Visit, language: int, needs_many: bool = False) -> Candidates:
        """The pages of every row that is looked up, but for those of this visit."""
        context = VisitContext(self._model, visit)
        pages, shares, signals = self._gather(context, popular_row(language, needs_many))
        candidates, columns = self._number_pages(pages, context.latest, language)
        width = len(candidates) + 1
        cells = signals * width + columns
        size = (_SPARE_ROW + 1) * width

        sums = np.bincount(cells, np.abs(shares), size).astype(np.float32).reshape(-1, width)
        values = np.log(sums + 1)[:_SPARE_ROW, :-1]
        damping = 1 - _MOST_DAMPING * context.backoff
        values[self._page_signals] = damping * self._page_values.take(candidates, axis=1)
        for position, derived, arguments in self._derived:
            values[position] = derived.function(*[values[argument] for argument in arguments])

        citable = np.zeros(size, dtype=bool)
        citable[cells[shares > 0]] = True
        return Candidates(candidates, values, citable.reshape(-1, width)[:_SPARE_ROW, :-1])

    def _gather(self, context: VisitContext, popular: int) -> tuple[Ints, Floats, Ints]:
        """For each entry that is looked up: its page, its scaled share, and its signal."""
        rows = [self._popular_start + popular]
        signals = [_SPARE_ROW]
        scales = [0.0]
        for position, table_start, choose_rows in self._lookups:
            for row, weight in choose_rows(context):
                rows.append(table_start + row)
                signals.append(position)
                scales.append(weight * SHARE_SCALE)
        own_shares = []
        for position, history in self._histories:
            own_shares.append(history.shares(context))
            signals.append(position)
            scales.append(HISTORY_SCALE)
        pages, shares, lengths = self._model.lists.gather(rows, own_shares)
        repeats = np.array(lengths)
        return pages, shares * np.array(scales).repeat(repeats), np.array(signals).repeat(repeats)

    def _number_pages(self, pages: Ints, seen: list[int], language: int) -> tuple[Ints, Ints]:
        """The distinct pages that may be offered, and each entry's position among them.

        The others all get the position after the last. Unlike np.unique, this does not sort, and
        the array for all the site's pages is touched only where it is needed.
        """
        position_of = np.empty(len(self._offered_in), np.intp)
        entries = np.arange(len(pages))
        position_of[pages] = entries  # One entry of each page wins.
        position_of[np.array(seen, np.intp)] = -1
        distinct = pages[(position_of[pages] == entries) & (self._offered_in[pages] == language)]
        position_of[pages] = len(distinct)
        position_of[distinct] = entries[: len(distinct)]
        return distinct, position_of[pages]
