"""Building the ranking model: each table and page value that a signal asks for."""

from itertools import accumulate

import numpy as np

from ..arrays import Ints
from ..snapshots.packed_lists import PackedLists
from ..snapshots.ranking_model import RankingModel
from . import tables
from .model_inputs import ModelInputs
from .signals import SHARE_SCALE, SIGNALS, FromTable, PerPage
from .site_structure import SiteStructure

# Keeps the logarithm of a page that nobody reads within bounds.
_LEAST_SCALED_SHARE = 1e-3
# Pages look alike if their titles and this much of their snippets are the same.
_COMPARED_CHARACTERS = 100


def build_model(inputs: ModelInputs, fuzzifier: float) -> RankingModel:
    matrices = {tables.popular_pages.__name__: tables.popular_pages(inputs)}
    page_values = {}
    for signal in SIGNALS:
        for source in signal.sources:
            if isinstance(source, FromTable) and source.table.__name__ not in matrices:
                matrices[source.table.__name__] = source.table(inputs)
            elif isinstance(source, PerPage):
                scaled = source.shares(inputs) * SHARE_SCALE + _LEAST_SCALED_SHARE
                page_values[signal.name] = np.log(scaled, dtype=np.float32)
    starts = accumulate((matrix.shape[0] for matrix in matrices.values()), initial=0)
    medoids = inputs.fit.medoid_sets[inputs.profiles.positions]
    profile_terms = inputs.fit.space.page_terms(np.arange(inputs.page_count), medoids)
    return RankingModel(
        lists=PackedLists.stacked(list(matrices.values())),
        table_starts=dict(zip(matrices, starts, strict=False)),
        page_values=page_values,
        folder=inputs.folders.of_page,
        pairs=inputs.pairs.keys,
        pair_backoff=tables.pair_backoff(inputs),
        profile_terms=np.stack(profile_terms, axis=1, dtype=np.float32),
        public=inputs.is_public,
        lookalike=_lookalikes(inputs.site),
        fuzzifier=fuzzifier,
    )


def _lookalikes(site: SiteStructure) -> Ints:
    """For each page, the number of the first public page that looks the same."""
    first: dict[tuple[str, str], int] = {}
    originals = []
    numbers = site.public_numbers.tolist()
    for title, snippet, page in zip(site.public.titles, site.public.snippets, numbers, strict=True):
        appearance = (title.casefold(), snippet[:_COMPARED_CHARACTERS].casefold())
        originals.append(first.setdefault(appearance, page))
    lookalike = np.arange(len(site.pages), dtype=np.int32)
    lookalike[site.public_numbers] = originals
    return lookalike
