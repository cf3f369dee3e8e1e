"""The lists themselves, against plain dense products."""

import random

import numpy as np
import pytest
from scipy import sparse

from apache_adaptive.related import neighbours
from apache_adaptive.related.lists_cache import RELATED_FILE, current_lists
from apache_adaptive.related.related_lists import update_lists
from apache_adaptive.related.term_vectors import TermStatistics
from apache_adaptive.snapshots.site import SiteSnapshots
from tests.rig import html
from tests.topic_site import TOPICS, article, articles, path


def all_products(vectors):
    products = (vectors @ vectors.T).toarray()
    np.fill_diagonal(products, 0)
    return np.where(products >= 0.02, products, 0)


def largest_sorted(matrix, count):
    return -np.sort(-matrix, axis=1)[:, :count]


@pytest.mark.parametrize("seed", range(5))
def test_each_list_has_the_largest_products(seed, monkeypatch):
    monkeypatch.setattr(neighbours, "_PAIRS_AT_ONCE", 500)
    vectors = sparse.random(90, 40, 0.15, "csr", np.float32, seed)
    rows = np.arange(90)
    found, expected = neighbours.nearest(vectors, rows, rows).toarray(), all_products(vectors)
    assert (found > 0).sum(axis=1).max() == neighbours.LIST_LENGTH
    assert found[found > 0] == pytest.approx(expected[found > 0], rel=1e-5)
    assert largest_sorted(found, 24) == pytest.approx(largest_sorted(expected, 24), rel=1e-5)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_pages_with_no_words_have_empty_lists(count):
    rows = np.arange(count)
    found = neighbours.nearest(sparse.csr_matrix((count, 40), dtype=np.float32), rows, rows)
    assert found.shape == (count, count) and found.nnz == 0


def snapshot_of(site):
    return SiteSnapshots(site.site.folder).latest()


def test_a_few_changes_read_only_those_pages_and_give_the_same_lists(crawled, monkeypatch):
    pages = articles(size=10)
    site = crawled(pages)
    before = update_lists(None, snapshot_of(site))

    del pages[path("bees", 0)]
    pages[path("ships", 3)] = article("kilns", 77)
    pages["/new.html"] = article("looms", 99)
    names = random.Random(0).sample(list(pages), len(pages))
    site.site.pages = pages | {"/": html("Home", links=names)}
    site.site.wait(60)
    site.site.by_hand()

    read, vectors = [], TermStatistics.vectors

    def noting_pages(statistics, pages):
        read.extend(pages)
        return vectors(statistics, read)

    with monkeypatch.context() as patch:
        patch.setattr(TermStatistics, "vectors", noting_pages)
        after = update_lists(before, snapshot_of(site))
    assert len(read) == 2 and after.changes == 3 and after.statistics is before.statistics
    assert after.lists.toarray() == pytest.approx(all_products(after.vectors), rel=1e-5)
    rebuilt = update_lists(None, snapshot_of(site))
    assert np.array_equal(after.lists.toarray() > 0.07, rebuilt.lists.toarray() > 0.07)


def test_the_words_are_counted_again_once_a_tenth_of_the_pages_has_changed(crawled):
    site = crawled(articles(size=5))
    related = update_lists(None, snapshot_of(site))
    counted = []
    for number, topic in enumerate(TOPICS):
        site.site.pages[path(topic, 0)] = article(topic, 50 + number)
        site.site.wait(60)
        site.site.by_hand()
        related = update_lists(related, snapshot_of(site))
        counted.append(related.changes)
    assert counted == [1, 2, 0, 1]


@pytest.mark.parametrize("kept", [0, 0.5, 0.999])
def test_a_damaged_cache_is_made_again(crawled, kept):
    site = crawled(articles(size=3))
    folder, snapshot = site.site.folder, snapshot_of(site)
    whole = current_lists(folder, snapshot)
    content = (folder / RELATED_FILE).read_bytes()
    (folder / RELATED_FILE).write_bytes(content[: int(kept * len(content))])
    assert whole.nnz and (current_lists(folder, snapshot, save=True) != whole).nnz == 0
    assert (folder / RELATED_FILE).stat().st_size == len(content)
