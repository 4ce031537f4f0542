import warnings
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.datasets import load_iris
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from engine.data.examples import EXAMPLES, JOBS, load_example
from engine.data.scenes import Scene, generate
from engine.data.selection import observe
from engine.errors import InputError


@pytest.mark.parametrize("dimensions", [1, 2, 3, 7])
def test_points_follow_the_true_parameters(dimensions):
    sample = generate(Scene(dimensions, clusters=5, separation=3, spread=2, size=100_000, seed=4))
    assert np.bincount(sample.labels).tolist() == [20_000] * 5
    assert pdist(sample.truth.means).min() >= 3
    for label in range(5):
        members = sample.points[sample.labels == label]
        assert members.mean(axis=0) == pytest.approx(sample.truth.means[label], abs=0.07)
        covariance = np.atleast_2d(np.cov(members.T))
        assert covariance == pytest.approx(sample.truth.covariances[label], abs=0.2)


def test_sliders_move_the_same_points():
    scene = Scene(seed=3)
    near, far = generate(scene), generate(replace(scene, separation=8))
    offsets = [sample.points - sample.truth.means[sample.labels] for sample in (near, far)]
    assert offsets[0] == pytest.approx(offsets[1])
    assert generate(replace(scene, clusters=6)).truth.means[:4] == pytest.approx(near.truth.means)
    assert not np.allclose(generate(Scene(seed=4)).points, near.points)


def test_a_scene_past_its_limits_is_refused():
    with pytest.raises(InputError, match="clusters must be from 1 to 50"):
        generate(Scene(clusters=0))


@pytest.mark.parametrize("title", EXAMPLES)
def test_examples_are_ready_to_fit(title):
    example = load_example(title)
    seen = observe(example.table, example.selection)
    assert np.isfinite(seen.values).mean() > 0.95
    assert len(seen.known_names) >= 2 or title in JOBS


def test_the_examples_of_jobs_show_what_each_job_needs():
    sera, answers, cells, fish = (
        observe(example.table, example.selection) for example in map(load_example, list(JOBS)[:4])
    )
    assert np.isneginf(sera.bounds[0]).any()
    assert ({v.type for v in answers.variables}, answers.compared.names) == (
        {"rating"},
        ("Age", "Sex"),
    )
    assert (len(cells.sample_names), len(cells.names)) == (10, 2)
    assert (fish.weights.sum(), set(np.ptp(fish.bounds, axis=0).ravel())) == (1500, {2})


def test_tables_of_arrays_are_exact():
    iris, scene = load_example("Iris"), load_example("Four clusters in 3-D")
    assert np.array_equal(observe(iris.table, iris.selection).values, load_iris().data)
    assert np.array_equal(
        observe(scene.table, scene.selection).values, generate(scene.scene).points
    )


def plain_em(title, start="start", steps=2000):
    example = load_example(title)
    points, first = observe(example.table, example.selection).values, getattr(example, start)
    model = GaussianMixture(
        len(first.weights),
        tol=1e-10,
        max_iter=steps,
        reg_covar=1e-12,
        weights_init=first.weights,
        means_init=first.means,
        precisions_init=np.linalg.inv(first.covariances),
    )
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        return model.fit(points), model.score(points) * len(points)


@pytest.mark.slow
def test_the_local_optimum_traps_em():
    trapped, likelihood = plain_em("Local optimum")
    assert trapped.converged_
    assert likelihood < plain_em("Local optimum", "truth")[1] - 50


def test_the_collapse_happens():
    assert np.linalg.eigvalsh(plain_em("Collapse")[0].covariances_[2]).max() < 1e-9


@pytest.mark.slow
def test_slow_convergence_is_slow():
    model, likelihood = plain_em("Slow convergence")
    assert model.n_iter_ > 300
    assert plain_em("Slow convergence", steps=50)[1] < likelihood - 1
