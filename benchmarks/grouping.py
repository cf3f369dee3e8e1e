"""Quality and speed of search result grouping: python -m benchmarks.grouping DATA_DIR."""

import itertools
import json
import random
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_distances

from apache_adaptive.arrays import Floats, Ints
from apache_adaptive.config import GroupingSettings
from apache_adaptive.search.grouping import Grouping, group_results
from apache_adaptive.search.grouping.groups import group_by_topic
from apache_adaptive.search.grouping.shared_neighbours import MANY_SITES
from apache_adaptive.search.grouping.tokens import read_tokens
from apache_adaptive.search.results import Result

FOLDS = 5
GRID = [
    replace(MANY_SITES, rarity=rarity, neighbours=count, main_topic=main_topic, caution=caution)
    for rarity, count, main_topic, caution in itertools.product(
        (0.3, 0.5, 0.7), (15, 25, 40), (0.25, 0.5, 0.75), (0.05, 0.1, 0.2)
    )
]


@dataclass(frozen=True)
class Search:
    query: str
    results: list[Result]
    topics: list[str | None]


DataSets = dict[str, list[Search]]
Method = Callable[[Search], Ints]


def read_searches(path: Path) -> list[Search]:
    """Results are shuffled, because a file may list them by topic."""
    searches = []
    for line in path.read_text(encoding="utf-8").splitlines():
        search = json.loads(line)
        rows = search["results"]
        random.Random(0).shuffle(rows)
        results = [Result(row["url"], row["title"], row["snippet"]) for row in rows]
        topics = [row["labels"][0] if row["labels"] else None for row in rows]
        searches.append(Search(search["query"], results, topics))
    return searches


def rand_index(search: Search, groups: Ints) -> float:
    """Over the results that have a topic. One that is in no group is a group of its own."""
    groups = np.where(groups < 0, -1 - np.arange(len(groups)), groups)
    judged = [at for at, topic in enumerate(search.topics) if topic is not None]
    return adjusted_rand_score([search.topics[at] for at in judged], groups[judged])


def ours(search: Search) -> Ints:
    grouping = group_results(search.query, search.results, GroupingSettings())
    return _numbers(grouping, len(search.results))


def _numbers(grouping: Grouping, count: int) -> Ints:
    groups = np.full(count, -1)
    for number, group in enumerate(grouping.groups):
        groups[list(group.results)] = number
    return groups


def scikit_learn(search: Search) -> Ints:
    texts = [f"{result.title} {result.snippet}" for result in search.results]
    vectors = TfidfVectorizer(stop_words="english").fit_transform(texts)
    model = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=0.95
    )
    return model.fit_predict(cosine_distances(vectors))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(row)} |", flush=True)


def compare(title: str, methods: dict[str, Method], data: DataSets) -> None:
    """The methods take turns on each search, so that a busy machine slows them alike."""
    rows = {name: [name] for name in methods}
    for searches in data.values():
        scores, seconds = dict.fromkeys(methods, 0.0), dict.fromkeys(methods, 0.0)
        for search, (name, method) in itertools.product(searches, methods.items()):
            start = time.perf_counter()
            groups = method(search)
            seconds[name] += time.perf_counter() - start
            scores[name] += rand_index(search, groups) / len(searches)
        hundreds = sum(len(search.results) for search in searches) / 100
        for name, row in rows.items():
            row += [f"{scores[name]:.3f}", f"{1000 * seconds[name] / hundreds:.1f}"]
    columns = [column for name in data for column in (f"{name} ARI", "ms per 100 results")]
    print_table(title, ["method", *columns], rows.values())


def describe(title: str, variants: dict[str, GroupingSettings], data: DataSets) -> None:
    """Each variant's ARI on each set, then the shape of its groups over all sets."""
    header = ["variant", *(f"{name} ARI" for name in data), "groups", "in other", "intra", "inter"]
    rows = ([name, *_description(settings, data)] for name, settings in variants.items())
    print_table(title, header, rows)


def _description(settings: GroupingSettings, data: DataSets) -> list[str]:
    cells, shapes = [], []
    for searches in data.values():
        scores = []
        for search in searches:
            grouping = group_results(search.query, search.results, settings)
            scores.append(rand_index(search, _numbers(grouping, len(search.results))))
            ungrouped = len(grouping.other) / len(search.results)
            shapes.append([len(grouping.groups), ungrouped, grouping.intra, grouping.inter])
        cells.append(f"{np.mean(scores):.3f}")
    groups, other, intra, inter = np.nanmean(np.array(shapes, dtype=float), axis=0)
    return [*cells, f"{groups:.1f}", f"{other:.0%}", f"{intra:.3f}", f"{inter:.3f}"]


def grid_scores(search: Search) -> list[float]:
    tokens = read_tokens(search.query, search.results)
    return [rand_index(search, group_by_topic(tokens, tuning)[1]) for tuning in GRID]


def best_tuning(scores: Iterable[Floats]) -> int:
    """scores: (searches, tunings) for each set. Sets count equally."""
    return int(np.argmax(sum(table.mean(axis=0) for table in scores)))


def cross_validate(data: DataSets) -> None:
    scores = [np.array([grid_scores(search) for search in searches]) for searches in data.values()]
    held_out = [np.empty(len(table)) for table in scores]
    for fold in range(FOLDS):
        best = best_tuning(np.delete(table, np.s_[fold::FOLDS], axis=0) for table in scores)
        for table, tested in zip(scores, held_out, strict=True):
            tested[fold::FOLDS] = table[fold::FOLDS, best]
    rows = {f"on the other queries, {FOLDS} folds": [tested.mean() for tested in held_out]}
    if len(scores) > 1:
        rows["on the other sets only"] = [
            table[:, best_tuning(scores[:at] + scores[at + 1 :])].mean()
            for at, table in enumerate(scores)
        ]
    rows[f"not at all: median of the {len(GRID)} tunings"] = [
        np.median(table.mean(axis=0)) for table in scores
    ]
    print_table(
        "Cross-validation of auto",
        ["constants chosen", *(f"{name} ARI" for name in data)],
        ([name, *(f"{score:.3f}" for score in row)] for name, row in rows.items()),
    )


def chapter_variants() -> dict[str, GroupingSettings]:
    variants = {"auto": GroupingSettings(), "vector": GroupingSettings(method="vector")}
    for coefficient, removed in itertools.product(("dice", "overlap"), (False, True)):
        name = f"ngram, {coefficient}, stop words {'removed' if removed else 'kept'}"
        variants[name] = GroupingSettings("ngram", coefficient=coefficient, stop_words=removed)
    return variants


def main(data_dir: Path) -> None:
    folder = data_dir / "search"
    data = {path.stem: read_searches(path) for path in sorted(folder.glob("*.jsonl"))}
    if not data:
        raise SystemExit(f"{folder} has no .jsonl files")
    # This comes first, so that it is timed on text that the process has never seen.
    default: dict[str, Method] = {"auto": ours, "scikit-learn": scikit_learn}
    compare("The default beside TF-IDF with average link", default, data)
    describe("Methods", chapter_variants(), data)
    describe(
        "Length of n-grams", {f"n = {n}": GroupingSettings("ngram", n=n) for n in range(2, 7)}, data
    )
    trims = {f"trim = {trim}": GroupingSettings("ngram", trim=trim) for trim in (0, 0.1, 0.25, 0.5)}
    describe("Trimming", trims, data)
    cross_validate(data)
