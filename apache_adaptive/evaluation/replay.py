"""Replaying a site's own log: train on the first 80% of sessions, and predict the rest."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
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
from ..ranking.training import fresh_training_data
from ..ranking.usage_counts import UsageCounts
from ..ranking.weights import PROFILE_ONLY_WEIGHTS
from ..sessions import Sessions
from .baselines import TOP, Method, simple_baselines

OURS = "apache-adaptive"
LEAST_SESSIONS = 20
# So many standard errors to either side make a 95% confidence interval.
Z_95 = 1.96

_MOST_CASES = 10_000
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
    training_sessions: int
    cuts: int
    arrivals: int
    rows: tuple[MethodScores, ...]


def evaluate_site(settings: Settings, site: Site) -> Evaluation:
    with closing(open_store(settings)) as store:
        corpus = current_corpus(settings, site, store)
    return evaluate(corpus.sessions, structure_of(corpus.pages, site), site.mining, _MOST_CASES)


def evaluate(
    sessions: Sessions,
    structure: SiteStructure,
    settings: MiningSettings,
    most_cases: int,
    more_methods: Callable[[Sessions], Mapping[str, Method]] = lambda _: {},
) -> Evaluation:
    """Models see only the training sessions; a visitor's history, only their earlier visits."""
    if len(sessions) < LEAST_SESSIONS:
        raise InputError(f"{len(sessions)} sessions are too few to evaluate; import more logs")
    rng = np.random.default_rng(0)
    by_time = sessions.by_time()
    split = int(_TRAINING_SHARE * len(sessions))
    training = sessions[np.sort(by_time[:split])]
    tested = rng.permutation(by_time[split:])
    cuts = list(islice(cut_visits(sessions, tested, rng), most_cases))
    returns = list(islice(arrivals(sessions, tested), most_cases))

    counts = UsageCounts.of(training, int(training.start.max()), settings.half_life)
    data = fresh_training_data(training, counts, structure, settings)
    model = data.model()
    known = set(np.unique(training.pages).tolist())
    methods = {
        OURS: _method(Ranker(model, data.weights())),
        "Profiles only": _method(Ranker(model, PROFILE_ONLY_WEIGHTS)),
        **simple_baselines(training, len(structure.pages)),
        **more_methods(training),
    }
    rows = tuple(_scores_of(name, method, cuts, returns, known) for name, method in methods.items())
    return Evaluation(split, len(cuts), len(returns), rows)


def _method(ranker: Ranker) -> Method:
    return lambda case: [found.page for found in ranker.rank(case.visit, TOP, public_only=False)]


def _scores_of(
    name: str,
    method: Method,
    cuts: Sequence[HeldOutVisit],
    returns: Sequence[HeldOutVisit],
    known: set[int],
) -> MethodScores:
    at_cuts = list(map(method, cuts))
    at_arrivals = list(map(method, returns))
    return MethodScores(
        method=name,
        next=_score(map(reciprocal_rank, at_cuts, (case.wanted[0] for case in cuts))),
        rest=_score(map(ndcg, at_cuts, (case.wanted for case in cuts))),
        returning=_score(map(ndcg, at_arrivals, (case.wanted for case in returns))),
        coverage=len(known & set().union(*at_cuts, *at_arrivals)) / len(known),
    )


def reciprocal_rank(ranked: Sequence[int], wanted: int) -> float:
    return 1 / (ranked.index(wanted) + 1) if wanted in ranked else 0.0


def ndcg(ranked: Sequence[int], wanted: Sequence[int]) -> float:
    gained = sum(_DISCOUNTS[rank] for rank, page in enumerate(ranked) if page in wanted)
    return float(gained / _DISCOUNTS[: len(wanted)].sum())


def _score(outcomes: Iterable[float]) -> Score | None:
    values: Floats = np.fromiter(outcomes, float)
    if len(values) < 2:
        return None
    return Score(float(values.mean()), float(Z_95 * values.std(ddof=1) / np.sqrt(len(values))))
