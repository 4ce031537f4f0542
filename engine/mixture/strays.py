"""Outliers that only a fit reveals: unremarkable in the table, yet far from every cluster."""

import numpy as np

from engine.arrays import Floats, Ints
from engine.families.gaussian.moves import is_nested
from engine.mixture.outliers import CROWD, LEAST_RATIO, TIGHT_CROWD, ordinary_reach
from engine.mixture.parameters import reordered
from engine.mixture.records import Fit, Search
from engine.mixture.rows import reports
from engine.mixture.samples import Lowest
from engine.work import Work


def strays(values: Floats, weights: Floats, search: Search) -> Work[list[int]]:
    """A few rows far beyond all others, judged by the best fit in which no cluster has a halo:
    an outlier can earn itself one."""
    assert search.best
    simpler = [fit for fit in search.fits if fit.sound and 1 < fit.k < search.best.k]
    plain = filter(_has_no_halo, [search.best, *sorted(simpler, key=lambda fit: fit.bic)])
    fit = next(plain, None)
    if fit is None or fit.k == 1:
        return []
    rows, distances = yield from _furthest(values, weights, fit)
    count = int(np.count_nonzero(distances > 1))
    if not 0 < count < TIGHT_CROWD or distances[count - 1] < max(2, LEAST_RATIO * distances[count]):
        return []
    heavy = len(weights) and weights[rows[:count]].sum() >= TIGHT_CROWD * max(1, weights.min())
    return [] if heavy else rows[:count].tolist()


def has_light_tails(values: Floats, weights: Floats, fit: Fit) -> Work[bool]:
    """If the rest does not, the strays were merely the ends of heavy tails."""
    return _has_no_halo(fit) and not ((yield from _furthest(values, weights, fit))[1] > 1).any()


def _has_no_halo(fit: Fit) -> bool:
    return not is_nested(fit.mixture.means, fit.mixture.covariances)


def _furthest(values: Floats, weights: Floats, fit: Fit) -> Work[tuple[Ints, Floats]]:
    """The rows furthest from every sizeable cluster, and their distances, furthest first. No
    row of a Gaussian cluster is expected beyond a distance of 1."""
    usable = weights > 0 if len(weights) else np.ones(len(values), dtype=bool)
    usable[list(fit.set_aside)] = False
    n, d = int(np.count_nonzero(usable)), len(fit.columns)
    sizes = fit.mixture.weights * n
    large = np.setdiff1d(np.flatnonzero(sizes > max(CROWD, 5 * d + 5)), fit.collapsed)
    if sizes[large].sum() < 0.9 * n:
        return np.empty(0, np.int64), np.empty(0)
    clusters, unlikeliest = reordered(fit.mixture, large), Lowest(100)
    for part, report in reports(clusters, values, fit.columns):
        unlikeliest.add(part.start, np.where(usable[part], report[-1], np.inf))
        yield
    cells = values[unlikeliest.rows][:, fit.columns]
    deviations = np.sqrt(clusters.covariances.diagonal(axis1=1, axis2=2))[:, None]
    scores = (cells - clusters.means[:, None]) / deviations
    precisions = np.linalg.inv(clusters.covariances / deviations / deviations.mT)
    squares = (scores @ precisions * scores).sum(axis=2)
    squares = np.fmax(squares, np.fmax.reduce(scores**2, axis=2, initial=0.0))  # For gaps.
    # A row stretches its own cluster; this is its distance from the cluster without it.
    nearest = (squares / np.maximum(1 - squares / sizes[large, None], 0.05)).min(axis=0)
    order = np.argsort(-nearest, kind="stable")
    return unlikeliest.rows[order], np.sqrt(nearest[order]) / ordinary_reach(d, n)
