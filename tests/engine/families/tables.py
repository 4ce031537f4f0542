"""Seeded tables with plainly separate groups in realistic shapes: `table(kind, seed)`.

Sizes, shares and the number of groups vary with the seed. Label -1 is background noise.
"""

import numpy as np
from scipy.spatial.distance import pdist

from engine.columns import Columns, Variable


def table(kind, seed=0):
    """The columns, typed as the reader would type them, and each row's true group."""
    rng = np.random.default_rng([seed, *kind.encode()])
    values, labels, *types = KINDS[kind](rng)
    return typed(values, *types), labels


def typed(values, types="number", weights=None, bounds=None):
    variables = []
    for place, kind in enumerate(np.broadcast_to(types, values.shape[1]).tolist()):
        seen = np.unique(values[~np.isnan(values[:, place]), place])
        levels = tuple(map(float, seen)) if kind in ("rating", "category") else ()
        names = tuple(f"{level:g}" for level in levels)
        variables.append(Variable(f"x{place + 1}", kind, levels, names))
    return Columns(tuple(variables), values.astype(float), weights, bounds)


def _labels(rng, k=None, n=None):
    k, n = k or rng.integers(2, 5), n or rng.integers(400, 1500)
    return rng.choice(k, n, p=(shares := rng.uniform(1, 3, k)) / shares.sum())


def _centres(rng, k, d, apart):
    """The best spread of a few tries, with the nearest two `apart`."""
    if k == 1:
        return np.zeros((1, d))
    best = max(rng.uniform(-1, 1, (30, k, d)), key=lambda centres: pdist(centres).min())
    return best * apart / pdist(best).min()


def _groups(rng, draw, apart=6.0, k=None, n=None, d=None, tilted=True):
    """Each group stretches and turns its own draws."""
    labels, d = _labels(rng, k, n), d or rng.integers(1, 6)
    values, k = draw((len(labels), d)), labels.max() + 1
    for group, centre in enumerate(_centres(rng, k, d, apart)):
        turn = np.linalg.qr(rng.normal(size=(d, d)))[0] if tilted else np.eye(d)
        own = labels == group
        values[own] = values[own] * rng.uniform(0.6, 1.2, d) @ turn + centre
    return values, labels


def gaussian(rng, **shape):
    return _groups(rng, rng.standard_normal, **shape)


def log_normal(rng, **shape):
    values, labels = gaussian(rng, **shape)
    return 20 * np.exp(values * rng.uniform(0.3, 0.7)), labels


def gamma(rng, **shape):
    size, tilted = rng.uniform(1.5, 4), rng.random() < 0.5
    values, labels = _groups(
        rng, lambda cells: rng.gamma(size, size**-0.5, cells), 7.0, tilted=tilted, **shape
    )
    return values - values.min() + rng.uniform(0.1, 5), labels


def heavy(rng, **shape):
    def draw(cells):
        return rng.standard_normal(cells) / np.sqrt(rng.chisquare(3, (cells[0], 1)) / 3)

    return _groups(rng, draw, 9.0, **shape)


def noisy(rng):
    values, labels = gaussian(rng, apart=7.0, d=rng.integers(2, 5))
    stray = rng.random(len(values)) < 0.1
    low, high = values.min(axis=0) - 4, values.max(axis=0) + 4
    values[stray] = rng.uniform(low, high, values[stray].shape)
    return values, np.where(stray, -1, labels)


def clipped(rng, **shape):
    values, labels = gaussian(rng, d=rng.integers(1, 4), **shape)
    cut = rng.uniform(0.04, 0.12)
    return values.clip(*np.quantile(values, [cut, 1 - cut], axis=0)), labels


def below_limit(rng):
    """Readings under the detection limit are written as the limit, as half of it, or as 0."""
    values, labels = log_normal(rng, d=rng.integers(1, 4))
    limits = np.quantile(values, rng.uniform(0.08, 0.2), axis=0)
    return np.where(values < limits, limits * rng.choice([1, 0.5, 0]), values), labels


def counts(rng):
    labels, d, size = _labels(rng, rng.integers(2, 4)), rng.integers(3, 7), rng.uniform(3, 8)
    k = labels.max() + 1
    rates = rng.uniform(1, 3, d) * 4.0 ** np.array([rng.permutation(k) for _ in range(d)]).T
    return rng.negative_binomial(size, size / (size + rates[labels])), labels, "count"


def _profiles(rng, k, d, levels):
    return max(rng.choice(levels, (30, k, d)), key=lambda p: pdist(p, "cityblock").min())


def yes_no(rng):
    labels, d = _labels(rng), rng.integers(10, 20)
    chances = _profiles(rng, labels.max() + 1, d, [0.12, 0.88])
    return 1.0 * (rng.random((len(labels), d)) < chances[labels]), labels, "category"


def ratings(rng):
    labels, d = _labels(rng), rng.integers(6, 13)
    means = _profiles(rng, labels.max() + 1, d, [1.6, 3.0, 4.4])
    return rng.normal(means[labels], 0.8).round().clip(1, 5), labels, "rating"


def mixed(rng):
    numbers, labels = gaussian(rng, apart=4.0, d=3)
    k, n = labels.max() + 1, len(labels)
    numbers[:, 2] = np.exp(numbers[:, 2] / 2)
    answers = rng.random((n, 3)) < _profiles(rng, k, 3, [0.15, 0.85])[labels]
    kinds = np.where(rng.random(n) < 0.7, labels, rng.integers(4, size=n)) + 1
    visits = rng.poisson(1 + 3 * rng.permutation(k)[labels])
    types = ["number"] * 3 + ["category"] * 4 + ["count"]
    return np.column_stack([numbers, answers, kinds, visits]), labels, types


def many(rng):
    return gaussian(rng, apart=7.0, k=rng.integers(12, 21), n=2500, d=rng.integers(2, 5))


def factors(rng):
    labels, d = _labels(rng, rng.integers(2, 5), 150), 40
    loadings = rng.normal(size=(rng.integers(2, 5), d))
    values = rng.normal(size=(150, len(loadings))) @ loadings
    values += rng.normal(size=(150, d)) * rng.uniform(0.5, 1, d)
    return values + rng.normal(0, 0.9, (labels.max() + 1, d))[labels], labels


KINDS = {
    "gaussian": gaussian,
    "log-normal": log_normal,
    "gamma": gamma,
    "heavy": heavy,
    "noisy": noisy,
    "clipped": clipped,
    "below-limit": below_limit,
    "counts": counts,
    "yes-no": yes_no,
    "ratings": ratings,
    "mixed": mixed,
    "many": many,
    "factors": factors,
    "one-log-normal": lambda rng: log_normal(rng, k=1),
    "one-gamma": lambda rng: gamma(rng, k=1),
    "one-heavy": lambda rng: heavy(rng, k=1),
    "one-uniform": lambda rng: _groups(rng, rng.random, k=1),
    "one-clipped": lambda rng: clipped(rng, k=1),
}
