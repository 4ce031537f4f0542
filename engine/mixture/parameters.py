"""What can be done with a mixture's parameters alone."""

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.mixture.records import Mixture


def sample(mixture: Mixture, n: int, seed: int | np.random.Generator = 0) -> tuple[Floats, Ints]:
    """`n` independent rows, and the component each came from."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(mixture.k, size=n, p=mixture.weights / mixture.weights.sum())
    values = rng.standard_normal((n, mixture.means.shape[1]))
    for k, root in enumerate(np.linalg.cholesky(mixture.covariances)):
        own = labels == k
        values[own] = values[own] @ root.T + mixture.means[k]
    return values, labels


def reordered(mixture: Mixture, order: Ints) -> Mixture:
    return Mixture(mixture.weights[order], mixture.means[order], mixture.covariances[order])


def canonical_order(means: Floats) -> Ints:
    """Components by their mean in the first column, then in the next."""
    return np.lexsort(means.T[::-1])


def match(reference: Mixture, other: Mixture) -> Ints:
    """The order of `other`'s components that best lines them up with `reference`'s.

    Use it as `reordered(other, match(reference, other))`. Pairs have the least total Bhattacharyya
    distance. Spare components of `other` come last; if it has fewer, its own keep their partners'
    order (see `pairs`).
    """
    paired = pairs(reference, other)[1]
    return np.concatenate([paired, np.setdiff1d(np.arange(other.k), paired)])


def pairs(reference: Mixture, other: Mixture) -> tuple[Ints, Ints]:
    """Indices into `reference` (ascending) and `other` of the components that correspond."""
    between = (reference.covariances[:, None] + other.covariances) / 2
    apart = reference.means[:, None] - other.means
    distances = np.sum(apart * np.linalg.solve(between, apart[..., None])[..., 0], axis=-1) / 8
    own = np.linalg.slogdet(reference.covariances)[1][:, None]
    theirs = np.linalg.slogdet(other.covariances)[1]
    distances += np.linalg.slogdet(between)[1] / 2 - (own + theirs) / 4
    nearest = distances.argmin(axis=1)
    if len(set(nearest)) == reference.k:
        return np.arange(reference.k), nearest

    from scipy.optimize import linear_sum_assignment  # Slow to import, and seldom needed.

    return linear_sum_assignment(distances)


def checked(mixture: Mixture, d: int) -> Mixture:
    """`mixture` as float arrays, or an InputError saying what is wrong with it."""
    weights, means, covariances = (
        np.asarray(part, dtype=np.float64)
        for part in (mixture.weights, mixture.means, mixture.covariances)
    )
    k = weights.size
    if not k or (weights.shape, means.shape, covariances.shape) != ((k,), (k, d), (k, d, d)):
        raise InputError(
            f"A mixture over {d} columns needs K weights, K x {d} means and K x {d} x {d} "
            f"covariances, not the shapes {weights.shape}, {means.shape} and {covariances.shape}."
        )
    if not np.isfinite(weights.sum() + means.sum() + covariances.sum()):
        raise InputError("The mixture's weights, means and covariances must be finite numbers.")
    if weights.min() < 0 or weights.max() == 0:
        raise InputError("The mixture's weights must not be negative, nor all zero.")
    return Mixture(weights / weights.sum(), means, covariances)
