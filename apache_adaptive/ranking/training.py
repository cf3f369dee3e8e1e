"""From sessions to a ranking model and its weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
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
from .model_building import ModelBuilder
from .model_inputs import ModelInputs
from .site_structure import SiteStructure
from .time_steps import Step, latest_steps
from .usage_counts import UsageCounts
from .weight_fitting import HeldOutStep, fit_weights
from .weights import BUILT_IN_WEIGHTS

# The weights are fitted on this share of the sessions, the latest.
_HELD_OUT_SHARE = 0.3
# These bound the time that fitting takes.
_MOST_HELD_OUT = 16_000
_MOST_STEPS = 24
_SIZE_OF_ALL_STEPS = 600_000  # Each step makes a model, whose size is its sessions and pages.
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
        """Fitted as they are used: the latest visits, each against a model made just before it."""
        sessions = self.sessions
        count = min(int(_HELD_OUT_SHARE * len(sessions)), _MOST_HELD_OUT)
        if count < _LEAST_BROWSERS:
            return BUILT_IN_WEIGHTS
        size = len(sessions) + len(self.structure.pages)
        steps = latest_steps(sessions, count, min(_MOST_STEPS, _SIZE_OF_ALL_STEPS // size))
        tried = np.concatenate([step.tried for step in steps])
        if len(np.unique(sessions.browser[tried])) < _LEAST_BROWSERS:
            return BUILT_IN_WEIGHTS
        return fit_weights(self._held_out_steps(steps, tried), self.structure.is_crawled)

    def _held_out_steps(self, steps: Sequence[Step], tried: Ints) -> Iterator[HeldOutStep]:
        sessions, is_answer = self.sessions, self.structure.is_answer
        rng = np.random.default_rng(0)
        tried = _few_per_browser(sessions, rng.permutation(tried))
        visits = [
            *islice(cut_visits(sessions, tried, is_answer, rng), _MOST_CUT_VISITS),
            *islice(arrivals(sessions, tried, is_answer), _MOST_ARRIVALS),
        ]
        # Going back in time, each step takes some more sessions out of the counts.
        counts, was_known = self.counts, np.ones(len(sessions), dtype=bool)
        for step in reversed(steps):
            is_known = np.zeros_like(was_known)
            is_known[step.known] = True
            is_taken_out = was_known & ~is_known
            is_affected = np.isin(sessions.browser, sessions.browser[is_taken_out])
            counts = counts.replacing(
                sessions[is_affected & was_known], sessions[is_affected & is_known]
            )
            own_visits = [each for each in visits if is_taken_out[each.session]]
            yield HeldOutStep(self._model(counts, is_known), own_visits)
            was_known = is_known

    def _model(self, counts: UsageCounts, is_included: Flags) -> RankingModel:
        inputs = ModelInputs(
            counts=counts,
            fit=self.fit,
            set_weights=self.fit.per_set(is_included / self._visits_of_browser),
            site=self.structure,
            newest_start=int(self.sessions.start[is_included].max(initial=0)),
        )
        return self._builder.build(inputs)

    @cached_property
    def _builder(self) -> ModelBuilder:
        return ModelBuilder(self.structure, self.fit, self.settings.fuzzifier)

    @cached_property
    def _visits_of_browser(self) -> Ints:
        """For each session. A browser counts once, however often it comes."""
        _, browser, visits = np.unique(
            self.sessions.browser, return_inverse=True, return_counts=True
        )
        return visits[browser]


def fresh_training_data(
    sessions: Sessions, counts: UsageCounts, structure: SiteStructure, settings: MiningSettings
) -> TrainingData:
    """With profiles that owe nothing to an earlier run."""
    covisits = counts.covisits(len(structure.pages))
    name = choose_similarity(settings.similarity, structure.tree, covisits, structure.related)
    similarity = page_similarity(name, structure.tree, covisits, structure.related)
    fit = fit_profiles(sessions, structure.pages, similarity, settings, Profiles(), warm=False)
    return TrainingData(sessions, counts, fit, structure, settings)


def _few_per_browser(sessions: Sessions, rows: Ints) -> Ints:
    """Each browser's first few of these sessions, in the same order."""
    by_browser = np.argsort(sessions.browser[rows], kind="stable")
    browsers = sessions.browser[rows[by_browser]]
    rank_within_browser = np.arange(len(rows)) - np.searchsorted(browsers, browsers)
    return rows[np.sort(by_browser[rank_within_browser < _MOST_VISITS_PER_BROWSER])]
