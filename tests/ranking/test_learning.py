"""From sessions to profiles and suggestions."""

import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from apache_adaptive.config import MiningSettings
from apache_adaptive.evaluation.replay import OURS, evaluate, ndcg, reciprocal_rank, rolling_steps
from apache_adaptive.profiles.similarity_choice import choose_similarity
from apache_adaptive.ranking.ranker import Ranker
from apache_adaptive.ranking.reasons import Reason
from apache_adaptive.ranking.site_structure import SiteStructure
from apache_adaptive.ranking.time_steps import latest_steps
from apache_adaptive.ranking.training import fresh_training_data
from apache_adaptive.ranking.usage_counts import UsageCounts
from apache_adaptive.ranking.visit_lookups import Visit
from apache_adaptive.ranking.weights import BUILT_IN_WEIGHTS
from apache_adaptive.units import DAY, DAY_US
from tests.planted_profiles import LAYOUTS, adjusted_rand, as_sessions, planted


def training_data_from(visits, visitors=None, days=None, **settings):
    sessions, pages = as_sessions(visits, visitors)
    if days:
        sessions = replace(sessions, start=(np.array(days) * DAY_US).astype(np.int64))
    counts = UsageCounts.of(sessions, int(sessions.start.max()), 14 * DAY)
    return fresh_training_data(
        sessions, counts, SiteStructure(pages, 3), MiningSettings(**settings)
    )


def ranking(training, current=(), history=(), weights=BUILT_IN_WEIGHTS):
    pages = training.structure.pages
    visit = Visit([pages[name] for name in current], [[pages[name] for name in v] for v in history])
    ranked = Ranker(training.model(), weights, public_only=False).rank(visit, 10)
    return [(pages.names[each.page], each.reason) for each in ranked]


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_planted_profiles_are_recovered_with_their_count(layout, noise):
    visits, truth = planted(layout, noise=noise, seed=7)
    training = training_data_from(visits)
    found = training.fit
    nearest = found.space.between(found.set_of_session, found.medoids).argmin(axis=1)
    assert len(found.ids) == 6
    assert adjusted_rand(truth[truth >= 0], nearest[truth >= 0]) >= 0.9
    expected = "path" if layout in ("folders", "nested") else "usage"
    site = training.structure
    covisits = training.counts.covisits(len(site.pages))
    assert choose_similarity("auto", site.tree, covisits, site.related) == expected


def test_the_papers_algorithm_is_selectable():
    visits, truth = planted("folders")
    found = training_data_from(visits, algorithm="fcmdd", clusters=6, trim=0).fit
    assert adjusted_rand(truth, found.of_session) >= 0.9


@pytest.mark.parametrize("similarity", ["path", "usage"])
@pytest.mark.parametrize(("visits", "count"), [([["/a/"]] * 50, 1), ([["/a/"], ["/b/", "/c/"]], 2)])
def test_identical_sessions_and_fewer_sessions_than_clusters(visits, count, similarity):
    training = training_data_from(visits, clusters=25, fuzzifier=1, similarity=similarity)
    assert len(training.fit.ids) == count and np.isfinite(training.weights()).all()


