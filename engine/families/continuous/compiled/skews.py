"""Skew: y = (exp(λt) − 1) / λ is symmetric, where t is a cell's distance from the location."""

import math

import numpy as np

from engine.arrays import Floats
from engine.compiled import linear
from engine.compiled.jit import inner
from engine.compiled.lanes import LANES, exp2, filled, larger, load, spread, store, total
from engine.families.continuous.compiled.room import BY_SKEW, COUNT
from engine.families.gaussian.compiled.expectation import DEPTH, STRIP
from engine.families.product.sockets import WIDTH

LOG2_E = 1 / math.log(2.0)
SLIGHT = 1e-5  # A skew times a standard deviation, below which a series is more accurate.
HIGHEST_POWER = 100.0
OUT_OF_REACH = 10.0  # Standard deviations.
LONGEST_STEP = 0.3  # In a skew times a standard deviation.


@inner
def unskewed(t: float, skew: float, variance: float) -> tuple[float, float]:
    """The y of an interval's end, and its slope in λ. On one side y stops at −1/λ. An open end
    must stop there too, if that is within reach, or it would claim what lies beyond."""
    if math.isinf(t):
        stops = skew * t < 0 and skew * skew * variance * OUT_OF_REACH**2 > 1
        return (-1 / skew, 1 / (skew * skew)) if stops else (t, 0.0)
    power = min(skew * t, HIGHEST_POWER)
    if abs(power) < SLIGHT:
        return t * (1 + power / 2), t * t / 2
    y = math.expm1(power) / skew
    return y, (t * (1 + skew * y) - y) / skew


@inner
def between_ends(
    lower: float, upper: float, lower_slope: float, upper_slope: float, mean: float
) -> tuple[float, float]:
    """A change of λ moves and stretches an interval. Gives the slope at its `mean`, and the rate
    of stretching; with those it enters the score as an exact cell does."""
    if math.isinf(upper - lower) or upper <= lower:
        return lower_slope + upper_slope, 0.0
    stretch = (upper_slope - lower_slope) / (upper - lower)
    return lower_slope + stretch * (mean - lower), stretch


@inner
def unskew(
    cells: Floats,
    size: int,
    centre: float,
    skew: float,
    deviation: float,
    values: Floats,
    slopes: Floats,
    stretches: Floats,
    log_densities: Floats,
) -> None:
    """Write a column's y, which keeps its gaps, and the slopes in λ of y and of the log Jacobian.
    Add the log2 Jacobian."""
    zero = filled(0.0, DEPTH)
    for row in range(0, size, STRIP):
        given = load(cells, row, LANES, DEPTH) - centre
        t = larger(given, zero) - larger(zero - given, zero)  # 0 for a gap.
        power = zero - larger(t * -skew, zero - HIGHEST_POWER)
        if abs(skew) * deviation < SLIGHT:
            y, slope = t + t * power * (power * (1 / 6) + 0.5), t * t * (power * (1 / 3) + 0.5)
        else:
            growth = exp2(power * LOG2_E)
            y = (growth - 1.0) * (1 / skew)
            slope = (t * growth - y) * (1 / skew)
        store(values, row, LANES, y + given * 0.0)
        store(slopes, row, LANES, slope)
        store(stretches, row, LANES, t)
        store(log_densities, row, LANES, load(log_densities, row, LANES, DEPTH) + power * LOG2_E)


@inner
def gather(
    size: int,
    values: Floats,
    slopes: Floats,
    stretches: Floats,
    precision: Floats,
    diagonal: bool,
    shares: Floats,
    scales: Floats,
    totals: Floats,
) -> None:
    """Add one component's scores for its skews, and the sums of the slopes."""
    d, zero = len(values), filled(0.0, DEPTH)
    for j in range(d):
        score, summed = zero, zero
        for row in range(0, size, STRIP):
            pull = zero
            for i in range(j if diagonal else 0, j + 1 if diagonal else d):
                pull += load(values, i * WIDTH + row, LANES, DEPTH) * spread(precision[j], i, 0, 1)
            share = load(shares, row, LANES, DEPTH)
            slope = load(slopes, j * WIDTH + row, LANES, DEPTH) * load(scales, row, LANES, DEPTH)
            score += share * (load(stretches, j * WIDTH + row, LANES, DEPTH) - pull * slope)
            summed += share * slope
        totals[BY_SKEW + j] += total(score)
        totals[BY_SKEW + d + j] += total(summed)


@inner
def add_scoring(
    packed: Floats, shift: Floats, totals: Floats, score: Floats, information: Floats, spare: Floats
) -> None:
    """Add one component's score for the skews, and its expected information, with the mean of y
    (which is at `shift`) free to follow."""
    d = len(score)
    root, precision = spare[0], spare[1]
    if not linear.cholesky(packed, root, d):
        return
    linear.invert_lower(root, d)
    linear.lower_gram(root, precision, d)
    for i in range(d):
        score[i] += totals[BY_SKEW + i]
        information[i, i] += totals[COUNT] * packed[i, i]
        for j in range(d):
            score[i] += precision[i, j] * shift[j] * totals[BY_SKEW + d + i]
            information[i, j] += totals[COUNT] * precision[i, j] * packed[i, j] * packed[i, j] / 2


@inner
def shortened(step: Floats, packed: Floats) -> float:
    """The share of this step that a component can take."""
    longest = LONGEST_STEP
    for j in range(len(step)):
        longest = max(longest, abs(step[j]) * math.sqrt(packed[j, j]))
    return LONGEST_STEP / longest


@inner
def recentre(packed: Floats, shift: Floats, skews: Floats) -> None:
    """Move the location to where the mean of y is, so that this is 0 again."""
    d = np.int64(len(shift))
    for j in range(d):
        change = max(skews[j] * shift[j], -0.9)
        packed[d, j] += math.log1p(change) / skews[j] if skews[j] else shift[j]
        for i in range(d if skews[j] else 0):
            packed[i, j] /= 1 + change
            packed[j, i] /= 1 + change
