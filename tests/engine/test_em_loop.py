"""The EM loop on batches, against Moon's model, whose limit is known in closed form."""

from dataclasses import dataclass

import numpy as np
import pytest

from engine.em.information import standard_errors
from engine.em.limit import limits, newton
from engine.em.loop import Runs
from engine.em.problem import PassProblem
from engine.work import finish


@dataclass
class Moon:
    """Each run has seen `seen` of 100 in cells of probability 1/4 and (1 + p)/4."""

    seen: np.ndarray
    offset: float = 0.0

    @property
    def estimate(self):
        return np.maximum(self.seen / 25 - 2, -1) + self.offset

    def update(self, points):
        p = points[..., 0] - self.offset
        hidden = self.seen * (1 + p) / (2 + p)
        return ((2 * hidden - 100 + self.seen) / (hidden + 100 - self.seen) + self.offset)[
            ..., None
        ]

    def log_likelihood(self, points):
        p = points[..., 0] - self.offset
        return self.seen * np.log(2 + p) + (100 - self.seen) * np.log(2 - p)

    def room(self, points):
        return np.concatenate([points - self.offset + 1, 2 + self.offset - points], -1)

    def is_valid(self, points):
        return (self.room(points) >= 0).all(-1)

    def clipped(self, points):
        return points.clip(self.offset - 1, self.offset + 2)

    def scale(self, points):
        return np.ones(1)

    def select(self, runs):
        return Moon(self.seen[runs], self.offset)


def test_every_data_set_reaches_its_limit_be_it_inside_on_the_boundary_or_sublinear():
    problem = Moon(np.arange(1.0, 100))
    found = finish(limits(problem, np.zeros((99, 1))))
    assert not found.unsettled.any()
    errors = abs(found.points[:, 0] - problem.estimate)
    assert np.delete(errors, 24).max() < 1e-9 and errors[24] < 1e-6


@pytest.mark.parametrize("method", ["plain", "accelerated"])
def test_a_run_in_a_batch_is_the_run_alone(method):
    seen = np.array([10.0, 26, 40, 63, 99])

    def ran(counts):
        runs = Runs(Moon(counts), np.zeros((len(counts), 1)))
        finish(getattr(runs, method)(5000))
        return runs

    together = ran(seen)
    assert together.converged.all()
    assert together.points[:, 0] == pytest.approx(Moon(seen).estimate, abs=2e-10)
    for index in range(len(seen)):
        alone = ran(seen[[index]])
        assert alone.points[0] == together.points[index]
        assert alone.evaluations[0] == together.evaluations[index]


def test_an_offset_changes_neither_the_steps_nor_the_error():
    near, far = (Runs(Moon(np.array([63.0]), c), np.full((1, 1), c), 1e-5) for c in (0.0, 1e9))
    finish(near.plain(100))
    finish(far.plain(100))
    assert near.steps == far.steps
    assert far.points - 1e9 == pytest.approx(near.points, abs=1e-6)


def test_a_degenerate_run_keeps_its_last_point_and_the_others_go_on():
    runs = Runs(Moon(np.array([63.0, np.nan])), np.zeros((2, 1)))
    finish(runs.accelerated(50))
    assert (runs.converged.tolist(), runs.degenerate.tolist()) == ([True, False], [False, True])
    assert runs.points[:, 0] == pytest.approx([0.52, 0])


@pytest.mark.parametrize(("method", "most"), [("plain", 1.0), ("accelerated", 1.25)])
def test_stopping_on_the_likelihood_costs_one_pass_an_evaluation(method, most):
    moon, passes = Moon(np.float64(27)), []

    def one_pass(point):
        passes.append(point)
        return moon.update(point), moon.log_likelihood(point)

    runs = Runs(PassProblem(one_pass, moon.is_valid, np.ones(1)), np.zeros((1, 1)), 1e-8, True)
    finish(getattr(runs, method)(1000))
    assert runs.converged.all()
    assert moon.log_likelihood(moon.estimate[None]) - moon.log_likelihood(runs.points[0]) < 2e-8
    assert len(passes) <= most * runs.evaluations[0] + 1


def test_newton_gives_the_rate():
    found = finish(newton(Moon(np.array([63.0])), np.full((1, 1), 0.4), 1e-13, 10))
    assert (found.points[0, 0], found.rates[0]) == pytest.approx((0.52, 37 / 189), abs=1e-6)


def test_a_parameter_on_a_ridge_has_no_standard_error():
    information = np.array([[4.0, 0, 0], [0, 1, 1], [0, 1, 1]])
    assert standard_errors(information) == pytest.approx([0.5, np.nan, np.nan], nan_ok=True)
