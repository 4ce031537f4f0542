"""Gross outliers: a few rows beyond a gap that the data's own tail cannot explain."""

import math
from collections.abc import Callable

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.mixture.dataset import SLICE, rounding_steps
from engine.work import Work

FEWEST_ROWS = 12
SAMPLE = 4096
MOST_OUTLIERS = 200
LEAST_RATIO = 3.0
# This many far rows are a cluster: if they are as close together as the others, or in any case.
TIGHT_CROWD, CROWD = 5, 15
# So many equal rows are a cluster too, unless they lie further out, as codes such as -999 do.
HEAP, HEAP_REACH = 10, 10.0


def gross_outliers(values: Floats, weights: Floats) -> Work[Ints]:
    """Rows far out in one column, or from the columns' joint pattern. Free of units."""
    used = np.flatnonzero(weights) if len(weights) else None
    n = len(values) if used is None else len(used)
    if n < FEWEST_ROWS:
        return np.empty(0, np.int64)
    spots = np.arange(n) if n <= SAMPLE else np.random.default_rng(0).integers(n, size=SAMPLE)
    sample = values[spots if used is None else used[spots]].astype(np.float64)
    low, middle, high = _quantiles(sample, (0.1, 0.5, 0.9))
    varied = high > low
    if not varied.any():
        return np.empty(0, np.int64)
    middle, scale = middle[varied], (high - low)[varied] / 2.56  # A Gaussian's deviation.

    def scores(rows: Floats) -> Floats:
        return (rows[:, varied] - middle) / scale

    joint = _joint_distance(scores(sample))

    def distances(rows: Floats) -> Floats:
        standard = scores(rows)
        return np.vstack([np.abs(standard.T), joint(standard)])

    most = min(MOST_OUTLIERS, max(1, n // 8))
    tail = min(max(n // 10, 6), 200)
    far: set[int] = set()
    for rows, largest in (yield from _largest(values, weights, distances, sample, most + tail, n)):
        far.update(rows[: _beyond_gap(largest, most, tail)].tolist())
    suspects = np.array(sorted(far), dtype=np.int64)
    copies = weights[suspects] if len(weights) else np.ones(len(suspects))
    total = weights.sum() if len(weights) else n
    return suspects[~_crowded(scores(values[suspects]), copies, total)]


def _quantiles(sample: Floats, levels: tuple[float, ...]) -> Floats:
    """Of each column's observed cells; NaN if it has none."""
    last = np.maximum(np.count_nonzero(~np.isnan(sample), axis=0) - 1, 0)
    ranks = np.rint(np.outer(levels, last)).astype(np.int64)
    return np.take_along_axis(np.sort(sample, axis=0), ranks, axis=0)


def _joint_distance(sample: Floats) -> Callable[[Floats], Floats]:
    """Mahalanobis distance from the central nine tenths; NaN for a row with gaps."""
    d = sample.shape[1]
    rows = sample[~np.isnan(sample).any(axis=1)]
    if d == 1 or len(rows) < 10 * d:
        return lambda scores: np.full(len(scores), np.nan)
    rounding = np.diag(rounding_steps(rows.T) ** 2 / 4 + 1e-8)
    squares = np.einsum("ij,ij->i", rows, rows)
    for _ in range(3):
        core = rows[squares <= np.partition(squares, len(rows) * 9 // 10)[len(rows) * 9 // 10]]
        centre = core.mean(axis=0)
        variances, axes = np.linalg.eigh((core - centre).T @ (core - centre) / len(core) + rounding)
        whitening = axes / np.sqrt(np.maximum(variances, 1e-12 * variances[-1]))
        squares = np.square((rows - centre) @ whitening).sum(axis=1)

    def distance(scores: Floats) -> Floats:
        white = (scores - centre) @ whitening
        return np.sqrt(np.einsum("ij,ij->i", white, white))

    return distance


def _largest(
    values: Floats,
    weights: Floats,
    distances: Callable[[Floats], Floats],
    sample: Floats,
    count: int,
    n: int,
) -> Work[list[tuple[Ints, Floats]]]:
    """For each kind of distance, the furthest rows and their distances, furthest first."""
    known = np.sort(np.nan_to_num(distances(sample)), axis=1)
    bars = known[:, max(0, len(sample) - 20 - 2 * count * len(sample) // n), None]
    found, step = [], max(1, SLICE // values.shape[1])
    for first in range(0, len(values), step):
        measured = distances(values[first : first + step])
        if len(weights):
            measured[:, weights[first : first + step] == 0] = np.nan
        kinds, rows = np.nonzero(measured > bars)
        found.append((kinds, rows + first, measured[kinds, rows]))
        yield
    kinds, rows, measured = (np.concatenate(part) for part in zip(*found, strict=True))
    largest = []
    for kind, bar in enumerate(bars[:, 0]):
        own = np.flatnonzero(kinds == kind)
        own = own[np.argsort(-measured[own], kind="stable")[: count + 1]]
        # Rounded values tie with the bar in great numbers.
        largest.append((rows[own], np.append(measured[own], np.full(count + 1 - len(own), bar))))
    return largest


def _beyond_gap(largest: Floats, most: int, tail: int) -> int:
    """How many of these distances lie beyond a gap too wide for the tail beneath it.

    Hill's estimate measures how heavy that tail is. Under a power law the logarithm of the i-th
    gap averages heaviness / i; the bar is higher for heavy tails, where the estimate is less sure.
    """
    logs = np.log(largest[largest > 0])
    gaps = logs[:-1] - logs[1:]
    for index in np.flatnonzero(gaps[:most] > math.log(LEAST_RATIO))[::-1]:
        beneath = logs[index + 1 : index + 2 + tail]
        if len(beneath) > 4:
            # At every depth: far down, the gaps between clusters hide the tail.
            heaviness = (beneath.cumsum()[:-1] / np.arange(1, len(beneath)) - beneath[1:])[3:].max()
            if gaps[index] * math.sqrt(index + 1) > heaviness * min(3 + 14 * heaviness, 12):
                return int(index) + 1
    return 0


def _crowded(scores: Floats, copies: Floats, total: float) -> Bools:
    """Which far rows have enough company to be a cluster."""
    scores = np.nan_to_num(scores)
    reach = np.linalg.norm(scores, axis=1)
    apart = np.array([np.linalg.norm(scores - row, axis=1) for row in scores]).reshape(
        len(scores), len(scores)
    )
    distinct = 1 / np.count_nonzero(apart == 0, axis=1)
    near = apart <= reach / 2
    tight = apart <= np.minimum(reach / 2, 3 * math.sqrt(scores.shape[1]))
    cores = (
        (distinct @ tight > TIGHT_CROWD - 0.5)
        | (distinct @ near > CROWD - 0.5)
        | (copies @ near >= max(CROWD, 0.05 * total))
        | ((copies @ tight >= HEAP) & (reach < HEAP_REACH))
    )
    return near[:, cores].any(axis=1)
