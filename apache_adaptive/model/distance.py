"""The paper's distance between two sessions."""

import numpy as np

from ..arrays import Floats


def session_distance(cosine: Floats, mean_page_similarity: Floats) -> Floats:
    """d = (1 − max(M1, M2))². Overwrites `cosine`, as these arrays are large."""
    distance = np.maximum(cosine, mean_page_similarity, out=cosine)
    np.subtract(1, distance, out=distance)
    return np.square(distance, out=distance)
