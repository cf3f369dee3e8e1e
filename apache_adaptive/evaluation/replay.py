"""Replaying a site's own log in steps: learn from all before each, and predict its visits."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from ..arrays import Floats
from ..backend import open_store
from ..config import MiningSettings, Settings, Site
from ..errors import InputError
from ..mining.corpus_cache import current_corpus
from ..ranking.held_out_visits import HeldOutVisit, arrivals, cut_visits
from ..ranking.ranker import Ranker
from ..ranking.site_structure import SiteStructure, structure_of
from ..ranking.time_steps import Step, latest_steps
from ..ranking.training import fresh_training_data
from ..ranking.usage_counts import UsageCounts
from ..ranking.weights import PROFILE_ONLY_WEIGHTS
from ..sessions import Sessions
from ..snapshots.visibility import visibility_for_commands
from .baselines import TOP, Method, simple_baselines

OURS = "apache-adaptive"
LEAST_SESSIONS = 20
# So many standard errors to either side make a 95% confidence interval.
Z_95 = 1.96

_MOST_CASES = 10_000
_MOST_STEPS = 10
# Each step mines afresh, so a large log gets fewer.
_SESSIONS_IN_ALL_STEPS = 180_000
_TRAINING_SHARE = 0.8
_DISCOUNTS = 1 / np.log2(np.arange(2, TOP + 2))


@dataclass(frozen=True)
class Score:
    """A mean, and half the width of its 95% confidence interval."""

    mean: float
    margin: float


@dataclass(frozen=True)
class MethodScores:
    """`coverage` is the share of the training pages that the method ever suggested."""

    method: str
    next: Score | None
    rest: Score | None
    returning: Score | None
    coverage: float


@dataclass(frozen=True)
class Evaluation:
    """`training_sessions` is how many came before the first step."""

    training_sessions: int
    steps: int
    cuts: int
    arrivals: int
    rows: tuple[MethodScores, ...]


@dataclass
class _Tally:
    """One method's outcomes in each case so far, and every page that it has suggested."""

    next: list[float] = field(default_factory=list)
    rest: list[float] = field(default_factory=list)
    returning: list[float] = field(default_factory=list)
    suggested: set[int] = field(default_factory=set)

    def add(self, case: HeldOutVisit, ranked: list[int]) -> None:
        if case.visit.current:
            self.next.append(reciprocal_rank(ranked, case.wanted[0]))
            self.rest.append(ndcg(ranked, case.wanted))
        else:
            self.returning.append(ndcg(ranked, case.wanted))
        self.suggested.update(ranked)

    def scores(self, method: str, known: set[int]) -> MethodScores:
        return MethodScores(
            method=method,
            next=_score(self.next),
            rest=_score(self.rest),
            returning=_score(self.returning),
            coverage=len(known & self.suggested) / max(1, len(known)),
        )


def evaluate_site(settings: Settings, site: Site) -> Evaluation:
    with closing(open_store(settings)) as store:
        corpus = current_corpus(settings, site, store)
    visibility = visibility_for_commands(settings, site)
    structure = structure_of(corpus.pages, site, visibility, settings.site_dir(site.name))
    steps = rolling_steps(corpus.sessions, _MOST_STEPS)
    return evaluate(corpus.sessions, steps, structure, site.mining, _MOST_CASES)


def rolling_steps(sessions: Sessions, most_steps: int) -> list[Step]:
    if len(sessions) < LEAST_SESSIONS:
        raise InputError(f"{len(sessions)} sessions are too few to evaluate; import more logs")
    count = len(sessions) - int(_TRAINING_SHARE * len(sessions))
    return latest_steps(sessions, count, min(most_steps, _SESSIONS_IN_ALL_STEPS // len(sessions)))


def evaluate(
    sessions: Sessions,
    steps: Sequence[Step],
    structure: SiteStructure,
    settings: MiningSettings,
    most_cases: int,
    more_methods: Callable[[Sessions], Mapping[str, Method]] = lambda _: {},
) -> Evaluation:
    """Models see only a step's known sessions; a visitor's history, only their earlier visits."""
    rng = np.random.default_rng(0)
    is_answer, per_step = structure.is_answer, most_cases // len(steps)
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    known: set[int] = set()
    for step in steps:
        training = sessions[np.sort(step.known)]
        known.update(np.unique(training.pages[is_answer[training.pages]]).tolist())
        tried = rng.permutation(step.tried)
        cases = [
            *islice(cut_visits(sessions, tried, is_answer, rng), per_step),
            *islice(arrivals(sessions, tried, is_answer), per_step),
        ]
        methods = _own_methods(training, structure, settings)
        methods |= simple_baselines(training, structure)
        methods |= more_methods(training)
        for name, method in methods.items():
            tally = tallies[name]
            for case in cases:
                tally.add(case, method(case))
    rows = tuple(tally.scores(name, known) for name, tally in tallies.items())
    ours = tallies[OURS]
    return Evaluation(len(steps[0].known), len(steps), len(ours.next), len(ours.returning), rows)


def _own_methods(
    training: Sessions, structure: SiteStructure, settings: MiningSettings
) -> dict[str, Method]:
    counts = UsageCounts.of(training, int(training.start.max()), settings.half_life)
    data = fresh_training_data(training, counts, structure, settings)
    model = data.model()

    def method(weights: Floats) -> Method:
        ranker = Ranker(model, weights, public_only=structure.is_crawled)
        return lambda case: [found.page for found in ranker.rank(case.visit, TOP)]

    return {OURS: method(data.weights()), "Profiles only": method(PROFILE_ONLY_WEIGHTS)}


def reciprocal_rank(ranked: Sequence[int], wanted: int) -> float:
    return 1 / (ranked.index(wanted) + 1) if wanted in ranked else 0.0


def ndcg(ranked: Sequence[object], wanted: Sequence[object], top: int = TOP) -> float:
    gained = sum(_DISCOUNTS[rank] for rank, page in enumerate(ranked[:top]) if page in wanted)
    return float(gained / _DISCOUNTS[: min(top, len(wanted))].sum())


def _score(outcomes: Sequence[float]) -> Score | None:
    values: Floats = np.array(outcomes)
    if len(values) < 2:
        return None
    return Score(float(values.mean()), float(Z_95 * values.std(ddof=1) / np.sqrt(len(values))))
