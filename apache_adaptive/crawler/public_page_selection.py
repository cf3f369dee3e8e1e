"""From the catalogue to the public pages: those that anyone can both find and open."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..analysis.copies import Candidate, find_copies
from ..analysis.kinds import KIND_OF
from ..analysis.translations import Version, find_translations, language_in_url
from ..arrays import bounds_of
from ..pages.cms import HTML_LISTS
from ..pages.url_normalisation import PageRules
from ..snapshots.public_pages import PublicPages
from ..snapshots.site import Links
from .catalogue import Catalogue, CatalogueEntry
from .fetch_result import PageState
from .link_reachability import home_is_open, nearest_first
from .list_names import form_of


def list_public(catalogue: Catalogue, clicks: Mapping[int, int], rules: PageRules) -> PublicPages:
    """`clicks` holds the entries that are in reach."""
    if not catalogue.may_fetch or not home_is_open(catalogue):
        return PublicPages()
    opened = _open_pages(catalogue.numbered(nearest_first(clicks)))
    showable = {name: entry for name, entry in opened.items() if rules.may_show(name)}
    versions, dates = {}, {}
    for name, entry in showable.items():
        facts = catalogue.contents.facts(entry.id)
        versions[name] = Version(facts.language or language_in_url(name)[0], facts.translations)
        dates[name] = facts.date
    originals = _originals(catalogue, opened, versions)
    entries = [entry for name, entry in showable.items() if name not in originals]
    position = {entry.name: at for at, entry in enumerate(entries)}
    translations = find_translations({name: versions[name] for name in position})
    return PublicPages(
        names=list(position),
        titles=[entry.title for entry in entries],
        snippets=[entry.snippet for entry in entries],
        ids=[entry.id for entry in entries],
        confirmed=np.array([entry.confirmed for entry in entries], np.float64),
        kinds=np.array([KIND_OF[entry.evidence] for entry in entries], np.int8),
        languages=[versions[name].language for name in position],
        dates=[dates[name] for name in position],
        pictures=[catalogue.contents.picture(entry.id) for entry in entries],
        translation_sets=np.array(
            [showable[translations.get(name, name)].id for name in position], np.int64
        ),
        originals={copy: name for copy, name in originals.items() if name in position},
    )


def list_links(catalogue: Catalogue, pages: PublicPages) -> Links:
    links = [catalogue.by_id[number].links for number in pages.ids]
    lengths = np.array([len(targets) for targets in links], dtype=np.int64)
    return Links(bounds_of(lengths), np.frombuffer(b"".join(links), dtype=np.int32))


def _open_pages(reached: Sequence[CatalogueEntry]) -> dict[str, CatalogueEntry]:
    listed_by_cms: set[int] = set()
    for entry in reached:
        if form_of(entry.name) in HTML_LISTS:
            listed_by_cms.update(entry.links)
    return {
        entry.name: entry
        for entry in reached
        if entry.state is PageState.OPEN and (not entry.may_be_hidden or entry.id in listed_by_cms)
    }


def _originals(
    catalogue: Catalogue, opened: Mapping[str, CatalogueEntry], versions: Mapping[str, Version]
) -> dict[str, str]:
    """For the name of each copy, that of the page which stands for it."""
    declared = {
        name: entry.canonical or ""
        for name, entry in opened.items()
        if name in versions and _has_canonical_elsewhere(entry, opened)
    }
    candidates = {
        name: Candidate(fingerprint, version.language)
        for name, version in versions.items()
        if name not in declared and (fingerprint := catalogue.contents.fingerprint(opened[name].id))
    }
    alike = find_copies(candidates)
    return {copy: alike.get(name, name) for copy, name in declared.items()} | alike


def _has_canonical_elsewhere(entry: CatalogueEntry, opened: Mapping[str, CatalogueEntry]) -> bool:
    """Some templates give the home page as every page's canonical URL; that is not believed."""
    original = opened.get(entry.canonical or "")
    if original is None or original is entry:
        return False
    is_believable = original.name != "/" or original.title == entry.title
    return is_believable and original.canonical in (None, original.name)
