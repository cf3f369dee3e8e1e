"""Each vector's nearest others, with no pages × pages matrix."""

import numpy as np
from scipy import sparse

from ..arrays import Ints, Sparse, largest_in_rows, sparse_matrix

LIST_LENGTH = 24

# Pages that have less than this in common are not worth a place in a list.
_LEAST_PRODUCT = 0.02
# On a large site, a common word leads only to the pages where it weighs most. That keeps a whole
# build within about this many multiplications.
_MOST_MULTIPLICATIONS = 4_000_000_000
# Pairs of pages that are compared at a time, which bounds the memory.
_PAIRS_AT_ONCE = 4_000_000


def nearest(vectors: Sparse, rows: Ints, among: Ints) -> Sparse:
    """(pages, pages): for each of `rows`, its largest products with the others in `among`.

    Both are sorted positions in `vectors`, which is (pages, columns).
    """
    count = vectors.shape[0]
    by_word = vectors[among].T.tocsr()
    pages_per_word = min(count, _MOST_MULTIPLICATIONS // max(1, vectors.nnz))
    by_word = largest_in_rows(by_word, pages_per_word)
    blocks = []
    for block in np.array_split(rows, 1 + len(rows) * len(among) // _PAIRS_AT_ONCE):
        products = vectors[block] @ by_word
        products.data[products.data < _LEAST_PRODUCT] = 0
        products.eliminate_zeros()
        blocks.append(largest_in_rows(products, LIST_LENGTH + 1))  # One may be the page itself.
    found = sparse.vstack(blocks, "coo")
    sources, targets = rows[found.row], among[found.col]
    is_other = sources != targets
    entries = found.data[is_other], (sources[is_other], targets[is_other])
    return largest_in_rows(sparse_matrix(entries, (count, count)), LIST_LENGTH)
