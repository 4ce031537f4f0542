"""Models unlike the references, and seeded random ones, against direct maximisation."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from engine.em.driver import run_em
from engine.symbolic.algebra.build import numeric_model
from engine.symbolic.numeric.arithmetic import precise
from engine.work import finish
from tests.engine.symbolic.random_models import random_model
from tests.engine.symbolic.shared import (
    derived,
    direct_errors,
    direct_maximum,
    exactly,
    log_likelihood,
    statuses,
)
from tests.engine.symbolic.typed_models import MODELS, cells, mixture, two

pytestmark = pytest.mark.slow


NOT_IDENTIFIABLE = {"two-tests", "product-only", "all-in-one", "two-bernoullis"}
KINDS = dict.fromkeys(NOT_IDENTIFIABLE | {"one-poisson-is-enough"}, "ridge") | {
    **dict.fromkeys(
        ["outbred", "no-b-allele", "no-o-group", "narrow-abo", "too-few-zeros"], "boundary"
    ),
    **dict.fromkeys(["mirror", "coins-from-the-saddle"], "saddle"),
    **dict.fromkeys(["exact-hardy-weinberg", "no-recessives"], "sublinear"),
}


def check_against_direct_maximisation(spec):
    derivation, height = derived(spec), log_likelihood(spec)
    found = derivation.findings
    best = found.estimate or found.fixed_points[0].point
    problem = numeric_model(spec).problem()
    # The direct likelihood loses a rounding error for each observation.
    noise = 1e-9 + 1e-15 * problem.data.size
    assert found.log_likelihood == pytest.approx(height(best), rel=1e-10, abs=noise)
    for start in (problem.start, best):
        assert direct_maximum(height, start)[1] <= found.log_likelihood + 100 * noise
    if found.standard_errors and noise < 1e-8:
        rough = np.array(found.standard_errors) * math.sqrt(1 - found.fixed_points[0].rate)
        assert found.standard_errors == pytest.approx(direct_errors(height, best, rough), 2e-3)
    steps = found.iterations_for_bits
    if steps is not None and steps < 3000:
        iterates = finish(run_em(problem, problem.start, steps)).iterates
        errors = abs(iterates - found.limit).max(-1)
        assert errors[-1] <= 2**-24 < errors[:-1].min(initial=1)
    assert not [c for s in derivation.steps for c in s.claims if "did not succeed" in c.evidence]


@pytest.mark.parametrize("name", MODELS)
def test_typed_model(name):
    check_against_direct_maximisation(MODELS[name])
    found = derived(MODELS[name]).findings
    assert found.identifiable == (name not in NOT_IDENTIFIABLE) == bool(found.estimate)
    assert found.limit_kind == KINDS.get(name, "interior")
    assert bool(found.standard_errors) == (found.limit_kind in ("interior", "saddle"))


@pytest.mark.parametrize("seed", range(16))
def test_random_model(seed):
    check_against_direct_maximisation(random_model(seed))


def test_a_start_that_leads_to_a_worse_maximum_is_told_so():
    spec = MODELS["two-maxima"]
    found = derived(replace(spec, parameters=(replace(spec.parameters[0], start="0.9"),))).findings
    assert found.limit[0] > 0.5 > found.estimate[0]
    assert any("leads to a worse maximum" in note for note in found.notes)
    lower, upper, ridge = found.fixed_points
    assert (lower.basin, upper.basin) == ("0 ≤ t < 0.4829514", "0.4829514 < t ≤ 1")
    assert (ridge.stability, ridge.point[0]) == ("unstable", pytest.approx(0.4829514))


def test_the_best_of_equal_maxima_keeps_the_order_of_the_start():
    found = derived(MODELS["three-normals-bad-start"]).findings
    assert found.limit_log_likelihood < found.log_likelihood - 100
    assert np.round(found.estimate).tolist() == [0, 17, 24]


def test_a_saddle_is_named():
    found = derived(MODELS["coins-from-the-saddle"]).findings
    assert found.limit == pytest.approx((0.66, 0.66))
    assert sorted(found.estimate) == pytest.approx([0.5195831201451, 0.7967890669226])
    assert "saddle" in found.notes[0]


@pytest.mark.parametrize(
    "name",
    [
        "recessive",
        "rational",
        "affine-three",
        "missing-at-random",
        "mean-lifetime",
        "censored-geometric",
        "no-recessives",
        "nothing-hidden",
        "all-in-one",
    ],
)
def test_closed_forms_are_proved_and_match_the_run(name):
    derivation, problem = derived(MODELS[name]), numeric_model(MODELS[name]).problem()
    iterates = finish(run_em(problem, problem.start, 7)).iterates
    values = [
        [exactly(f, k=Fraction(k)) for f in derivation.findings.closed_form] for k in range(1, 8)
    ]
    assert np.array(values, float) == pytest.approx(iterates[1:], 1e-12)
    assert set(statuses(derivation, "closed-form")) == {"proved"}


@pytest.mark.parametrize("name", ["randomised-response", "recombination", "known-coins", "mirror"])
def test_convergence_is_proved_for_rational_maps(name):
    assert statuses(derived(MODELS[name]), "convergence")[-1] == "proved"


@pytest.mark.parametrize("name", ["cubic-m-step", "abo-inbred", "shared-mean"])
def test_a_numerical_m_step_is_announced(name):
    assert "solved numerically" in derived(MODELS[name]).findings.notes[0]


@pytest.mark.parametrize("name", ["haplotypes", "quadratic-m-step", "known-rates"])
def test_iterations_for_more_bits_than_a_float_has(name):
    problem = numeric_model(MODELS[name]).problem(arithmetic=precise(300))
    points = [problem.start]
    for _ in range(200):
        points.append(problem.update(points[-1]))
    needed = next(k for k, point in enumerate(points) if max(abs(point - points[-1])) <= 2.0**-100)
    assert derived(MODELS[name], 100).findings.iterations_for_bits == needed


def test_an_error_of_exactly_the_bound_counts():
    halving = cells({"p": "3/4"}, (10, "p/2"), (10, "(1-p)/2"), (20, "p/2", "(1-p)/2"))
    assert derived(halving).findings.iterations_for_bits == 22


@pytest.mark.parametrize(
    "spec",
    [
        cells({"t": 1}, (30, "t/(1+t)", "1/(2*(1+t))"), (0, "1/(2*(1+t))")),
        mixture({"a": 0, "s": 1}, [("1", "Normal(a, s)")], [3]),
        mixture({"a": 1}, [("1", "Exponential(1/a)")], [], censored=[1, 2, 3]),
        mixture(
            {"w": 0.5, "a": 0, "b": 9, "s": 1, "u": 0.3},
            two("Normal(a, s)", "Normal(b, u)"),
            [0.1, -0.5, 1, 0.7, -1.2, 0.3, 9],
        ),
    ],
)
def test_a_fit_that_degenerates_has_no_limit_or_estimate(spec):
    found = derived(spec).findings
    assert (found.limit_kind, found.limit, found.estimate) == ("degenerate", None, None)
