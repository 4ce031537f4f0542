"""One hump with edges: a shape that the families can only build from several components."""

import math

import numpy as np

from engine.arrays import Floats


def hump_log_likelihood(values: Floats, weights: Floats) -> float:
    """Of the likelier of two: beta distributions under a Gaussian copula, and an even ellipsoid."""
    marginals = sum(_beta_log_likelihood(column, weights) for column in values.T)
    return max(marginals + _dependence(values, weights), _even_ellipsoid(values, weights))


def _dependence(values: Floats, weights: Floats) -> float:
    """What a Gaussian copula gains over independent columns, from their rank correlations."""
    ranks = np.array([np.sort(column).searchsorted(column) for column in values.T])
    covariance = np.atleast_2d(np.cov(ranks, aweights=weights))
    deviations = np.sqrt(covariance.diagonal())
    correlations = 2 * np.sin(np.pi / 6 * covariance / deviations / deviations[:, None])
    sign, logarithm = np.linalg.slogdet(correlations)
    return -weights.sum() * logarithm / 2 if sign > 0 else 0.0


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
