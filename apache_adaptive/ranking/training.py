"""From sessions to a ranking model and its weights."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..config import MiningSettings
from ..profiles.fitting import ProfileFit, fit_profiles
from ..profiles.profile import Profiles
from ..profiles.similarity_choice import choose_similarity, page_similarity
from ..sessions import Sessions
from ..snapshots.ranking_model import RankingModel
from .held_out_visits import arrivals, cut_visits
from .model_building import build_model
from .model_inputs import ModelInputs
from .site_structure import SiteStructure
from .usage_counts import UsageCounts
from .weight_fitting import fit_weights
from .weights import BUILT_IN_WEIGHTS

# The weights are fitted on this share of the sessions, the latest.
_HELD_OUT_SHARE = 0.3
# These bound the time that fitting takes.
_MOST_HELD_OUT = 16_000
_MOST_CUT_VISITS = 8000
_MOST_ARRIVALS = 4000
# So that one or two people cannot steer the weights.
_MOST_VISITS_PER_BROWSER = 20
_LEAST_BROWSERS = 10


@dataclass(frozen=True)
class TrainingData:
    """Everything that a model is made from."""

    sessions: Sessions
    counts: UsageCounts
    fit: ProfileFit
    structure: SiteStructure
    settings: MiningSettings

    def model(self) -> RankingModel:
        return self._model(self.counts, np.ones(len(self.sessions), dtype=bool))

    def weights(self) -> Floats:
        """Fitted on the latest visits, against a model that has not seen them."""
        sessions = self.sessions
        held_out_count = min(int(_HELD_OUT_SHARE * len(sessions)), _MOST_HELD_OUT)
        held_out = sessions.by_time()[len(sessions) - held_out_count :]
        if len(np.unique(sessions.browser[held_out])) < _LEAST_BROWSERS:
            return BUILT_IN_WEIGHTS
        rng = np.random.default_rng(0)
        tried = _few_per_browser(sessions, rng.permutation(held_out))
        visits = [
            *islice(cut_visits(sessions, tried, rng), _MOST_CUT_VISITS),
            *islice(arrivals(sessions, tried), _MOST_ARRIVALS),
        ]
        return fit_weights(self._model_without(held_out), visits)

    def _model_without(self, held_out: Ints) -> RankingModel:
        sessions = self.sessions
        is_kept = np.ones(len(sessions), dtype=bool)
        is_kept[held_out] = False
        is_affected = np.isin(sessions.browser, sessions.browser[held_out])
        counts = self.counts.replacing(sessions[is_affected], sessions[is_affected & is_kept])
        return self._model(counts, is_kept)

    def _model(self, counts: UsageCounts, is_included: Flags) -> RankingModel:
        # Each browser counts once, however often it comes.
        _, browser, visits = np.unique(
            self.sessions.browser, return_inverse=True, return_counts=True
        )
        inputs = ModelInputs(
            counts=counts,
            fit=self.fit,
            set_weights=self.fit.per_set(is_included / visits[browser]),
            site=self.structure,
            newest_start=int(self.sessions.start[is_included].max(initial=0)),
        )
        return build_model(inputs, self.settings.fuzzifier)


def fresh_training_data(
    sessions: Sessions, counts: UsageCounts, structure: SiteStructure, settings: MiningSettings
) -> TrainingData:
    """With profiles that owe nothing to an earlier run."""
    covisits = counts.covisits(len(structure.pages))
    name = choose_similarity(settings.similarity, structure.tree, covisits)
    similarity = page_similarity(name, structure.tree, covisits)
    fit = fit_profiles(sessions, structure.pages, similarity, settings, Profiles(), warm=False)
    return TrainingData(sessions, counts, fit, structure, settings)


def _few_per_browser(sessions: Sessions, rows: Ints) -> Ints:
    """Each browser's first few of these sessions, in the same order."""
    by_browser = np.argsort(sessions.browser[rows], kind="stable")
    browsers = sessions.browser[rows[by_browser]]
    rank_within_browser = np.arange(len(rows)) - np.searchsorted(browsers, browsers)
    return rows[np.sort(by_browser[rank_within_browser < _MOST_VISITS_PER_BROWSER])]
