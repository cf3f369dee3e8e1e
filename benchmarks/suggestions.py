"""The ranking beside the baselines of `evaluate` and STAN."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from apache_adaptive.arrays import largest
from apache_adaptive.backend import open_store
from apache_adaptive.config import UNNAMED_SITE, MiningSettings, PageSettings, Settings
from apache_adaptive.evaluation.baselines import Method, topped_up
from apache_adaptive.evaluation.replay import OURS, Evaluation, evaluate
from apache_adaptive.mining.corpus import Corpus
from apache_adaptive.mining.corpus_cache import current_corpus
from apache_adaptive.profiles.fitting import fit_profiles
from apache_adaptive.profiles.path_similarity import PathSimilarity
from apache_adaptive.profiles.profile import Profiles
from apache_adaptive.profiles.session_distance import page_sets, session_distance
from apache_adaptive.profiles.url_tree import UrlTree
from apache_adaptive.ranking.held_out_visits import HeldOutVisit
from apache_adaptive.ranking.site_structure import SiteStructure
from apache_adaptive.ranking.time_steps import Step
from apache_adaptive.sessions import Sessions
from apache_adaptive.units import DAY_US, HOUR, SECOND_US

from .measuring import ours, table

_COLUMNS = ("next", "rest", "returning")
# On DeskDrop, few visits have a second page. Each is cut this many times, to lessen the noise.
_CUTS_PER_VISIT = 10


def corpus_of(log: Path, folder: Path) -> Corpus:
    settings = Settings(state_dir=folder / log.name)
    ours(settings.state_dir, "import", log)
    with closing(open_store(settings)) as store:
        return current_corpus(settings, settings.site(UNNAMED_SITE), store)


def html_sessions(corpus: Corpus) -> Sessions:
    """Only .html, .htm and directory URLs count as pages here."""
    is_html = np.array([name.endswith((".html", ".htm", "/")) for name in corpus.pages.names])
    return corpus.sessions.keeping(is_html[corpus.sessions.pages])


def stan(training: Sessions, page_count: int) -> Method:
    """Garg et al. (2019), with k = 500 of the 5,000 latest sessions and λ = 1.02, 5 days, 2.05."""
    sessions, top = (
        training[np.argsort(-training.start)],
        topped_up(training, np.ones(page_count, bool)),
    )
    sets = page_sets(sessions.pages, sessions.bounds, page_count)
    by_page, sizes = sets.tocsc(), np.diff(sets.indptr)
    recency = np.exp((sessions.start - sessions.start[0]) / (5 * DAY_US))

    def method(case: HeldOutVisit) -> list[int]:
        visit = list(case.visit.current or case.visit.history[-1])
        weights = np.zeros(page_count)
        weights[visit] = np.exp((np.arange(len(visit)) + 1 - len(visit)) / 1.02)
        holders = [
            by_page.indices[by_page.indptr[p] : by_page.indptr[p + 1]][:5000] for p in set(visit)
        ]
        near = np.unique(np.concatenate(holders))[:5000]
        likeness = sets[near] @ weights / np.sqrt(sizes[near]) * recency[near]
        best = largest(likeness, 500)
        if not len(best):
            return top(case, ())
        found = sessions[near[best]]
        session, place = found.session_of_view, np.arange(len(found.pages))
        # Pages count by their distance from the latest page that the two sessions share.
        anchor = np.lexsort((weights[found.pages], session))[found.bounds[1:] - 1]
        votes = likeness[best][session] * np.exp(-abs(place - anchor[session]) / 2.05)
        scores = np.bincount(found.pages, votes, page_count)
        return top(case, (page for page in largest(scores, 60).tolist() if scores[page]))

    return method


def papers_method(training: Sessions, corpus: Corpus) -> Method:
    """The most visited pages of the nearest of 25 profiles, under the paper's similarity."""
    pages, top = corpus.pages, topped_up(training, np.ones(len(corpus.pages), bool))
    similarity = PathSimilarity(UrlTree(pages.names))
    settings = MiningSettings(clusters=25, trim=0, similarity="path")
    found = fit_profiles(training, pages, similarity, settings, Profiles(), False)
    visits = found.page_counts(found.per_set()).toarray()
    shared, related = found.space.page_terms(np.arange(len(pages)), found.medoid_sets)

    def method(case: HeldOutVisit) -> list[int]:
        seen = list({*(case.visit.current or case.visit.history[-1])})
        terms = shared[seen].sum(axis=0) / len(seen) ** 0.5, related[seen].mean(axis=0)
        return top(case, largest(visits[session_distance(*terms).argmin()], 60).tolist())

    return method


