"""Joining the components that only share out one plain group among them.

Real groups overlap, so the lack of a gap is not enough. The rows must also be described better
by one hump than by the components: either a freer component, or a shape that no family has.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from engine.arrays import Floats, Ints
from engine.families.dataset import Dataset
from engine.families.interface import Kernel, Run
from engine.families.mixture import Mixture
from engine.families.registry import family_of
from engine.mixture import criteria, parameters
from engine.mixture.criteria import STRONG
from engine.mixture.humps import (
    MOST_ROWS,
    ROWS_A_TILT,
    hump_log_likelihood,
    hump_parameters,
    tailed_log_likelihood,
)
from engine.mixture.outliers import CROWD, ordinary_reach
from engine.mixture.records import Fit
from engine.work import Work

SHALLOW = 0.75  # A valley at least this high, as a share of the lower peak, is no gap.
TOUCHING = 0.005  # Components that share less of their rows are plainly apart.
DEEP = 0.25  # One this low is a gap, however few the rows.
SURE = 3.0  # Standard errors, for a valley in between to count.
TAIL_SHARE = 0.03  # Of a component's rows.
SLIGHT_MISFIT = 0.01  # In log-likelihood a cell.
PLAINLY_BETTER = 3.0  # In log-likelihood.


def joining(fit: Fit, run: Run, fewest: int, exact: bool, lead: float) -> Work[Fit]:
    """The fit with its components in groups, unless that would leave under `fewest`. In an `exact`
    table every cell is a number that enters by its density. `lead` is the fit's, in BIC, over
    the best with fewer components."""
    mixture = fit.mixture
    numbers = [j for j, variable in enumerate(run.data.variables) if variable.type == "number"]
    if mixture.k <= fewest or not numbers:
        return fit
    kernel = run.kernel.over(run.data.sample(MOST_ROWS, np.random.default_rng(0)))
    report = kernel.report(run.point)
    counts = report[parameters.canonical_order(kernel.unpack(run.point).means)]
    data, groups = kernel.data, np.arange(mixture.k)
    pairs = yield from _pairs_without_gap(data, numbers, counts * data.rows_a_weight)
    heaps = _connected(mixture.k, pairs)
    sets = [np.flatnonzero(heaps == label).tolist() for label in np.unique(heaps)]
    chains = [members for members in sets if len(members) > 1]
    for members in [*chains, *(pair for pair in pairs if pair not in chains)]:
        if len(set(groups[members])) > 1 and (
            (yield from _is_one_component(fit, kernel, members, counts, report[-1], lead))
            or (exact and members in chains and _is_one_hump(fit, members, data))
        ):
            groups[np.isin(groups, groups[members])] = groups[members[0]]
    tailed = fit.family == "t" or "+t" in fit.structure
    halos = _halos(mixture, tailed) if len(numbers) == mixture.d else ()
    for tail, owner in (*halos, *_tails(mixture, numbers, data.sample_size)):
        groups[groups == groups[tail]] = groups[owner]
    joined = mixture.joined(groups)
    return replace(fit, mixture=joined) if fewest <= joined.group_count < mixture.k else fit


def _halos(mixture: Mixture, tailed: bool) -> Iterator[tuple[int, int]]:
    """Pairs of components with one centre that only shape one group's tails. One is wider all
    round; or, where the tails are known to be heavy, each is long in another direction."""
    for a, b in combinations(range(mixture.k if tailed or mixture.k > 2 else 0), 2):
        first, second = mixture.covariances[[a, b]]
        apart = mixture.means[a] - mixture.means[b]
        ratios = np.linalg.eigvals(np.linalg.solve(first, second)).real
        common = (first + second) / 2 if tailed else first if ratios.max() > 1 else second
        nested = ratios.min() > 1 or ratios.max() < 1
        if (tailed or nested) and apart @ np.linalg.solve(common, apart) < 1:
            yield a, b


def _tails(mixture: Mixture, numbers: list[int], rows: float) -> Iterator[tuple[int, int]]:
    """Each component on a handful of rows that lie no further from a large one than its own
    extremes might, with the nearest large one."""
    sizes, means = mixture.weights * rows, mixture.means[:, numbers]
    covariances = mixture.covariances[:, numbers][:, :, numbers]
    for tail in np.flatnonzero(sizes < CROWD):
        large = np.flatnonzero(sizes > sizes[tail] / TAIL_SHARE)
        apart = (means[tail] - means[large])[..., None]
        distances = np.sqrt((apart * np.linalg.solve(covariances[large], apart)).sum(axis=(1, 2)))
        if len(large) and distances.min() < ordinary_reach(len(numbers), rows):
            # A wide component reaches far, past narrower ones, so nearness is in common units.
            units = np.sqrt(mixture.weights @ covariances.diagonal(axis1=1, axis2=2))
            yield int(tail), int(large[np.linalg.norm(apart[..., 0] / units, axis=1).argmin()])


def separate_heaps(run: Run) -> Work[Ints]:
    """A label for each of the run's components, which those with no gap between them share."""
    kernel = run.kernel.over(run.data.sample(MOST_ROWS // 4, np.random.default_rng(0)))
    data, counts = kernel.data, kernel.report(run.point)[:-1]
    numbers = [j for j, variable in enumerate(data.variables) if variable.type == "number"]
    return _connected(
        run.k, (yield from _pairs_without_gap(data, numbers, counts * data.rows_a_weight))
    )


def _pairs_without_gap(data: Dataset, numbers: list[int], counts: Floats) -> Work[list[list[int]]]:
    """A gap on either a linear or a logarithmic scale counts."""
    values = data.table.values
    scales = [values]
    if (positive := (np.nanmin(values, axis=0) > 0) & np.isin(range(data.d), numbers)).any():
        scales.append(np.where(positive, np.log(np.where(positive, values, 1.0)), values))
    overlap, pairs = counts @ (counts / data.row_weights).T, []
    for a, b in combinations(range(len(counts)), 2):
        if overlap[a, b] > TOUCHING * min(overlap[a, a], overlap[b, b]):
            if not any(_has_gap(scale, counts[[a, b]]) for scale in scales):
                pairs.append([a, b])
            yield
    return pairs


def _connected(k: int, pairs: list[list[int]]) -> Ints:
    labels = np.arange(k)
    for a, b in pairs:
        labels[labels == labels[b]] = labels[a]
    return labels


def _is_one_component(
    fit: Fit, kernel: Kernel, members: list[int], counts: Floats, densities: Floats, lead: float
) -> Work[bool]:
    """Whether one component of the freest variant, or two on one centre, is as good on the members'
    rows, by AIC or BIC. Then they only make up for a constraint that suits the other groups."""
    data, own = kernel.data, counts[members].sum(axis=0)
    rows = np.flatnonzero(own > 1e-4 * data.row_weights)
    if not kernel.pilots or own.sum() * data.rows_a_weight < 2 * kernel.rows_needed(
        kernel.pilots[0]
    ):
        return False
    own, shapes = own[rows], "".join(fit.structure.partition("+")[1:])
    free = kernel.pilots[0] + shapes
    alone = kernel.over(data.subset(rows, own))
    single = yield from alone.run(alone.start(own[None], free), free).pursue(1e-5, 100)
    shares = own / data.row_weights[rows] / fit.mixture.weights[members].sum()
    apart = float(own @ (np.log(shares) + densities[rows]))

    def parameters_each(variant: str) -> int:
        one, two = (parameters.count(fit.mixture.take([0] * k), variant) for k in (1, 2))
        return two - one

    gain = (single.likelihood - apart) * data.rows_a_weight
    added = parameters_each(free) - len(members) * parameters_each(fit.structure)
    # The search has already compared all of the components with one, and free ones with fewer.
    constrained = len({kernel.equivalent(code, 2) for code in (free, fit.structure)}) > 1
    allowance = STRONG * (constrained and len(members) < fit.components)
    if allowance and lead < STRONG and gain > -PLAINLY_BETTER:
        return True  # Neither a gap, nor their shape, nor BIC is strong evidence for several.
    if shapes or fit.family == "t":
        # Such a shape only approximates the truth, and enough rows will show any slight misfit.
        allowance = max(
            allowance, 2 * SLIGHT_MISFIT * max(data.d, 2) * own.sum() * data.rows_a_weight
        )

    def is_as_good(gain: float, added: int) -> bool:
        return (
            min(criteria.aic(gain, added), criteria.bic(gain, added, data.sample_size)) < allowance
        )

    if is_as_good(gain, added):
        return True
    if not (constrained and 2 < len(members) < fit.components and single.valid):
        return False
    # A peaked group needs a core and a halo, even of the freest variant.
    heights = alone.report(single.point)[-1]
    core = heights > np.quantile(heights, 0.75)
    two = alone.run(alone.start(np.array([core, ~core]) * own, free), free)
    yield from two.pursue(1e-5, 100)
    gain = (two.score - apart) * data.rows_a_weight
    return is_as_good(gain, added + parameters_each(free)) and any(
        _halos(alone.unpack(two.point), tailed=True)
    )


def _has_gap(values: Floats, counts: Floats) -> bool:
    """Whether the rows thin out between two components, along the line that parts them best."""
    rows = counts.sum(axis=0) > 1e-3 * counts.sum(axis=0).max()
    complete = rows & ~np.isnan(values).any(axis=1)
    if (counts[:, complete].sum(axis=1) > counts.sum(axis=1) / 4).all():
        rows = complete  # Filling a gap with a component's mean would part the two.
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


def _is_one_hump(fit: Fit, members: list[int], data: Dataset) -> bool:
    """Whether a hump of a shape that no family has is plainly likelier than the members."""
    table, mixture = data.table, fit.mixture
    report = family_of(mixture).memberships(mixture, table)
    shares = report[members].sum(axis=0)
    held = (shares > 0.5) & ~np.isnan(table.values).any(axis=1)
    values, weights = table.values[held], data.row_weights[held] * data.rows_a_weight
    if len(values) < CROWD or not np.ptp(values, axis=0).all():
        return False
    apart = weights @ (np.log(shares[held] / mixture.weights[members].sum()) + report[-1, held])
    shapes = [(tailed_log_likelihood, 3 * data.d)]
    if len(values) >= ROWS_A_TILT * data.d:
        shapes.append((hump_log_likelihood, hump_parameters(data.d)))
    own = fit.df * len(members) / mixture.k
    return any(
        shape(values, weights) > apart + max(count - own, 0) + PLAINLY_BETTER
        for shape, count in shapes
    )
