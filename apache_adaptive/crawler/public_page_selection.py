"""From the catalogue to the public pages: those that anyone can both find and open."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from ..arrays import bounds_of
from ..snapshots.public_pages import PublicPages
from ..snapshots.site import Links
from .catalogue import Catalogue, CatalogueEntry
from .link_reachability import home_is_open, nearest_first
from .page_checker import PageState

_SEPARATOR = re.compile(r" (?:[|·•»–—-]|::) ")
# A description that more pages share is the site's, and says nothing of any one of them.
_MOST_SHARING_A_DESCRIPTION = 3
# Part of a title is the site's name if a quarter of the titles have it, but within these bounds.
_FEWEST_SHARING_A_NAME = 3
_ENOUGH_SHARING_A_NAME = 12


def list_public(catalogue: Catalogue, clicks: Mapping[int, int]) -> PublicPages:
    """`clicks` holds the entries that are in reach."""
    if not catalogue.may_fetch or not home_is_open(catalogue):
        return PublicPages()
    reached = catalogue.numbered(nearest_first(clicks))
    opened = {entry.name: entry for entry in reached if entry.state is PageState.OPEN}
    entries = [entry for entry in opened.values() if not _is_a_copy(entry, opened)]
    descriptions = Counter(entry.description for entry in entries)
    return PublicPages(
        names=[entry.name for entry in entries],
        titles=_without_site_name([entry.title for entry in entries]),
        snippets=[_snippet(entry, descriptions[entry.description]) for entry in entries],
        ids=[entry.id for entry in entries],
        confirmed=np.array([entry.confirmed for entry in entries], dtype=np.float64),
    )


def list_links(catalogue: Catalogue, pages: PublicPages) -> Links:
    links = [catalogue.by_id[number].links for number in pages.ids]
    lengths = np.array([len(targets) for targets in links], dtype=np.int64)
    return Links(bounds_of(lengths), np.frombuffer(b"".join(links), dtype=np.int32))


def _is_a_copy(entry: CatalogueEntry, opened: dict[str, CatalogueEntry]) -> bool:
    """Some templates give the home page as every page's canonical URL; that is not believed."""
    original = opened.get(entry.canonical or "")
    if original is None or original is entry:
        return False
    is_believable = original.name != "/" or original.title == entry.title
    return is_believable and original.canonical in (None, original.name)


def _snippet(entry: CatalogueEntry, pages_with_its_description: int) -> str:
    if pages_with_its_description > _MOST_SHARING_A_DESCRIPTION:
        return entry.lead or entry.description
    return entry.description or entry.lead


def _without_site_name(titles: Sequence[str]) -> list[str]:
    """Drop an ending or a beginning, such as " — Example University", that many titles share."""
    affixes = [_beginning_and_ending(title) for title in titles]
    uses = Counter(chain.from_iterable(affixes))
    least = max(_FEWEST_SHARING_A_NAME, min(len(titles) // 4, _ENOUGH_SHARING_A_NAME))
    shortened = []
    for title, (beginning, ending) in zip(titles, affixes, strict=True):
        if uses[ending] >= least:
            shortened.append(title.removesuffix(ending))
        elif uses[beginning] >= least:
            shortened.append(title.removeprefix(beginning))
        else:
            shortened.append(title)
    return shortened


def _beginning_and_ending(title: str) -> tuple[str, str]:
    """Up to its first separator, and from its last."""
    separators = list(_SEPARATOR.finditer(title))
    if not separators:
        return "", ""
    return title[: separators[0].end()], title[separators[-1].start() :]
