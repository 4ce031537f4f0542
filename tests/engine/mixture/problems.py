"""Seeded tables with known labels, and the measures of a fit against them."""

import numpy as np

from engine.families.mixture import Mixture
from engine.mixture import em
from engine.mixture.dataset import prepare


def blobs(rng, sizes, means, deviations):
    """Upright clusters, and each row's cluster. Deviations are one a cluster, or one a cell."""
    means = np.array(means, dtype=float).reshape(len(sizes), -1)
    deviations = np.array(deviations, dtype=float).reshape(len(sizes), -1)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    noise = rng.standard_normal((len(labels), means.shape[1]))
    return means[labels] + noise * deviations[labels], labels


def rotation(rng, d):
    return np.linalg.qr(rng.standard_normal((d, d))).Q


def tilted(rng, n, d, k, spread=None):
    """Clusters of unequal size, shape and tilt, placed at random so that some overlap."""
    spread = spread or rng.uniform(1.2, 2.2) * k ** (1 / d)
    shares = rng.uniform(0.4, 1.6, k)
    labels = rng.choice(k, n, p=shares / shares.sum())
    values = rng.standard_normal((n, d))
    for label in range(k):
        axes = rotation(rng, d) * rng.uniform(0.3, 1.5, d)
        own = labels == label
        values[own] = values[own] @ axes.T + rng.uniform(-spread, spread, d)
    return values, labels


def fresh_problem(seed, room=1.0):
    """2 to 8 columns, and 4 to 20 clusters of 60 to 200 rows on average. With the least `room`,
    many clusters lie on top of each other."""
    rng = np.random.default_rng(seed)
    d, k = int(rng.integers(2, 9)), int(rng.integers(4, 21))
    n = k * int(rng.integers(60, 201))
    return tilted(rng, n, d, k, room * rng.uniform(1.2, 2.2) * k ** (1 / d))


def from_labels(values, labels):
    groups = [values[labels == label] for label in np.unique(labels)]
    groups = [group[~np.isnan(group).any(axis=1)] for group in groups]
    return Mixture(
        np.array([len(group) for group in groups]) / sum(map(len, groups)),
        np.array([group.mean(axis=0) for group in groups]),
        np.array([np.atleast_2d(np.cov(group.T, bias=True)) for group in groups]),
    )


def reference_likelihood(values, labels, structure="VVV"):
    """Where EM ends when it starts from the true labels."""
    return em.converge(prepare(values), from_labels(values, labels), structure).log_likelihood


def finds_every_cluster(means, values, labels):
    """Whether true and fitted means are each other's nearest: a centroid index of zero."""
    truth = from_labels(values, labels).means
    distances = np.linalg.norm(truth[:, None] - means, axis=2)
    return len(set(distances.argmin(axis=0))) == len(set(distances.argmin(axis=1))) == len(truth)


def one_gaussian(seed, n, d):
    """Round, upright or tilted, by turns."""
    rng = np.random.default_rng([seed, n, d])
    values = rng.standard_normal((n, d)) * (rng.uniform(0.3, 2, d) if seed % 3 else 1)
    return values @ rotation(rng, d) if seed % 3 == 2 else values
