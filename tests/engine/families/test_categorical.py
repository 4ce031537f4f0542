from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from engine.errors import InputError
from engine.families.interface import Options
from engine.families.registry import family_named
from engine.mixture import parameters, search
from engine.mixture.records import Settings
from tests.engine.families import checks
from tests.engine.families.tables import table, typed


def answers(n=400, d=5, levels=3, k=2):
    rng = np.random.default_rng(0)
    chances, labels = rng.dirichlet(np.full(levels, 1.5), (k, d)), rng.integers(k, size=n)
    values = 1.0 + (rng.random((n, d, 1)) > chances.cumsum(axis=2)[labels]).sum(axis=2)
    return typed(values, "category"), labels


def log_densities(probabilities, values):
    """`probabilities` are (K, columns, levels)."""
    cells = np.nan_to_num(values, nan=1).astype(int) - 1
    each = np.log(probabilities[:, np.arange(values.shape[1]), cells])
    return (each * ~np.isnan(values)).sum(axis=2)


@pytest.mark.slow
def test_the_fit_is_the_direct_maximum_with_gaps_and_weights():
    columns, labels = answers()
    columns = checks.with_gaps_and_weights(columns)
    mixture, likelihood = checks.fitted("categorical", columns, labels, "free")

    def direct(free):
        densities = log_densities(softmax(free[2:].reshape(2, 5, 3), axis=2), columns.values)
        return checks.log_likelihood(softmax(free[:2]), densities, columns)

    at = np.log(np.append(mixture.weights, mixture.arrays["probabilities"]))
    checks.assert_is_maximum(direct, at, likelihood)
    checks.assert_is_consistent(mixture, columns, likelihood)
    assert parameters.count(mixture, "free") == 1 + 2 * 5 * 2


@pytest.mark.parametrize(("n", "k"), [(70, 1), (3000, 9), (60_000, 17)])
@pytest.mark.slow
def test_joined_codes_and_threads_give_the_plain_likelihood(n, k):
    columns, labels = answers(n, 7, 4, k)
    columns = checks.with_gaps_and_weights(columns)
    kernel, start = checks.started("categorical", columns, labels, "free")
    run = checks.finish(kernel.run(start, "free").pursue(0.0, 2))
    mixture = kernel.unpack(run.point)
    densities = log_densities(mixture.arrays["probabilities"].reshape(k, 7, 4), columns.values)
    assert_allclose(run.likelihood, checks.log_likelihood(mixture.weights, densities, columns))


@pytest.mark.parametrize("options", [Options(), Options(noise=True), Options(prior=True)])
def test_the_likelihood_never_falls(options):
    columns, labels = answers(k=4)
    columns = checks.with_gaps_and_weights(columns)
    checks.assert_never_falls("categorical", columns, labels, "free", options)


def test_the_prior_keeps_probabilities_off_zero():
    columns, labels = answers(40, k=3)
    plain, mild = (
        checks.fitted("categorical", columns, labels, "free", Options(prior=prior))[0]
        for prior in (False, True)
    )
    assert plain.arrays["probabilities"].min() < 1e-6 < 1e-3 < mild.arrays["probabilities"].min()


@pytest.mark.slow
def test_the_search_finds_the_classes():
    columns, labels = table("yes-no")
    fit = search.best_fit(columns, Settings(ks=tuple(range(1, 7)), family="categorical"))
    assert fit.k == labels.max() + 1


def test_a_level_that_was_never_seen_counts_as_a_gap():
    columns, labels = answers()
    mixture = checks.fitted("categorical", columns, labels, "free")[0]
    rows = replace(columns, values=np.array([[1, 2, 3, 1, 9], [1, 2, 3, 1, np.nan]]))
    report = family_named("categorical").memberships(mixture, rows)
    assert_allclose(report[:, 0], report[:, 1])


def test_a_column_of_measurements_is_refused_by_name():
    with pytest.raises(InputError, match="x1 has over 100 different values"):
        search.best_fit(table("gaussian")[0], Settings(family="categorical"))


@pytest.mark.slow
def test_starts_along_leading_axes_find_the_classes_of_many_items():
    columns, labels = answers(n=400, d=60, levels=4, k=5)
    from_truth = checks.fitted("categorical", columns, labels, "free")[1]
    found = search.best_fit(columns, Settings((5,), family="categorical"))
    assert found.log_likelihood > from_truth - 0.01
