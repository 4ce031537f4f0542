"""Gross outliers: a few rows beyond a gap that the data's own tail cannot explain."""

import math
from collections.abc import Callable

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.columns import Columns
from engine.families.continuous.scales import LogScales
from engine.families.dataset import UNWEIGHTED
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
RARE_GROUP = 4  # For the automatic choice, so many far rows on one side are a group.


def gross_outliers(values: Floats, weights: Floats) -> Work[Ints]:
    """Rows far out in one column, or from the columns' joint pattern. Free of units."""
    suspects, scores = yield from _far_rows(values, weights)
    return suspects[~_crowded(scores, suspects, weights, len(values))]


def outliers_and_rare_rows(table: Columns) -> Work[tuple[list[int], list[int]]]:
    """The far rows of the measured columns: those that stand alone, and those of rare groups."""
    measured = [j for j, v in enumerate(table.variables) if v.type in ("number", "count")]
    values = table.values if len(measured) == len(table.variables) else table.values[:, measured]
    weights = UNWEIGHTED if table.weights is None else table.weights
    if not measured:
        return [], []
    if _is_skewed_throughout(values[:: max(1, len(values) // SAMPLE)]):
        values = LogScales.chosen(table.columns(measured)).forward(values)
    suspects, scores = yield from _far_rows(values, weights)
    grouped = _crowded(scores, suspects, weights, len(values)) | _in_company(scores)
    return suspects[~grouped].tolist(), suspects[grouped].tolist()


def _is_skewed_throughout(sample: Floats) -> bool:
    """Whether plainly most of the positive columns are more symmetric on a log scale, by a sign
    test. Among many such columns, some ordinary value always looks far out on the linear one."""
    low, middle, high = _quantiles(sample[:, ~(sample < 0).any(axis=0)], (0.1, 0.5, 0.9))
    told = (low > 0) & (low < high)
    skewed = np.count_nonzero((middle < ((low + high) / 2 + np.sqrt(low * high)) / 2)[told])
    return bool(2 * skewed - told.sum() > 3 * math.sqrt(told.sum()))


def ordinary_reach(d: int, n: float) -> float:
    """The Mahalanobis distance beyond which none of n Gaussian rows is expected."""
    return math.sqrt(d) + math.sqrt(2 * math.log(n)) + 1


def _far_rows(values: Floats, weights: Floats) -> Work[tuple[Ints, Floats]]:
    """The rows beyond a gap, and their cells in standard deviations from the middle."""
    none = np.empty(0, np.int64), np.empty((0, 1))
    used = np.flatnonzero(weights) if len(weights) else None
    n = len(values) if used is None else len(used)
    if n < FEWEST_ROWS:
        return none
    spots = np.arange(n) if n <= SAMPLE else np.random.default_rng(0).integers(n, size=SAMPLE)
    sample = values[spots if used is None else used[spots]].astype(np.float64)
    low, middle, high = _quantiles(sample, (0.1, 0.5, 0.9))
    varied = high > low
    if not varied.any():
        return none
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
    return suspects, np.nan_to_num(scores(values[suspects]))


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


def _distances(scores: Floats) -> Floats:
    apart = [np.linalg.norm(scores - row, axis=1) for row in scores]
    return np.array(apart).reshape(len(scores), len(scores))


def _in_company(scores: Floats) -> Bools:
    """Which far rows have several different ones nearer to them than either is to the middle, by
    a clear margin. Errors scatter, and a code for a gap repeats one value; a group does neither."""
    reach, apart = np.linalg.norm(scores, axis=1), _distances(scores)
    near = apart <= 0.7 * np.maximum(reach, reach[:, None])
    # Rows that share a code differ only in their other cells, which are as ordinary as any.
    furthest = scores[np.arange(len(scores)), np.abs(scores).argmax(axis=1)]
    distinct = 1 / np.count_nonzero(furthest == furthest[:, None], axis=1)
    return near[:, distinct @ near > RARE_GROUP - 0.5].any(axis=1)


def _crowded(scores: Floats, rows: Ints, weights: Floats, n: int) -> Bools:
    """Which far rows have enough company to be a cluster."""
    copies, total = (weights[rows], weights.sum()) if len(weights) else (np.ones(len(rows)), n)
    reach, apart = np.linalg.norm(scores, axis=1), _distances(scores)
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
