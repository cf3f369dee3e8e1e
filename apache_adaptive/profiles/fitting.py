"""Clustering sessions into profiles that keep their ids from run to run."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..arrays import TINY, Floats, Ints, Sparse, bounds_of, sparse_matrix
from ..clustering import Clustering, Options, fit
from ..config import MiningSettings
from ..sessions import Sessions, Vocabulary
from ..units import SECOND_US
from .profile import Profiles
from .session_distance import (
    NOTHING_IN_COMMON,
    DistinctSets,
    PageSimilarity,
    SessionSpace,
    fingerprints,
    page_sets,
)

# A warm start that fits this much worse than the best since the last full run is not trusted.
_DRIFT = 1.2
_DRIFT_ALLOWANCE = 1e-3  # For a perfect fit, whose objective is zero.
# A fresh start replaces it only if it is clearly better, as that may change the profiles.
_CLEARLY_BETTER = 0.97
# Distinct sessions by which old and new profiles are compared.
_SAMPLE = 20_000
# The Jaccard overlap at which a new profile counts as an old one.
_LEAST_OVERLAP = 0.15
# An old medoid that has expired is replaced by a session no farther from it than this.
_FARTHEST_REPLACEMENT = 0.5
_MOST_HALVINGS = 20


@dataclass(frozen=True)
class ProfileFit:
    """
    ids: (c,). medoids: (c,) rows of `space`, whose objects are the distinct sessions.
    of_set: each distinct session's profile, or −1 for the unassigned rest.
    set_of_session: each session's row in `space`.
    """

    space: SessionSpace
    ids: Ints
    medoids: Ints
    of_set: Ints
    set_of_session: Ints
    objective: float
    baseline: float
    was_warm: bool

    @property
    def of_session(self) -> Ints:
        return self.of_set[self.set_of_session]

    def per_set(self, weights: Floats | None = None) -> Floats:
        """Sums over the copies of each distinct session; without weights, their number."""
        return np.bincount(self.set_of_session, weights, len(self.space)).astype(np.float64)

    def page_counts(self, set_weights: Floats) -> Sparse:
        """(profiles, pages): the summed weight of each profile's sets that have the page."""
        rows = np.flatnonzero(self.of_set >= 0)
        shape = (len(self.ids), len(self.of_set))
        members = sparse_matrix((set_weights[rows], (self.of_set[rows], rows)), shape)
        return members @ self.space.sets

    @property
    def medoid_sets(self) -> Sparse:
        return self.space.sets[self.medoids]


def fit_profiles(
    sessions: Sessions,
    pages: Vocabulary,
    similarity: PageSimilarity,
    settings: MiningSettings,
    previous: Profiles,
    warm: bool,
) -> ProfileFit:
    distinct = DistinctSets.of(sessions, len(pages))
    space = SessionSpace(distinct.sets, similarity)
    if not len(sessions):
        none = np.empty(0, dtype=np.int64)
        return ProfileFit(space, none, none, none, none, 0, 0, False)
    fade = _fade(sessions.start, settings.half_life)
    weights = np.bincount(distinct.of_session, fade).astype(np.float64)
    options = Options(settings.clusters, fuzzifier=settings.fuzzifier, trim=settings.trim)
    if settings.algorithm == "fcmdd":
        options = replace(options, algorithm="fcmdd", initialisation="central", merging="jump")
    rng = np.random.default_rng(0)
    sample = np.sort(rng.permutation(len(space))[:_SAMPLE])
    old_ids, old_medoids = _locate(previous, pages, distinct, space, sample)

    warm = warm and len(old_ids) > 0
    found = fit(space, options, weights=weights, start=old_medoids if warm else None)
    baseline = previous.baseline if warm else np.inf
    if _misfit(found, len(sessions)) > _DRIFT * baseline + _DRIFT_ALLOWANCE:
        fresh = fit(space, options, weights=weights)
        if fresh.objective < _CLEARLY_BETTER * found.objective:
            found = fresh
            warm = False
        baseline = np.inf
    # A session with nothing in common with any medoid is the paper's cluster 0.
    labels = np.where(found.distances < NOTHING_IN_COMMON, found.labels, -1)
    return ProfileFit(
        space=space,
        ids=_inherit_ids(found, old_ids, old_medoids, previous.next_id, sample, weights),
        medoids=found.medoids,
        of_set=labels,
        set_of_session=distinct.of_session,
        objective=found.objective,
        baseline=min(baseline, _misfit(found, len(sessions))),
        was_warm=warm,
    )


