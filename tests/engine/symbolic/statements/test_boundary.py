"""Estimates on the boundary of the valid range, and their standard errors."""

import numpy as np
import pytest
from scipy import optimize, stats

from engine.symbolic.document import latex_document
from engine.symbolic.script.writer import python_script
from tests.engine.symbolic.audit import run_script
from tests.engine.symbolic.shared import derived, step_of
from tests.engine.symbolic.statements.direct import model
from tests.engine.symbolic.statements.literature.common import per


def test_a_variance_of_zero_is_on_the_boundary():
    statements = {"u": per("Normal(0, t)"), "y": "Normal(m + u, s)"}
    y = [1, 5, 2, 4.2, 0.5, 5.4]
    found = derived(model({"m": 0, "t": 1, "s": 1}, statements, g=[1, 1, 2, 2, 3, 3], y=y)).findings
    assert found.estimate == pytest.approx([np.mean(y), 0, np.std(y)], abs=1e-4)
    errors = np.std(y) / np.sqrt([6, np.nan, 12])
    assert found.standard_errors == pytest.approx(errors, 1e-3, nan_ok=True)


@pytest.mark.parametrize("counts", [(0, 30, 10), (30, 0, 10), (30, 10, 0)])
def test_a_category_that_is_never_seen_leaves_binomial_errors_to_the_others(counts):
    spec = model({"p": [0.3, 0.3, 0.4]}, {"y": "Categorical(p)"}, "n", y=[1, 2, 3], n=counts)
    derivation = derived(spec)
    errors = np.where(counts, np.sqrt(0.75 * 0.25 / 40), np.nan)
    assert derivation.findings.standard_errors == pytest.approx(errors, 1e-4, nan_ok=True)
    lines = [line for own in step_of(derivation, "information").workings for line in own.lines]
    assert "failed" not in {line.check for line in lines}
    assert "nan" not in latex_document(derivation)


def test_a_class_that_is_empty_leaves_no_errors():
    lines = {"z": "Bernoulli(w)", "y": "Poisson(3 + z*(20 + m))"}
    spec = model({"w": 0.3, "m": "1, min = 0, max = 9"}, lines, y=[2, 3, 3, 4, 3, 1])
    assert derived(spec).findings.standard_errors is None


def test_em_slides_along_a_wall_that_one_row_sets():
    x, y = np.array([2, 2, 3, 4, 5, 6]), np.array([0, 0, 0, 2, 5, 9])
    spec = model({"a": 1, "b": 1}, {"y": "Poisson(a + b*x)"}, x=x, y=y)
    derivation = derived(spec)
    slope = y.sum() / (x - 2).sum()
    assert derivation.findings.estimate == pytest.approx([-2 * slope, slope], 1e-9)
    assert derivation.findings.standard_errors is None
    lines = run_script(python_script(spec, True, derivation.findings))[0]
    assert [float(line.split("=")[1]) for line in lines[:2]] == pytest.approx([-2 * slope, slope])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("law", ["Poisson(@)", "Bernoulli(@)", "Bernoulli(exp(-(@)))"])
def test_walls_of_rows_give_the_constrained_maximum(law, seed):
    random = np.random.default_rng(seed)
    x, v, k = *random.uniform(1, 5, (2, 60)).round(2), random.integers(1, 3, 60)
    y = (random.uniform(size=60) < (x - 2) / 2).astype(int)
    design = np.column_stack([k == 1, k == 2, x, v])
    lines = {"y": law.replace("@", "a[k] + b*x + c*v")}
    found = derived(model({"a": [0.5, 0.5], "b": 0, "c": 0}, lines, x=x, v=v, k=k, y=y)).findings
    top = 1 if law == "Bernoulli(@)" else np.inf

    def depth(point):
        line = (design @ point).clip(1e-12, top - 1e-12)
        own = stats.poisson if "Poisson" in law else stats.bernoulli
        return -own.logpmf(y, np.exp(-line) if "exp" in law else line).sum()

    walls = optimize.LinearConstraint(design, 0, top)
    best = optimize.minimize(depth, [0.5, 0.5, 0, 0], method="SLSQP", constraints=walls, tol=1e-12)
    assert -depth(found.estimate) == pytest.approx(found.log_likelihood, abs=1e-8)
    assert walls.residual(found.estimate)[0].min() > -1e-12
    assert -best.fun - 1e-6 < found.log_likelihood < -best.fun + 1e-2


def test_a_run_that_sticks_at_an_unknown_wall_gives_no_estimate():
    x, y = np.arange(1, 9), [0, 0, 0, 0, 3, 7, 9, 14]
    spec = model({"a": 1, "b": 1, "c": 0.2}, {"y": "Poisson(a + b*exp(c*x))"}, x=x, y=y)
    found = derived(spec).findings
    assert found.estimate is None and "can go no further" in found.warnings[0]
