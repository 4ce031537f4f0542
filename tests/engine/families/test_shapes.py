"""Skews, covariances with few parameters, the background, the prior, and mixed tables."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax
from sklearn.decomposition import FactorAnalysis

from engine.families.continuous.family import SKEWED
from engine.families.interface import Options
from engine.families.registry import family_named
from engine.mixture import parameters
from tests.engine.families import checks, tables


def normal_densities(symmetric, scales):
    """For each component's values (K, n, d) about 0, with gaps."""
    found = np.empty(symmetric.shape[:2])
    for seen in np.unique(~np.isnan(symmetric[0]), axis=0):
        rows = (np.isnan(symmetric[0]) != seen).all(axis=1)
        for k, scale in enumerate(scales):
            own = stats.multivariate_normal(cov=scale[np.ix_(seen, seen)])
            found[k, rows] = own.logpdf(symmetric[k, rows][:, seen])
    return found


def skewed(sign=1):
    values, labels = tables.gamma(np.random.default_rng(3), k=2, n=300, d=2)
    return checks.with_gaps_and_weights(tables.typed(sign * values)), labels


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("variant", "count"), [("VVV", 11), ("VVV+skew", 13), ("VVV+skews", 15)])
@pytest.mark.slow
def test_a_skewed_fit_is_the_direct_maximum_with_its_jacobian(variant, count, sign):
    columns, labels = skewed(sign)
    mixture, likelihood = checks.fitted("skew", columns, labels, variant)
    scaled = np.log(columns.values) if sign > 0 else columns.values

    def direct(free):
        locations, roots = free[2:6].reshape(2, 1, 2), np.tril(free[6:14].reshape(2, 2, 2))
        skews = free[14:].reshape(2, 1, 2)[[0, variant.count("skews")]] * ("+" in variant) + 1e-30
        powers = skews * (scaled - locations)
        densities = normal_densities(np.expm1(powers) / skews, roots @ roots.mT)
        densities += np.nansum(powers - scaled * (sign > 0), axis=2)
        return checks.log_likelihood(softmax(free[:2]), densities, columns)

    arrays = mixture.arrays
    at = [np.log(mixture.weights), arrays["locations"], np.linalg.cholesky(arrays["scales"])]
    at = np.concatenate([*at, arrays.get("skews", np.zeros(4))], axis=None)
    checks.assert_is_maximum(direct, at, likelihood)
    checks.assert_is_consistent(mixture, columns, likelihood)
    assert parameters.count(mixture, variant) == count
    drawn, groups = parameters.sample(mixture, 100_000)
    assert_allclose(drawn[groups == 0].mean(axis=0), mixture.means[0], rtol=0.03)


@pytest.mark.parametrize("variant", [*SKEWED, "EEE", "VVV+t+skews"])
def test_a_skewed_likelihood_never_falls(variant):
    checks.assert_never_falls("skew", *skewed(), variant)


def test_log_normal_moments_and_curves_are_in_the_tables_units():
    values = np.exp(
        np.random.default_rng(0).multivariate_normal([1, 2], [[0.5, 0.3], [0.3, 0.4]], 500)
    )
    family = family_named("skew")
    mixture = checks.fitted("skew", tables.typed(values), np.zeros(500, int), "VVV")[0]
    centre, scale = np.log(values).mean(axis=0), np.cov(np.log(values).T, ddof=0)
    means = np.exp(centre + scale.diagonal() / 2)
    assert_allclose(mixture.means[0], means)
    assert_allclose(mixture.covariances[0], np.outer(means, means) * np.expm1(scale), rtol=1e-4)
    xs, marginal = (
        np.linspace(-1, 9, 21),
        stats.lognorm(scale[0, 0] ** 0.5, scale=np.exp(centre[0])),
    )
    assert_allclose(family.density(mixture, 0, xs)[0], marginal.pdf(xs), atol=1e-9)
    apart = np.log(family.outlines(mixture, np.eye(2), 0.9)[0]) - centre
    assert_allclose((apart @ np.linalg.inv(scale) * apart).sum(axis=1), stats.chi2(2).ppf(0.9))
    assert np.isfinite(family.memberships(mixture, tables.typed(np.array([[0.0, -3]])))).all()


def test_only_columns_without_negative_values_are_put_on_a_log_scale():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=200), rng.lognormal(size=200).round()])
    mixture = checks.fitted("skew", tables.typed(values), np.zeros(200, int), "VVV")[0]
    assert "1 of 2 columns fitted on a log scale" in family_named("skew").describe(mixture, "VVV")
    assert_allclose(mixture.arrays["locations"][0, 1], np.log1p(values[:, 1]).mean())


def factored():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=300)
    values = rng.normal(size=(300, 1)) * rng.uniform(1, 2, 6) + rng.normal(size=(300, 6))
    return values + labels[:, None] * [4, 4, 4, -4, -4, -4], labels


