"""The `ngram` and `vector` methods of Joshi and Jiang's Retriever."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress

import numpy as np
import snowballstemmer
from scipy.sparse import csr_matrix

from ...arrays import Floats, Ints
from ...clustering import Options, fit
from ...config import GroupingSettings
from ...pages.terms import WORD, fold
from ..results import Result
from .stop_words import are_function_words
from .tokens import LONGEST_TEXT, Tokens
from .vectors import cosines, numbered

SMALLEST_SHARE = 0.05
# As in the chapter that describes Retriever.
_FIRST_MEDOIDS = 21


def ngram_similarity(results: Sequence[Result], settings: GroupingSettings) -> Floats:
    """(n, n) Dice, 2C / (A + B), or Overlap, C / min(A, B), on sets of character n-grams."""
    grams = [_ngrams(text, settings.n) for text in _texts(results, settings.stop_words)]
    sizes = np.array([len(found) for found in grams])
    rows = np.repeat(np.arange(len(grams)), sizes)
    columns = numbered(chain(*grams))
    present = csr_matrix((np.ones(len(rows)), (rows, columns)), shape=(len(grams), len(rows) + 1))
    common = (present @ present.T).toarray()
    if settings.coefficient == "dice":
        return 2 * common / np.maximum(np.add.outer(sizes, sizes), 1)
    return common / np.maximum(np.minimum.outer(sizes, sizes), 1)


def _texts(results: Sequence[Result], drop_stop_words: bool) -> list[str]:
    texts = [
        WORD.findall(fold(f"{result.title[:LONGEST_TEXT]} {result.snippet[:LONGEST_TEXT]}"))
        for result in results
    ]
    dropped: set[str] = set()
    if drop_stop_words:
        counts = Counter(chain(*texts))
        uses = np.fromiter(counts.values(), np.int64)
        dropped.update(compress(counts, are_function_words(list(counts), uses)))
    return [" ".join(word for word in words if word not in dropped) for words in texts]


def _ngrams(text: str, n: int) -> set[str]:
    return {text[at : at + n] for at in range(len(text) - n + 1)}


def vector_similarity(tokens: Tokens, language: str) -> Floats:
    """(n, n) cosines between TF-IDF vectors of Snowball stems, without stop words."""
    # Stemmers need the accents that folding removes.
    lowered = [spelling.replace("İ", "i").lower() for spelling in tokens.spellings]
    stems = numbered([fold(stem) for stem in snowballstemmer.stemmer(language).stemWords(lowered)])
    kept = tokens.meaningful[tokens.spelling]
    rows, columns = tokens.result[kept], stems[tokens.spelling[kept]]
    return cosines(rows, columns, np.ones(len(rows)), tokens.result_count, rarity=1)


def find_medoid_clusters(distances: Floats, trim: float) -> Ints:
    """Each result's cluster by RFCMdd and the SAHN count, or −1 if it was trimmed."""
    options = Options(
        algorithm="fcmdd",
        initialisation="random",
        merging="jump",
        most_clusters=_FIRST_MEDOIDS,
        trim=trim,
    )
    clustering = fit(distances, options)
    # A result with nothing in common with any medoid would fall to the first of them.
    return np.where(clustering.distances < 1, clustering.labels, -1)
