"""The probability that a row's hidden cells lie in their intervals, and their moments there.

For normal tails this is expectation propagation (Minka 2001): each interval in turn is replaced by
the Gaussian factor that gives the same mean and variance. That is exact for one interval, or for
uncorrelated ones. For t tails it is summed over the row's hidden precision factor.

A batch of rows with m hidden cells each is worked on at once: each array's last axis.
"""

import math
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.compiled.jit import inner
from engine.compiled.lanes import (
    LANES,
    exp2,
    filled,
    larger,
    load,
    log2,
    mills_ratio,
    sqrt,
    store,
    total,
    where_positive,
)
from engine.compiled.plugs import carved
from engine.families.continuous.compiled.room import BATCH, BATCH_VECTORS

# The `vectors`, by cell. The bounds and the mean are measured from the cells' conditional mean.
# The last two are the bounds' slopes in the skew.
LOWER, UPPER, MEAN, PRECISION, PULL, LOG_FACTOR, COLUMN, FIRST_MOMENT, SLOPES = range(9)
# By row: the precision factor, the log2 probability, and a change in the score for the tails.
SCALE, LOG_PROBABILITY, SCORE = range(3)
DEPTH = BATCH // LANES
LOG2_E, LOG2_ROOT_TAU = 1 / math.log(2.0), math.log2(math.tau) / 2
FAR = 1e120  # Infinity, in standard deviations.
LEAST_VARIANCE = 1e-5  # Left by an interval. A sharper factor could not be taken out accurately.
MOST_SWEEPS = 20
SETTLED = 1e-4  # A change of a mean, in standard deviations. The error left is far smaller.
NODES, FIRST_NODE, NODE_STEP = 25, -12.0, 0.75  # For the log precision, in standard deviations.


@inner
def room(batch: Floats, m: int) -> Any:
    """The vectors, three covariances, and the numbers by row."""
    vectors, at = carved(batch, 0, (np.int64(BATCH_VECTORS), m, np.int64(BATCH)))
    spreads, at = carved(batch, at, (np.int64(3), m, m, np.int64(BATCH)))
    return vectors, spreads, carved(batch, at, (np.int64(3), np.int64(BATCH)))[0]


@inner
def _get(lines: Floats, i: int) -> Any:
    return load(lines, i * BATCH, LANES, DEPTH)


@inner
def _set(lines: Floats, i: int, value: Any) -> None:
    store(lines, i * BATCH, LANES, value)


@inner
def _truncated_normal(lower: Any, upper: Any) -> Any:
    """The log2 probability that a standard normal lies between; its mean and variance there."""
    zero = filled(0.0, DEPTH)
    one, below, above = zero + 1.0, larger(lower, zero - FAR), larger(zero - upper, zero - FAR)
    low = larger(below, above)  # Mirrored if need be, so that the lower end is the nearer to 0.
    high, sign = (
        zero - where_positive(below - above, above, below),
        where_positive(below - above, one, zero - 1.0),
    )
    width, middle = high - low, (low + high) * 0.5
    fading, log_density = exp2(width * middle * -LOG2_E), low * low * (-LOG2_E / 2) - LOG2_ROOT_TAU
    fading = where_positive(FAR / 2 - high, fading, zero)
    density = where_positive(low + 30.0, exp2(log_density), zero)
    near, far = mills_ratio(larger(low, zero - low)), fading * mills_ratio(high)
    scaled = where_positive(low, near - far, 1.0 - density * (near + far))
    at_low = where_positive(low, one, density) / scaled
    mean = at_low * (1.0 - fading)
    variance = at_low * (low - high * fading) + 1.0 - mean * mean
    # In a narrow interval those differences lose their digits, and a series takes over.
    wide, least = width * (middle + 1.0) - 1e-3, width * width * (1 / 12)
    at_middle = (middle * middle * (1.0 - least) + least) * (-LOG2_E / 2) - LOG2_ROOT_TAU
    logarithm = log2(larger(where_positive(wide, scaled, width), zero + 1e-300))
    logarithm += where_positive(wide, where_positive(low, log_density, zero), at_middle)
    variance = where_positive(low - 300.0, 1.0 / (low * low + 1.0 / least), variance)
    variance = larger(where_positive(wide, variance, least), zero + LEAST_VARIANCE)
    mean = where_positive(wide, mean, middle * (1.0 - least))
    return logarithm, sign * mean, where_positive(variance - 1.0, one, variance)


@inner
def _log_ratio(mean: Any, variance: Any, cavity_mean: Any, cavity_variance: Any) -> Any:
    """The log2 expectation, under the cavity, of the unscaled factor that gives this marginal."""
    squares = mean * mean / variance - cavity_mean * cavity_mean / cavity_variance
    return (log2(variance / cavity_variance) + squares * LOG2_E) * 0.5