def test_evidence_can_be_updated_exactly():
    visits, _ = planted("flat", sessions=200)
    sessions, _ = as_sessions(visits, [number // 3 for number in range(200)])
    changed, early = sessions.visitor % 5 == 0, np.arange(200) % 3 == 0

    def counts(part):
        return UsageCounts.of(part, int(sessions.start.max()), DAY)

    updated = counts(sessions).replacing(sessions[changed], sessions[changed & early])
    for ours, direct in zip(
        updated.tables(), counts(sessions[~changed | early]).tables(), strict=True
    ):
        assert (ours.support == direct.support).all()
        assert (ours.keys == direct.keys).all() and ours.values == pytest.approx(direct.values)


def test_each_kind_of_evidence_gives_its_own_reason():
    visits = [["/a/1", "/b/2"]] * 20 + [["/top"]] * 40 + [["/c/3"], ["/c/4"], ["/d/5"]]
    training = training_data_from(visits, clusters=1)
    assert ranking(training)[0][0] == "/top"
    assert ranking(training, ["/a/1"])[0] == ("/b/2", Reason.FOLLOWS)
    assert ranking(training, ["/c/3"])[0] == ("/c/4", Reason.NEARBY)
    assert ranking(training, history=[["/d/5"]] * 4)[0] == ("/d/5", Reason.RETURNING)
    assert not {"/a/1", "/top"} & {page for page, _ in ranking(training, ["/top", "/a/1"])}


def test_one_visitor_cannot_push_a_page_up():
    visits = [["/a/", "/a/good"]] * 3 + [["/a/", "/a/spam"] * 20] * 200
    training = training_data_from(visits, [1, 2, 3] + [9] * 200)
    for current in ([], ["/a/"]):
        pages = [page for page, _ in ranking(training, current)]
        assert pages.index("/a/good") < pages.index("/a/spam")


def test_a_rising_page_beats_one_that_more_people_read_last_week():
    training = training_data_from([["/old"]] * 100 + [["/new"]] * 10, days=[0] * 100 + [7] * 10)
    assert [page for page, _ in ranking(training)] == ["/new", "/old"]


@pytest.mark.parametrize("rereads", [True, False])
def test_whether_people_come_back_to_what_they_have_read_is_learned(rereads):
    """Each day brings four articles. A reader opens three in turn, or always their own page."""
    rng = random.Random(0)
    visits, readers, days = [], [], []
    for reader, day in product(range(40), range(10)):
        for turn, article in enumerate(rng.sample(range(4), 3)):
            visits.append([f"/own{reader % 10}" if rereads else f"/{day}-{article}"])
            readers.append(reader)
            days.append(day + turn / 10 + reader / 1000)
    training = training_data_from(visits, readers, days)
    read = visits[-1]
    ranked = ranking(training, history=[read], weights=training.weights())
    assert (ranked[0][0] == read[0]) == rereads


@pytest.mark.parametrize("seed", range(10))
def test_a_step_knows_only_what_came_before_it_and_is_short(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(20, 3000))
    sessions, _ = as_sessions([["/"]] * count)
    start = (rng.random(count) * rng.choice([0, 0.1, 5, 60]) * DAY_US).astype(np.int64)
    steps = latest_steps(replace(sessions, start=start), count // 5, 10)
    tried = np.concatenate([step.tried for step in steps])
    assert len(steps[0].known) == count - count // 5 and len(set(tried)) == len(tried)
    for known, tried in steps:
        assert start[known].max() <= start[tried].min() and not set(known) & set(tried)
        assert len(tried) <= 25 or np.ptp(start[tried]) < DAY_US / 4


def test_metrics():
    assert (reciprocal_rank([5, 6, 7], 7), reciprocal_rank([5], 7)) == (1 / 3, 0)
    assert ndcg([5, 6, 7], [7, 5]) == pytest.approx(1.5 / (1 + 1 / np.log2(3)))


def scores(visits, visitors=None):
    sessions, pages = as_sessions(visits, visitors)
    steps = rolling_steps(sessions, 10)
    result = evaluate(sessions, steps, SiteStructure(pages, 3), MiningSettings(), 999)
    return {row.method: row for row in result.rows}


def test_ranking_learns_what_the_last_page_alone_cannot_tell():
    rng = random.Random(0)
    rows = scores(
        [[f"/from/{n}", "/hub", f"/to/{n}"] for n in (rng.randrange(20) for _ in range(900))]
    )
    assert rows[OURS].next.mean > 0.95 and rows["Markov"].next.mean < 0.7


def test_evaluation_does_not_see_the_future():
    rows = scores([["/old/1", "/old/2"]] * 80 + [["/new1", "/new2"]] * 20)
    assert {row.next.mean for row in rows.values()} == {0}
