import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apache_adaptive.config import GroupingSettings
from apache_adaptive.search.grouping import Grouping, group_results
from apache_adaptive.search.results import Result

AUTO = GroupingSettings()
METHODS = [
    AUTO,
    GroupingSettings(method="vector", trim=0),
    GroupingSettings(method="ngram", trim=0),
    GroupingSettings(method="ngram", n=4, coefficient="overlap", stop_words=True, trim=0),
]
every_method = pytest.mark.parametrize("method", METHODS, ids=["auto", "vector", "dice", "overlap"])

JAGUAR = {
    "Luxury Cars": "engine saloon dealer coupe gearbox leather",
    "Rainforest Predators": "jungle spotted habitat prey whiskers amazon",
    "Electric Guitars": "fender pickups tremolo fretboard strings amplifier",
}


def planted(query, topics, each=12, gap=" ", url="https://site{}.example/", suffix=""):
    """`each` results on every topic in turn, with five of its words in each snippet."""
    rng = random.Random(0)
    texts = [
        (f"{title}{suffix}", gap.join([query, *rng.sample(words.split(), 5)]))
        for title, words in topics.items()
        for _ in range(each)
    ]
    return [Result(url.format(at), *text) for at, text in enumerate(texts)]


def members(grouping):
    return sorted(group.results for group in grouping.groups)


def blocks(count, each=12):
    return [tuple(range(at * each, (at + 1) * each)) for at in range(count)]


def labels(grouping):
    return {group.label for group in grouping.groups}


def assert_each_listed_once(grouping, count):
    listed = [at for group in grouping.groups for at in group.results]
    assert sorted([*listed, *grouping.other]) == list(range(count))
    assert all(set(group.also) <= set(listed) - set(group.results) for group in grouping.groups)


def invented_topics(count):
    rng = random.Random(1)
    words = ["".join(rng.choices("bcdfghklmnprtvaeiou", k=8)) for _ in range(7 * count)]
    return {words[at]: " ".join(words[at + 1 : at + 7]) for at in range(0, len(words), 7)}


@every_method
def test_planted_topics_are_found_and_named(method):
    grouping = group_results("jaguar", planted("jaguar", JAGUAR), method)
    assert members(grouping) == blocks(3)
    assert labels(grouping) == set(JAGUAR)
    assert 0 < grouping.intra < grouping.inter <= 1


@every_method
def test_keywords_are_five_whole_words_of_the_group(method):
    for group in group_results("jaguar", planted("jaguar", JAGUAR), method).groups:
        assert len(set(group.keywords)) == 5
        assert set(group.keywords) <= set(f"{group.label} {JAGUAR[group.label]}".split())


@every_method
@pytest.mark.parametrize("count", [0, 1, 19])
def test_short_lists_are_not_grouped(method, count):
    results = planted("jaguar", JAGUAR)[:count]
    assert group_results("jaguar", results, method) == Grouping((), tuple(range(count)), None, None)


@every_method
@pytest.mark.parametrize("text", ["", "?!", "the of and", "jaguar", "Luxury cars for sale"])
def test_identical_results_form_no_group(method, text):
    grouping = group_results("jaguar", [Result("/", text, text)] * 30, method)
    assert grouping == Grouping((), tuple(range(30)), None, None)


@every_method
def test_a_result_without_text_goes_to_other(method):
    results = [*planted("jaguar", JAGUAR), Result("https://blank.example/", "", "")]
    assert group_results("jaguar", results, method).other == (36,)


def test_order_of_results_does_not_change_the_groups():
    results = planted("jaguar", JAGUAR)
    order = random.Random(2).sample(range(36), 36)
    grouping = group_results("jaguar", [results[at] for at in order], AUTO)
    assert sorted(
        tuple(sorted(order[at] for at in group)) for group in members(grouping)
    ) == blocks(3)


def test_only_the_ten_largest_topics_become_groups():
    results = planted("query", invented_topics(14), each=6)
    del results[:24:6]
    grouping = group_results("query", results, AUTO)
    assert [len(group.results) for group in grouping.groups] == [6] * 10
    assert grouping.other == tuple(range(20))


def test_a_result_on_two_topics_also_shows_in_the_second():
    both = Result("https://both.example/", "Luxury Cars", "engine coupe Electric Guitars fender")
    grouping = group_results("jaguar", [*planted("jaguar", JAGUAR), both], AUTO)
    assert {group.label: (36 in group.results, group.also) for group in grouping.groups} == {
        "Luxury Cars": (True, ()),
        "Electric Guitars": (False, (36,)),
        "Rainforest Predators": (False, ()),
    }


def test_forms_of_the_query_are_never_a_label_or_keyword():
    topics = dict(zip(["Caching", "Caches", "CACHE"], JAGUAR.values(), strict=True))
    grouping = group_results("cache", planted("cache", topics), AUTO)
    assert len(grouping.groups) == 3
    names = [name for group in grouping.groups for name in (group.label, *group.keywords)]
    assert not {"caching", "caches", "cache"} & {name.lower() for name in names}