def medoid_sets(profiles: Profiles, pages: Vocabulary) -> Sparse:
    """(profiles, pages). Pages that are no longer in the vocabulary are left out."""
    rows = [[pages[name] for name in each.medoid if name in pages] for each in profiles.profiles]
    bounds = bounds_of(np.array([len(row) for row in rows], dtype=np.int64))
    return page_sets(np.array([page for row in rows for page in row], np.int32), bounds, len(pages))


def _misfit(found: Clustering, session_count: int) -> float:
    """The objective without the medoids' own zeros, by which a young site would seem to drift."""
    return found.objective * session_count / max(session_count - len(found.medoids), 1)


def _fade(start: Ints, half_life: int) -> Floats:
    """Full weight for one half-life after the newest session, and halving from then on."""
    half_lives = (start.max() - start) / SECOND_US / half_life
    return np.exp2((1 - half_lives).clip(-_MOST_HALVINGS, 0))


def _locate(
    previous: Profiles, pages: Vocabulary, distinct: DistinctSets, space: SessionSpace, sample: Ints
) -> tuple[Ints, Ints]:
    """The previous medoids among today's sessions; one that has gone gives way to its nearest."""
    sets = medoid_sets(previous, pages)
    known = np.diff(sets.indptr) > 0
    sets = sets[known]
    ids = np.array([each.id for each in previous.profiles], np.int64)[known]
    wanted = fingerprints(sets)
    rows = np.searchsorted(distinct.fingerprints, wanted).clip(max=len(space) - 1)
    gone = np.flatnonzero(distinct.fingerprints[rows] != wanted)
    if len(gone):
        both = SessionSpace(
            sparse.vstack([sets[gone], space.sets[sample]], "csr"), space.similarity
        )
        distances = both.between(np.arange(len(gone), len(both)), np.arange(len(gone)))
        is_near = distances.min(axis=0) < _FARTHEST_REPLACEMENT
        rows[gone] = np.where(is_near, sample[distances.argmin(axis=0)], -1)
    return ids[rows >= 0], rows[rows >= 0]


def _inherit_ids(
    found: Clustering, old_ids: Ints, old_medoids: Ints, next_id: int, sample: Ints, weights: Floats
) -> Ints:
    """A profile takes the id of the old one with which it shares the most sessions."""
    ids = np.zeros(len(found.medoids), dtype=np.int64)
    if len(old_ids):
        distances = found.space.between(sample, old_medoids)
        shared = np.zeros((len(ids), len(old_ids)))
        belongs = distances.min(axis=1) < NOTHING_IN_COMMON
        pairs = (found.nearest[sample], distances.argmin(axis=1))
        np.add.at(shared, pairs, np.where(belongs, weights[sample], 0))
        sizes = np.bincount(found.nearest[sample], weights[sample], len(ids))
        overlap = shared / (sizes[:, None] + shared.sum(axis=0) - shared).clip(min=TINY)
        overlap[found.medoids[:, None] == old_medoids] += 1  # The same medoid comes first.
        while overlap.max() >= _LEAST_OVERLAP:
            new, old = np.unravel_index(overlap.argmax(), overlap.shape)
            ids[new] = old_ids[old]
            overlap[new, :] = 0
            overlap[:, old] = 0
    by_size = np.argsort(-np.bincount(found.nearest, weights), kind="stable")
    unnamed = by_size[ids[by_size] == 0]
    ids[unnamed] = next_id + np.arange(len(unnamed))
    return ids
