"""k-means++ and swap-based k-medoids on complete, weighted points (d, n)."""

import math

import numpy as np

from engine.arrays import Floats
from engine.compiled.jit import entry, inner
from engine.compiled.signatures import Floats1, Floats2, Ints1


@inner
def _squared_distances(points: Floats, centre: Floats, out: Floats) -> None:
    for row in range(len(out)):
        out[row] = 0.0
    for j in range(len(points)):
        column, middle = points[j], centre[j]
        for row in range(len(out)):
            out[row] += (column[row] - middle) * (column[row] - middle)


@inner
def _take(points: Floats, row: int, centre: Floats) -> None:
    for j in range(len(points)):
        centre[j] = points[j, row]


@inner
def _draw(cumulative: Floats, uniform: float) -> int:
    low, high = 0, len(cumulative) - 1
    target = uniform * cumulative[high]
    while low < high:
        middle = (low + high) // 2
        if cumulative[middle] > target:
            high = middle
        else:
            low = middle + 1
    return low


@entry
def spread_seeds(points: Floats2, weights: Floats1, uniforms: Floats2, chosen: Ints1) -> None:
    """Greedy k-means++: choose K rows, each the best of a row of `uniforms` (K, tries) draws."""
    d, n = points.shape
    memory, centre = np.empty((3, n)), np.empty(d)
    nearest, distances, cumulative = memory[0], memory[1], memory[2]
    for k in range(len(chosen)):
        summed = 0.0
        for row in range(n):
            summed += weights[row] * (nearest[row] if k else 1.0)
            cumulative[row] = summed
        least = math.inf
        chosen[k] = _draw(cumulative, uniforms[k, 0])
        for attempt in range(uniforms.shape[1] if k and uniforms.shape[1] > 1 else 0):
            candidate = _draw(cumulative, uniforms[k, attempt])
            _take(points, candidate, centre)
            _squared_distances(points, centre, distances)
            loss = 0.0
            for row in range(n):
                loss += weights[row] * min(nearest[row], distances[row])
            if loss < least:
                least, chosen[k] = loss, candidate
        _take(points, chosen[k], centre)
        _squared_distances(points, centre, distances)
        for row in range(n):
            nearest[row] = min(nearest[row], distances[row]) if k else distances[row]


@entry
def swap_medoid(
    points: Floats2, weights: Floats1, medoids: Ints1, candidate: int, tries: int
) -> tuple[int, float]:
    """Make the first swap that lowers the loss, trying rows from `candidate` on, cyclically.

    Returns the number of rows tried in vain, and the loss before any swap. This is FasterPAM's
    eager swap (Schubert & Rousseeuw 2021), with distances computed as needed.
    """
    d, n = points.shape
    memory, centre, changes = np.empty((3, n)), np.empty(d), np.empty(len(medoids))
    nearest, second, distances = memory[0], memory[1], memory[2]
    owners = np.empty(n, np.int64)
    for k in range(len(medoids)):
        _take(points, medoids[k], centre)
        _squared_distances(points, centre, distances)
        for row in range(n):
            distance = math.sqrt(distances[row])
            if k == 0 or distance < nearest[row]:
                second[row] = nearest[row] if k else math.inf
                nearest[row], owners[row] = distance, k
            else:
                second[row] = min(second[row], distance)
    loss = 0.0
    for row in range(n):
        loss += weights[row] * nearest[row]

    for tried in range(tries):
        _take(points, (candidate + tried) % n, centre)
        _squared_distances(points, centre, distances)
        for row in range(n):
            distances[row] = math.sqrt(distances[row])
        for k in range(len(medoids)):
            changes[k] = 0.0
        shared = 0.0
        for row in range(n):
            kept = min(distances[row], nearest[row])
            shared += weights[row] * (kept - nearest[row])
            changes[owners[row]] += weights[row] * (min(distances[row], second[row]) - kept)
        best = 0
        for k in range(len(medoids)):
            if changes[k] < changes[best]:
                best = k
        if shared + changes[best] < -1e-12 * loss:
            medoids[best] = (candidate + tried) % n
            return tried, loss
    return tries, loss
