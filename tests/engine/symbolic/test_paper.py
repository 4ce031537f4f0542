"""The numbers of Mladenovic, Lutovac and Lutovac, on Moon's three classes."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from engine.em.driver import run_em
from engine.symbolic.algebra.build import numeric_model
from engine.symbolic.gallery import example
from engine.symbolic.numeric.arithmetic import EXACT
from engine.symbolic.numeric.program import Data
from engine.work import finish
from tests.engine.symbolic.shared import ANSWERS, derived, exactly, statuses, step_of

TABLE_1 = """
26.47546 36.52454 0.3795620
25.29816 37.70184 0.4903000
25.05874 37.94126 0.5140929
25.01151 37.98849 0.5188400
25.00225 37.99775 0.5197728
25.00044 37.99956 0.5199555
25.00009 37.99991 0.5199913
25.00002 37.99998 0.5199983
25.00000 38.00000 0.5199997
25.00000 38.00000 0.5199999
25.00000 38.00000 0.5200000
25.00000 38.00000 0.5200000
"""
EQUATION_28 = """0.520 0.495 0.510 0.524 0.500 0.476 0.491 0.505 0.481 0.495 0.509 0.523 0.500
0.478 0.491 0.504 0.517 0.496 0.508 0.521 0.500"""


def shown(derivation, key, with_numbers):
    return " ".join(f.latex(with_numbers) for f in step_of(derivation, key).formulas)


def test_limit_rate_and_iterations():
    found = derived(example("moon")).findings
    assert (found.exact_limit, found.exact_rate) == (("13/25",), "37/189")
    assert found.iterations_for_bits == 11
    assert found.convergence.bits[10:12] == pytest.approx([23.867, 26.220], abs=5e-4)
    assert found.error_law.bits(0, 10) == pytest.approx(found.convergence.bits[10])
    assert found.missing_information == pytest.approx(37 / 189)


def test_table_1():
    table = step_of(derived(example("moon")), "iterations").table
    assert table.header[:4] == ("k", "p", "x1", "x2")
    rows = [f"{x1} {x2} {p}" for _, p, x1, x2, _ in table.rows[1:]]
    assert rows == TABLE_1.strip().splitlines()


def test_closed_form_for_120_objects():
    assert derived(example("moon-120")).findings.closed_form == ("(5**k - 1)/(2*5**k + 1)",)


def test_equation_28():
    model, tenth = numeric_model(example("moon")), []
    for n in range(100, 121):
        y1 = round(Fraction(n, 4)) + round(Fraction(3 * n, 8))
        problem = model.problem(Data(np.array([y1, n - y1], float)), EXACT)
        tenth.append(float(finish(run_em(problem, problem.start, 10)).iterates[-1, 0]))
    assert [f"{p:.3f}" for p in tenth] == EQUATION_28.split()
    assert tenth == pytest.approx([float(row["p10"]) for row in ANSWERS["equation_28"]], 1e-15)


def test_linkage_estimate():
    found = derived(example("linkage")).findings
    assert found.exact_limit == ("(15 + sqrt(53809))/394",)
    assert found.estimate[0] == pytest.approx((15 + math.sqrt(53809)) / 394, 1e-15)


@pytest.mark.parametrize(
    ("key", "with_numbers", "formula"),
    [
        ("range", False, r"-1 \le p \le 2"),
        ("conditional", False, r"\left(\frac{1 + p}{2 + p}\right)^{x_{2}}"),
        ("e-step", False, r"\hat{x}_{1} = \frac{y_{1}}{2 + p^{[k]}}"),
        ("m-step", False, r"\frac{2 \hat{x}_{2} - \hat{x}_{3}}{\hat{x}_{2} + \hat{x}_{3}}"),
        ("map", True, r"\frac{89 p^{[k]} + 52}{100 p^{[k]} + 137}"),
        ("closed-form", False, "p^{[0]}"),
        ("limit", False, r"\frac{2 \left(y_{1} - y_{2}\right)}{y_{1} + y_{2}}"),
        ("rate", False, r"\frac{y_{2}}{3 y_{1}}"),
        ("error", True, r"\frac{494}{625 \cdot \left(\frac{189}{37}\right)^{k} + 325}"),
        ("bits", True, r"\frac{494 \cdot 2^{b} - 325}{625}"),
    ],
)
def test_the_chain_of_formulas(key, with_numbers, formula):
    assert formula in shown(derived(example("moon")), key, with_numbers)


def test_what_is_proved():
    moon = derived(example("moon"))
    for key in ("m-step", "closed-form", "limit", "bits", "fixed-points", "estimate"):
        assert set(statuses(moon, key)) == {"proved"}
    assert statuses(moon, "convergence") == ["checked numerically", "proved"]
    assert [fixed.basin for fixed in moon.findings.fixed_points] == ["-1 < p ≤ 2", "only itself"]


def test_the_faulty_update_is_refuted_and_its_correction_proved():
    faulty, corrected = step_of(derived(example("moon")), "checks").claims
    assert "is not equal" in faulty.statement
    assert ("is equal" in corrected.statement, corrected.status) == (True, "proved")


def test_closed_form_from_another_start():
    spec = example("moon")
    spec = replace(spec, parameters=(replace(spec.parameters[0], start="1.75"),))
    p = Fraction(7, 4)
    for k in range(6):
        assert exactly(derived(spec).findings.closed_form[0], k=k) == p
        p = (89 * p + 52) / (100 * p + 137)
