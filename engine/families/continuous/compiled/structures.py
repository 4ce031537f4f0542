"""Covariances with few parameters, beyond the Gaussian family's 14. Each function gains on its
starting values without reaching the maximum; later M-steps go on from there."""

import math

import numpy as np

from engine.arrays import Floats
from engine.compiled import linear
from engine.compiled.jit import allocating, inner

WARM_ROUNDS, COLD_ROUNDS = 2, 10
LEAST_UNIQUENESS = 0.005  # Of a column's variance. EM would take for ever to reach 0.


@inner
def invert(matrix: Floats, inverse: Floats, root: Floats, d: int) -> bool:
    if not linear.cholesky(matrix, root, d):
        return False
    linear.invert_lower(root, d)
    linear.lower_gram(root, inverse, d)
    return True


@inner
def share_correlations(matrices: Floats, shares: Floats, scales: Floats, spare: Floats) -> None:
    """Replace each matrix by D·R·D, with one R and its own diagonal D. `scales` start as 1/D."""
    components, d = matrices.shape[:2]
    common, inverse = spare[0], spare[1]
    for left in range(WARM_ROUNDS, -1, -1):
        linear.set_diagonal(common, 0.0, d)
        for k in range(components):
            for i in range(d):
                for j in range(d):
                    common[i, j] += shares[k] * scales[k, i] * matrices[k, i, j] * scales[k, j]
        if not (left and invert(common, inverse, spare[2], d)):
            break
        for k in range(components):
            for i in range(d):
                own, others = inverse[i, i] * matrices[k, i, i], 0.0
                for j in range(d):
                    others += inverse[i, j] * matrices[k, i, j] * scales[k, j] if j != i else 0.0
                scales[k, i] = (math.sqrt(others * others + 4 * own) - others) / (2 * own)
    for k in range(components):
        for i in range(d):
            for j in range(d):
                matrices[k, i, j] = common[i, j] / (scales[k, i] * scales[k, j])


@inner
def _first_loadings(matrix: Floats, loadings: Floats, factor: int, residual: Floats) -> None:
    """From the column that says most about what the earlier factors leave."""
    d, best, most = len(matrix), 0, -1.0
    for i in range(d):
        said = 0.0
        for j in range(d):
            residual[i, j] = matrix[i, j]
            for earlier in range(factor):
                residual[i, j] -= loadings[earlier, i] * loadings[earlier, j]
            said += residual[i, j] * residual[i, j] / (matrix[i, i] * matrix[j, j])
        if said > most:
            best, most = i, said
    scale = 0.8 / math.sqrt(max(residual[best, best], 0.01 * matrix[best, best]))
    for j in range(d):
        loadings[factor, j] = residual[best, j] * scale


@inner
def _expect_factors(
    matrix: Floats,
    loadings: Floats,
    uniquenesses: Floats,
    crossed: Floats,
    second: Floats,
    work: Floats,
) -> None:
    """The hidden factors' expected products with the cells (q, d), and with each other (q, q)."""
    q, d = loadings.shape
    scaled, regression = work[0], work[1]
    for a in range(q):
        for j in range(d):
            scaled[a, j] = loadings[a, j] / uniquenesses[j]
        for b in range(a + 1):
            summed = 1.0 if a == b else 0.0
            for j in range(d):
                summed += scaled[a, j] * loadings[b, j]
            second[a, b] = summed
    invert(second, second, work[2], q)
    for a in range(q):
        slopes, products = regression[a], crossed[a]
        for j in range(d):
            slopes[j] = products[j] = 0.0
        for b in range(q):
            for j in range(d):
                slopes[j] += second[a, b] * scaled[b, j]
        for i in range(d):
            slope, line = slopes[i], matrix[i]
            for j in range(d):
                products[j] += slope * line[j]
    for a in range(q):
        for b in range(q):
            for j in range(d):
                second[a, b] += crossed[a, j] * regression[b, j]


@allocating
def fit_factors(
    matrices: Floats, shares: Floats, floors: Floats, loadings: Floats, uniquenesses: Floats
) -> None:
    """Replace each matrix by ΛᵀΛ + Ψ, with one set of `loadings` (q, d) and its own `uniquenesses`.

    This is EM with the factors hidden, and their covariance set free for a moment, which makes it
    much faster (Liu, Rubin & Wu 1998). Loadings and uniquenesses of 0 are started afresh.
    """
    components, (q, d) = len(matrices), loadings.shape
    work, crossed = np.empty((5, d, d)), np.empty((components, q, d))
    seconds, pulls = np.empty((components, q, q)), np.empty((1, q))[0]
    pooled, root, rounds = work[3], work[4], WARM_ROUNDS
    linear.set_diagonal(pooled, 0.0, d)
    for k in range(components):
        linear.add_scaled(pooled, matrices[k], shares[k], d)
        for j in range(d):
            uniquenesses[k, j] = uniquenesses[k, j] or matrices[k, j, j] / 2
    for a in range(q):
        if loadings[a, 0] == 0 and loadings[a, d - 1] == 0:
            _first_loadings(pooled, loadings, a, root)
            rounds = COLD_ROUNDS
    for _ in range(rounds):
        for k in range(components):
            _expect_factors(matrices[k], loadings, uniquenesses[k], crossed[k], seconds[k], work)
        for j in range(d):
            if j == 0 or components > 1:
                linear.set_diagonal(pooled, 0.0, q)
                for k in range(components):
                    weight = shares[k] * uniquenesses[0, j] / uniquenesses[k, j]
                    linear.add_scaled(pooled, seconds[k], weight, q)
                invert(pooled, pooled, root, q)
            for a in range(q):
                pulls[a] = 0.0
                for k in range(components):
                    weight = shares[k] * uniquenesses[0, j] / uniquenesses[k, j]
                    pulls[a] += weight * crossed[k, a, j]
            for a in range(q):
                loadings[a, j] = 0.0
                for b in range(q):
                    loadings[a, j] += pooled[a, b] * pulls[b]
            for k in range(components):
                left = matrices[k, j, j]
                for a in range(q):
                    left -= 2 * loadings[a, j] * crossed[k, a, j]
                    for b in range(q):
                        left += loadings[a, j] * seconds[k, a, b] * loadings[b, j]
                # A limit that has just risen a little must not force a loss of likelihood.
                least = LEAST_UNIQUENESS * matrices[k, j, j]
                least = min(least, max(uniquenesses[k, j], least / 2))
                uniquenesses[k, j] = max(left, floors[j], least)
        linear.set_diagonal(pooled, 0.0, q)
        for k in range(components):
            linear.add_scaled(pooled, seconds[k], shares[k], q)
        linear.cholesky(pooled, root, q)
        for a in range(q):
            for j in range(d):
                loadings[a, j] *= root[a, a]
                for b in range(a + 1, q):
                    loadings[a, j] += root[b, a] * loadings[b, j]
    linear.set_diagonal(pooled, 0.0, d)
    for a in range(q):
        for i in range(d):
            loading, line, own = loadings[a, i], pooled[i], loadings[a]
            for j in range(d):
                line[j] += loading * own[j]
    for k in range(components):
        linear.set_scaled(matrices[k], pooled, 1.0, d)
        for j in range(d):
            matrices[k, j, j] += uniquenesses[k, j]
