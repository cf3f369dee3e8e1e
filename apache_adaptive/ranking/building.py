"""From evidence, audiences and the site's structure to the lists that the ranker reads."""

from dataclasses import replace
from itertools import accumulate

import numpy as np

from ..arrays import Flags, Floats, Ints, Sparse, bounds_of, largest, run_starts, sparse_matrix
from ..profiles.description import page_counts
from ..profiles.fitting import ProfileFit
from ..profiles.url_tree import UrlTree
from ..snapshots.packed_lists import PackedLists
from ..snapshots.public_pages import PublicPages
from ..snapshots.ranking_model import RankingModel, Sources
from .features import MOST_PAGES, PAGE_BITS, SHARPNESS
from .site_structure import SiteStructure
from .usage_counts import CountTable, UsageCounts

_LIST_LENGTH = 24
_POPULAR_LENGTH = 30
_LONG_POPULAR_LENGTH = 300
# Shares are n / (total + this), so that one visitor's path is not taken for everyone's.
_DOUBT, _PAIR_DOUBT = 2.0, 20.0
# The site's structure counts as this many visitors, and so decides the first days.
_STRUCTURE = 30.0
# What fewer browsers have done moves nothing that others see.
_LEAST_SUPPORT = 2


def build_model(
    counts: UsageCounts,
    fit: ProfileFit,
    counted: Floats,
    structure: SiteStructure,
    fuzzifier: float,
    newest: int,
) -> RankingModel:
    """
    counted: how much each distinct session adds to its audience's list of pages. All of one
        browser's sessions together add at most 1.
    newest: when the latest session began.
    """
    count, numbers, least = len(structure.pages), structure.public_numbers, structure.min_visitors
    public = np.zeros(count, dtype=bool)
    public[numbers] = True
    popular, recent = _priors(counts, structure, newest)
    visitors = counts.visitors(count)
    # A URL that has only ever been refused or redirected is no page.
    real = public | (visitors > 0)
    later = _cited(counts.later, least).matrix(count)
    pairs, follows_two = _by_pair(_cited(counts.next_two, least), count)
    # Without a crawl, the visited URLs are all there is to offer.
    members = public if len(numbers) else real
    folder, folders = _folders(structure.tree, np.where(members, np.sqrt(popular), 0))
    visits = page_counts(fit.space.sets, fit.of_set, counted, len(fit.ids))
    shared, visits = _shared_profiles(visits, least)
    # These are cut before they are renumbered, as page numbers follow from who has visited what.
    links = _shares(_telling_links(structure.links), doubt=0)
    matrices = [
        _shares(_cited(counts.next, least).matrix(count)),
        _shares(later),
        _shares(later.T.tocsr()),
        _renumbered(links, numbers, count),
        _shares(folders, doubt=0),
        _shares(follows_two, doubt=_PAIR_DOUBT),
        _shares(visits, length=_POPULAR_LENGTH),
        _popular_lists(popular + recent, real, public),
    ]
    terms = fit.space.page_terms(np.arange(count), fit.medoid_sets[shared])
    return RankingModel(
        lists=PackedLists.stacked(matrices),
        sources=Sources(*accumulate((matrix.shape[0] for matrix in matrices[:-1]), initial=0)),
        folder=folder,
        pairs=pairs,
        pair_doubt=_PAIR_DOUBT / (abs(follows_two).sum(axis=1).A1 + _PAIR_DOUBT),
        priors=np.log(np.stack([popular, recent]) * SHARPNESS + 1e-3, dtype=np.float32),
        profile_terms=np.stack(terms, axis=1, dtype=np.float32),
        public=public,
        twin=_twins(structure.public, numbers, count),
        fuzzifier=fuzzifier,
    )


def _cited(counts: CountTable, min_visitors: int) -> CountTable:
    """Without what one browser alone has done, and with the signs that `PackedLists` describes."""
    shared = counts.shared_by(min(_LEAST_SUPPORT, min_visitors))
    values = np.where(shared.support >= min_visitors, shared.values, -shared.values)
    return replace(shared, values=values)


def _shared_profiles(visits: Sparse, min_visitors: int) -> tuple[Ints, Sparse]:
    """As `_cited`, for (profiles, pages). Returns the profiles that have any page left."""
    # A sum above n needs more than n browsers.
    support = np.maximum(1, np.ceil(visits.data - 1e-6)) * (visits.data > 0)
    visits = visits.copy()
    visits.data[support < min_visitors] *= -1
    visits.data[support < min(_LEAST_SUPPORT, min_visitors)] = 0
    visits.eliminate_zeros()
    shared = np.flatnonzero(np.diff(visits.indptr))
    return shared, visits[shared]


