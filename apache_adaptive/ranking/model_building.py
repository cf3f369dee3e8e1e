"""Building the ranking model: each table and page value that a signal asks for."""

from itertools import accumulate

import numpy as np

from ..arrays import Floats, Sparse
from ..profiles.fitting import ProfileFit
from ..snapshots.packed_lists import PackedLists
from ..snapshots.ranking_model import RankingModel
from . import usage_tables
from .lookalikes import lookalikes, series
from .model_inputs import ModelInputs
from .signals import SIGNALS, FromSiteTable, FromTable, PerPage
from .site_structure import SiteStructure


class ModelBuilder:
    """Makes models of one site at several moments, and what they have in common only once."""

    def __init__(self, site: SiteStructure, fit: ProfileFit, fuzzifier: float) -> None:
        self._site = site
        self._fuzzifier = fuzzifier
        sources = [source for signal in SIGNALS for source in signal.sources]
        of_site = [each.table for each in sources if isinstance(each, FromSiteTable)]
        self._site_tables = {table.__name__: table(site) for table in dict.fromkeys(of_site)}
        of_usage = [each.table for each in sources if isinstance(each, FromTable)]
        self._usage_tables = dict.fromkeys([usage_tables.popular_pages, *of_usage])
        self._lookalike, self._series = lookalikes(site), series(site)
        profile_terms = fit.space.page_terms(np.arange(len(site.pages)), fit.medoid_sets)
        self._profile_terms = np.stack(profile_terms, axis=1, dtype=np.float32)

    def build(self, inputs: ModelInputs) -> RankingModel:
        matrices: dict[str, Sparse] = {each.__name__: each(inputs) for each in self._usage_tables}
        matrices |= self._site_tables
        starts = accumulate((matrix.shape[0] for matrix in matrices.values()), initial=0)
        return RankingModel(
            lists=PackedLists.stacked(list(matrices.values())),
            table_starts=dict(zip(matrices, starts, strict=False)),
            page_values=_page_values(inputs),
            folder=inputs.folders.of_page,
            pairs=inputs.pairs.keys,
            pair_backoff=usage_tables.pair_backoff(inputs),
            page_backoff=usage_tables.page_backoff(inputs),
            profile_terms=self._profile_terms.take(inputs.profiles.positions, axis=2),
            suggestible=self._site.is_suggestible,
            language=self._site.languages,
            lookalike=self._lookalike,
            series=self._series,
            fuzzifier=self._fuzzifier,
        )


def _page_values(inputs: ModelInputs) -> dict[str, Floats]:
    return {
        signal.name: source.values(inputs).astype(np.float32)
        for signal in SIGNALS
        for source in signal.sources
        if isinstance(source, PerPage)
    }
