from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax

from engine.families.continuous.forms import form
from engine.families.gaussian.structures import STRUCTURES
from engine.families.interface import Options
from engine.families.mixture import Locks
from engine.families.registry import family_named
from engine.mixture import dataset, em, parameters, search
from engine.mixture.records import Settings
from engine.work import finish
from tests.engine.families import checks, tables


def heavy(d=3, n=300, k=2):
    values, labels = tables.heavy(np.random.default_rng(1), k=k, n=n, d=d)
    return tables.typed(values * np.arange(1, d + 1) + 50), labels


def log_densities(locations, scales, freedom, values):
    found = np.empty((len(locations), len(values)))
    for seen in np.unique(~np.isnan(values), axis=0):
        rows = (np.isnan(values) != seen).all(axis=1)
        for k, (location, scale) in enumerate(zip(locations, scales, strict=True)):
            own = stats.multivariate_t(location[seen], scale[np.ix_(seen, seen)], df=freedom)
            found[k, rows] = own.logpdf(values[rows][:, seen])
    return found


@pytest.mark.slow
def test_the_fit_is_the_direct_maximum_with_gaps_and_weights():
    columns, labels = heavy(2)
    columns = checks.with_gaps_and_weights(columns)
    mixture, likelihood = checks.fitted("t", columns, labels, "VVV")

    def direct(free):
        roots = np.tril(free[7:].reshape(2, 2, 2))
        densities = log_densities(
            free[3:7].reshape(2, 2), roots @ roots.mT, free[2], columns.values
        )
        return checks.log_likelihood(softmax(free[:2]), densities, columns)

    arrays = mixture.arrays
    at = [np.log(mixture.weights), arrays["degrees of freedom"][:1], arrays["locations"]]
    at = np.concatenate([*at, np.linalg.cholesky(arrays["scales"])], axis=None)
    checks.assert_is_maximum(direct, at, likelihood)
    checks.assert_is_consistent(mixture, columns, likelihood)
    assert parameters.count(mixture, "VVV") == 12


@pytest.mark.parametrize("variant", [*STRUCTURES, "COR", "EEF1", "EVF2", "VVF1"])
def test_the_likelihood_never_falls(variant):
    columns, labels = heavy(6, k=3)
    checks.assert_never_falls("t", checks.with_gaps_and_weights(columns), labels, variant)


@pytest.mark.parametrize("options", [Options(noise=True), Options(prior=True)])
def test_it_never_falls_with_a_background_or_a_prior(options):
    checks.assert_never_falls("t", *heavy(), "VVV", options)


def test_light_tails_give_the_gaussian_fit_in_few_steps():
    values, labels = tables._groups(np.random.default_rng(0), np.random.default_rng(1).random, d=2)
    kernel, start = checks.started("t", tables.typed(values), labels, "VVV")
    run = checks.finish(kernel.run(start, "VVV").pursue(1e-9, 200))
    gaussian = checks.fitted("gaussian", tables.typed(values), labels, "VVV")[0]
    assert run.converged
    assert kernel.unpack(run.point).arrays["degrees of freedom"][0] == pytest.approx(200)
    assert_allclose(kernel.unpack(run.point).means, gaussian.means, atol=0.01)


@pytest.mark.slow
def test_a_pass_on_threads_gives_the_plain_likelihood():
    columns, labels = heavy(5, 40_000, 4)
    kernel, start = checks.started("t", columns, labels, "VVV")
    run = checks.finish(kernel.run(start, "VVV").pursue(1e-6, 100))
    mixture = kernel.unpack(run.point)
    locations, scales, freedom = mixture.arrays.values()
    densities = log_densities(locations, scales, freedom[0], columns.values)
    expected = checks.log_likelihood(mixture.weights, densities, columns)
    assert_allclose(run.likelihood + kernel.shift, expected)
    assert freedom[0] == pytest.approx(3, abs=0.1)


def test_a_moved_component_can_be_locked():
    columns, labels = heavy(2)
    mixture = checks.fitted("t", columns, labels, "VVV")[0]
    moved = family_named("t").moved(mixture, 0, mixture.means[0] + 1, mixture.covariances[0])
    locks = Locks(weights=(0,), means=(0,), covariances=(0,))
    after = em.converge(dataset.prepare(columns), moved, "VVV", locks).mixture
    for name in ("locations", "scales"):
        assert_allclose(after.arrays[name][0], moved.arrays[name][0])
    assert_allclose(after.weights, moved.weights)


def test_an_outline_holds_its_share():
    mixture = checks.fitted("t", *heavy(2), "VVV")[0]
    curve = family_named("t").outlines(mixture, np.eye(2), 0.9)[0]
    drawn, groups = parameters.sample(mixture, 20_000)
    apart = np.vstack([curve[:1], drawn[groups == 0]]) - mixture.means[0]
    distances = (apart @ np.linalg.inv(mixture.covariances[0]) * apart).sum(axis=1)
    assert (distances[1:] < distances[0]).mean() == pytest.approx(0.9, abs=0.015)


@pytest.mark.slow
def test_the_search_finds_heavy_tailed_groups():
    columns, _ = heavy(n=900, k=3)
    assert search.best_fit(columns, Settings(ks=(1, 2, 3, 4, 5), family="t")).k == 3


@pytest.mark.parametrize("damage", ["scales", "degrees of freedom"])
def test_damaged_parameters_are_refused(damage):
    mixture = checks.fitted("t", *heavy(2), "VVV")[0]
    for array in (-mixture.arrays[damage], mixture.arrays[damage][:1]):
        assert not parameters.is_valid(replace(mixture, arrays=mixture.arrays | {damage: array}))


def test_codes_are_read_in_either_case():
    assert [form(code).code for code in ("full", "evf2+T", "diag+skews")] == [
        "VVV",
        "EVF2+t",
        "VVI+skews",
    ]
    with pytest.raises(ValueError, match="a skew needs"):
        form("EEE+skew")


def test_many_columns_with_scattered_and_shared_gaps_have_the_plain_densities():
    columns, labels = heavy(19, n=320)
    columns = checks.with_gaps_and_weights(columns)
    columns.values[:40] = np.where(np.arange(19) % 7, heavy(19, n=320)[0].values[:40], np.nan)
    kernel, start = checks.started("t", columns, labels, "VVV")
    run = finish(kernel.run(start, "VVV").pursue(0.0, 2))
    mixture = kernel.unpack(run.point)
    own = [mixture.arrays[name] for name in ("locations", "scales", "degrees of freedom")]
    densities = log_densities(own[0], own[1], own[2][0], columns.values)
    direct = checks.log_likelihood(mixture.weights, densities, columns)
    assert_allclose(run.likelihood + kernel.shift, direct, rtol=1e-10)
    shares = softmax(np.log(mixture.weights)[:, None] + densities, axis=0)
    assert_allclose(run.uncertainty, -columns.weights @ np.log(shares.max(axis=0)), atol=1e-7)
