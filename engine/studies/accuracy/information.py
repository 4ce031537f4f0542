"""The Cramér–Rao bound of a mixture of any family, under any constraints.

It needs no parametrisation. M-steps on a large sample under slightly changed row weights move the
parameters in just the directions that the constraints leave free. The changes in the rows' log
densities are the scores along those directions, and their mean square is the Fisher information.
The steps also start slightly apart, which moves them along any ridge that the data cannot see.
"""

from collections.abc import Callable

import numpy as np

from engine.arrays import Floats
from engine.families.interface import Kernel
from engine.families.mixture import Mixture
from engine.mixture import em, parameters
from engine.mixture.dataset import preparing
from engine.work import Work

MOST_FREE_PARAMETERS = 1000
MOST_WORK = 1e10  # Each parameter takes two passes, over ten rows a parameter.
SPARE_DIRECTIONS = 10
MOST_ROWS, MOST_SCORES = 100_000, 3_000_000
# The relative change of the weights, and how much further parameters are read along a direction,
# so that a large offset does not swallow the change.
NUDGE, REACH = 1e-4, 300
# A direction is flat if its scores are this much smaller than the largest.
FLAT = 1e-5


def bounding(truth: Mixture, variant: str, measure: Callable[[Mixture], Floats]) -> Work[Floats]:
    """For each value that `measure` gives, its standard deviation from one row.

    That is infinite if the data cannot identify it, and NaN if the mixture is too large.
    """
    free = parameters.count(truth, variant)
    if free > MOST_FREE_PARAMETERS or free**2 * truth.k * truth.d**2 > MOST_WORK:
        return np.full(len(measure(truth)), np.nan)
    random, directions = np.random.default_rng(0), free + SPARE_DIRECTIONS
    n = int(np.clip(MOST_SCORES // directions, 10 * directions, MOST_ROWS))
    data = yield from preparing(parameters.simulate(truth, n, random)[0])
    kernel, weights = em.kernel_for(data, truth), data.row_weights
    start, roots = kernel.pack(truth), np.sqrt(weights)
    centre = yield from _step(kernel, start, variant, weights)
    densities = kernel.report(centre)[-1]
    shares = random.dirichlet(np.full(truth.k, 0.1), data.n).T
    aside = (kernel.start(shares * weights, variant) - start) * NUDGE / np.sqrt(n)
    scores, changes = np.empty((directions, data.n)), []
    for score in scores:
        nudged = weights + NUDGE * roots * random.uniform(-1, 1, data.n)
        point = yield from _step(kernel, start + random.random() * aside, variant, nudged)
        score[:] = roots * (kernel.report(point)[-1] - densities)
        above, below = (kernel.unpack(centre + side * (point - centre)) for side in (REACH, -REACH))
        changes.append((measure(above) - measure(below)) / (2 * REACH))
    curvatures, axes = np.linalg.eigh(scores @ scores.T / n)
    curved = curvatures > FLAT**2 * curvatures[-1]
    squares = (axes.T @ np.array(changes)) ** 2
    # The inverse of a mean of n squares is too large by this factor.
    variances = (1 - curved.sum() / n) * (squares[curved] / curvatures[curved, None]).sum(0)
    is_ridge = squares[~curved].sum(0) > 1e-4 * curvatures[-1] * np.maximum(variances, 1)
    return np.where(is_ridge, np.inf, np.sqrt(variances))


def _step(kernel: Kernel, start: Floats, variant: str, weights: Floats) -> Work[Floats]:
    weighted = kernel.over(kernel.data.subset(np.arange(kernel.data.n), weights))
    run = yield from weighted.run(start, variant, accelerate=False).pursue(0.0, 0)
    return run.following.copy()
