"""A weighted sample whose likelihood follows a large table's far more closely than a random one's.

The rows are put in order along a space-filling curve, and the path through them is cut into pieces
of equal length. One random row stands for each piece. So neighbours stand for each other, and rows
in sparse places for themselves.
"""

import math
from weakref import WeakKeyDictionary

import numpy as np

from engine.arrays import Floats, Ints
from engine.families.dataset import Dataset
from engine.work import Work

ROWS_A_ROOT = 40  # The sample's size over the square root of the table's.
SLICE = 1 << 19  # Rows put in order at a time.
KEY_BITS, MOST_BITS = 43, 14  # The rest of a 63-bit key holds the row's place in its slice.

_made: WeakKeyDictionary[Dataset, dict[int, Dataset]] = WeakKeyDictionary()


def stand_in(data: Dataset, least: int) -> Work[Dataset | None]:
    """At least so many rows; None if that would save little. It is made once."""
    size = max(least, int(ROWS_A_ROOT * math.sqrt(data.n)))
    if data.n < 3 * size:
        return None
    known = _made.setdefault(data, {})
    if size not in known:
        rng, slices, drawn = np.random.default_rng(0), -(-data.n // SLICE), []
        for index in range(slices):
            first, stop = index * data.n // slices, (index + 1) * data.n // slices
            weights = data.weights[first:stop] if len(data.weights) else np.ones(stop - first)
            rows, weights = yield from _draw(
                np.nan_to_num(data.columns[:, first:stop]), weights, size // slices, rng
            )
            drawn.append((first + rows, weights))
        known[size] = data.subset(*map(np.concatenate, zip(*drawn, strict=True)))
    return known[size]


def _draw(
    points: Floats, weights: Floats, size: int, rng: np.random.Generator
) -> Work[tuple[Ints, Floats]]:
    order = yield from _along_curve(points)
    weights, squares = weights[order], np.zeros(len(order))
    for column in points:
        squares[1:] += np.diff(column[order]) ** 2
        yield
    steps = np.sqrt(squares) * weights
    for _ in range(3):  # A leap needs only one cut, however long it is.
        steps = np.minimum(steps, piece := steps.sum() / size)
    pieces = np.floor(steps.cumsum() / max(piece, 1e-300))
    ends = np.append(np.flatnonzero(np.diff(pieces)), len(order) - 1)
    cumulative = weights.cumsum()
    stood_for = np.diff(cumulative[ends], prepend=0.0)
    drawn = cumulative.searchsorted(cumulative[ends] - rng.random(len(ends)) * stood_for)
    rows, stood_for = order[drawn[stood_for > 0]], stood_for[stood_for > 0]
    return np.sort(rows), stood_for[rows.argsort()]


def _along_curve(points: Floats) -> Work[Ints]:
    """Morton's order, in which the bits of the columns take turns."""
    points = points[:KEY_BITS]
    d, bits = len(points), min(KEY_BITS // len(points), MOST_BITS)
    levels = np.arange(1 << bits)
    spread = sum((levels >> bit & 1) << (bit * d) for bit in range(bits))
    keys = np.arange(points.shape[1])
    for place, column in enumerate(points, SLICE.bit_length() - 1):
        # Standardised values; those far out keep their order, ever closer together.
        squeezed = column / (abs(column) + 4) + 1
        keys |= np.left_shift(spread, place)[(squeezed * (len(levels) / 2 - 0.5)).astype(np.int64)]
        yield
    return np.sort(keys) & (SLICE - 1)
