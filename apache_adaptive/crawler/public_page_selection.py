"""From the catalogue to the public pages: those that anyone can both find and open."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ..analysis.copies import Candidate, Fingerprint, find_copies
from ..analysis.kinds import KIND_OF
from ..analysis.translations import Version, fill_in_languages, find_translations, language_in_url
from ..arrays import bounds_of
from ..pages.cms import HTML_LISTS
from ..pages.url_normalisation import PageRules
from ..snapshots.public_pages import PublicPages
from ..snapshots.site import Links
from .catalogue import Catalogue, CatalogueEntry
from .fetch_result import PageState
from .link_reachability import home_is_open, nearest_first
from .list_names import form_of


class _Traits(NamedTuple):
    """What is needed of a page's stored content."""

    version: Version
    fingerprint: Fingerprint | None
    date: str
    categories: str
    chapter: str
    next_page: str
    digest: int


def list_public(catalogue: Catalogue, clicks: Mapping[int, int], rules: PageRules) -> PublicPages:
    """`clicks` holds the entries that are in reach."""
    if not catalogue.may_fetch or not home_is_open(catalogue):
        return PublicPages()
    opened = _open_pages(catalogue.numbered(nearest_first(clicks)))
    showable = {name: entry for name, entry in opened.items() if rules.may_show(name)}
    traits = {name: _traits(catalogue, entry) for name, entry in showable.items()}
    originals = _originals(opened, traits)
    entries = [entry for name, entry in showable.items() if name not in originals]
    listed = {entry.name: traits[entry.name] for entry in entries}
    versions = {name: page.version for name, page in listed.items()}
    translations = find_translations(versions)
    following = (originals.get(page.next_page, page.next_page) for page in listed.values())
    dates = np.array([page.date for page in listed.values()], "datetime64[D]")
    return PublicPages(
        names=list(listed),
        ids=[entry.id for entry in entries],
        titles=[entry.title for entry in entries],
        snippets=[entry.snippet for entry in entries],
        languages=fill_in_languages(versions),
        days=(dates - np.datetime64(0, "D")) / np.timedelta64(1, "D"),
        pictures=[catalogue.contents.picture(entry.id) for entry in entries],
        categories=[page.categories for page in listed.values()],
        chapters=[page.chapter for page in listed.values()],
        confirmed=np.array([entry.confirmed for entry in entries], np.float64),
        kinds=np.array([KIND_OF[entry.evidence] for entry in entries], np.int8),
        translation_sets=np.array(
            [showable[translations.get(name, name)].id for name in listed], np.int64
        ),
        next_ids=np.array(
            [opened[name].id if name in listed else 0 for name in following], np.int64
        ),
        digests=np.array([page.digest for page in listed.values()], np.int64),
        originals={copy: name for copy, name in originals.items() if name in listed},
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


def _traits(catalogue: Catalogue, entry: CatalogueEntry) -> _Traits:
    facts = catalogue.contents.facts(entry.id)
    fingerprint = catalogue.contents.fingerprint(entry.id)
    language = facts.language or language_in_url(entry.name)[0]
    categories = "\n".join(facts.categories)
    # The sketch may miss a few changed words, which leave the page about the same thing.
    sketch = fingerprint.sketch if fingerprint else b""
    digest = crc32(f"{entry.title}\n{language}\n{categories}\n{facts.chapter}".encode() + sketch)
    version = Version(language, facts.translations)
    return _Traits(
        version, fingerprint, facts.date, categories, facts.chapter, facts.next_page, digest
    )


def _originals(
    opened: Mapping[str, CatalogueEntry], traits: Mapping[str, _Traits]
) -> dict[str, str]:
    """For the name of each copy, that of the page which stands for it."""
    declared = {
        name: entry.canonical or ""
        for name, entry in opened.items()
        if name in traits and _has_canonical_elsewhere(entry, opened)
    }
    candidates = {
        name: Candidate(page.fingerprint, page.version.language)
        for name, page in traits.items()
        if name not in declared and page.fingerprint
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