def scored(corpus: Corpus, sessions: Sessions, steps: list[Step]) -> Evaluation:
    structure = SiteStructure(corpus.pages, PageSettings().min_visitors)

    def peers(training: Sessions) -> dict[str, Method]:
        return {
            "STAN": stan(training, len(corpus.pages)),
            "The paper, c = 25": papers_method(training, corpus),
        }

    return evaluate(sessions, steps, structure, MiningSettings(), 100_000, peers)


def one_split(sessions: Sessions, first: int = 0, last: int | None = None) -> list[Step]:
    """Of the sessions in this range by time, the first 80% are known and the rest are tried."""
    rows = sessions.by_time()[first:last]
    return [Step(*np.split(rows, [int(0.8 * len(rows))]))]


def afternoons(sessions: Sessions, first_day: int, every: int) -> list[Step]:
    """At 15:00 UTC on some days, the last 60 days are known and the next six hours are tried."""
    start, hour = sessions.start, HOUR * SECOND_US
    steps = []
    for day in range(start.min() // DAY_US + first_day, start.max() // DAY_US + 1, every):
        cut = day * DAY_US + 15 * hour
        known = np.flatnonzero((start >= cut - 60 * DAY_US) & (start < cut))
        tried = np.flatnonzero((start >= cut) & (start < cut + 6 * hour))
        steps.append(Step(known, tried.repeat(_CUTS_PER_VISIT)))
    return steps


def means(result: Evaluation) -> dict[str, np.ndarray]:
    scores = {row.method: [getattr(row, column) for column in _COLUMNS] for row in result.rows}
    return {name: np.array([s.mean if s else np.nan for s in row]) for name, row in scores.items()}


def _gain_row(name: str, result: Evaluation) -> list[str]:
    scores = means(result)
    mine = scores.pop(OURS)
    best = np.max(list(scores.values()), axis=0)
    cells = [f"{a:.3f} / {b:.3f}" for a, b in zip(mine, best, strict=True)]
    return [name, *cells, f"{np.mean(mine / best) - 1:+.1%}"]


def _other_splits(nasa: Corpus, blogs: Corpus, deskdrop: Corpus) -> Iterator[list[str]]:
    sessions = html_sessions(nasa)
    early = scored(nasa, sessions, one_split(sessions, 0, 35_000))
    yield _gain_row("NASA, first 35,000 sessions (used for tuning)", early)
    small = [one_split(sessions, first, first + 400)[0] for first in range(36_000, 56_000, 400)]
    yield _gain_row("NASA, 400 sessions at a time", scored(nasa, sessions, small))
    whole = scored(blogs, blogs.sessions, one_split(blogs.sessions))
    yield _gain_row("blogs-2016 (used for tuning)", whole)
    other_days = [step for day in range(31, 35) for step in afternoons(deskdrop.sessions, day, 5)]
    others = scored(deskdrop, deskdrop.sessions, other_days)
    yield _gain_row("DeskDrop, the other days (used for tuning)", others)


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        names = ("nasa-jul95", "blogs-2016", "deskdrop-2016")
        nasa, blogs, deskdrop = (
            corpus_of(data / f"logs/{name}.log.xz", Path(folder)) for name in names
        )
    pages = html_sessions(nasa)
    results = {
        "NASA": scored(nasa, pages, one_split(pages)),
        "DeskDrop": scored(deskdrop, deskdrop.sessions, afternoons(deskdrop.sessions, 30, 5)),
    }
    for name, result in results.items():
        rows = ([method, *(f"{each:.3f}" for each in row)] for method, row in means(result).items())
        table(f"Suggestions on {name}", ["method", "next", "rest", "return"], rows)
    gains = [_gain_row(name, result) for name, result in results.items()]
    header = ["ours / the best baseline", "next", "rest", "return", "mean gain"]
    table("Gains", header, [*gains, *_other_splits(nasa, blogs, deskdrop)])
