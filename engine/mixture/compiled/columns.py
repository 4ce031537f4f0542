"""Passes over single columns of a table."""

import math

from engine.arrays import Floats
from engine.compiled.jit import entry, inner
from engine.compiled.lanes import LANES, filled, load, total
from engine.compiled.signatures import Floats1


@inner
def _sums(column: Floats, weights: Floats, origin: float) -> tuple[float, float, float]:
    """Weight, sum and sum of squares of the observed cells, about `origin`."""
    count, linear, square = 0.0, 0.0, 0.0
    whole = 0 if len(weights) else len(column) // (2 * LANES) * 2 * LANES
    linears, squares = filled(0.0, 2), filled(0.0, 2)
    for row in range(0, whole, 2 * LANES):
        values = load(column, row, LANES, 2) - origin
        linears += values
        squares += values * values
    if math.isnan(total(linears)):
        whole = 0
    else:
        count, linear, square = float(whole), total(linears), total(squares)
    for row in range(whole, len(column)):
        value = column[row] - origin
        if not math.isnan(value):
            weight = weights[row] if len(weights) else 1.0
            count += weight
            linear += weight * value
            square += weight * value * value
    return count, linear, square


@entry
def standardize(column: Floats1, weights: Floats1) -> tuple[float, float, float, bool]:
    """Centre and scale in place. Returns the mean, the standard deviation (0 if constant, and
    then unused), the observed cells' weight, and whether there are gaps."""
    origin = 0.0
    for row in range(len(column)):
        if not math.isnan(column[row]):
            origin = column[row]
            break
    count, linear, square = _sums(column, weights, origin)
    mean = origin + linear / count if count else 0.0
    if linear * linear > 0.999 * square * count:  # The origin was too far out to be accurate.
        count, linear, square = _sums(column, weights, mean)
    deviation = math.sqrt(square / count - (linear / count) ** 2) if count else 0.0
    factor = 1 / deviation if deviation > 0 else 1.0
    gaps = 0
    for row in range(len(column)):
        gaps += math.isnan(column[row])
        column[row] = (column[row] - mean) * factor
    return mean, deviation, count, gaps > 0
