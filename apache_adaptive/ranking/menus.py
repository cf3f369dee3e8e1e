"""Finding the articles that are in a site's menu. A reader has those on every page already."""

from collections import defaultdict

import numpy as np

from ..arrays import Flags, Floats, Ints, Sparse, column_sums
from ..snapshots.public_pages import PublicPages

# On a tiny site, a link that is on this many pages need not be in a menu.
_FEWEST_PAGES_WITH_MENU = 4
# A top folder of this size may be a site within the site, with a menu of its own.
_FEWEST_PAGES_IN_SUBSITE = 30
# A sidebar of recent posts is no menu, and lists up to this many.
_RECENT_POSTS = 10


def find_menu_pages(pages: PublicPages, links: Sparse, languages: Ints) -> Flags:
    """links: (pages, pages). languages: a number for each page."""
    is_in_menu = np.zeros(len(pages.names), dtype=bool)
    for members in _parts_of_site(pages, languages):
        is_article = pages.is_suggestible[members]
        is_everywhere = _is_on_most_pages(links[members])[members] & is_article
        # Where it has most of the articles, it is a table of contents.
        if is_everywhere.sum() <= is_article.sum() / 2:
            is_recent = _is_recent(pages.days[members])
            is_in_menu[members] |= is_everywhere & ~is_recent
    return is_in_menu


def _is_on_most_pages(links: Sparse) -> Flags:
    """For each column, whether most of the rows that have any links lead to it."""
    pages_with_links = np.count_nonzero(np.diff(links.indptr))
    return column_sums(links) > max(_FEWEST_PAGES_WITH_MENU, pages_with_links / 2)


def _parts_of_site(pages: PublicPages, languages: Ints) -> list[list[int]]:
    """The positions of the pages in each language, and in each large top folder of it."""
    by_language, by_folder = defaultdict(list), defaultdict(list)
    for at, (name, language) in enumerate(zip(pages.names, languages.tolist(), strict=True)):
        by_language[language].append(at)
        by_folder[language, name.split("/")[1]].append(at)
    subsites = [each for each in by_folder.values() if len(each) >= _FEWEST_PAGES_IN_SUBSITE]
    return [*by_language.values(), *subsites]


def _is_recent(days: Floats) -> Flags:
    return np.isin(days, np.sort(days[~np.isnan(days)])[-_RECENT_POSTS:])
