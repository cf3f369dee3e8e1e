"""From sessions to a model: similarity, audiences, lists and weights."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..arrays import Flags, Floats
from ..config import MiningSettings
from ..profiles.fitting import ProfileFit, fit_profiles
from ..profiles.profile import Profiles
from ..profiles.similarity_choice import choose_similarity, page_similarity
from ..sessions import Sessions
from ..snapshots.ranking_model import RankingModel
from .building import build_model
from .held_out_visits import arrivals, cut_visits
from .ranker import BUILT_IN_WEIGHTS
from .site_structure import SiteStructure
from .usage_counts import UsageCounts
from .weight_fitting import fit_weights

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.3, 16_000
_CASES_PER_KIND, _CASES_PER_BROWSER = 8000, 20
# With fewer, the weights would follow the habits of one or two people.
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
        sessions, rng = self.sessions, np.random.default_rng(0)
        count = min(int(_HELD_OUT_SHARE * len(sessions)), _MOST_HELD_OUT)
        latest = sessions.by_time()[len(sessions) - count :]
        if len(np.unique(sessions.browser[latest])) < _LEAST_BROWSERS:
            return BUILT_IN_WEIGHTS
        earlier = np.ones(len(sessions), dtype=bool)
        earlier[latest] = False
        theirs = np.isin(sessions.browser, sessions.browser[latest])
        counts = self.counts.replacing(sessions[theirs], sessions[theirs & earlier])
        # A few visits per browser, so that nobody can steer the weights.
        latest = rng.permutation(latest)
        order = np.argsort(browser := sessions.browser[latest], kind="stable")
        nth = np.arange(count) - np.searchsorted(browser[order], browser[order])
        latest = latest[np.sort(order[nth < _CASES_PER_BROWSER])]
        cases = (
            *islice(cut_visits(sessions, latest, rng), _CASES_PER_KIND),
            *islice(arrivals(sessions, latest), _CASES_PER_KIND // 2),
        )
        return fit_weights(self._model(counts, earlier), cases)

    def _model(self, counts: UsageCounts, included: Flags) -> RankingModel:
        _, browser, visits = np.unique(
            self.sessions.browser, return_inverse=True, return_counts=True
        )
        # Each browser counts once, however often it comes.
        counted = self.fit.per_set(included / visits[browser])
        newest = int(self.sessions.start[included].max(initial=0))
        return build_model(
            counts, self.fit, counted, self.structure, self.settings.fuzzifier, newest
        )


def fresh_training_data(
    sessions: Sessions, counts: UsageCounts, structure: SiteStructure, settings: MiningSettings
) -> TrainingData:
    """Owes nothing to an earlier run."""
    covisits = counts.later.matrix(len(structure.pages))
    kind = choose_similarity(settings.similarity, structure.tree, covisits)
    similarity = page_similarity(kind, structure.tree, covisits)
    fit = fit_profiles(sessions, structure.pages, similarity, settings, Profiles(), False)
    return TrainingData(sessions, counts, fit, structure, settings)
