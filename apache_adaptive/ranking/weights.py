"""The signals' weights, as an array with a row for each stage of a visit."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Floats
from .signals import SIGNAL_NAMES, SIGNALS
from .visit_lookups import Visit

# Just arrived, on the first page, and further on.
_STAGES = 3


def stage_of(visit: Visit) -> int:
    return min(len(set(visit.current)), _STAGES - 1)


def weights_from_names(named: Mapping[str, Sequence[float]]) -> Floats:
    """A signal that is not named has no weight."""
    weights = np.zeros((_STAGES, len(SIGNAL_NAMES)), dtype=np.float32)
    for position, name in enumerate(SIGNAL_NAMES):
        weights[:, position] = named.get(name, 0)
    return weights


def weights_by_name(weights: Floats) -> dict[str, Sequence[float]]:
    return dict(zip(SIGNAL_NAMES, weights.T.tolist(), strict=True))


BUILT_IN_WEIGHTS = weights_from_names({signal.name: signal.weights for signal in SIGNALS})
# The paper's method: the pages of the visitor's profile, and popular ones where those run out.
PROFILE_ONLY_WEIGHTS = weights_from_names({"profile": (1, 1, 1), "popular": (1e-4, 1e-4, 1e-4)})
