"""Placing the stored sessions in a snapshot's profiles. A snapshot keeps no list of members."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Ints, Sparse
from ..clustering import Separation, harmonic_distances, separation
from ..clustering.fuzzy import trim_level
from ..config import Site
from ..mining.corpus import Corpus
from ..profiles.fitting import medoid_sets
from ..profiles.session_distance import (
    NOTHING_IN_COMMON,
    DistinctSets,
    PageSimilarity,
    SessionSpace,
    fingerprints,
)
from ..profiles.similarity_choice import page_similarity
from ..ranking.site_structure import SiteStructure
from ..snapshots.usage import UsageManifest
from .distinct_visitor_counting import KeyCounts

# Sessions placed at a time, which bounds the memory.
_BLOCK = 1 << 16


@dataclass(frozen=True)
class Membership:
    """Only the profiles with enough visitors to be shown, largest first.

    ids: (c,). of_session: each session's place in `ids`, or −1.
    """

    ids: Ints
    of_session: Ints
    apart: Separation


def place_sessions(
    corpus: Corpus, structure: SiteStructure, manifest: UsageManifest, site: Site
) -> Membership | None:
    """None if no profile can be shown."""
    medoids = medoid_sets(manifest.profiles, structure.pages)
    known = np.flatnonzero(np.diff(medoids.indptr))
    if not len(known) or not len(corpus.sessions):
        return None
    # A tie goes to the first medoid, so their order must not follow the profiles' sizes.
    known = known[np.argsort(fingerprints(medoids[known]))]
    distinct = DistinctSets.of(corpus.sessions, len(structure.pages))
    covisits = corpus.counts.covisits(len(structure.pages))
    similarity = page_similarity(
        manifest.profiles.similarity, structure.tree, covisits, structure.related
    )
    of_set = _nearest(distinct, medoids[known], similarity, manifest, site)

    sizes = KeyCounts.of(of_set[distinct.of_session].astype(np.int16), corpus.sessions.visitor)
    sizes = sizes[sizes.keys >= 0].shared_by(site.pages.min_visitors)
    shown = sizes.keys[np.argsort(-sizes.counts, kind="stable")]
    if not len(shown):
        return None
    place = np.full(len(known) + 1, -1)
    place[shown] = np.arange(len(shown))
    of_set = place[of_set]
    copies = np.bincount(distinct.of_session).astype(np.float64)
    return Membership(
        ids=np.array([profile.id for profile in manifest.profiles.profiles])[known][shown],
        of_session=of_set[distinct.of_session],
        apart=separation(SessionSpace(distinct.sets, similarity), of_set, len(shown), copies),
    )


def _nearest(
    distinct: DistinctSets,
    medoids: Sparse,
    similarity: PageSimilarity,
    manifest: UsageManifest,
    site: Site,
) -> Ints:
    """Each distinct session's medoid, or −1 for the share that the miner set aside."""
    count = distinct.sets.shape[0]
    space = SessionSpace(sparse.vstack([distinct.sets, medoids], "csr"), similarity)
    columns = np.arange(count, len(space))
    nearest = np.empty(count, np.int64)
    costs = np.empty(count, np.float32)
    for at in range(0, count, _BLOCK):
        rows = np.arange(at, min(at + _BLOCK, count))
        distances = space.between(rows, columns)
        least = distances.min(axis=1)
        nearest[rows] = np.where(least < NOTHING_IN_COMMON, distances.argmin(axis=1), -1)
        if site.mining.algorithm == "fcmdd":
            costs[rows] = harmonic_distances(distances, site.mining.fuzzifier)
        else:
            costs[rows] = least
    set_aside = manifest.profiles.unassigned / max(manifest.sessions, 1)
    level = trim_level(costs, np.bincount(distinct.of_session).astype(np.float64), set_aside)
    return np.where(costs <= level, nearest, -1)
