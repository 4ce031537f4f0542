"""What the models of the literature share."""

import numpy as np
from scipy import stats

from tests.engine.symbolic.statements.direct import (
    normal_grid,
)

CASES = {}
HALVES, STICKY = [0.5, 0.5], [[0.8, 0.2], [0.2, 0.8]]
MIXED = {"z": "Categorical(w)"}
GRID, MASS = normal_grid()


def case(function):
    CASES[function.__name__] = lambda: function(np.random.default_rng(1))
    return function


def per(distribution, column="g"):
    return {"distribution": distribution, "per": column}


def chain(first="Categorical([1/2, 1/2])", **more):
    return {"distribution": "Categorical(G[previous])", "first": first, **more}


def states(random, size):
    return np.cumsum(random.random(size) < 0.15) % 2


def censored(y, at):
    return np.minimum(y, at), np.where(y > at, np.inf, y)


def with_gaps(random, values, share=0.2):
    return np.where(random.random(values.shape) < share, np.nan, values)


def down(*vectors):
    return [np.reshape(vector, (-1, 1)) for vector in vectors]


def marginal_normal(rows, mean, covariance):
    """The log-density of each row's seen cells."""
    seen, logs = ~np.isnan(rows), []
    for own in np.unique(seen[seen.any(1)], axis=0):
        chosen = (seen == own).all(1)
        residuals = (rows - mean)[chosen][:, own]
        logs.append(
            np.sum(stats.multivariate_normal.logpdf(residuals, None, covariance[own][:, own]))
        )
    return logs
