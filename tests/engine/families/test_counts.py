from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit, softmax

from engine.errors import InputError
from engine.families.interface import Options
from engine.families.registry import family_named
from engine.mixture import parameters, search
from engine.mixture.records import Settings
from tests.engine.families import checks
from tests.engine.families.tables import typed

FORMS = [
    ("poisson", "plain", 5),
    ("poisson", "plain+zeros", 7),
    ("negative-binomial", "shared", 7),
    ("negative-binomial", "own", 9),
    ("negative-binomial", "shared+zeros", 9),
]


def counts(intervals=False):
    """With `intervals`, some cells say "25 or more" or "3 to 6"."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=400)
    rates = np.array([[3, 150], [20, 30]])[labels]
    values = rng.negative_binomial(4, 4 / (4 + rates)) * (rng.random(rates.shape) > 0.1)
    columns = checks.with_gaps_and_weights(typed(values, "count"))
    if intervals:
        bounds, first = np.array([columns.values] * 2), columns.values[:, 0]
        bounds[:, first >= 25, 0] = [[25], [np.inf]]
        bounds[:, (first >= 3) & (first <= 6), 0] = [[3], [6]]
        columns = replace(columns, bounds=bounds)
    return columns, labels


def log_densities(rates, dispersions, zeros, columns):
    rates, sizes = rates[:, None], 1 / dispersions[:, None]
    own = (
        stats.nbinom(sizes, sizes / (sizes + rates))
        if np.isfinite(sizes).all()
        else stats.poisson(rates)
    )
    each = own.pmf(columns.values)
    if columns.bounds is not None:
        lower, upper = columns.bounds
        each = np.where(lower < upper, own.sf(lower - 1) - own.sf(upper), each)
    return np.nansum(np.log((1 - zeros) * each + zeros * (columns.values == 0) + 1e-300), axis=2)


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("intervals", [False, True])
@pytest.mark.parametrize(("family", "variant", "count"), FORMS)
@pytest.mark.slow
def test_the_fit_is_the_direct_maximum(family, variant, count, intervals):
    columns, labels = counts(intervals)
    mixture, likelihood = checks.fitted(family, columns, labels, variant)

    def direct(free):
        dispersions = np.exp(free[6:10].reshape(2, 2)[[0, int(variant == "own")]])
        own = np.exp(free[2:6].reshape(2, 2)), dispersions * (family != "poisson")
        densities = log_densities(*own, expit(free[10:]) * ("zeros" in variant), columns)
        return checks.log_likelihood(softmax(free[:2]), densities, columns)

    arrays, half = mixture.arrays, np.full((2, 2), 0.5)
    at = [mixture.weights, arrays["rates"], arrays.get("dispersions", half)]
    at = np.append(np.log(np.concatenate(at, axis=None)), logit(arrays.get("extra zeros", half)[0]))
    checks.assert_is_maximum(direct, at, likelihood)
    checks.assert_is_consistent(mixture, columns, likelihood)
    assert parameters.count(mixture, variant) == count


@pytest.mark.parametrize("options", [Options(), Options(noise=True), Options(prior=True)])
@pytest.mark.parametrize(("family", "variant", "count"), FORMS)
def test_the_likelihood_never_falls(family, variant, count, options):
    checks.assert_never_falls(family, *counts(intervals=True), variant, options)


def test_the_published_fits_of_longs_articles():
    """How many biochemists wrote 0, 1, 2, … articles (Long 1990)."""
    written = np.array([*range(13), 16, 19], dtype=float)[:, None]
    authors = np.array([275, 246, 178, 84, 67, 27, 17, 12, 1, 2, 1, 1, 2, 1, 1], dtype=float)
    found = [
        search.best_fit(written, Settings((k,), family=family, keep_outliers=True), authors)
        for family, k in [("poisson", 1), ("poisson", 2), ("poisson", 3), ("negative-binomial", 1)]
    ]
    expected = [-1742.5735, -1624.7223, -1604.7528, -1609.9367]
    assert_allclose([fit.log_likelihood for fit in found], expected, atol=1e-3)


def test_probabilities_add_up_to_one():
    mixture = checks.fitted("negative-binomial", *counts(), "own+zeros")[0]
    shares = family_named("negative-binomial").density(mixture, 0, np.arange(-2, 500, 0.5))
    assert_allclose(shares.sum(axis=1), 1)


@pytest.mark.parametrize("wrong", [2.5, -1])
def test_what_is_no_count_is_refused_by_name(wrong):
    with pytest.raises(InputError, match=f"column 1 holds {wrong}, which is not a count"):
        search.best_fit(np.array([0, 1, 2, 3, 1, wrong]), Settings((1,), family="poisson"))
