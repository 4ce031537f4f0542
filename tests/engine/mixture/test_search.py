import math
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine

from engine.errors import InputError
from engine.mixture import em, rows, starts
from engine.mixture.bootstrap import bootstrap
from engine.mixture.dataset import prepare
from engine.mixture.records import Settings
from engine.mixture.search import best_fit, search
from engine.work import finish
from tests.engine.mixture.problems import (
    blobs,
    finds_every_cluster,
    fresh_problem,
    one_gaussian,
    reference_likelihood,
    tilted,
)

IRIS = load_iris().data


def test_iris_gets_mclusts_model_and_a_consistent_table():
    snapshots = list(search(IRIS))
    last, best = snapshots[-1], snapshots[-1].best
    assert [snapshot.done for snapshot in snapshots].index(True) == len(snapshots) - 1
    assert sorted(s.progress for s in snapshots) == [s.progress for s in snapshots]
    assert (best.k, best.structure, len(last.fits)) == (2, "VEV", 126)
    assert best.bic == pytest.approx(561.728462, abs=1e-5)
    assert best.bic == min(fit.bic for fit in last.fits if fit.sound)
    for fit in last.fits:
        found = rows.memberships(fit.mixture, IRIS)
        deviance = -2 * found.log_densities.sum()
        uncertainty = -2 * np.log(found.responsibilities.max(axis=1)).sum()
        expected = deviance + fit.df * math.log(150)
        assert_allclose([fit.bic, fit.icl - fit.bic], [expected, uncertainty], atol=1e-6)
        assert fit.aic == pytest.approx(deviance + 2 * fit.df)
        assert (np.diff(fit.mixture.means[:, 0]) >= 0).all()


@pytest.mark.slow
def test_wine_reaches_mclusts_bic():
    assert best_fit(load_wine().data, Settings((2, 3, 4))).bic < 6849.3874


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.slow
def test_iris_has_three_species_and_no_spurious_optimum(seed):
    fit = best_fit(IRIS, Settings((3,), ("full",), seed=seed))
    assert fit.log_likelihood == pytest.approx(-180.185477, abs=1e-5)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_fresh_problems_reach_the_likelihood_of_the_true_labels(seed):
    values, labels = fresh_problem(seed)
    fit = best_fit(values, Settings((labels.max() + 1,), ("VVV",)))
    assert fit.log_likelihood > reference_likelihood(values, labels) - 1


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_every_one_of_many_unequal_clusters_is_found(seed):
    rng = np.random.default_rng(seed)
    means = 7 * np.indices((6, 6)).reshape(2, -1).T + rng.uniform(-1, 1, (36, 2))
    values, labels = blobs(rng, rng.choice([40, 80, 600], 36), means, rng.uniform(0.6, 1.2, 36))
    fit = best_fit(values, Settings((36,), ("VVV",), seed=seed))
    assert finds_every_cluster(fit.mixture.means, values, labels)


@pytest.mark.parametrize(("n", "d", "trials"), [(30, 1, 40), (30, 2, 20), (50, 4, 8)])
@pytest.mark.slow
def test_one_gaussian_is_one_cluster(n, d, trials):
    wrong = sum(best_fit(one_gaussian(seed, n, d)).k > 1 for seed in range(trials))
    assert wrong <= trials // 20


@pytest.mark.slow
def test_two_clusters_are_still_seen_in_thirty_rows():
    for seed in range(5):
        values = blobs(np.random.default_rng(seed), [15, 15], [[0, 0], [7, 0]], [1, 1])[0]
        assert best_fit(values).k == 2


def test_distinct_optima_are_counted():
    values = tilted(np.random.default_rng(3), 600, 2, 6, spread=8)[0]
    fit = best_fit(values, Settings((6,), ("VVV",), "random", restarts=20))
    likelihoods = [optimum.log_likelihood for optimum in fit.optima]
    assert len(likelihoods) > 2
    assert likelihoods == sorted(set(likelihoods), reverse=True)
    assert likelihoods[0] == fit.log_likelihood
    assert 15 < sum(optimum.count for optimum in fit.optima) <= 20  # Unsound ones are left out.


