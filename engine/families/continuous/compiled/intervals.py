"""The probability that a row's hidden cells lie in their intervals, and their moments there.

For normal tails this is expectation propagation (Minka 2001): each interval in turn is replaced by
the Gaussian factor that gives the same mean and variance. That is exact for one interval, or for
uncorrelated ones. For t tails it is summed over the row's hidden precision factor.
"""

import math

from engine.arrays import Floats
from engine.compiled import linear
from engine.compiled.jit import inner
from engine.compiled.special import truncated_normal

# Rows of the `vectors`. The bounds and the mean are measured from the cells' conditional mean.
LOWER, UPPER, MEAN, PRECISION, PULL, LOG_SCALE, COLUMN, FIRST_MOMENT = range(8)
MOST_SWEEPS = 20
SETTLED = 1e-4  # A change of a mean, in standard deviations. The error left is far smaller.
NODES, FIRST_NODE, NODE_STEP = 25, -12.0, 0.75  # For the log precision, in standard deviations.


@inner
def _log_ratio(mean: float, variance: float, cavity_mean: float, cavity_variance: float) -> float:
    """The log expectation, under the cavity, of the unscaled factor that leads to this marginal."""
    squares = mean * mean / variance - cavity_mean * cavity_mean / cavity_variance
    return (math.log(variance / cavity_variance) + squares) / 2


@inner
def normal(covariance: Floats, m: int, stretch: float, vectors: Floats, spread: Floats) -> float:
    """The log probability of the bounds times `stretch`. Writes the MEAN, and to `spread` the
    covariance, of the m cells within them."""
    mean, precisions, pulls, column = (
        vectors[MEAN],
        vectors[PRECISION],
        vectors[PULL],
        vectors[COLUMN],
    )
    coupled = False
    for i in range(m):
        mean[i] = precisions[i] = pulls[i] = 0.0
        for j in range(m):
            spread[i, j] = covariance[i, j]
        for j in range(i if _is_bounded(vectors, i) else 0):
            coupled |= covariance[i, j] != 0 and _is_bounded(vectors, j)
    logarithm = 0.0
    for sweep in range(MOST_SWEEPS if coupled else 1):
        change = 0.0
        for i in range(m):
            if not _is_bounded(vectors, i):
                continue
            centre, variance = mean[i], spread[i, i]
            cavity_variance = variance / max(1 - variance * precisions[i], 1e-12)
            cavity_mean = cavity_variance * (centre / variance - pulls[i]) if sweep else centre
            deviation = math.sqrt(cavity_variance)
            own, shift, shrinkage = truncated_normal(
                (vectors[LOWER, i] * stretch - cavity_mean) / deviation,
                (vectors[UPPER, i] * stretch - cavity_mean) / deviation,
            )
            new_mean, new_variance = cavity_mean + deviation * shift, cavity_variance * shrinkage
            logarithm += own
            if sweep:  # Take out the factor that stood for this interval.
                before = _log_ratio(centre, variance, cavity_mean, cavity_variance)
                logarithm -= vectors[LOG_SCALE, i] + before
            if coupled:
                after = _log_ratio(new_mean, new_variance, cavity_mean, cavity_variance)
                vectors[LOG_SCALE, i] = own - after
                precisions[i] = 1 / new_variance - 1 / cavity_variance
                pulls[i] = new_mean / new_variance - cavity_mean / cavity_variance
                change = max(change, abs(new_mean - centre) / deviation)
            for j in range(m):
                column[j] = spread[i, j] / variance
            for j in range(m):
                if column[j]:
                    mean[j] += column[j] * (new_mean - centre)
                    for other in range(m):
                        spread[j, other] += column[j] * column[other] * (new_variance - variance)
        if sweep and change < SETTLED:
            break
    return logarithm


@inner
def _is_bounded(vectors: Floats, i: int) -> bool:
    return vectors[LOWER, i] > -math.inf or vectors[UPPER, i] < math.inf


@inner
def student(
    covariance: Floats, m: int, shape: float, scale: float, vectors: Floats, spreads: Floats
) -> tuple[float, float, float]:
    """`normal`, for a precision factor u that is gamma with this `shape` and the mean `scale`.

    The mean and spreads[0] are weighted by u. Returns the log probability, the new mean of u, and
    the change in the mean of log u − u.
    """
    first, second, spread = vectors[FIRST_MOMENT], spreads[0], spreads[1]
    linear.set_diagonal(second, 0.0, m)
    for i in range(m):
        first[i] = 0.0
    prior = prior_score = mass = mean_scale = score = reference = 0.0
    for node in range(NODES):
        offset = (FIRST_NODE + NODE_STEP * node) / math.sqrt(shape)
        ratio = math.exp(offset)
        weight, u = math.exp(shape * (offset - ratio + 1)), scale * ratio
        prior, prior_score = prior + weight, prior_score + weight * (offset - u)
        if node and weight < 1e-14:
            continue
        logarithm = normal(covariance, m, math.sqrt(u), vectors, spread)
        reference = reference if node else logarithm
        weight *= math.exp(logarithm - reference)
        mass, mean_scale, score = (
            mass + weight,
            mean_scale + weight * u,
            score + weight * (offset - u),
        )
        for i in range(m):
            first[i] += weight * math.sqrt(u) * vectors[MEAN, i]
            for j in range(m):
                second[i, j] += weight * (spread[i, j] + vectors[MEAN, i] * vectors[MEAN, j])
    for i in range(m):
        vectors[MEAN, i] = first[i] / mean_scale
        for j in range(m):
            second[i, j] = (second[i, j] - first[i] * first[j] / mean_scale) / mass
    logarithm = reference + math.log(mass / prior)
    return logarithm, mean_scale / mass, score / mass - prior_score / prior
