from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from apache_adaptive.clustering import Options, fit, harmonic_distances, memberships, separation
from tests.planted_profiles import adjusted_rand

EVERY_METHOD = [
    {},
    *({"algorithm": "fcmdd", "initialisation": how} for how in ("greedy", "central", "farthest")),
    {"algorithm": "fcmdd", "initialisation": "central", "candidates": None, "fuzzifier": 1.0001},
]


def distances_between(points):
    return np.linalg.norm(points[:, None] - points, axis=2)


def blobs(count=4, size=40, outliers=0):
    rng = np.random.default_rng(count)
    truth = np.repeat(np.arange(count), size)
    points = 10 * np.eye(count)[truth] + rng.normal(0, 0.4, (len(truth), count))
    return distances_between(np.vstack([points, rng.normal(0, 60, (outliers, count))])), truth


@pytest.mark.parametrize("seed", range(25))
def test_small_cases_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    matrix, weights, count = (
        distances_between(rng.random((12, 2))),
        rng.integers(1, 9, 12),
        seed % 4 + 1,
    )
    best = min(
        weights @ matrix[:, chosen].min(axis=1)
        for chosen in map(list, combinations(range(12), count))
    )
    assert fit(matrix, Options(count), weights=weights).objective == pytest.approx(
        best / weights.sum(), 1e-4
    )


@pytest.mark.parametrize("trim", [0, 0.2])
def test_exact_fcmdd_is_the_papers_loop(trim):
    matrix, m = distances_between(np.random.default_rng(3).random((60, 2))), 1.3
    medoids = start = [0, 1, 2]
    for _ in range(100):
        power = np.maximum(matrix[:, medoids], 1e-9) ** (1 / (1 - m))
        kept = np.argsort(power.sum(axis=1) ** (1 - m))[: round(60 * (1 - trim))]
        shares = (power / power.sum(axis=1, keepdims=True))[kept]
        medoids = kept[(shares.T**m @ matrix[np.ix_(kept, kept)]).argmin(axis=1)]
    options = Options(3, "fcmdd", fuzzifier=m, trim=trim, candidates=None)
    found = fit(matrix, options, start=start)
    assert sorted(medoids) == found.medoids.tolist() != start
    assert (found.labels < 0).sum() == round(60 * trim)


@pytest.mark.parametrize("method", EVERY_METHOD)
@pytest.mark.parametrize("count", [{"clusters": 4}, {"merging": "jump", "most_clusters": 15}, {}])
def test_every_method_finds_planted_clusters_repeatably(method, count):
    (matrix, truth), options = blobs(), Options(**method, **count)
    found = fit(matrix, options)
    assert adjusted_rand(truth, found.labels) == 1
    assert (found.medoids == fit(matrix, options).medoids).all()


def test_random_initialisation_follows_its_seed():
    matrix, _ = blobs()
    runs = [
        fit(matrix, Options(9, "fcmdd", "random", seed=seed)).medoids.tolist() for seed in (1, 1, 2)
    ]
    assert runs[0] == runs[1] != runs[2]


def test_trimming_keeps_medoids_off_outliers():
    matrix, truth = blobs(outliers=16)
    found = fit(matrix, Options(4, trim=0.1))
    assert (found.labels[len(truth) :] == -1).all() and (found.medoids < len(truth)).all()


@pytest.mark.parametrize("method", EVERY_METHOD)
@pytest.mark.parametrize("clusters", [None, 1, 5])
@pytest.mark.parametrize(
    "matrix", [np.zeros((1, 1)), np.zeros((8, 8)), 1 - np.eye(3)], ids=["one", "same", "few"]
)
def test_degenerate_input(method, clusters, matrix):
    found = fit(matrix, Options(clusters, trim=0.1, **method))
    assert (
        len(set(found.medoids))
        == len(found.medoids)
        == min(clusters or len(found.medoids), len(matrix))
    )
    assert found.memberships().sum(axis=1) == pytest.approx(1)


@given(
    arrays(np.float32, (5, 4), elements=st.floats(0, 1, width=32)),
    st.sampled_from([1, 1.0001, 1.5, 3]),
)
def test_memberships_are_a_partition_that_favours_the_nearest(distances, fuzzifier):
    shares = memberships(distances, fuzzifier)
    assert shares.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert (shares[range(5), distances.argmin(axis=1)] == shares.max(axis=1)).all()
    objective = (shares.astype(float) ** fuzzifier * distances).sum(axis=1)
    assert harmonic_distances(distances, fuzzifier) == pytest.approx(objective, abs=1e-4)


def test_separation_matches_plain_means_over_copies():
    rng = np.random.default_rng(0)
    matrix, labels, copies = (
        distances_between(rng.random((20, 2))),
        np.arange(20) % 4 - 1,
        rng.integers(1, 4, 20),
    )
    apart, each = separation(matrix, labels, 3, copies), np.repeat(np.arange(20), copies)
    own, others = each[labels[each] == 1], each[np.isin(labels[each], (0, 2))]
    assert apart.intra[1] == pytest.approx(
        matrix[np.ix_(own, own)].sum() / len(own) / (len(own) - 1), 1e-4
    )
    assert apart.inter[1] == pytest.approx(matrix[np.ix_(own, others)].mean(), 1e-4)


@pytest.mark.parametrize("matrix", [np.zeros((2, 3)), np.full((2, 2), np.nan), np.zeros((0, 0))])
def test_bad_matrix_is_refused(matrix):
    with pytest.raises(ValueError):
        fit(matrix)