def _priors(counts: UsageCounts, structure: SiteStructure, newest: int) -> tuple[Floats, Floats]:
    """Each page's share of all visitors, and of recent ones."""
    count, numbers, least = len(structure.pages), structure.public_numbers, structure.min_visitors
    standing = np.zeros(count)
    linked_from = np.asarray(structure.links.sum(axis=0)).ravel()
    standing[numbers] = (1 + np.log1p(linked_from)) / (10 + np.arange(len(numbers)))
    standing = (standing + 1e-6) / (standing + 1e-6).sum()
    popular = counts.popular.shared_by(least).dense(count) + _STRUCTURE * standing
    popular /= popular.sum()
    recent = counts.recent.shared_by(least).dense(count)
    if least > 1:  # On a quiet day, the latest visitor would be all that is recent.
        recent = np.maximum(0, recent - counts.recent_weight(newest))
    return popular, (recent + 100 * popular) / (recent.sum() + 100)


def _shares(counts: Sparse, doubt: float = _DOUBT, length: int = _LIST_LENGTH) -> Sparse:
    """Each row's largest entries, as shares of the row. Signs are kept, but do not count."""
    lengths, bounds, values = np.diff(counts.indptr), counts.indptr, counts.data
    totals = np.asarray(abs(counts).sum(axis=1)).ravel() + doubt
    kept = np.repeat(lengths <= length, lengths)
    # Rows of about the same length are padded to one width and cut together.
    size_class = np.log2(np.maximum(lengths, 1)).astype(np.int64) + 1
    for bits in np.unique(size_class[lengths > length]):
        rows = np.flatnonzero((size_class == bits) & (lengths > length))
        within = np.arange(1 << bits)
        padded = -np.abs(values.take(bounds[rows, None] + within, mode="clip"), dtype=np.float32)
        padded[within >= lengths[rows, None]] = np.inf
        kept[bounds[rows, None] + np.argpartition(padded, length, axis=1)[:, :length]] = True
    lengths = np.minimum(lengths, length)
    shares = values[kept] / np.repeat(totals, lengths)
    return sparse_matrix((shares, counts.indices[kept], bounds_of(lengths)), counts.shape)


def _by_pair(counts: CountTable, page_count: int) -> tuple[Ints, Sparse]:
    """Only for pairs of pages that enough visitors went through."""
    contexts = counts.keys >> PAGE_BITS
    first = np.flatnonzero(run_starts(contexts))
    targets = (counts.keys & (MOST_PAGES - 1)).astype(np.int32)
    bounds = np.append(first, len(contexts))
    matrix = sparse_matrix((counts.values, targets, bounds), (len(first), page_count))
    common = np.add.reduceat(np.abs(counts.values), first) > 2.5
    return contexts[first[common]], matrix[common]


def _folders(tree: UrlTree, appeal: Floats) -> tuple[Ints, Sparse]:
    """Each page's folder, and each folder's pages. A folder's index is also in its parent."""
    pages = np.arange(len(appeal))
    is_index = (tree.folder == tree.node) & (tree.depth > 0)
    used, rows = np.unique(
        np.concatenate([tree.folder, tree.parent[tree.node[is_index]]]), return_inverse=True
    )
    members = np.concatenate([pages, pages[is_index]])
    folders = sparse_matrix((appeal[members], (rows, members)), (len(used), len(pages)))
    folders.eliminate_zeros()
    own = rows[: len(pages)].copy()
    # /topic/post/ has nothing under it, so its neighbours are those of /topic/.
    alone = np.diff(folders.indptr)[own[is_index]] <= 1
    own[pages[is_index][alone]] = rows[len(pages) :][alone]
    return own, folders


def _renumbered(links: Sparse, numbers: Ints, count: int) -> Sparse:
    pairs = links.tocoo()
    return sparse_matrix((pairs.data, (numbers[pairs.row], numbers[pairs.col])), (count, count))


def _telling_links(links: Sparse) -> Sparse:
    """A link that is on most pages is a menu, and says nothing about this one."""
    linked_from = np.asarray(links.sum(axis=0)).ravel()[links.indices]
    is_menu = linked_from > max(4, np.count_nonzero(np.diff(links.indptr)) / 2)
    telling = sparse_matrix(
        (~is_menu / linked_from, links.indices, links.indptr), links.shape, copy=True
    )
    telling.eliminate_zeros()
    return telling


def _popular_lists(popularity: Floats, real: Flags, public: Flags) -> Sparse:
    """All pages, then public ones; each short and long."""
    choices = (np.flatnonzero(real), np.flatnonzero(public))
    rankings = [pages[largest(popularity[pages], _LONG_POPULAR_LENGTH)] for pages in choices]
    lists = [ranking[:length] for ranking in rankings for length in (_POPULAR_LENGTH, None)]
    pages, bounds = np.concatenate(lists), bounds_of(np.array([len(each) for each in lists]))
    return sparse_matrix((np.ones(len(pages)), pages, bounds), (len(lists), len(popularity)))


def _twins(public: PublicPages, numbers: Ints, count: int) -> Ints:
    twin = np.arange(count, dtype=np.int32)
    first: dict[tuple[str, str], int] = {}
    looks = zip(public.titles, public.snippets, numbers.tolist(), strict=True)
    twin[numbers] = [
        first.setdefault((title.casefold(), snippet[:100].casefold()), number)
        for title, snippet, number in looks
    ]
    return twin