@inner
def normal(
    covariance: Floats, coupled: bool, vectors: Floats, spread: Floats, by_row: Floats
) -> None:
    """Write the LOG_PROBABILITY and, in units of 1/√SCALE, the cells' MEAN and their `spread`."""
    m, zero, stretch = len(spread), filled(0.0, DEPTH), sqrt(_get(by_row, SCALE))
    means, precisions, pulls = vectors[MEAN], vectors[PRECISION], vectors[PULL]
    column, log_factors = vectors[COLUMN], vectors[LOG_FACTOR]
    for i in range(m):
        _set(means, i, zero)
        _set(precisions, i, zero)
        _set(pulls, i, zero)
        for j in range(m):
            _set(spread[i], j, _get(covariance[i], j))
    logarithm = farthest = zero
    for sweep in range(MOST_SWEEPS if coupled else 1):
        change = zero
        for i in range(m):
            lower, upper = _get(vectors[LOWER], i) * stretch, _get(vectors[UPPER], i) * stretch
            whole, distance = _get(covariance[i], i), larger(larger(lower, zero - upper), zero)
            farthest = larger(farthest, distance * distance / whole)
            centre, variance = _get(means, i), larger(_get(spread[i], i), whole * 1e-14)
            cavity_mean, cavity_variance = centre, variance
            if sweep:  # Take out the factor that stood for this interval.
                cavity_variance = variance / larger(
                    1.0 - variance * _get(precisions, i), zero + LEAST_VARIANCE / 100
                )
                cavity_mean = cavity_variance * (centre / variance - _get(pulls, i))
                before = _log_ratio(centre, variance, cavity_mean, cavity_variance)
                logarithm -= _get(log_factors, i) + before
            deviation = sqrt(cavity_variance)
            own, shift, shrinkage = _truncated_normal(
                (lower - cavity_mean) / deviation,
                (upper - cavity_mean) / deviation,
            )
            new_mean, new_variance = cavity_mean + deviation * shift, cavity_variance * shrinkage
            logarithm += own
            if coupled:
                _set(
                    log_factors,
                    i,
                    own - _log_ratio(new_mean, new_variance, cavity_mean, cavity_variance),
                )
                _set(precisions, i, 1.0 / new_variance - 1.0 / cavity_variance)
                _set(pulls, i, new_mean / new_variance - cavity_mean / cavity_variance)
                change += (new_mean - centre) * (new_mean - centre) / cavity_variance
                for j in range(m):
                    _set(column, j, _get(spread[i], j) / variance)
                for j in range(m):
                    _set(means, j, _get(means, j) + _get(column, j) * (new_mean - centre))
                    step = _get(column, j) * (new_variance - variance)
                    for other in range(m):
                        _set(spread[j], other, _get(spread[j], other) + step * _get(column, other))
            _set(means, i, new_mean)
            _set(spread[i], i, new_variance)
        if sweep and total(change) < SETTLED * SETTLED:
            break
    # Whatever rounding errors have done, the row is no likelier than its farthest interval.
    _set(by_row, LOG_PROBABILITY, zero - larger(zero - logarithm, farthest * (LOG2_E / 2)))


@inner
def student(
    covariance: Floats,
    coupled: bool,
    shape: float,
    vectors: Floats,
    spreads: Floats,
    by_row: Floats,
) -> None:
    """`normal`, for a precision factor u that is gamma with this `shape` and the mean SCALE.

    The MEAN and spreads[0] are weighted by u. SCALE becomes the new mean of u, and SCORE the change
    in the mean of log u − u.
    """
    means, first, second, spread = vectors[MEAN], vectors[FIRST_MOMENT], spreads[0], spreads[1]
    m, zero, scale = len(spread), filled(0.0, DEPTH), _get(by_row, SCALE)
    for i in range(m):
        _set(first, i, zero)
        for j in range(m):
            _set(second[i], j, zero)
    prior, prior_score, mass, mean_scale, score, reference = 0.0, zero, zero, zero, zero, zero
    for node in range(NODES):
        offset = (FIRST_NODE + NODE_STEP * node) / math.sqrt(shape)
        density, u = math.exp(shape * (offset - math.exp(offset) + 1)), scale * math.exp(offset)
        if node and density < 1e-14:
            continue
        prior, prior_score = prior + density, prior_score + density * (offset - u)
        _set(by_row, SCALE, u)
        normal(covariance, coupled, vectors, spread, by_row)
        logarithm = _get(by_row, LOG_PROBABILITY)
        reference = reference if node else logarithm
        weight = exp2(logarithm - reference) * density
        mass, mean_scale, score = (
            mass + weight,
            mean_scale + weight * u,
            score + weight * (offset - u),
        )
        for i in range(m):
            _set(first, i, _get(first, i) + weight * sqrt(u) * _get(means, i))
            for j in range(m):
                product = _get(spread[i], j) + _get(means, i) * _get(means, j)
                _set(second[i], j, _get(second[i], j) + weight * product)
    for i in range(m):
        _set(means, i, _get(first, i) / mean_scale)
        for j in range(m):
            _set(second[i], j, (_get(second[i], j) - _get(means, i) * _get(first, j)) / mass)
    _set(by_row, SCALE, mean_scale / mass)
    _set(by_row, LOG_PROBABILITY, reference + log2(mass / prior))
    _set(by_row, SCORE, score / mass - prior_score / prior)
