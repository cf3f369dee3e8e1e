"""Usage profiles, as a snapshot carries them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prefix:
    """`degree` is the mean number of visited URLs under the prefix, per session."""

    prefix: str
    degree: float


@dataclass(frozen=True)
class Profile:
    """`medoid` is one person's real visit, and only for the operator's eyes."""

    id: int
    label: str
    sessions: int
    urls: int
    intra: float
    inter: float | None
    sampled: bool
    medoid: tuple[str, ...]
    prefixes: tuple[Prefix, ...]


@dataclass(frozen=True)
class Profiles:
    """
    objective: the mean distance from a session to its nearest medoid.
    baseline: the best fit since the last full clustering, against which drift is measured.
    next_id: ids are never used twice.
    """

    profiles: tuple[Profile, ...] = ()
    unassigned: int = 0
    similarity: str = "path"
    objective: float = 0.0
    baseline: float = 0.0
    next_id: int = 1
