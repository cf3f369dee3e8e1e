"""From sessions to a model: similarity, audiences, lists and weights."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..arrays import Flags, Floats
from ..config import MiningSettings
from ..model.audiences import Audiences, find_audiences
from ..model.building import Structure, build_model
from ..model.cases import arrivals, cut_visits
from ..model.evidence import Evidence
from ..model.features import Model
from ..model.profile import Profiles
from ..model.ranker import BUILT_IN_WEIGHTS
from ..model.space import PageSimilarity
from ..model.training import fit_weights
from ..model.tree import PathSimilarity
from ..model.usage import UsageSimilarity, tree_is_telling
from ..sessions import Sessions

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.3, 16_000
_CASES_PER_KIND, _CASES_PER_BROWSER = 8000, 20
# With fewer, the weights would follow the habits of one or two people.
_LEAST_BROWSERS = 10


def choose_similarity(setting: str, evidence: Evidence, structure: Structure) -> str:
    if setting != "auto":
        return setting
    covisits = evidence.later.matrix(len(structure.pages))
    return "path" if tree_is_telling(structure.tree, covisits) else "usage"


def page_similarity(name: str, evidence: Evidence, structure: Structure) -> PageSimilarity:
    if name == "path":
        return PathSimilarity(structure.tree)
    return UsageSimilarity(evidence.later.matrix(len(structure.pages)))


@dataclass(frozen=True)
class Lesson:
    """Everything that a model is made from."""

    sessions: Sessions
    evidence: Evidence
    audiences: Audiences
    structure: Structure
    settings: MiningSettings

    def model(self) -> Model:
        return self._model(self.evidence, np.ones(len(self.sessions), dtype=bool))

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
        evidence = self.evidence.replacing(sessions[theirs], sessions[theirs & earlier])
        # A few visits per browser, so that nobody can steer the weights.
        latest = rng.permutation(latest)
        order = np.argsort(browser := sessions.browser[latest], kind="stable")
        nth = np.arange(count) - np.searchsorted(browser[order], browser[order])
        latest = latest[np.sort(order[nth < _CASES_PER_BROWSER])]
        cases = (
            *islice(cut_visits(sessions, latest, rng), _CASES_PER_KIND),
            *islice(arrivals(sessions, latest), _CASES_PER_KIND // 2),
        )
        return fit_weights(self._model(evidence, earlier), cases)

    def _model(self, evidence: Evidence, included: Flags) -> Model:
        _, browser, visits = np.unique(
            self.sessions.browser, return_inverse=True, return_counts=True
        )
        # Each browser counts once, however often it comes.
        counted = self.audiences.per_set(included / visits[browser])
        newest = int(self.sessions.start[included].max(initial=0))
        return build_model(
            evidence, self.audiences, counted, self.structure, self.settings.fuzzifier, newest
        )


def fresh_lesson(
    sessions: Sessions, evidence: Evidence, structure: Structure, settings: MiningSettings
) -> Lesson:
    """Owes nothing to an earlier run."""
    kind = choose_similarity(settings.similarity, evidence, structure)
    similarity = page_similarity(kind, evidence, structure)
    audiences = find_audiences(sessions, structure.pages, similarity, settings, Profiles(), False)
    return Lesson(sessions, evidence, audiences, structure, settings)
