import json
import weakref
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.datasets import load_iris

from engine.errors import InputError
from engine.families.gaussian.structures import STRUCTURES, degrees_of_freedom
from engine.families.mixture import Mixture
from engine.mixture import em, rows, starts
from engine.mixture.dataset import prepare
from engine.mixture.records import Locks
from tests.engine.mixture import naive
from tests.engine.mixture.problems import blobs, from_labels, tilted

MCLUST = json.loads(Path(__file__).with_name("mclust_iris.json").read_text())


def assert_same(mixture, expected, tolerance=1e-9):
    for part in ("weights", "means", "covariances"):
        assert_allclose(getattr(mixture, part), getattr(expected, part), tolerance, tolerance)


@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, 7, 9, 17])
@pytest.mark.parametrize(("weighted", "missing"), [(False, 0), (True, 0), (True, 0.2)])
def test_a_step_is_the_textbooks(d, weighted, missing):
    rng = np.random.default_rng(d)
    values, labels = tilted(rng, 270 + d, d, 3, spread=2 / d)
    start = from_labels(values, labels)
    values[:, 1:][rng.random((len(values), d - 1)) < missing] = np.nan
    weights = rng.uniform(0.1, 3, len(values)) if weighted else np.ones(len(values))
    likelihood, following = naive.step(values, weights, start)
    step = em.step(prepare(values, weights if weighted else None), start)
    assert step.log_likelihood == pytest.approx(likelihood, rel=1e-12)
    assert_same(step.following, following)


@pytest.mark.slow
def test_a_table_taken_in_many_parts_gives_the_textbooks_step():
    values, labels = tilted(np.random.default_rng(0), 450_001, 3, 2)
    start = from_labels(values, labels)
    values[::7, 1] = np.nan
    weights = 1.0 + labels
    likelihood, following = naive.step(values, weights, start)
    step = em.step(prepare(values, weights), start)
    assert step.log_likelihood == pytest.approx(likelihood, rel=1e-12)
    assert_same(step.following, following)


def test_memberships_are_the_textbooks():
    rng = np.random.default_rng(1)
    values, labels = tilted(rng, 300, 4, 3)
    mixture = from_labels(values, labels)
    values[:, 1:][rng.random((300, 3)) < 0.3] = np.nan
    joint = naive.expectation(values, mixture)[0]
    found = rows.memberships(mixture, values)
    assert_allclose(found.log_densities, logsumexp(joint, axis=1), 1e-11)
    assert_allclose(found.responsibilities, np.exp(joint - found.log_densities[:, None]), 0, 1e-11)
    assert_array_equal(found.labels, joint.argmax(axis=1))


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("accelerate", [False, True])
def test_each_structure_matches_mclust_on_iris(structure, accelerate):
    values, species = load_iris(return_X_y=True)
    start, expected = from_labels(values, species), MCLUST[structure]
    last = em.converge(prepare(values), start, structure, accelerate=accelerate, tolerance=1e-12)
    assert last.converged
    assert degrees_of_freedom(structure, 3, 4) == expected["df"]
    if structure == "VVE":  # mclust stops short of the maximum.
        assert last.log_likelihood == pytest.approx(-214.053, abs=1e-3)
        assert last.log_likelihood > expected["last"]
    else:
        assert last.log_likelihood == pytest.approx(expected["last"], abs=1e-6)
        assert_allclose(last.mixture.weights, expected["weights"], atol=1e-4)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("accelerate", [False, True])
def test_the_likelihood_never_falls(structure, accelerate):
    rng = np.random.default_rng(2)
    values = tilted(rng, 300, 3, 4)[0] * [1, 30, 0.1]
    values[rng.random(values.shape) < 0.05] = np.nan
    data = prepare(values)
    start = starts.start(data, 4, "random")
    run = em.steps(data, start, structure, accelerate=accelerate, max_iterations=40)
    likelihoods = [step.log_likelihood for step in run if step][1:]
    assert len(likelihoods) > 5
    assert all(later > earlier - 1e-8 for earlier, later in pairwise(likelihoods))


