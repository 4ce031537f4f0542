"""Starts from which two components may take the place of one."""

import math

import numpy as np

from engine.arrays import Floats
from engine.compiled import linear
from engine.compiled.jit import entry, inner
from engine.compiled.signatures import Floats1, Floats2, Floats3, Floats4, Ints1
from engine.families.gaussian.compiled.covariances import _find_own_axes as find_own_axes

MOST_STARTS = 5
MOST_AXES = 32  # The longest, among which the other directions are sought.
APART = 0.85  # Each half's distance from the centre, in standard deviations.
# A wide neighbourhood reaches into denser parts, and so only seems crowded.
LOCAL = 0.1


@inner
def _copy_twice(whole: Floats, pair: Floats) -> None:
    for half in range(2):
        linear.set_scaled(pair[half], whole, 1.0, len(whole))


@inner
def _halve(whole: Floats, root: Floats, way: Floats, offset: Floats, pair: Floats) -> None:
    """Two components that together have the moments of `whole`, along a whitened direction."""
    d, length = len(offset), 0.0
    for i in range(len(way)):
        length += way[i] * way[i]
    for j in range(d):
        offset[j] = 0.0
        for i in range(len(way)):
            offset[j] += root[i, j] * way[i] * APART / (math.sqrt(length) + 1e-300)
    _copy_twice(whole, pair)
    for half in range(2):
        for i in range(d):
            pair[half, d, i] += (1 - 2 * half) * offset[i]
            for j in range(d):
                pair[half, i, j] -= offset[i] * offset[j]
        pair[half, d, d] = 0.5


@inner
def _find_axes(matrix: Floats, axes: Floats) -> None:
    """Diagonalise, largest eigenvalue first."""
    linear.set_diagonal(axes, 1.0, len(axes))
    find_own_axes(matrix, axes)


@inner
def _find_higher_moments(
    columns: Floats,
    counts: Floats,
    mean: Floats,
    whitening: Floats,
    third: Floats,
    fourth: Floats,
    white: Floats,
) -> None:
    """Of the whitened rows z: the sums of |z|²·z and of |z|²·z·zᵀ."""
    d, kept = whitening.shape
    linear.set_diagonal(fourth, 0.0, kept)
    for i in range(kept):
        third[i] = 0.0
    for row in range(len(counts)):
        for i in range(kept):
            white[i] = 0.0
        for j in range(d):
            centred = 0.0 if math.isnan(columns[j, row]) else columns[j, row] - mean[j]
            for i in range(kept):
                white[i] += whitening[j, i] * centred
        pull = 0.0
        for i in range(kept):
            pull += counts[row] * white[i] * white[i]
        for i in range(kept):
            third[i] += pull * white[i]
            for j in range(kept):
                fourth[i, j] += pull * (white[i] * white[j])


@entry
def halving_starts(columns: Floats2, counts: Floats1, whole: Floats2, starts: Floats4) -> int:
    """Halves across the longest, the flattest-topped and the most lopsided direction of the rows
    that `whole` was fitted to. Returns how many were written."""
    d, kept = len(columns), min(len(columns), MOST_AXES)
    large, small, vectors = np.empty((2, d, d)), np.empty((2, kept, kept)), np.empty((2, d))
    spread, root, fourth, axes = large[0], large[1], small[0], small[1]
    whitening, way, spare = np.empty((d, kept)), vectors[0, :kept], vectors[1]
    linear.set_scaled(spread, whole, 1.0, d)
    _find_axes(spread, root)
    for i in range(kept):
        deviation = math.sqrt(max(spread[i, i], 1e-14 * spread[0, 0]))
        way[i] = i == 0
        for j in range(d):
            root[i, j], whitening[j, i] = root[i, j] * deviation, root[i, j] / deviation
    _halve(whole, root, way, spare, starts[0])
    if d == 1:
        return 1
    _find_higher_moments(columns, counts, whole[d, :d], whitening, way, fourth, spare)
    _find_axes(fourth, axes)
    _halve(whole, root, axes[kept - 1], spare, starts[1])
    _halve(whole, root, way, spare, starts[2])
    return 3


@entry
def core_starts(
    columns: Floats2,
    rows: Ints1,
    weight: float,
    whole: Floats2,
    crowds: Floats3,
    excess: Floats2,
    starts: Floats4,
) -> int:
    """For each size of neighbourhood, a narrow component on the most crowded of these rows, inside
    a wide remainder. Returns how many were written."""
    d, trace, count = len(columns), 0.0, 0
    for j in range(d):
        trace += whole[j, j]
    for size in range(len(excess)):
        best = -1
        for row in rows:
            local = crowds[0, size, row] < LOCAL * trace
            if local and (best < 0 or excess[size, row] > excess[size, best]):
                best = row
        if best < 0:
            continue
        pair = starts[count]
        _copy_twice(whole, pair)
        linear.set_scaled(pair[0], whole, min(2 * crowds[0, size, best] / trace, 0.25), d)
        for j in range(d):
            if not math.isnan(columns[j, best]):
                pair[0, d, j] = columns[j, best]
        pair[0, d, d] = min(2 * crowds[1, size, best] / weight, 0.3)
        pair[1, d, d] = 1 - pair[0, d, d]
        count += 1
    return count