@pytest.mark.parametrize("method", ["random", "kmeans", "kmedoids"])
def test_a_named_start_is_one_plain_run(method):
    values = tilted(np.random.default_rng(0), 400, 2, 4, spread=6)[0]
    fit = best_fit(values, Settings((4,), ("VVV",), method, seed=5))
    data = prepare(values)
    expected = em.converge(data, starts.start(data, 4, method, 5))
    assert fit.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-4)


def test_weights_are_copies_in_a_search():
    rng = np.random.default_rng(0)
    values, copies = tilted(rng, 200, 2, 3, spread=6)[0], rng.integers(0, 4, 200)
    settings = Settings((1, 2, 3, 4), ("EII", "VVV"))
    weighted = best_fit(values, settings, copies)
    repeated = best_fit(rng.permutation(values.repeat(copies, axis=0)), settings)
    assert (weighted.k, weighted.structure) == (repeated.k, repeated.structure)
    assert weighted.bic == pytest.approx(repeated.bic, abs=1e-5)


@pytest.mark.parametrize(("n", "ks"), [(900, (1, 2, 3, 4)), (70_000, (5,))])
@pytest.mark.slow
def test_the_number_of_threads_changes_no_digit(monkeypatch, n, ks):
    values, found = tilted(np.random.default_rng(0), n, 3, 4)[0], []
    for threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        fits = finish(search(values, Settings(ks, ("EII", "VEV", "VVV"), seed=3))).fits
        found.append(np.concatenate([fit.mixture.covariances.ravel() for fit in fits]))
    assert_array_equal(*found)


@pytest.mark.slow
def test_a_cancelled_search_leaves_no_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    before = threading.active_count()
    running = search(tilted(np.random.default_rng(0), 20_000, 4, 4)[0])
    next(snapshot for snapshot in running if threading.active_count() > before)
    running.close()
    assert threading.active_count() == before


@pytest.mark.slow
def test_bootstrap_intervals_match_theory_and_repeat():
    values = blobs(np.random.default_rng(0), [400, 100], [0, 20], [1, 2])[0]
    fit = best_fit(values, Settings((2,), ("VVV",)))
    found, again = (finish(bootstrap(values, fit, resamples=400, seed=1)) for _ in range(2))
    assert_array_equal(found.means, again.means)
    errors = np.sqrt(fit.mixture.covariances.ravel() / [400, 100])
    assert_allclose(np.diff(found.means, axis=0).ravel(), 2 * 1.96 * errors, rtol=0.15)
    assert_allclose(np.diff(found.weights, axis=0), 2 * 1.96 * math.sqrt(0.16 / 500), rtol=0.15)


@pytest.mark.parametrize(
    ("values", "settings", "weights", "words"),
    [
        (IRIS, Settings((0,)), None, "K=0"),
        (IRIS, Settings(structures=("round",)), None, "not a covariance structure"),
        (IRIS, Settings(), -np.ones(150), "weight of row 1"),
        (np.array([[1, 2], [3, np.inf]]), Settings(), None, "Row 2, column 2"),
        (np.ones((9, 2)), Settings(), None, "no column varies"),
        (np.ones((2, 400)), Settings(), None, "at most 300"),
    ],
)
def test_bad_input_is_refused_by_name(values, settings, weights, words):
    with pytest.raises(InputError, match=words):
        best_fit(values, settings, weights)


@pytest.mark.slow
def test_after_warming_nothing_compiles_and_a_search_imports_little():
    script = """
import sys
import numpy as np
from numba.core import event
from engine import work
from engine.compiled.background import get_ready
from engine.mixture import bootstrap, rows, search
work.finish(get_ready())
values = np.random.default_rng(0).normal(size=(6000, 2)).astype("f4")
values[::9, 0] = np.nan
values.flags.writeable = False
with event.install_recorder("numba:compile") as compiled:
    for start in ("auto", "kmedoids"):
        fit = search.best_fit(values, search.Settings((1, 2), start=start), np.ones(6000, int))
    rows.labels(fit, values), work.finish(bootstrap.bootstrap(values, fit, resamples=2))
    search.best_fit(np.asfortranarray(values[:, :1]), search.Settings((2,), ("VVV",)))
print(len(compiled.buffer), "sklearn" in sys.modules)
"""
    root = Path(__file__).parents[3]
    done = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True)
    assert done.stdout.split() == ["0", "False"], done.stderr
