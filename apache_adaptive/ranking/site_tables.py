"""The tables of pages that follow from the crawl alone. `usage_tables.py` has their form."""

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Ints, Sparse, column_sums, row_sums, sparse_matrix
from ..snapshots.public_pages import NO_NEXT
from .usage_tables import top_shares

if TYPE_CHECKING:
    from .site_structure import SiteStructure

# Pages with less in common than this are not called related. Chosen by reading the lists.
_LEAST_RELATED = 0.1
# A page that is near to very many others counts less for each. These were chosen with the
# constants in related/term_vectors.py.
_HUB_POWER = 0.3
_HUB_SMOOTHING = 0.02
# The reader of a manual has most likely just left the previous page.
_PREVIOUS_PAGE_WEIGHT = 0.5
# A link is taken for part of a template if it is on this share of the pages, and on this many.
_TEMPLATE_SHARE = 0.1
_FEWEST_TEMPLATE_PAGES = 8
# In a manual, the next article is at most this many tables of contents further on.
_MOST_LISTINGS_SKIPPED = 3


def related_pages(site: "SiteStructure") -> Sparse:
    """For each article, those with the most similar text and categories."""
    previous = following_pages(site).T
    related = site.related - (1 - _PREVIOUS_PAGE_WEIGHT) * site.related.multiply(previous)
    lengths = np.diff(related.indptr)
    closeness = row_sums(related) / np.maximum(1, lengths) + _HUB_SMOOTHING
    hub_factor = (closeness.repeat(lengths) / closeness[related.indices]) ** _HUB_POWER
    signs = np.where(related.data >= _LEAST_RELATED, 1, -1)
    # Squared, or a faint likeness would count nearly as much as a strong one.
    related.data = signs * (related.data * hub_factor) ** 2
    return related


def linked_pages(site: "SiteStructure") -> Sparse:
    """For each page, those that it links to. The rarer a link is, the more it counts.

    A link says nothing if it is part of a template, or leads to the next, previous or same page.
    """
    if not site.is_crawled:
        return site.between_all_pages(site.links)
    neighbours = _table_of(site.public.next_positions)
    is_skipped = neighbours + neighbours.T + _table_of(np.arange(neighbours.shape[0])) > 0
    links = site.links - site.links.multiply(is_skipped)
    incoming = column_sums(site.links)
    is_in_template = incoming > max(_FEWEST_TEMPLATE_PAGES, _TEMPLATE_SHARE * len(incoming))
    is_telling = site.is_suggestible[site.public_numbers] & ~is_in_template
    weights = is_telling / np.maximum(1, incoming)
    links.data *= weights[links.indices]
    links.eliminate_zeros()
    # Cut before renumbering, or ties would depend on who has visited what.
    return site.between_all_pages(top_shares(links, smoothing=0))


def following_pages(site: "SiteStructure") -> Sparse:
    """For each page of a manual, the next article. A blog's next post is merely a later one."""
    next_page = np.where(np.isnan(site.public.days), site.public.next_positions, NO_NEXT)
    following = next_page.copy()
    for _ in range(_MOST_LISTINGS_SKIPPED):
        at_listing = (following != NO_NEXT) & ~site.public.is_suggestible[following]
        following[at_listing] = next_page[following[at_listing]]
    return site.between_all_pages(_table_of(following))


def _table_of(targets: Ints) -> Sparse:
    sources = np.flatnonzero(targets != NO_NEXT)
    entries = np.ones(len(sources)), (sources, targets[sources])
    return sparse_matrix(entries, (len(targets), len(targets)))
