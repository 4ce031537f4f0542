"""Joining the components that only share out one plain group among them.

Real groups overlap, so the lack of a gap is not enough. The rows must also be described better
by one flat or lopsided hump than by the components.
"""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from engine.arrays import Floats, Ints
from engine.families.interface import Marginals, Run
from engine.families.mixture import Mixture
from engine.families.registry import family_of
from engine.mixture import parameters
from engine.mixture.records import Fit
from engine.work import Work

MOST_ROWS = 10_000
SHALLOW = 0.75  # A valley at least this high, as a share of the lower peak, is no gap.
DEEP = 0.4  # One this low is a gap, however few the rows.
SURE = 3.0  # Standard errors, for a valley in between to count.
PLAINLY_BETTER = 3.0  # In log-likelihood.


def joining(fit: Fit, run: Run, fewest: int) -> Work[Fit]:
    """The fit with its components in groups, unless that would leave under `fewest`."""
    mixture, data = fit.mixture, run.data.sample(MOST_ROWS, np.random.default_rng(0))
    table = data.table
    numbers = [j for j, variable in enumerate(table.variables) if variable.type == "number"]
    if mixture.k <= fewest or len(numbers) < mixture.d:
        return fit
    order = parameters.canonical_order(run.kernel.unpack(run.point).means)
    counts = run.kernel.over(data).report(run.point)[order] * data.rows_a_weight
    values = table.values
    scales = [values]
    if (positive := np.nanmin(values, axis=0) > 0).any():
        scales.append(np.where(positive, np.log(np.where(positive, values, 1.0)), values))
    sets, overlap = np.arange(mixture.k), counts @ (counts / data.row_weights).T
    for a, b in combinations(range(mixture.k), 2):
        touching = overlap[a, b] > 0.005 * min(overlap[a, a], overlap[b, b])
        if touching and sets[a] != sets[b]:
            if not any(_has_gap(scale, counts[[a, b]]) for scale in scales):
                sets[sets == sets[b]] = sets[a]
            yield
    groups, likeliest = np.arange(mixture.k), counts.argmax(axis=0)
    for members in (np.flatnonzero(sets == label) for label in np.unique(sets)):
        own = np.isin(likeliest, members) & (counts[members].sum(axis=0) > counts.sum(axis=0) / 2)
        weights = counts[members][:, own].sum(axis=0)
        if len(members) > 1 and _is_one_hump(mixture, members, values[own], weights):
            groups[members] = members[0]
        yield
    joined = mixture.joined(groups)
    return replace(fit, mixture=joined) if fewest <= joined.group_count < mixture.k else fit


def _has_gap(values: Floats, counts: Floats) -> bool:
    """Whether the rows thin out between two components, along the line that parts them best."""
    rows = counts.sum(axis=0) > 1e-3 * counts.sum(axis=0).max()
    values, counts = values[rows], counts[:, rows]
    seen = ~np.isnan(values)
    means = counts @ np.nan_to_num(values) / np.maximum(counts @ seen, 1e-300)
    values = np.where(seen, values, means[counts.argmax(axis=0)])
    sizes, weights = counts.sum(axis=1), counts.sum(axis=0)
    scatter = sum(
        ((values - mean).T * own) @ (values - mean) / size
        for mean, own, size in zip(means, counts, sizes, strict=True)
    )
    units = np.sqrt(np.diag(scatter) + 1e-12 * (means[1] - means[0]) ** 2 + 1e-300)
    correlations = scatter / units / units[:, None] + 1e-6 * np.eye(len(units))
    direction = np.linalg.solve(correlations, (means[1] - means[0]) / units) / units
    places, centres = (values - means[0]) @ direction, (means - means[0]) @ direction
    spreads = np.sqrt((counts * (places - centres[:, None]) ** 2).sum(axis=1) / sizes)
    width = max(spreads.min(), spreads.max() / 10, 1e-300) / 2
    near = np.exp(-(((np.linspace(0, centres[1], 21)[:, None] - places) / width) ** 2) / 2)
    heights = near @ weights
    peaks = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    valley = int(np.argmin(heights / (peaks + 1e-300)))
    ratio = heights[valley] / (peaks[valley] + 1e-300)
    error = math.sqrt((heights[valley] + peaks[valley]) / math.sqrt(2)) + 1e-300
    return ratio < DEEP or (ratio < SHALLOW and peaks[valley] - heights[valley] > SURE * error)


def _is_one_hump(mixture: Mixture, members: Ints, values: Floats, weights: Floats) -> bool:
    """Whether one beta distribution beats the components, in a column in which they differ."""
    family, own = family_of(mixture), mixture.take(members)
    if not isinstance(family, Marginals):
        return False
    shares = own.weights / own.weights.sum()
    between = shares @ (own.means - shares @ own.means) ** 2
    for column in np.flatnonzero(between > shares @ own.deviations**2 / 4):
        seen = ~np.isnan(values[:, column])
        xs = values[seen, column]
        if len(np.unique(xs)) < 10:
            continue
        densities = shares @ family.density(own, int(column), xs)
        apart = weights[seen] @ np.log(np.maximum(densities, 1e-300))
        if _beta_log_likelihood(xs, weights[seen]) > apart + PLAINLY_BETTER:
            return True
    return False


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
