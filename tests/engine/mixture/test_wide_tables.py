"""The default choice where the columns are many for the rows."""

import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from engine.families.mixture import Mixture
from engine.mixture import rows
from engine.mixture.dataset import prepare
from engine.mixture.humps import stretched_log_likelihood, tailed_log_likelihood
from engine.mixture.records import AUTOMATIC
from engine.mixture.search import best_fit

pytestmark = pytest.mark.slow


def correlated(rng, size):
    return 0.8 * rng.normal(size=size) + rng.normal(0, 0.5, (size[0], 2)) @ rng.normal(
        size=(2, size[1])
    )


NOISE = {
    "round": lambda rng, size: rng.normal(size=size),
    "correlated": correlated,
    "even": lambda rng, size: rng.uniform(-1.7, 1.7, size),
    "heavy": lambda rng, size: rng.laplace(0, 0.7, size),
}


def groups(noise, n, d, k, seed=0):
    rng, labels = np.random.default_rng(seed), np.arange(n) % k
    return rng.normal(0, 1.5, (k, d))[labels] + NOISE[noise](rng, (n, d)), labels


def assert_found(values, labels):
    fit = best_fit(values, AUTOMATIC)
    assert fit.k == labels.max() + 1
    assert adjusted_rand_score(labels, rows.labels(fit, values)) == 1


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize("k", [1, 3])
def test_more_columns_than_rows(noise, k):
    assert_found(*groups(noise, 40, 50, k))


@pytest.mark.parametrize(("noise", "n", "d"), [("round", 40, 50), ("correlated", 600, 20)])
def test_log_normal_columns_keep_their_groups_and_all_their_rows(noise, n, d):
    values, labels = groups(noise, n, d, 3)
    assert_found(np.exp(values), labels)


def test_columns_with_independent_heavy_tails_do_not_split_a_group():
    assert_found(*groups("heavy", 3000, 20, 3))


def test_repeats_of_a_few_rows_are_not_groups():
    values, _ = groups("even", 9, 30, 1)
    assert best_fit(values.repeat(3, axis=0), AUTOMATIC).k == 1


def test_one_small_correlated_group_is_seldom_cut_along_its_length():
    ks = [best_fit(groups("correlated", 30, 10, 1, seed)[0], AUTOMATIC).k for seed in range(40)]
    assert ks.count(1) >= 33  # 88% of 200 such tables; by BIC alone, 71%.


@pytest.mark.parametrize("k", [2, 3])
def test_a_round_shape_stretched_is_probabilistic_pca(k):
    values, _ = groups("correlated", 5000, 6, 1)
    mixture = Mixture(np.full(k, 1 / k), np.zeros((k, 6)), np.array([2 * np.eye(6)] * k))
    expected = PCA(k - 1).fit(values).score_samples(values).sum()
    assert stretched_log_likelihood(prepare(values), mixture) == pytest.approx(expected, abs=0.01)


def test_independent_tails_are_nearly_as_likely_as_their_best_fit():
    values = np.random.default_rng(0).standard_t([4, 6], (1000, 2)) * [1, 30]
    best = sum(stats.t.logpdf(column, *stats.t.fit(column)).sum() for column in values.T)
    assert best - 3 < tailed_log_likelihood(values, np.ones(1000)) <= best
