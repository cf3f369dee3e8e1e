import numpy as np
import pytest

from apache_adaptive.config import GroupingSettings
from apache_adaptive.search.grouping.medoid_methods import ngram_similarity, vector_similarity
from apache_adaptive.search.grouping.tokens import read_tokens
from apache_adaptive.search.grouping.vectors import cosines
from apache_adaptive.search.results import Result


def titled(*titles):
    return [Result("", title, "") for title in titles]


@pytest.mark.parametrize(("coefficient", "expected"), [("dice", 4 / 7), ("overlap", 2 / 3)])
def test_ngram_coefficients_follow_their_formulas(coefficient, expected):
    settings = GroupingSettings("ngram", n=3, coefficient=coefficient)
    assert ngram_similarity(titled("abcde", "BCDEFG"), settings)[0, 1] == pytest.approx(expected)


def test_stop_words_are_removed_from_ngrams_only_on_request():
    results = titled("between the lions", "between the sheets")
    assert ngram_similarity(results, GroupingSettings("ngram"))[0, 1] > 0.5
    assert ngram_similarity(results, GroupingSettings("ngram", stop_words=True))[0, 1] == 0


@pytest.mark.parametrize(
    ("language", "titles"),
    [
        ("english", ["the running dogs", "a dog runs", "the cat"]),
        ("turkish", ["kitaplar ve çiçekler", "kitap ve çiçek", "deniz ve kum"]),
    ],
)
def test_vectors_match_on_stems_and_not_on_stop_words(language, titles):
    similarity = vector_similarity(read_tokens("", titled(*titles)), language)
    assert similarity[0].tolist() == pytest.approx([1, 1, 0], abs=1e-6)


def test_cosines_equal_those_of_the_dense_matrix():
    rng = np.random.default_rng(0)
    results, terms = rng.integers(30, size=12_000), rng.integers(5000, size=12_000)
    weights = rng.random(12_000)
    dense = np.zeros((30, 5000))
    np.add.at(dense, (results, terms), weights)
    dense *= np.sqrt(np.log(31 / np.maximum((dense > 0).sum(axis=0), 1)))
    dense /= np.linalg.norm(dense, axis=1, keepdims=True)
    assert cosines(results, terms, weights, 30, 0.5) == pytest.approx(dense @ dense.T, abs=1e-5)
