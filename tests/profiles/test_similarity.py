from math import sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apache_adaptive.profiles.path_similarity import PathSimilarity
from apache_adaptive.profiles.session_distance import SessionSpace, page_sets
from apache_adaptive.profiles.url_tree import UrlTree
from tests.planted_profiles import as_sessions

urls = st.builds(
    lambda segments, ending: (
        "/" + "/".join(segments) + ending.removeprefix("" if segments else "/")
    ),
    st.lists(st.sampled_from("abc"), max_size=5),
    st.sampled_from(["", "", "/", "?id=1", "?id=a/b"]),
)


def distances(visits):
    sessions, pages = as_sessions(visits)
    sets = page_sets(sessions.pages, sessions.bounds, len(pages))
    everything = np.arange(len(visits))
    return SessionSpace(sets, PathSimilarity(UrlTree(pages.names))).between(everything, everything)


def segments(url):
    path, mark, query = url.partition("?")
    parts = [part for part in path.split("/") if part]
    return [*parts[:-1], "".join(parts[-1:]) + mark + query] if mark else parts


def url_similarity(first, second):
    """Equation 1."""
    one, other = segments(first), segments(second)
    shared = next(
        (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b),
        min(len(one), len(other)),
    )
    return 1 if first == second else min(1, shared / max(1, max(len(one), len(other)) - 1))


def session_distance(first, second):
    """Equation 2, the maximum with the cosine, and the mapping to a distance."""
    cosine = len(first & second) / sqrt(len(first) * len(second))
    mean = sum(url_similarity(i, j) for i in first for j in second) / (len(first) * len(second))
    return (1 - max(cosine, mean)) ** 2


@given(st.lists(st.lists(urls, min_size=1, max_size=6), min_size=1, max_size=8))
def test_distances_equal_the_papers_formulas(visits):
    expected = [[session_distance(set(one), set(other)) for other in visits] for one in visits]
    assert distances(visits) == pytest.approx(np.array(expected), abs=1e-5)


def test_the_papers_worked_examples():
    found = distances([["/471/lectures/lecture01"], ["/471/lectures/"], ["/471/notes/"]])
    assert (found[0, 1], found[1, 2], found[0, 2]) == (0, 0, 0.25)
