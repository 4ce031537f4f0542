"""One hump with edges, with tails along the columns, or stretched along a few axes: shapes that
the families can only build, or only build cheaply, from several components."""

import math

import numpy as np

from engine.arrays import Floats
from engine.families.dataset import Dataset
from engine.families.mixture import Mixture
from engine.mixture import criteria

MOST_ROWS = 10_000
ROWS_A_TILT = 10  # For each column.


def hump_bic(data: Dataset) -> float:
    """Of one hump for all the rows, by a sample of those that have no gaps. It is charged what a
    background is: two parameters."""
    rows = data.sample(MOST_ROWS, np.random.default_rng(0))
    values, weights = (
        rows.table.values[: rows.complete_rows],
        rows.row_weights[: rows.complete_rows],
    )
    if len(values) < 0.9 * rows.n or not np.ptp(values, axis=0).all():
        return math.inf
    evidence = hump_log_likelihood(values, weights) * data.sample_size / weights.sum()
    return criteria.bic(evidence, 2, data.sample_size)


def stretched_log_likelihood(data: Dataset, mixture: Mixture) -> float:
    """Of one Gaussian with the components' average shape, and free along K - 1 axes (Tipping &
    Bishop 1999). It has at least K - 1 parameters fewer. The rows must have no gaps."""
    shape = np.tensordot(mixture.weights, mixture.covariances, 1) / np.outer(*[data.units] * 2)
    variances, axes = np.linalg.eigh(shape)
    if variances[0] <= 0:
        return -math.inf
    whitening = axes / np.sqrt(variances)
    spreads = np.linalg.eigvalsh(whitening.T @ data.correlations @ whitening)
    if (held := data.d - mixture.k + 1) > 0:
        spreads[:held] = spreads[:held].mean()
    if spreads[0] <= 0:
        return -math.inf
    volume = np.log(spreads * variances).sum() + data.d * math.log(2 * math.pi * math.e)
    return float(data.shift - data.total_weight * volume / 2)


def hump_parameters(d: int) -> int:
    return 4 * d + d * (d - 1) // 2


def hump_log_likelihood(values: Floats, weights: Floats) -> float:
    """Of the likeliest among an even box, independent beta distributions along the columns or
    along tilted axes, and an even ellipsoid. With few rows, only the box."""
    box = -weights.sum() * np.log(np.ptp(values, axis=0)).sum()
    if len(values) < ROWS_A_TILT * values.shape[1]:
        return float(box)
    unmixing = _independent_axes(values, weights)
    tilted = sum(_beta_log_likelihood(column, weights) for column in unmixing @ values.T)
    return max(
        box,
        sum(_beta_log_likelihood(column, weights) for column in values.T),
        tilted + weights.sum() * np.linalg.slogdet(unmixing)[1],
        _even_ellipsoid(values, weights),
    )


def tailed_log_likelihood(values: Floats, weights: Floats) -> float:
    """Of independent Student t columns, with three parameters each. The t family differs: there a
    row is far out in all its columns at once."""
    n, best = weights.sum(), np.full(values.shape[1], -np.inf)
    location, variance, least = values.mean(axis=0), values.var(axis=0), values.var(axis=0) / 100
    for freedom in (24, 12, 6, 4, 3):
        for _ in range(4):
            pulls = weights[:, None] / (freedom + (values - location) ** 2 / variance)
            location = np.average(values, 0, pulls)
            variance = np.maximum(np.average((values - location) ** 2, 0, pulls), least)
        scaling = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)
        misfit = weights @ np.log1p((values - location) ** 2 / variance / freedom)
        own = n * (scaling - np.log(math.pi * freedom * variance) / 2) - (freedom + 1) / 2 * misfit
        best = np.maximum(best, own)
    return float(best.sum())


def _independent_axes(values: Floats, weights: Floats) -> Floats:
    """(d, d), by FastICA on the fourth moments (Hyvärinen & Oja 1997)."""
    shares, units = weights / weights.sum(), values.std(axis=0)
    centred = ((values - shares @ values) / units).T
    covariance = (centred * shares) @ centred.T + 1e-12 * np.eye(len(units))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    white, turn = whitening @ centred, np.eye(len(units))
    for _ in range(30):
        along = turn @ white
        left, _, right = np.linalg.svd((along * along * along * shares) @ white.T - 3 * turn)
        turn = left @ right
    return turn @ whitening / units


def _even_ellipsoid(values: Floats, weights: Floats) -> float:
    """The ellipsoid is drawn tight around the rows by the steps of Titterington (1976)."""
    n, d = values.shape
    units = values.std(axis=0)
    lifted = np.column_stack([(values - values.mean(axis=0)) / units, np.ones(n)])
    shares = np.full(n, 1 / n)
    for _ in range(50):
        moments = (lifted.T * shares) @ lifted + 1e-12 * np.eye(d + 1)
        squares = (lifted @ np.linalg.inv(moments) * lifted).sum(axis=1)
        shares *= squares / (d + 1)
    ball = d / 2 * math.log(math.pi * (squares.max() - 1)) - math.lgamma(d / 2 + 1)
    return -weights.sum() * (ball + np.linalg.slogdet(moments)[1] / 2 + np.log(units).sum())


def _beta_log_likelihood(xs: Floats, weights: Floats) -> float:
    """Of the best beta distribution with one peak or none, over a grid of ends, by moments."""
    n, span = weights.sum(), np.ptp(xs)
    margins = span * np.geomspace(min(1 / n, 0.01), 10, 12)
    lows, highs = xs.min() - margins[:, None], xs.max() + margins
    mean = weights @ xs / n
    place, variance = (mean - lows) / (highs - lows), weights @ (xs - mean) ** 2 / n
    size = (mean - lows) * (highs - mean) / variance - 1
    a, b = np.maximum(place * size, 1), np.maximum((1 - place) * size, 1)
    log_gamma = np.vectorize(math.lgamma)
    scaling = log_gamma(a + b) - log_gamma(a) - log_gamma(b) - (a + b - 1) * np.log(highs - lows)
    above, below = np.log(xs - lows) @ weights, np.log(highs[:, None] - xs) @ weights
    return float((n * scaling + (a - 1) * above[:, None] + (b - 1) * below).max())
