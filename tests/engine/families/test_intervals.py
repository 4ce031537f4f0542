"""Censored, clipped, binned and rounded values."""

from dataclasses import replace

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import roots_legendre, softmax

from engine.families.continuous.family import coarse_remarks
from engine.families.interface import Options
from engine.families.mixture import Mixture
from engine.families.registry import family_named
from engine.mixture import dataset, parameters, rows, search
from engine.mixture.records import AUTOMATIC
from tests.engine.families import checks, tables

COARSE = Options(coarse=True)


def pair(n=200, correlation=0.5):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=n)
    values = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], n)
    return values * [1, 3] + 4 * labels[:, None], labels


def censored(values, limits, binned=None):
    """Cells below their column's limit are open intervals; one column may be put in unit bins."""
    bounds = np.array([values, values])
    if binned is not None:
        bounds[:, :, binned] = np.floor(values[:, binned]) + np.c_[0:2]
    bounds = np.where(values < limits, np.array([[[-np.inf] * len(limits)], [limits]]), bounds)
    return tables.typed(np.where(values < limits, limits, bounds.mean(axis=0)), bounds=bounds)


def log_densities(locations, roots, freedom, columns):
    """The first column's cell by its own density, integrated if need be; then the second's."""
    (low, bottom), (high, top) = columns.bounds.mT[:, :, :, None]
    nodes, weights = roots_legendre(32 if (low < high).any() else 1)
    found = []
    for (mean, other), ((spread, _), (slope, rest)) in zip(locations, roots, strict=True):
        first = stats.t(freedom, mean, abs(spread))
        width = first.cdf(high) - first.cdf(low)
        xs = np.where(low < high, first.ppf(first.cdf(low) + width * (nodes + 1) / 2), low).clip(
            -1e6, 1e6
        )
        masses = np.where(low < high, width, first.pdf(low)) * weights / 2
        scores = (xs - mean) / spread
        stretch = np.sqrt((freedom + scores**2) / (freedom + 1))
        second = stats.t(freedom + 1, other + slope * scores, abs(rest) * stretch)
        each = np.where(bottom < top, second.cdf(top) - second.cdf(bottom), second.pdf(top))
        found.append(np.log((masses * each).sum(axis=1) + 1e-300))
    return np.array(found)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "limits", "binned", "tolerance"),
    [
        ("gaussian", [-np.inf, 0.0], None, 1e-4),
        ("gaussian", [0.0, 0.0], None, 0.05),
        ("gaussian", [-np.inf, 0.0], 0, 1e-3),
        ("t", [-np.inf, 0.0], None, 1e-3),
    ],
)
def test_the_fit_is_the_direct_maximum(family, limits, binned, tolerance):
    values, labels = pair(100)
    values += np.random.default_rng(1).standard_t(2, values.shape) * (family == "t") / 2
    columns = censored(values, limits, binned)
    mixture, likelihood = checks.fitted(family, columns, labels, "VVV")

    def direct(free):
        freedom = free[-1] if family == "t" else 1e12
        own = free[2:6].reshape(2, 2), free[6:14].reshape(2, 2, 2), freedom
        return checks.log_likelihood(softmax(free[:2]), log_densities(*own, columns), columns)

    arrays = mixture.arrays
    roots = np.linalg.cholesky(arrays.get("scales", mixture.covariances))
    at = [np.log(mixture.weights), mixture.means, roots, arrays.get("degrees of freedom", [0])[0]]
    checks.assert_is_maximum(direct, np.concatenate(at, axis=None), likelihood, tolerance)
    checks.assert_is_consistent(mixture, columns, likelihood)


@pytest.mark.parametrize("family", ["gaussian", "t", "skew"])
@pytest.mark.parametrize("variant", ["VVV", "EEI"])
def test_the_likelihood_never_falls_with_gaps_and_weights(family, variant):
    values, labels = pair(100)
    columns = checks.with_gaps_and_weights(tables.typed(np.exp(values / 4).clip(0.8, 4)))
    checks.assert_never_falls(family, columns, labels, variant, COARSE, slack=1e-7)


