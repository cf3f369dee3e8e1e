"""From the catalogue to the public pages: those a stranger can both find and open."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import bounds_of
from ..snapshots.public_pages import PublicPages
from ..snapshots.site import Links
from .anonymous_client import CanaryResult
from .catalogue import Catalogue, CatalogueEntry
from .page_checker import PageState
from .reachability import home_is_open

_SEPARATOR = re.compile(r" (?:[|·•»–—-]|::) ")
_MOST_SHARING_A_DESCRIPTION = 3


def list_public(catalogue: Catalogue, clicks: Mapping[int, int]) -> PublicPages:
    """`clicks` holds the entries that are in reach."""
    if catalogue.facts.get("proof") in (None, CanaryResult.FAILED) or not home_is_open(catalogue):
        return PublicPages()
    found = (catalogue.by_id[number] for number in sorted(clicks, key=lambda n: (clicks[n], n)))
    opened = {entry.name: entry for entry in found if entry.state is PageState.OPEN}
    entries = [entry for entry in opened.values() if not _is_a_copy(entry, opened)]
    descriptions = Counter(entry.description for entry in entries)
    descriptions[""] = len(entries) + _MOST_SHARING_A_DESCRIPTION
    return PublicPages(
        names=[entry.name for entry in entries],
        titles=_without_site_name([entry.title for entry in entries]),
        snippets=[
            entry.description
            if descriptions[entry.description] <= _MOST_SHARING_A_DESCRIPTION
            else entry.lead or entry.description
            for entry in entries
        ],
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
