"""The 17 reference models, against answers worked out elsewhere."""

from fractions import Fraction

import pytest
import sympy as sp

from engine.em.driver import run_em
from engine.symbolic.algebra.build import numeric_model
from engine.work import finish
from tests.engine.symbolic.shared import ANSWERS, derived, reference

pytestmark = pytest.mark.parametrize(
    ("name", "answer"), ANSWERS["models"].items(), ids=ANSWERS["models"]
)


def close_to(values):
    return pytest.approx([float(Fraction(v)) for v in values.values()], rel=1e-11, abs=1e-13)


def test_results(name, answer):
    derivation = derived(reference(name))
    found = derivation.findings
    assert found.limit == found.estimate
    assert list(found.estimate) == close_to(answer["estimate"])
    assert found.rate == pytest.approx(float(answer["rate"]), abs=1e-11)
    assert found.log_likelihood == pytest.approx(float(answer["loglik"]), abs=1e-10)
    assert found.identifiable
    if answer["standard_errors"]:
        assert list(found.standard_errors) == close_to(answer["standard_errors"])
    else:
        assert found.standard_errors is None
    for bits, steps in answer.get("min_iterations_for_bits", {}).items():
        assert found.convergence.iterations[int(bits)] == steps
    assert found.iterations_for_bits == found.convergence.iterations[24]
    assert found.iterations_for_bits == answer.get(
        "exact_after_iterations", found.iterations_for_bits
    )
    if points := answer.get("fixed_points_in_range"):
        ours = sorted((p.point[0], p.rate) for p in found.fixed_points)
        assert ours == [pytest.approx((float(p["value"]), float(p["derivative"]))) for p in points]
    failed = [c for s in derivation.steps for c in s.claims if "did not succeed" in c.evidence]
    assert not failed


def test_formulas_and_iterates_agree(name, answer):
    model, found = numeric_model(reference(name)), derived(reference(name)).findings
    problem = model.problem()
    iterates = finish(run_em(problem, problem.start, 10)).iterates
    for k, point in answer.get("iterates", {}).items():
        assert list(iterates[int(k)]) == close_to(point)
    if "em_map" in answer:
        assert sp.cancel(sp.sympify(found.em_map[0]) - sp.sympify(answer["em_map"])) == 0
    else:
        start = dict(zip(sp.symbols(model.parameters), model.start, strict=True))
        assert [float(sp.sympify(m).evalf(subs=start)) for m in found.em_map] == pytest.approx(
            iterates[1]
        )
    assert bool(found.closed_form) == ("kth_iterate" in answer or "range01" in name)
    for formula in found.closed_form:
        values = [float(sp.sympify(formula).subs("k", k)) for k in (1, 2, 10)]
        assert values == pytest.approx(iterates[[1, 2, 10], 0], abs=1e-12)
