"""The site's sections: those folders of its URL tree that say something about their pages."""

from typing import NamedTuple

import numpy as np

from ..arrays import Flags, Floats, Ints, Sparse, column_sums, sparse_matrix
from ..profiles.url_tree import ROOT
from .site_structure import SiteStructure

# A folder with more than this share of a language's pages, such as /wiki/, is the site itself.
_LARGEST_SHARE = 0.9


class Folders(NamedTuple):
    """of_page: (pages,) each one's row. pages: (folders, pages), empty unless it is a section."""

    of_page: Ints
    pages: Sparse


def find_folders(site: SiteStructure, weights: Floats) -> Folders:
    """`weights` is 0 for a page that is not to be listed.

    An index page, such as /topic/, is in its own folder and also in the parent folder.
    """
    tree = site.tree
    pages = np.arange(len(weights))
    indexes = np.flatnonzero((tree.folder == tree.node) & (tree.depth > 0))
    members = np.concatenate([pages, indexes])
    nodes = np.concatenate([tree.folder, tree.parent[tree.node[indexes]]])
    used_nodes, rows = np.unique(nodes, return_inverse=True)
    matrix = sparse_matrix((weights[members], (rows, members)), (len(used_nodes), len(pages)))
    matrix.eliminate_zeros()
    of_page = rows[: len(pages)].copy()
    parent_rows = rows[len(pages) :]
    # /topic/post/ has nothing under it, so its neighbours are those of /topic/.
    is_alone = np.diff(matrix.indptr)[of_page[indexes]] <= 1
    of_page[indexes[is_alone]] = parent_rows[is_alone]

    is_section = _is_section(site, weights > 0)[used_nodes]
    matrix.data *= is_section.repeat(np.diff(matrix.indptr))
    matrix.eliminate_zeros()
    return Folders(of_page, matrix)


def _is_section(site: SiteStructure, is_listed: Flags) -> Flags:
    """For each node of the tree."""
    is_section = ~site.tree.is_date
    is_section[ROOT] = False
    for language in np.unique(site.languages[is_listed]):
        pages = np.flatnonzero(is_listed & (site.languages == language))
        is_section &= column_sums(site.tree.ancestors[pages]) <= _LARGEST_SHARE * len(pages)
    return is_section
