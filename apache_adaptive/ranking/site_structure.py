"""What the ranking model takes from the site snapshot: the public pages, and how they connect."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Flags, Floats, Ints, Sparse, column_sums, sparse_matrix
from ..config import Site
from ..profiles.url_tree import UrlTree
from ..related.lists_cache import current_lists
from ..sessions import Vocabulary
from ..snapshots.public_pages import PublicPages
from ..snapshots.ranking_model import NO_LANGUAGE
from ..snapshots.site import SiteSnapshot
from ..snapshots.visibility import Visibility
from .menus import find_menu_pages

# By the links alone, the nth page from the home page weighs 1 / (n + this).
_DEPTH_OFFSET = 10


def _no_pages() -> Sparse:
    return sparse_matrix((0, 0))


@dataclass(frozen=True)
class SiteStructure:
    """
    pages: the visited URLs, and after them the public pages that nobody has visited.
    min_visitors: how many a page needs to be popular, and a reason to speak of them.
    links: (public, public), 1 where one links to another.
    public_related: (public, public), how related each article's nearest others are.
    """

    pages: Vocabulary
    min_visitors: int
    public: PublicPages = field(default_factory=PublicPages)
    links: Sparse = field(default_factory=_no_pages)
    public_related: Sparse = field(default_factory=_no_pages)

    @property
    def is_crawled(self) -> bool:
        return len(self.public.names) > 0

    @cached_property
    def tree(self) -> UrlTree:
        return UrlTree(self.pages.names)

    @cached_property
    def public_numbers(self) -> Ints:
        return self.pages.numbers_of(self.public.names)

    @cached_property
    def related(self) -> Sparse:
        """(pages, pages)"""
        return self.between_all_pages(self.public_related)

    @cached_property
    def is_public(self) -> Flags:
        return self.for_all_pages(np.ones(len(self.public.names), dtype=bool), False)

    @cached_property
    def is_suggestible(self) -> Flags:
        """The articles, other than those in the site's menu."""
        is_in_menu = find_menu_pages(self.public, self.links, self._public_languages)
        return self.for_all_pages(self.public.is_suggestible & ~is_in_menu, False)

    @cached_property
    def is_answer(self) -> Flags:
        """The pages that a ranking is judged by. Without a crawl, all are."""
        return self.is_suggestible if self.is_crawled else np.ones(len(self.pages), dtype=bool)

    @cached_property
    def prominence(self) -> Floats:
        """Higher for pages near the home page and much linked to. A logarithm, and at least 0."""
        by_links = 1 + np.log1p(column_sums(self.links))
        values = np.log(by_links / (_DEPTH_OFFSET + np.arange(len(by_links))))
        return self.for_all_pages(values - values.min(initial=0), 0)

    @cached_property
    def languages(self) -> Ints:
        """A number for each page. 0 is the language for a reader of whom nothing is known."""
        return self.for_all_pages(self._public_languages, NO_LANGUAGE)

    @cached_property
    def _public_languages(self) -> Ints:
        """The home page's comes first if any article is in it. Then the commonest does."""
        languages = self.public.languages
        articles = Counter(compress(languages, self.public.is_suggestible))
        ordered = [language for language, _ in articles.most_common()]
        if languages and languages[0] and languages[0] in articles:
            ordered.remove(languages[0])
            ordered.insert(0, languages[0])
        numbers = {language: number for number, language in enumerate(ordered)}
        return np.array([numbers.get(each, NO_LANGUAGE) for each in languages], np.int16)

    def for_all_pages(self, of_public: Any, default: float) -> Any:
        """From an array with a value for each public page."""
        values = np.full(len(self.pages), default, of_public.dtype)
        values[self.public_numbers] = of_public
        return values

    def between_all_pages(self, of_public: Sparse) -> Sparse:
        """(pages, pages), from (public, public)."""
        return _renumbered(of_public, self.public_numbers, len(self.pages))


def structure_of(
    visited: Vocabulary, site: Site, visibility: Visibility, site_dir: Path, save: bool = False
) -> SiteStructure:
    """With `save`, the related lists are kept for the next run."""
    snapshot = visibility.snapshot
    if snapshot is None or not visibility.shown.any():
        return SiteStructure(visited, site.pages.min_visitors)
    shown = visibility.shown_positions()
    public = snapshot.pages.only(shown)
    # First, as the snapshot may be gone after a long build of the related lists.
    links = link_matrix(snapshot)[shown][:, shown]
    articles = np.flatnonzero(snapshot.pages.is_suggestible)
    related = _renumbered(current_lists(site_dir, snapshot, save), articles, len(visibility.shown))
    return SiteStructure(
        pages=visited.extended(public.names),
        min_visitors=site.pages.min_visitors,
        public=public,
        links=links,
        public_related=related[shown][:, shown],
    )


def structure_version(visibility: Visibility) -> str:
    """Changes whenever anything that a model takes from the site does."""
    if visibility.snapshot is None:
        return ""
    shown = np.array(visibility.pages.ids, np.int64)[visibility.shown]
    version = visibility.snapshot.manifest.version.encode()
    return blake2b(version + shown.tobytes(), digest_size=8).hexdigest()


def link_matrix(snapshot: SiteSnapshot) -> Sparse:
    """(pages, pages): 1 where one links to another."""
    bounds, targets = snapshot.links()
    ids = list(snapshot.pages.ids)
    highest_id = max(int(targets.max(initial=0)), max(ids, default=0))
    by_id = sparse_matrix((np.ones(len(targets)), targets, bounds), (len(ids), highest_id + 1))
    return by_id[:, ids]


def _renumbered(square: Sparse, numbers: Ints, size: int) -> Sparse:
    """Row and column i become row and column numbers[i]."""
    entries = square.tocoo()
    return sparse_matrix((entries.data, (numbers[entries.row], numbers[entries.col])), (size, size))