def test_rows_keep_their_order_in_a_long_table():
    values, labels = pair(20_000)
    kernel, start = checks.started("gaussian", censored(values, [0.0, -2.0]), labels, "VVV")
    whole = kernel.report(start)
    assert_allclose(kernel.report(start, 8000, 17_000), whole[:, 8000:17_000])
    few = kernel.data.table.rows(slice(9000, 9010))
    alone = family_named("gaussian").memberships(kernel.unpack(start), few)
    assert_allclose(alone[:-1], whole[:-1, 9000:9010], atol=1e-7)


def test_piles_at_both_ends_are_recognised_and_undone():
    values, labels = pair(4000)
    mixture = checks.fitted("gaussian", tables.typed(values.clip(-0.5, 5)), labels, "VVV", COARSE)[
        0
    ]
    assert_allclose(mixture.means, [[0, 0], [4, 4]], atol=0.2)
    assert_allclose(mixture.covariances, [[[1, 1.5], [1.5, 9]]] * 2, rtol=0.15)
    drawn = parameters.sample(mixture, 5000)[0]
    assert_allclose([drawn.min(axis=0), drawn.max(axis=0)], [[-0.5] * 2, [5] * 2])


def test_a_pile_far_from_the_rest_is_a_sound_component_at_its_value():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=900)
    values = (np.array([0, 5, 12])[labels] + rng.normal(size=900) * (labels > 0)).round(2)
    kernel = family_named("gaussian").kernel(dataset.prepare(values), COARSE)
    run = checks.finish(
        kernel.run(kernel.start(np.eye(3)[:, labels], "VII"), "VII").pursue(1e-9, 500)
    )
    assert run.converged and not run.floored.any() and run.luck().sum() < 1
    assert_allclose(kernel.unpack(run.point).means[:, 0], [0, 5, 12], atol=0.2)


def test_coarse_rounding_is_undone():
    values = np.random.default_rng(0).normal(3.3, 0.45, (5000, 1))
    levels, weights = np.unique(values.round(), return_counts=True)
    columns = tables.typed(levels[:, None], weights=weights * 1.0)
    mixture = checks.fitted("gaussian", columns, np.zeros(len(levels), int), "VVV", COARSE)[0]
    assert_allclose([mixture.means.item(), mixture.deviations.item()], [3.3, 0.45], atol=0.015)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", ["gaussian", "gamma", "log-normal", "clipped", "below-limit"])
def test_piles_are_found_where_they_are_and_nowhere_else(kind, seed):
    columns = tables.table(kind, seed)[0]
    rounded = replace(columns, values=(100 * columns.values / columns.values.std(axis=0)).round())
    for each in (columns, rounded)[: 1 + (kind not in ("log-normal", "below-limit"))]:
        piles = sum("pile" in remark for remark in coarse_remarks(dataset.prepare(each)))
        assert piles == {"clipped": 2, "below-limit": 1}.get(kind, 0) * len(columns.variables)


