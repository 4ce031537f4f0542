"""The EM driver: its trace, its stopping rule and its acceleration."""

from fractions import Fraction

import numpy as np
import pytest

from engine.em.driver import run_em
from engine.symbolic.algebra.build import numeric_model
from engine.symbolic.numeric.arithmetic import EXACT, FLOAT32, precise
from engine.work import finish
from tests.engine.symbolic.shared import ANSWERS, reference
from tests.engine.symbolic.typed_models import MODELS, mixture


def run(spec, *arguments, **options):
    problem = numeric_model(spec).problem()
    return finish(run_em(problem, problem.start, *arguments, **options))


@pytest.mark.parametrize("accelerate", [False, True])
@pytest.mark.parametrize("name", sorted(set(ANSWERS["models"]) - {"moon_n100_y25"}))
def test_a_run_stops_on_its_error_not_its_step(name, accelerate):
    answer, trace = ANSWERS["models"][name], run(reference(name), accelerate=accelerate)
    assert trace.iterates[-1] == pytest.approx(
        list(map(float, answer["estimate"].values())), abs=1e-9
    )
    assert trace.stop == {"interior": "converged", "boundary": "boundary"}[answer["status"]]
    assert (np.diff(trace.log_likelihoods) > -1e-9).all()


def test_exactly_the_steps_asked_for():
    for steps in (0, 3, 500):
        trace = run(reference("moon_n100_y63"), steps)
        assert (len(trace.iterates), trace.evaluations[-1]) == (steps + 1, steps)
        assert trace.converged == (steps == 500)


@pytest.mark.slow
def test_each_kind_of_stop_is_named():
    assert run(reference("moon_n100_y25"), step_limit=2000).stop == "sublinear"
    assert run(reference("hasselblad"), step_limit=50).stop == "step limit"
    assert run(reference("moon_n100_y25"), accelerate=True).stop == "stalled"
    assert run(MODELS["one-poisson-is-enough"]).stop == "converged"
    assert run(MODELS["coins-from-the-saddle"]).stop == "saddle"
    assert run(mixture({"a": 0, "s": 1}, [("1", "Normal(a, s)")], [3])).stop == "degenerate"


def test_acceleration_goes_on_past_the_precision_of_floats():
    problem = numeric_model(reference("widows_zip")).problem(arithmetic=precise())
    trace = finish(run_em(problem, problem.start, None, True, 1e-40))
    answer = ANSWERS["models"]["widows_zip"]["estimate"]["w"]
    assert abs(trace.iterates[-1, 0] - problem.arithmetic.number(Fraction(answer))) < 1e-29
    assert trace.evaluations[-1] < 120


def test_other_word_lengths():
    model = numeric_model(reference("moon_n100_y63"))
    exact, short = (model.problem(arithmetic=kind) for kind in (EXACT, FLOAT32))
    assert finish(run_em(exact, exact.start, 2)).iterates[-1, 0] == Fraction(11752, 23969)
    last = finish(run_em(short, short.start)).iterates[-1]
    assert (last.dtype, last[0]) == (np.float32, pytest.approx(0.52, abs=1e-6))
