"""From the catalogue to the public pages: those a stranger can both find and open."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from ..arrays import Sparse, bounds_of
from ..logs.pages import PageRules
from .catalogue import DOUBTED, Catalogue, Entry
from .pages import CLOSED, PublicPages
from .reach import fetchable, home_is_closed, home_is_open, reachable
from .stranger import Proof
from .verdicts import State

_SEPARATOR = re.compile(r" (?:[|·•»–—-]|::) ")
_MOST_SHARING_A_DESCRIPTION = 3


def list_public(catalogue: Catalogue, rules: PageRules, unlinked: Collection[str]) -> PublicPages:
    proof, problem = catalogue.facts.get("proof"), catalogue.facts.get("problem") or None
    closed = home_is_closed(catalogue) or problem == CLOSED
    if proof in (None, Proof.FAILED) or not home_is_open(catalogue):
        if closed and not problem:
            problem = CLOSED
        return PublicPages(closed=closed, problem=problem)
    clicks = reachable(catalogue, rules, unlinked)
    found = (catalogue.by_id[number] for number in sorted(clicks, key=lambda n: (clicks[n], n)))
    # A page is still in doubt here only if the crawl could not get to it.
    opened = {e.name: e for e in found if e.state is State.OPEN and e.checked != DOUBTED}
    entries = [entry for entry in opened.values() if not _is_a_copy(entry, opened)]
    descriptions = Counter(entry.description for entry in entries)
    descriptions[""] = len(entries) + _MOST_SHARING_A_DESCRIPTION
    return PublicPages(
        names=tuple(entry.name for entry in entries),
        titles=_without_site_name([entry.title for entry in entries]),
        snippets=tuple(
            entry.description
            if descriptions[entry.description] <= _MOST_SHARING_A_DESCRIPTION
            else entry.lead or entry.description
            for entry in entries
        ),
        ids=tuple(entry.id for entry in entries),
        proven=proof == Proof.STRANGER,
        problem=problem,
    )


def public_links(catalogue: Catalogue, public: PublicPages) -> Sparse:
    """(public pages, public pages): 1 where one links to another."""
    entries = [catalogue.by_id[number] for number in public.ids]
    targets = np.frombuffer(b"".join(entry.links for entry in entries), dtype=np.int32)
    bounds = bounds_of(np.array([len(entry.links) for entry in entries], dtype=np.int64))
    shape = (len(entries), max(targets.max(initial=0), *public.ids, 0) + 1)
    return sparse.csr_matrix((np.ones(len(targets)), targets, bounds), shape)[:, list(public.ids)]


def why_not_public(catalogue: Catalogue, rules: PageRules, name: str) -> str:
    entry = catalogue.by_name.get(name)
    if entry is None:
        return "no public link or sitemap leads to it, so it is never fetched (see pages.unlinked)"
    if not fetchable(catalogue, rules)(entry):
        return "robots.txt disallows it"
    if entry.state is not State.OPEN:
        return f"it {entry.state}"
    if entry.checked == DOUBTED:
        return "the log has put it in doubt, and the crawl has not been able to look again"
    if entry.canonical not in (None, name):
        return f"it is a copy of {entry.canonical}"
    return "no public link leads to it any more"


def _is_a_copy(entry: Entry, opened: dict[str, Entry]) -> bool:
    """Some templates give the home page as every page's canonical URL; that is not believed."""
    original = opened.get(entry.canonical or "")
    if original is None or original is entry:
        return False
    is_believable = original.name != "/" or original.title == entry.title
    return is_believable and original.canonical in (None, original.name)


def _without_site_name(titles: Sequence[str]) -> tuple[str, ...]:
    """Drop an ending or a beginning, such as " — Example University", that many titles share."""
    splits = [list(_SEPARATOR.finditer(title)) for title in titles]
    affixes = [
        (title[found[-1].start() :], title[: found[0].end()]) if found else ("", "")
        for title, found in zip(titles, splits, strict=True)
    ]
    uses = Counter(affix for pair in affixes for affix in pair)
    least = max(3, min(len(titles) // 4, 12))
    return tuple(
        title.removesuffix(ending)
        if uses[ending] >= least
        else title.removeprefix(beginning if uses[beginning] >= least else "")
        for title, (ending, beginning) in zip(titles, affixes, strict=True)
    )
