"""Full-covariance EM as the textbook has it, row by row, with weights and missing cells."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from engine.families.mixture import Mixture


def expectation(values, mixture):
    """Log joint densities (n, K), completed rows (n, K, d) and their covariances (n, K, d, d)."""
    (n, d), k = values.shape, mixture.k
    joint, completed, unseen = np.empty((n, k)), np.empty((n, k, d)), np.zeros((n, k, d, d))
    for pattern in np.unique(np.isnan(values), axis=0):
        rows = np.flatnonzero((np.isnan(values) == pattern).all(axis=1))
        seen, gaps = np.flatnonzero(~pattern), np.flatnonzero(pattern)
        for j, (mean, covariance) in enumerate(
            zip(mixture.means, mixture.covariances, strict=True)
        ):
            cells, marginal = values[np.ix_(rows, seen)], covariance[np.ix_(seen, seen)]
            density = multivariate_normal(mean[seen], marginal).logpdf(cells)
            joint[rows, j] = np.log(mixture.weights[j]) + density
            slopes = covariance[:, seen] @ np.linalg.inv(marginal)
            completed[rows, j] = mean + (cells - mean[seen]) @ slopes.T
            if len(gaps):
                unseen[rows, j] = covariance - slopes @ covariance[seen]
    return joint, completed, unseen


def step(values, weights, mixture):
    """The log-likelihood at `mixture`, and the next mixture."""
    joint, completed, unseen = expectation(values, mixture)
    densities = logsumexp(joint, axis=1)
    shares = np.exp(joint - densities[:, None]) * weights[:, None]
    counts = shares.sum(axis=0)
    means = np.einsum("nk,nki->ki", shares, completed) / counts[:, None]
    centred = completed - means
    scatter = np.einsum("nk,nkij->kij", shares, centred[..., None] * centred[:, :, None] + unseen)
    following = Mixture(counts / counts.sum(), means, scatter / counts[:, None, None])
    return weights @ densities, following