@pytest.mark.slow
def test_one_factor_analyser_is_scikit_learns():
    values = factored()[0]
    likelihood = checks.fitted("factor", tables.typed(values), np.zeros(300, int), "EEF2")[1]
    theirs = FactorAnalysis(2, tol=1e-9, max_iter=50_000, svd_method="lapack").fit(values)
    assert likelihood == pytest.approx(300 * theirs.score(values), abs=0.01)


@pytest.mark.parametrize(
    ("variant", "count"), [("EEF1", 25), ("EVF1", 31), ("VVF1", 37), ("COR", 40)]
)
@pytest.mark.slow
def test_a_sparing_fit_is_the_direct_maximum(variant, count):
    values, labels = factored()
    columns = replace(tables.typed(values), weights=np.arange(300) % 3 + 1.0)
    mixture, likelihood = checks.fitted("factor", columns, labels, variant)

    def direct(free):
        first, second = free[14:26].reshape(2, 1, 6), free[26:]
        if variant == "COR":
            root = np.tril(second.reshape(6, 6))
            scales = first.mT * (root @ root.T) * first
        else:
            rows = ([0, int(letter == "V")] for letter in variant[:2])
            loadings, own = first[next(rows)], second.reshape(2, 1, 6)[next(rows)]
            scales = loadings.mT @ loadings + own**2 * np.eye(6)
        densities = normal_densities(values - free[2:14].reshape(2, 1, 6), scales)
        return checks.log_likelihood(softmax(free[:2]), densities, columns)

    if variant == "COR":
        spreads = mixture.deviations
        own = spreads, np.linalg.cholesky(mixture.covariances[0] / np.outer(*spreads[[0, 0]]))
    else:
        own = mixture.arrays["loadings"], np.sqrt(mixture.arrays["uniquenesses"])
    at = np.concatenate([np.log(mixture.weights), mixture.means, *own], axis=None)
    checks.assert_is_maximum(direct, at, likelihood)
    checks.assert_is_consistent(mixture, columns, likelihood)
    assert parameters.count(mixture, variant) == count


@pytest.mark.slow
def test_a_fit_with_a_background_is_the_direct_maximum():
    columns, labels = tables.table("noisy", 1)
    columns = checks.with_gaps_and_weights(columns)
    mixture, likelihood = checks.fitted("gaussian", columns, labels, "VVI", Options(noise=True))
    k, ranges = mixture.k, np.diff(mixture.shared["background box"], axis=0)

    def direct(free):
        means, spreads = free[k + 1 :].reshape(2, k, 1, -1)
        densities = np.nansum(stats.norm.logpdf(columns.values, means, spreads), axis=2)
        densities = np.vstack(
            [densities, -(~np.isnan(columns.values) * np.log(ranges)).sum(axis=1)]
        )
        return checks.log_likelihood(softmax(free[: k + 1]), densities, columns)

    at = [np.log([*mixture.weights, mixture.noise]), mixture.means, mixture.deviations]
    checks.assert_is_maximum(direct, np.concatenate(at, axis=None), likelihood)
    checks.assert_is_consistent(mixture, columns, likelihood)
    assert mixture.noise == pytest.approx(0.1, abs=0.04)


def test_the_prior_keeps_a_component_on_equal_rows_from_collapsing():
    values = np.append(np.random.default_rng(0).normal(size=100), [6.0] * 3)[:, None]
    data, counts = checks.dataset.prepare(values), np.array([values[:, 0] < 5, values[:, 0] > 5])
    for prior in (False, True):
        kernel = family_named("gaussian").kernel(data, Options(prior=prior))
        run = checks.finish(kernel.run(kernel.start(counts * 1.0, "VVV"), "VVV").pursue(1e-9, 99))
        assert run.floored.tolist() == [False, not prior]
        assert kernel.unpack(run.point).deviations[0] == pytest.approx(values[:100].std(), 0.01)


@pytest.mark.parametrize("family", ["gaussian", "t", "skew"])
def test_a_mixed_table_is_the_product_of_its_parts(family):
    columns, labels = tables.table("mixed")
    columns, typed = checks.with_gaps_and_weights(columns), Options(typed=True)
    mixture, likelihood = checks.fitted(family, columns, labels, "VVV", typed)
    assert mixture.family == "mixed"
    checks.assert_is_consistent(mixture, columns, likelihood)
    checks.assert_never_falls(family, columns, labels, "VVV", replace(typed, noise=True))
    densities, count = 0, mixture.k - 1
    for name, places in [
        ("skew", [0, 1, 2]),
        ("categorical", [3, 4, 5, 6]),
        ("negative-binomial", [7]),
    ]:
        own = columns.columns(places)
        alone = replace(
            mixture, family=name, means=mixture.means[:, places], variables=own.variables
        )
        each = [family_named(name).memberships(alone.take([k]), own)[-1] for k in range(mixture.k)]
        densities, count = (
            densities + np.array(each),
            count + parameters.count(alone, "VVV") - mixture.k + 1,
        )
    assert_allclose(checks.log_likelihood(mixture.weights, densities, columns), likelihood)
    assert parameters.count(mixture, "VVV") == count