def test_labels_may_span_a_stop_word_or_the_query_but_not_punctuation():
    titles = ["The Bank of Scotland", "Jaguar Racing", "Wildlife: Mammals"]
    topics = dict(zip(titles, JAGUAR.values(), strict=True))
    grouping = group_results("jaguar", planted("jaguar", topics), AUTO)
    assert labels(grouping) == {"Bank of Scotland", "Jaguar Racing", "Wildlife"}


@pytest.mark.parametrize("url", ["https://docs.example/{}.html", "/{}.html"])
def test_a_site_name_in_every_title_is_ignored(url):
    plain = planted("jaguar", JAGUAR, url=url)
    named = planted("jaguar", JAGUAR, url=url, suffix=" — Acme 3.1 documentation")
    grouping = group_results("jaguar", named, AUTO)
    assert grouping == group_results("jaguar", plain, AUTO)
    assert labels(grouping) == set(JAGUAR)


def test_a_family_of_identifiers_is_named_by_what_they_share():
    families = ["mod_proxy", "mod_ldap", "mod_lua"]
    results = planted("module", dict(zip(families, JAGUAR.values(), strict=True)), url="/{}")
    results = [replace(result, title=f"{result.title}_{result.url[1:]}") for result in results]
    assert labels(group_results("module", results, AUTO)) == set(families)
    assert "mod_proxy" not in labels(group_results("mod_proxy", results, AUTO))


@pytest.mark.parametrize(
    ("query", "gap", "topics"),
    [
        (
            "苹果",
            "，",
            {
                "智能手机": "屏幕 电池 芯片 相机 充电 系统",
                "水果种植": "果园 土壤 施肥 采摘 品种 浇灌",
            },
        ),
        (
            "設定",
            "の",
            {
                "プロキシ": "転送 負荷 分散 中継 接続 経路",
                "暗号化": "証明 秘密 署名 認証 期限 発行",
            },
        ),
        (
            "사과",
            " ",
            {
                "과수원": "농장 수확 품종 가을 토양 비료",
                "기자회견": "대표 논란 발표 책임 여론 입장",
            },
        ),
        (
            "kale",
            " ve ",
            {
                "İç Anadolu": "tarih sur kule müze gezi burç",
                "Maç Özeti": "gol file hakem lig top şut",
            },
        ),
        (
            "bank",
            " und die ",
            {
                "Gartenmöbel": "Holz Lehne Park Kissen Eiche Tisch",
                "Kredite": "Zins Konto Geld Rate Kasse Aktie",
            },
        ),
    ],
    ids=["chinese", "japanese", "korean", "turkish", "german"],
)
def test_other_languages_get_groups_and_real_words(query, gap, topics):
    grouping = group_results(query, planted(query, topics, gap=gap), AUTO)
    assert members(grouping) == blocks(2)
    assert labels(grouping) == set(topics)
    for group in grouping.groups:
        assert set(group.keywords) <= set(f"{group.label} {topics[group.label]}".split())


def test_very_many_long_results_are_grouped_up_to_a_limit():
    results = planted("query", invented_topics(5), each=210)
    results = [replace(result, snippet=f"{result.snippet} " * 2000) for result in results]
    grouping = group_results("query", results, AUTO)
    assert members(grouping) == [*blocks(4, each=210), tuple(range(840, 1000))]
    assert grouping.other == tuple(range(1000, 1050))


def test_trimming_sets_the_least_typical_results_aside():
    strays = [Result("/", word, "jaguar engine") for word in ("Pottery", "Volcano", "Knitting")]
    results = [*planted("jaguar", JAGUAR, each=30), *strays]
    kept, trimmed = (
        group_results("jaguar", results, GroupingSettings("ngram", trim=trim)) for trim in (0, 0.2)
    )
    assert {90, 91, 92} <= set(trimmed.other)
    assert len(kept.other) < len(trimmed.other)


def test_medoid_groups_under_five_percent_go_to_other():
    results = [*planted("", JAGUAR, each=30), *planted("", invented_topics(6), each=5)]
    grouping = group_results("jaguar", results, GroupingSettings("vector", trim=0))
    assert members(grouping) == blocks(3, each=30)
    assert grouping.other == tuple(range(90, 120))


PIECES = ["ab", "cars", "the", "a_b_c", "_", "東京都", "の", "서버", "ที่นี่", "İ", "ــ", "ﷺ", "\ud800"]
texts = st.lists(st.sampled_from([*PIECES, " ", " - ", "\0", "\n"]) | st.characters()).map("".join)


@every_method
@settings(derandomize=True, max_examples=25, deadline=None)
@given(texts, st.lists(st.builds(Result, st.sampled_from(["", "/a"]), texts, texts), min_size=20))
def test_any_text_gives_a_partition_with_distinct_labels(method, query, results):
    grouping = group_results(query, results, method)
    assert_each_listed_once(grouping, len(results))
    assert len(labels(grouping) - {""}) == len(grouping.groups)