def test_one_intervals_probability_is_accurate_however_narrow_or_far_out():
    starts, widths = np.meshgrid(
        [-1e4, -40, -9, -1.5, -1e-4, 0, 0.3, 7, 500], [1e-7, 2e-3, 0.5, 20, np.inf]
    )
    bounds = np.array([starts.ravel(), (starts + widths).ravel()])
    bounds = np.hstack([bounds, -bounds[::-1]])[:, :, None]
    standard = Mixture(np.ones(1), np.zeros((1, 1)), np.ones((1, 1, 1)))
    found = family_named("gaussian").memberships(
        standard, tables.typed(bounds[0].clip(0), bounds=bounds)
    )
    with mpmath.workdps(60):
        ends = [sorted(np.copysign(1, a + b) * np.array([a, b])) for a, b in bounds[:, :, 0].T]
        exact = [
            float(mpmath.log(mpmath.ncdf(-a) - mpmath.ncdf(-b) if b < np.inf else mpmath.ncdf(-a)))
            for a, b in ends
        ]
    assert_allclose(found[-1], exact, rtol=1e-9, atol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("binned", [None, 1])
def test_a_skewed_fit_to_intervals_is_the_direct_maximum(binned):
    values, labels = pair(300)
    columns = censored(np.exp(values / [4, 12]) * [4, 6] - 5, [-np.inf, 0.0], binned)
    mixture, likelihood = checks.fitted("factor", columns, labels, "VVV+skews")

    def direct(free):
        densities = []
        for location, skews, *root in free[2:].reshape(2, 4, 2):
            powers = skews * (columns.bounds - location)
            ends = np.expm1(powers) / skews
            jacobians = np.sum(powers[0], axis=1, where=ends[0] == ends[1])
            own = log_densities([[0, 0]], [root], 1e12, replace(columns, bounds=ends))
            densities.append(own[0] + jacobians)
        return checks.log_likelihood(softmax(free[:2]), np.array(densities), columns)

    arrays = mixture.arrays
    at = [
        arrays["locations"][:, None],
        arrays["skews"][:, None],
        np.linalg.cholesky(arrays["scales"]),
    ]
    checks.assert_is_maximum(direct, np.append(np.log(mixture.weights), np.hstack(at)), likelihood)


def test_a_skewed_peak_on_small_counts_gains_nothing_from_being_a_density():
    columns, labels = tables.table("counts", 0)
    kernel, start = checks.started("skew", tables.typed(columns.values), labels, "VVI+skews")
    run = checks.finish(kernel.run(start, "VVI+skews").pursue(1e-9, 500))
    mixture = kernel.unpack(run.point)
    sums = [
        family_named("skew").density(mixture, j, np.arange(3000.0)).sum(axis=1) for j in range(3)
    ]
    assert run.luck().sum() > 0.9 * run.counts @ np.log(sums).sum(axis=0) > 30


@pytest.mark.parametrize("family", ["gaussian", "t"])
@pytest.mark.parametrize("seed", range(5))
def test_several_intervals_are_never_likelier_than_one_of_them(family, seed):
    """Not even under a narrow, nearly flat component far from them."""
    rng = np.random.default_rng(seed)
    columns = censored(rng.normal(size=(200, 5)), [0.5] * 5)
    columns = columns.rows(np.isinf(columns.bounds[0]).all(axis=1))
    for narrowness in range(13):
        root = rng.normal(size=(5, 5)) * 10.0 ** -rng.uniform(0, [0, 1, 2, 3, 4]) / 10**narrowness
        means, scales = rng.normal(1, 1, (1, 5)), (root @ root.T)[None]
        arrays = {"degrees of freedom": np.array([50.0])} if family == "t" else {}
        mixture = Mixture(np.ones(1), means, scales, family, arrays, variables=columns.variables)
        found = family_named(family).memberships(mixture, columns)[-1]
        single = stats.t(50) if family == "t" else stats.norm()
        least = max(single.logcdf((0.5 - means) / mixture.deviations).min(), -700)
        assert np.isfinite(found).all() and found.max() <= 0.9 * least + 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_the_default_reports_a_piles_group_at_the_pile_with_no_other_rows(seed):
    rng = np.random.default_rng(seed)
    labels, sign = rng.integers(3, size=1200), (-1) ** seed
    spreads = np.array([0, 1, 1 + seed // 3])
    values = sign * rng.normal(np.array([0, 5, 13])[labels], spreads[labels]).round(3)
    fit = search.best_fit(values, AUTOMATIC)
    groups, found = fit.mixture.group_moments(), rows.labels(fit, values)
    pile = found[labels == 0][0]
    assert fit.k == 3
    assert abs(groups.means[pile, 0]) + groups.deviations[pile, 0] < 0.05
    assert ((found == pile) == (labels == 0)).all()
    assert rows.memberships(fit.mixture, values).log_densities.sum() == pytest.approx(
        fit.log_likelihood, abs=0.02
    )
