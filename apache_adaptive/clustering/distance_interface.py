"""What the algorithms need to know about the objects they cluster."""

from typing import Protocol

import numpy as np

from ..arrays import Floats, Ints


class Dissimilarity(Protocol):
    """Symmetric, non-negative and zero from an object to itself. It need not be a metric."""

    def __len__(self) -> int: ...

    def between(self, rows: Ints, columns: Ints) -> Floats:
        """A new float32 array of shape (len(rows), len(columns))."""
        ...


class Precomputed:
    """A dissimilarity given as an (n, n) matrix."""

    def __init__(self, matrix: Floats) -> None:
        self._matrix = np.asarray(matrix, dtype=np.float32)
        if self._matrix.ndim != 2 or self._matrix.shape[0] != self._matrix.shape[1]:
            raise ValueError(f"the matrix must be square, not of shape {self._matrix.shape}")
        if not (np.isfinite(self._matrix) & (self._matrix >= 0)).all():
            raise ValueError("dissimilarities must be finite and not negative")

    def __len__(self) -> int:
        return len(self._matrix)

    def between(self, rows: Ints, columns: Ints) -> Floats:
        return self._matrix[np.ix_(rows, columns)]


class Objects:
    """Some objects of a dissimilarity, each with a weight."""

    def __init__(self, space: Dissimilarity, rows: Ints, weights: Floats) -> None:
        self.space = space
        self.rows = rows
        self.weights = (weights / weights.sum()).astype(np.float32)

    def __len__(self) -> int:
        return len(self.rows)

    def to(self, columns: Ints) -> Floats:
        return self.space.between(self.rows, columns)

    def sample(self, size: int, rng: np.random.Generator) -> "Objects":
        """About `size` objects whose weighted sums estimate ours without bias.

        Each is kept with a chance proportional to its weight, capped at 1, and weighted by the
        inverse of that chance. Heavy objects are therefore counted exactly.
        """
        if len(self) <= size:
            return self
        weights = self.weights.astype(np.float64)
        chance = weights * (size / weights.sum())
        for _ in range(3):  # Each round shares out among the others what the cap has cut off.
            chance = np.minimum(chance * size / chance.clip(max=1).sum(), 1)
        kept = rng.random(len(self)) < chance
        return Objects(self.space, self.rows[kept], self.weights[kept] / chance[kept])
