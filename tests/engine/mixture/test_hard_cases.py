"""Kinds of table that break other mixture tools, each in several seeded variations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from engine.errors import InputError
from engine.mixture import em, rows
from engine.mixture.dataset import prepare
from engine.mixture.records import Settings
from engine.mixture.search import best_fit
from tests.engine.mixture.problems import (
    blobs,
    finds_every_cluster,
    from_labels,
    reference_likelihood,
    rotation,
    tilted,
)


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def fitted(values, k, structure="VVV", **options):
    return best_fit(values, Settings((k,), (structure,)), **options)


def agreement(fit, values, labels):
    return adjusted_rand_score(labels, rows.labels(fit, values))


def groups(rng, k=3, d=2, size=150, apart=9):
    means = np.column_stack([apart * np.arange(k), rng.normal(0, 3, (k, d - 1))])
    values, labels = blobs(rng, [size] * k, means, rng.uniform(0.7, 1.2, k))
    return values @ rotation(rng, d), labels


def said(fit, words):
    return any(words in note for note in fit.notes)


def test_a_flat_ridge_is_followed_to_its_top(rng):
    values, labels = blobs(rng, [3400, 600], [50, 61.5], [6, 6])
    fit = fitted(values.round(2), 2)
    assert fit.converged
    assert fit.log_likelihood > reference_likelihood(values.round(2), labels) - 0.05


def test_a_fit_that_has_not_converged_says_so():
    values = blobs(np.random.default_rng(0), [3400, 600], [50, 61.5], [6, 6])[0]
    for start in ("auto", "random"):
        fit = best_fit(values, Settings((2,), ("VVV",), start, max_iterations=3))
        assert not fit.converged
        assert said(fit, "not converged")


def test_units_offsets_and_single_precision_change_nothing(rng):
    values, scales = tilted(rng, 500, 3, 4)[0], 10 ** rng.uniform(-9, 9, 3)
    plain = fitted(values, 4)
    for changed, factors in (
        (values * scales, scales),
        (values + np.array([1.76e9, 0, -4e6]), np.ones(3)),
        (values.astype(np.float32), np.ones(3)),
    ):
        fit = fitted(changed, 4)
        expected = plain.log_likelihood - 500 * np.log(factors).sum()
        assert fit.log_likelihood == pytest.approx(expected, abs=1e-3)
        assert_array_equal(rows.labels(fit, changed), rows.labels(plain, values))


@pytest.mark.parametrize("structure", ["VVV", "VVI", "EEE", "VII", "VEV", "EVE"])
def test_a_huge_offset_changes_no_structure(structure):
    values = groups(np.random.default_rng(0))[0]
    shifted = fitted(values + np.array([1.76e9, 0]), 3, structure)
    expected = fitted(values, 3, structure).log_likelihood
    assert shifted.log_likelihood == pytest.approx(expected, abs=1e-3)


def test_narrow_clusters_very_far_apart_have_not_collapsed(rng):
    values, labels = groups(rng)
    values[:, 0] += labels * 1e9
    fit = fitted(values, 3)
    assert fit.sound
    assert agreement(fit, values, labels) == 1


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        (lambda a, b: a + b, "c = a + b"),
        (lambda a, b: (1.8 * a + 32).round(), "c = 1.8 × a"),
        (lambda a, b: ((a + b) / 2).astype(np.float32), "c = 0.5 × a + 0.5 × b"),
        (lambda a, b: np.full(len(a), 0.1), "constant (0.1)"),
        (lambda a, b: np.full(len(a), np.nan), "empty"),
    ],
)
def test_idle_columns_are_left_out_and_named(rng, extra, words):
    values = (groups(rng)[0] * 2e5 + 8e6).round()
    fit = fitted(np.column_stack([values, extra(*values.T)]), 3, names=["a", "b", "c"])
    assert (fit.columns, fit.left_out) == ((0, 1), (2,))
    assert said(fit, words)
    assert fit.log_likelihood == pytest.approx(fitted(values, 3).log_likelihood, abs=1e-5)


@pytest.mark.slow
def test_identical_rows_are_named_at_fixed_k_and_win_no_search(rng):
    values, labels = groups(rng, k=2, size=240)
    values = np.vstack([values.round(3), np.tile(values.min(axis=0) - 6, (40, 1))])
    for fit in (fitted(values, 3), best_fit(values, Settings((3,)))):
        assert len(fit.collapsed) == 1
        assert said(fit, "sits on 40 identical rows")
        assert agreement(fit, values, np.append(labels, [2] * 40)) > 0.98
    winner = best_fit(values, Settings((1, 2, 3, 4)))
    assert winner.sound
    assert np.linalg.eigvalsh(winner.mixture.covariances).min() > 0.05  # No needle through them.
    assert said(winner, "40 identical rows")


@pytest.mark.parametrize(("d", "step"), [(1, 1.0), (1, 0.25), (2, 5.0)])
@pytest.mark.slow
def test_rounded_values_make_no_spikes(rng, d, step):
    values = blobs(rng, [400, 400], [[4] * d, [10] * d], [1.1, 1.1])[0].round() * step
    assert best_fit(values, Settings(tuple(range(1, 16 if d == 1 else 8)))).k == 2


@pytest.mark.slow
def test_a_step_wider_than_the_spread_makes_no_clusters(rng):
    assert best_fit(rng.normal([0.2, 0.5, 0.1], 0.65, (2000, 3)).round()).k == 1


@pytest.mark.parametrize(("distance", "set_aside"), [(9, 0), (999, 17)])
@pytest.mark.slow
def test_a_small_heap_is_a_cluster_unless_it_is_a_code_far_out(rng, distance, set_aside):
    values = blobs(rng, [300, 300], [[0, 0], [4, 0]], [1, 1])[0]
    fit = fitted(np.vstack([values, np.tile([2, -distance], (17, 1))]), 3)
    assert (len(fit.set_aside), len(fit.collapsed)) == (set_aside, not set_aside)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_large_weights_make_no_needles(seed):
    rng = np.random.default_rng(seed)
    fit = best_fit(groups(rng, k=2, size=75)[0], weights=rng.integers(0, 40, 150))
    assert np.linalg.eigvalsh(fit.mixture.covariances).min() > 1e-4


def test_too_few_rows_for_the_columns_are_named(rng):
    values = rng.normal(size=(12, 8))
    assert said(fitted(values, 2), "too few for 8 columns")
    assert best_fit(values).sound


def test_more_components_than_distinct_rows_are_refused():
    values = np.repeat([[2, 9], [5, 4], [8, 7]], [30, 25, 20], axis=0)
    with pytest.raises(InputError, match="3 distinct rows, fewer than K=5"):
        fitted(values, 5)
    assert best_fit(values).k <= 3


@pytest.mark.parametrize("share", [0.15, 0.4])
def test_missing_cells_are_fitted_as_they_are(rng, share):
    values, labels = groups(rng, d=4)
    start = from_labels(values, labels)
    values[rng.random(values.shape) < share] = np.nan
    fit = fitted(values, 3)
    assert fit.log_likelihood > em.converge(prepare(values), start).log_likelihood - 0.01
    assert rows.labels(fit, values).min() == 0


@pytest.mark.parametrize(("d", "k"), [(2, 3), (4, 5)])
@pytest.mark.slow
def test_long_parallel_bands_are_found(rng, d, k):
    means = np.outer(8 * np.arange(k), np.eye(d)[0])
    values, labels = blobs(rng, [150] * k, means, [[1, 40, 10, 3][:d]] * k)
    values = values @ rotation(rng, d)
    assert agreement(fitted(values, k), values, labels) > 0.98
    assert best_fit(values, Settings(tuple(range(1, 7)), ("VVV",))).k == k


@pytest.mark.parametrize(("d", "many", "few"), [(2, 600, 20), (5, 400, 18), (3, 20_000, 120)])
@pytest.mark.slow
def test_a_small_dense_cluster_inside_a_wide_one_is_found(rng, d, many, few):
    means = [[0] * d, [8] * d, [0.5] * d]
    values, labels = blobs(rng, [many, many, few], means, [1, 1, 0.03])
    assert fitted(values, 3).log_likelihood > reference_likelihood(values, labels) - 1


@pytest.mark.parametrize("seed", [5, 9, 19, 28])
@pytest.mark.slow
def test_a_dense_cluster_that_the_first_sample_misses_is_found(seed):
    rng = np.random.default_rng(seed)
    values, labels = tilted(rng, 8000, 4, 2, spread=6)
    values = np.vstack([values, values[0] + rng.normal(0, 0.03, (22, 4))])
    bar = reference_likelihood(values, np.append(labels, [2] * 22)) - 1
    fit = fitted(values, 3)
    assert fit.log_likelihood > bar
    assert best_fit(values, Settings((1, 2, 3, 4), ("VVE", "VVV", "EEE"))).bic < fit.bic + 1


@pytest.mark.slow
def test_a_rare_cluster_in_a_large_table_is_found(rng):
    values, labels = blobs(rng, [150_000, 150_000, 40], [[0, 0], [8, 0], [4, 9]], [1, 1, 0.5])
    assert finds_every_cluster(fitted(values, 3).mixture.means, values, labels)


@pytest.mark.slow
def test_peaked_clusters_each_get_one_component(rng):
    """A core and a halo on the peaked one would be likelier, with two others merged."""
    means = [[0, 0], [3.6, 0], [12, 0], [12, 0], [0, 12], [12, 12]]
    sizes, deviations = [500, 500, 380, 120, 500, 500], [1, 1, 1.2, 0.12, 1, 1]
    values, labels = blobs(rng, sizes, means, deviations)
    labels[labels == 3] = 2
    for fit in (fitted(values, 5), best_fit(values, Settings((5,), ("VII", "VEE", "VVV")))):
        assert finds_every_cluster(fit.mixture.means, values, labels)
        assert said(fit, "passed over")


@pytest.mark.parametrize("typos", [[1780], [17.8], [-999, -999, 9999]])
@pytest.mark.slow
def test_mistyped_values_are_set_aside_and_named(rng, typos):
    clean = blobs(rng, [150, 150], [[160, 55], [182, 85]], [4, 4.5])[0].round(1)
    values = np.vstack([clean, np.column_stack([typos, np.full(len(typos), 83)])])
    fit = fitted(values, 2, names=["height", "weight"])
    assert fit.set_aside == tuple(range(300, len(values)))
    assert said(fit, f"Row 301 (height={typos[0]})")
    assert set(rows.labels(fit, values)[300:]) == {-1}
    assert fit.log_likelihood == pytest.approx(fitted(clean, 2).log_likelihood, abs=1e-5)
    assert not best_fit(values, Settings((2,), ("VVV",), keep_outliers=True)).set_aside


@pytest.mark.parametrize("d", [1, 3])
@pytest.mark.slow
def test_an_outlier_between_clusters_is_set_aside(rng, d):
    values, labels = groups(rng, k=2, d=d, apart=100)
    values[7] = values.mean(axis=0)
    fit = best_fit(values, Settings((1, 2, 3, 4), ("EII", "VVV")))
    assert (fit.k, fit.set_aside) == (2, (7,))
    assert agreement(fit, values, labels) > 0.98


def test_a_small_far_cluster_is_no_outlier(rng):
    values, labels = blobs(rng, [200, 200, 8], [[0, 0], [8, 0], [200, 150]], [1, 1, 1])
    assert agreement(fitted(values, 3), values, labels) > 0.98


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.normal(size=shape),
        lambda rng, shape: rng.standard_t(3, shape),
        lambda rng, shape: rng.standard_cauchy(shape),
        lambda rng, shape: rng.lognormal(0, 1.5, shape),
        lambda rng, shape: rng.pareto(2, shape),
        lambda rng, shape: rng.poisson(0.3, shape).astype(float),
    ],
)
@pytest.mark.slow
def test_clean_and_heavy_tailed_tables_keep_their_rows(rng, draw):
    for shape in ((300, 1), (1000, 3)):
        assert not fitted(draw(rng, shape), 2).set_aside


@pytest.mark.slow
def test_tiny_tables_get_a_finite_fit_or_a_clear_refusal():
    for seed in range(25):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(rng.integers(2, 12), rng.integers(1, 7))).round(rng.integers(3))
        values[1:][rng.random(values[1:].shape) < 0.1] = np.nan
        try:
            fit = best_fit(values, Settings((2, 3) if seed % 2 else (1, 2)))
        except InputError as error:
            assert "distinct row" in str(error)
        else:
            assert np.isfinite(fit.bic + fit.icl + fit.mixture.covariances.sum())
            assert_allclose(fit.mixture.weights.sum(), 1)
