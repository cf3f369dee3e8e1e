"""Each profile's label, size, URL prefixes and cohesion."""

from collections.abc import Callable, Sequence
from urllib.parse import unquote

import numpy as np

from ..arrays import Sparse, column_sums, largest
from ..clustering import separation
from .fitting import ProfileFit
from .profile import Prefix, Profile, Profiles
from .url_tree import ROOT, UrlTree

_PREFIXES = 6
_LEAST_DEGREE = 0.05
# A prefix says nothing of its own if this much of it lies under one longer prefix.
_NEARLY_ALL = 0.999
# A label has the two most typical titles, if the second is typical enough beside the first.
_LABEL_CANDIDATES = 12
_LEAST_TYPICALITY = 0.3
_LONGEST_LABEL_PART = 44


def describe(
    fit: ProfileFit,
    names: Sequence[str],
    tree: UrlTree,
    title_of: Callable[[str], str | None],
    similarity: str,
    next_id: int,
) -> Profiles:
    """`title_of` gives None for a page that a label must not name. Largest profile first."""
    count = len(fit.ids)
    copies = fit.per_set()
    visits = fit.page_counts(copies)
    apart = separation(fit.space, fit.of_set, count, copies)
    medoids = fit.medoid_sets
    inter = apart.inter
    labels = label_all(visits, names, title_of)
    profiles = tuple(
        Profile(
            id=int(fit.ids[at]),
            label=labels[at] or f"Profile {fit.ids[at]}",
            sessions=round(apart.sizes[at]),
            urls=visits[at].nnz,
            intra=round(float(apart.intra[at]), 4),
            inter=None if np.isnan(inter[at]) else round(float(inter[at]), 4),
            sampled=apart.sampled[at],
            medoid=tuple(sorted(names[page] for page in medoids[at].indices)),
            prefixes=top_prefixes(visits[at] / max(apart.sizes[at], 1), tree),
        )
        for at in largest(apart.sizes, count)
    )
    return Profiles(
        profiles=profiles,
        unassigned=int((fit.of_session < 0).sum()),
        similarity=similarity,
        objective=fit.objective,
        baseline=fit.baseline,
        next_id=max(next_id, int(fit.ids.max(initial=0)) + 1),
    )


def top_prefixes(per_session: Sparse, tree: UrlTree) -> tuple[Prefix, ...]:
    """per_session: (1, pages). A prefix that only leads to one longer prefix is left out."""
    under = per_session @ tree.ancestors
    nodes, degrees = under.indices, under.data
    best_child = np.zeros(len(tree.parent))
    np.maximum.at(best_child, tree.parent[nodes], degrees)
    telling = (best_child[nodes] < degrees * _NEARLY_ALL) | (tree.parent[nodes] == ROOT)
    nodes, degrees = nodes[telling], degrees[telling]
    found = [
        Prefix(_spelled(tree.prefixes[nodes[at]], best_child[nodes[at]] > 0), float(degrees[at]))
        for at in largest(degrees, _PREFIXES)
    ]
    found.append(Prefix("/", float(per_session.data[tree.depth[per_session.indices] == 0].sum())))
    found.sort(key=lambda each: -each.degree)
    return tuple(
        Prefix(each.prefix, round(each.degree, 3))
        for at, each in enumerate(found[:_PREFIXES])
        if each.degree >= _LEAST_DEGREE or (at == 0 and each.degree)
    )


def _spelled(prefix: str, has_children: bool) -> str:
    if prefix.startswith("?"):
        prefix = f"/{prefix}"
    return f"{prefix}/" if has_children else prefix


def label_all(
    visits: Sparse, names: Sequence[str], title_of: Callable[[str], str | None]
) -> list[str]:
    """Each profile is named after the pages that it visits most and other profiles least."""
    overall = column_sums(visits)
    labels = []
    for row in visits:
        typicality = row.data**2 / overall[row.indices]
        scores: dict[str, float] = {}
        for at in largest(typicality, _LABEL_CANDIDATES):
            if title := title_of(names[row.indices[at]]):
                scores.setdefault(_cut(title), typicality[at])
        least = _LEAST_TYPICALITY * max(scores.values(), default=0)
        labels.append(_joined([title for title, score in scores.items() if score >= least]))
    return labels


def path_as_title(name: str) -> str:
    return unquote(name) if unquote(name).isprintable() else name


def _cut(title: str) -> str:
    if title.startswith("/") or len(title) <= _LONGEST_LABEL_PART:
        return title
    return title[: _LONGEST_LABEL_PART - 1].rstrip() + "…"


def _joined(titles: list[str]) -> str:
    """The first two. A second path is written without the folder that it shares with the first."""
    if len(titles) < 2:
        return "".join(titles)
    first, second, *_ = titles
    folder, _, _ = first.rpartition("/")
    if folder.startswith("/"):
        second = second.removeprefix(f"{folder}/") or second
    return f"{first}, {second}"
