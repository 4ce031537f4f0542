"""The convergence study on Gaussian mixtures, against EM written out with SciPy."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from engine.errors import InputError
from engine.families.gaussian.structures import STRUCTURES
from engine.families.mixture import Locks, Mixture
from engine.families.registry import FAMILIES
from engine.mixture.dataset import prepare
from engine.studies.iteration import landscape
from engine.studies.iteration.mixture import MixtureAlgorithm
from engine.studies.iteration.run import running
from engine.studies.iteration.verdict import verdict
from engine.symbolic.results import Supremum
from engine.work import finish
from tests.engine.studies.subjects import family_table, fitted, fitted_table


def algorithm_of(structure="VVV", start=None, locks=Locks(), **shape):  # noqa: B008
    subject = replace(fitted_table(structure=structure, **shape), start=start, locks=locks)
    return subject.table.values, MixtureAlgorithm(subject, prepare(subject.table))


def test_parameters_go_by_the_names_that_the_user_gave_the_groups():
    subject = fitted_table()
    joined = subject.mixture.joined(np.array([0, 1, 1]))
    named = replace(subject, mixture=joined, group_names=("Low", "High"))
    algorithm = MixtureAlgorithm(named, prepare(named.table))
    owners = ["Low", "High, component 2", "High, component 3"]
    assert algorithm.parameters[:3] == [f"weight of {owner}" for owner in owners]
    assert algorithm.statistics == tuple(f"rows in {owner}" for owner in owners)


def ran(algorithm, **changes):
    return finish(running(algorithm, replace(algorithm.defaults, **changes)))


def densities(values, point):
    """Of three components in two columns, with their weights."""
    triangles = point[9:].reshape(3, 3)
    parts = zip(point[:3], point[3:9].reshape(3, 2), triangles, strict=True)
    return np.array(
        [w * multivariate_normal(m, [[a, b], [b, c]]).pdf(values) for w, m, (a, b, c) in parts]
    )


def test_every_step_is_a_textbook_step():
    values, algorithm = algorithm_of()
    run = ran(algorithm, steps=6)
    for step in range(6):
        joint = densities(values, run.points[step])
        shares = joint / joint.sum(axis=0)
        counts = shares.sum(axis=1)
        spreads = [np.cov(values.T, aweights=s, bias=True)[np.tril_indices(2)] for s in shares]
        following = [counts / 300, (shares @ values / counts[:, None]).ravel(), *spreads]
        assert run.log_likelihoods[step] == pytest.approx(np.log(joint.sum(axis=0)).sum(), 1e-11)
        assert run.counts[step] == pytest.approx(counts, 1e-9)
        assert run.points[step + 1] == pytest.approx(np.concatenate(following), 1e-8)


@pytest.mark.parametrize("accelerate", [False, True])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_every_structure_climbs_back_to_its_fit(structure, accelerate):
    _, algorithm = algorithm_of(structure, gaps=0.05, apart=6.0)
    run = ran(algorithm, accelerate=accelerate)
    assert run.stop == "converged"
    assert np.diff(run.log_likelihoods).min() > -1e-7
    assert run.log_likelihoods[-1] == pytest.approx(algorithm.best_log_likelihood, abs=1e-4)
    assert run.bits[-1] > 15


@pytest.mark.slow
@pytest.mark.parametrize("rows", [300, 320_000])
def test_the_bound_touches_the_whole_tables_likelihood_from_below(rows):
    values, algorithm = algorithm_of(rows=rows)
    assert bool(algorithm.sampled_rows) == (rows > 300)
    run = ran(algorithm, steps=2)
    cut = finish(landscape.section(algorithm, run, 0, (0, 1)))
    here, there = (np.log(densities(values, point).sum(axis=0)).sum() for point in run.points[:2])
    assert cut.touches[1] == pytest.approx(here, 1e-10)
    assert cut.reached[1] - here == pytest.approx(there - here, 0.03 if rows > 300 else 1e-8)
    assert np.nanmin(cut.log_likelihood - cut.bound) > -1e-6
    assert cut.climbed[1] == pytest.approx(np.nanmax(cut.bound))


def test_a_run_too_slow_to_wait_for_is_measured_from_the_fit():
    _, algorithm = algorithm_of(apart=1.5)
    algorithm.patience = 8
    run = ran(algorithm)
    assert (run.stop, run.steps, run.from_landmark) == ("step limit", 8, True)
    assert np.isfinite(run.bits).all()
    assert "The fit is still" in verdict(run, [], None)
    assert ran(algorithm, steps=20).steps == 20


def test_twin_components_are_a_saddle():
    values = fitted()[0]
    twins = Mixture(np.full(3, 1 / 3), np.zeros((3, 2)), np.tile(np.cov(values.T), (3, 1, 1)))
    _, algorithm = algorithm_of(start=twins)
    words = verdict(
        ran(algorithm), [], Supremum("attained", algorithm.best_log_likelihood, (), None)
    )
    assert "saddle" in words and "higher by" in words


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["near", "random", "kmeans", "kmedoids"])
def test_starts_follow_their_seed_and_leave_locks_alone(origin):
    _, algorithm = algorithm_of(locks=Locks(means=(1,)))
    run = ran(algorithm, origin=origin, seed=4, steps=3)
    assert np.array_equal(run.points, ran(algorithm, origin=origin, seed=4, steps=3).points)
    assert run.points[:, 5:7] == pytest.approx(np.tile(fitted()[2].means[1], (4, 1)))


def test_a_moved_weight_leaves_the_rest_to_the_others():
    _, algorithm = algorithm_of()
    assert ran(algorithm, moved={0: Fraction(4, 5)}, steps=0).points[0, :3] == pytest.approx(
        [0.8, 0.1, 0.1]
    )
    for moved, cause in [
        ({0: 2}, "between 0 and 1"),
        ({9: -1}, "above 0"),
        ({10: 999}, "definite"),
    ]:
        with pytest.raises(InputError, match=cause):
            ran(algorithm, moved=moved)


def test_siblings_are_one_parameter_of_every_component():
    _, algorithm = algorithm_of()
    label, names = algorithm.siblings(algorithm.parameters.index("variance 2 (x2)"))
    assert label == "variance (x2)"
    assert [algorithm.parameters[i] for i in names] == [f"variance {j} (x2)" for j in (1, 2, 3)]


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["near", "random"])
@pytest.mark.parametrize("k", [1, 2])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_climbs_under_a_touching_bound_to_its_fit(family, k, origin):
    subject = family_table(family, k=k)
    algorithm = MixtureAlgorithm(subject, prepare(subject.table))
    run = ran(algorithm, origin=origin, accelerate=origin == "random")
    assert run.stop in ("converged", "boundary")
    assert np.diff(run.log_likelihoods).min() > -1e-7
    assert run.log_likelihoods[-1] == pytest.approx(algorithm.best_log_likelihood, abs=1e-2)
    cut = finish(landscape.section(algorithm, run, 0, (0, 1)))
    assert np.nanmin(cut.log_likelihood - cut.bound) > -1e-6
    assert [cut.touches[1], cut.reached[1]] == pytest.approx(run.log_likelihoods[:2])
    spans = [landscape.window(algorithm, [run], index) for index in algorithm.axes]
    assert len(finish(landscape.backdrop(algorithm, run, algorithm.axes, spans)).points) > 50


def test_a_latent_class_step_is_the_textbooks_and_moved_answers_still_add_up():
    subject = family_table("categorical")
    algorithm = MixtureAlgorithm(subject, prepare(subject.table))
    first, second = (algorithm.axes[0] + place for place in range(2))
    run = ran(algorithm, steps=1, moved={first: Fraction(1, 2)})
    table = algorithm.table
    chances = [
        np.array([point[(table.components == j) & (table.simplexes > 0)] for j in range(2)])
        for point in run.points
    ]
    assert run.points[0, first] == 0.5 != run.points[0, second]
    assert chances[0].reshape(2, 5, 3).sum(axis=2) == pytest.approx(1)
    answers = (subject.table.values[..., None] == np.arange(3)).reshape(-1, 15)
    joint = run.points[0, :2] * np.exp(answers @ np.log(chances[0]).T)
    shares = joint / joint.sum(axis=1, keepdims=True)
    assert run.log_likelihoods[0] == pytest.approx(np.log(joint.sum(axis=1)).sum())
    assert chances[1] == pytest.approx(shares.T @ answers / shares.sum(axis=0)[:, None])