def test_a_weight_is_so_many_copies():
    rng = np.random.default_rng(3)
    values, labels = tilted(rng, 200, 2, 3)
    copies, start = rng.integers(0, 4, 200), from_labels(values, labels)
    weighted = em.converge(prepare(values, copies), start, tolerance=1e-14)
    repeated = em.converge(prepare(values.repeat(copies, axis=0)), start, tolerance=1e-14)
    assert weighted.log_likelihood == pytest.approx(repeated.log_likelihood, abs=1e-8)
    assert_same(weighted.mixture, repeated.mixture, 1e-5)


@pytest.mark.parametrize("accelerate", [False, True])
def test_stopping_bounds_the_gain_that_remains(accelerate):
    values, labels = blobs(np.random.default_rng(0), [3400, 600], [50, 61], [6, 6])
    data, start = prepare(values), from_labels(values, labels)
    options = {"accelerate": accelerate, "max_iterations": 50_000}
    stopped = em.converge(data, start, tolerance=1e-6, **options)
    limit = em.converge(data, start, tolerance=1e-13, **options)
    assert stopped.converged
    assert limit.log_likelihood - stopped.log_likelihood < 10 * 1e-6 * 4000


def test_acceleration_reaches_the_same_point_in_far_fewer_steps():
    values, labels = blobs(np.random.default_rng(1), [700, 300], [0, 2.2], [1, 1])
    data, start = prepare(values), from_labels(values, labels)
    plain, fast = (em.converge(data, start, accelerate=choice) for choice in (False, True))
    assert fast.log_likelihood == pytest.approx(plain.log_likelihood, abs=1e-4)
    assert fast.iteration < plain.iteration / 4


@pytest.mark.parametrize("structure", ["VVV", "EEE", "VEV", "EII"])
def test_locked_parameters_stay_and_the_rest_improve(structure):
    data = prepare(tilted(np.random.default_rng(4), 400, 2, 3)[0])
    start = starts.start(data, 3, "random")
    last = em.converge(data, start, structure, Locks(weights=(0,), means=(1,), covariances=(2,)))
    assert last.mixture.weights[0] == pytest.approx(start.weights[0], rel=1e-12)
    assert last.mixture.weights.sum() == pytest.approx(1)
    assert_allclose(last.mixture.means[1], start.means[1], 1e-12)
    assert_allclose(last.mixture.covariances[2], start.covariances[2], 1e-12)
    assert last.log_likelihood > em.log_likelihood(data, start) + 1


def test_the_lower_bound_touches_the_likelihood_and_stays_beneath_it():
    data = prepare(tilted(np.random.default_rng(5), 300, 2, 3)[0])
    here, there = (starts.start(data, 3, "random", seed) for seed in (0, 1))
    bound = em.LowerBound(data, here)
    assert bound(here) == pytest.approx(em.log_likelihood(data, here))
    following = em.step(data, here).following
    assert bound(here) < bound(following) < em.log_likelihood(data, following)
    assert bound(there) < em.log_likelihood(data, there)


def test_a_start_that_is_no_mixture_is_refused():
    data = prepare(np.arange(20.0).reshape(10, 2) ** 2)
    with pytest.raises(InputError, match="positive definite"):
        em.step(data, Mixture(np.ones(1), np.zeros((1, 2)), -np.eye(2)[None]))
    with pytest.raises(InputError, match="2 columns"):
        em.step(data, Mixture(np.ones(1), np.zeros((1, 3)), np.eye(3)[None]))


def test_a_table_that_was_stepped_is_freed_without_the_garbage_collector():
    data = prepare(np.random.default_rng(0).normal(size=(50, 2)))
    em.step(data, Mixture(np.ones(1), np.zeros((1, 2)), np.eye(2)[None]))
    columns = weakref.ref(data.columns)
    del data
    assert columns() is None
