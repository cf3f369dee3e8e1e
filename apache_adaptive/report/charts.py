"""The geometry of the report's pictures. The templates turn it into SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from ..arrays import TINY, Floats
from .contents import ProfileSummary
from .profile_trends import Timeline

# So many profiles get a colour of their own; more could not be told apart.
COLOURED = 7
MAP_SIZE = 400
SPARKLINE_HEIGHT = 20

# The share of the map that the circles cover.
_MAP_COVER = 0.3
# These lengths are in the map's own units, and were chosen by eye.
_LEAST_RADIUS = 11.0
_MOST_RADIUS = 80.0
_GAP = 3.0
_DIGIT_WIDTH = 8.0
_LABEL_MARGIN = 2.0
_FARTHEST_APART = 0.3 * MAP_SIZE
_ROUNDS = 300
_ROUND_NUMBERS = (2, 4, 6, 10, 12, 16, 20, 30, 40, 50, 60, 80, 100)


@dataclass(frozen=True)
class Bubble:
    x: float
    y: float
    radius: float


@dataclass(frozen=True)
class Map:
    box: tuple[float, float, float, float]
    bubbles: tuple[Bubble, ...]


def profile_map(profiles: Sequence[ProfileSummary]) -> Map:
    """Area follows size, down to what a number fits in. Alike profiles lie close, never overlap."""
    sizes = np.array([profile.sessions for profile in profiles], dtype=float)
    radii = MAP_SIZE * np.sqrt(_MAP_COVER / np.pi * sizes / sizes.sum())
    digits = np.array([len(str(profile.id)) for profile in profiles])
    radii = np.maximum(radii * min(1, _MOST_RADIUS / radii.max()), _LEAST_RADIUS)
    radii = np.maximum(radii, digits * _DIGIT_WIDTH / 2 + _LABEL_MARGIN)
    touching = radii[:, None] + radii + _GAP
    np.fill_diagonal(touching, 0)
    unlikeness = _unlikeness(np.array([profile.distances for profile in profiles]))
    places = _separated(_scaled(touching + _FARTHEST_APART * unlikeness), touching)
    low = (places - radii[:, None]).min(axis=0)
    high = (places + radii[:, None]).max(axis=0)
    size = np.maximum(high - low + 2 * _GAP, (MAP_SIZE, 0))
    left, top, width, height = np.append((low + high - size) / 2, size).round(1).tolist()
    rows = np.column_stack([places, radii]).round(1).tolist()
    return Map((left, top, width, height), tuple(Bubble(*row) for row in rows))


def _unlikeness(between: Floats) -> Floats:
    """From 0 to 1: the distance between two profiles, less their own spread."""
    spread = np.diagonal(between)
    excess = ((between + between.T - spread[:, None] - spread) / 2).clip(min=0)
    return excess / excess.max(initial=TINY)


def _scaled(wanted: Floats) -> Floats:
    """(c, 2) places at about the wanted distances: classical scaling, then stress majorisation."""
    count = len(wanted)
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-centring @ wanted**2 @ centring / 2)
    places: Floats = np.random.default_rng(0).normal(size=(count, 2))
    places[:, :count] += (vectors * np.sqrt(values.clip(min=0)))[:, ::-1][:, :2]
    # Near pairs weigh most, as closeness is what the map is read for.
    weights = np.divide(1, wanted**2, out=np.ones_like(wanted), where=wanted > 0)
    np.fill_diagonal(weights, weights.min())
    for _ in range(_ROUNDS):
        directions, _ = _offsets(places)
        aims = places + wanted[..., None] * directions
        places = (weights[..., None] * aims).sum(axis=1) / weights.sum(axis=1, keepdims=True)
    return places


def _separated(places: Floats, touching: Floats) -> Floats:
    for _ in range(_ROUNDS):
        directions, lengths = _offsets(places)
        places = places + ((touching - lengths).clip(min=0)[..., None] * directions).sum(axis=1) / 2
    # Whatever overlap is left goes by spreading the whole map.
    _, lengths = _offsets(places)
    return places * (touching / lengths).max(initial=1)


def _offsets(places: Floats) -> tuple[Floats, Floats]:
    """Unit vectors (c, c, 2) from each column's place to each row's, and the distances (c, c)."""
    offsets = places[:, None] - places
    lengths = np.linalg.norm(offsets, axis=2).clip(min=TINY)
    return offsets / lengths[..., None], lengths


@dataclass(frozen=True)
class Stack:
    """top: the number of sessions at the chart's upper edge.

    columns: for each period, (lower edge, height) of each coloured profile and then of the rest.
    """

    top: int
    columns: tuple[tuple[tuple[int, int], ...], ...]


def stacked(timeline: Timeline) -> Stack:
    columns = []
    for total, *counts in zip(timeline.sessions, *timeline.profiles[:COLOURED], strict=True):
        heights = [*counts, total - sum(counts)]
        columns.append(tuple(zip(accumulate(heights, initial=0), heights, strict=False)))
    return Stack(_round_above(max(timeline.sessions)), tuple(columns))


def _round_above(value: int) -> int:
    """A round number whose half is whole."""
    unit = 10 ** max(0, len(str(value)) - 2)
    return next(number * unit for number in _ROUND_NUMBERS if number * unit >= value)


def ticks(periods: int) -> list[int]:
    """The periods whose dates are written: four at most, spread out."""
    count = 4 if periods > 11 else min(periods, 3)
    return [int((at + 0.5) * periods / count) for at in range(count)]


def sparkline(counts: Sequence[int], totals: Sequence[int]) -> str:
    """The SVG path of a profile's share of each period, in a box len(counts) wide."""
    shares = np.divide(counts, np.maximum(totals, 1))
    bottom = SPARKLINE_HEIGHT
    heights = (bottom * shares / shares.max(initial=TINY)).round().astype(int)
    steps = "".join(f"V{bottom - height}h1" for height in heights)
    return f"M0 {bottom}{steps}V{bottom}z"
