"""One model in two notations gives one answer, through the same search and checks."""

import math

import numpy as np
import pytest

from engine.symbolic.model_file import parse_model
from engine.symbolic.spec import CheckSpec
from engine.symbolic.steps.checks import check_formula
from tests.engine.symbolic.shared import derived

PARAMETERS = "parameters = { w = { start = 0.4 }, a = { start = 0.3 }, b = { start = 0.6 } }\n"
COUNTS = [50, 40, 45, 65]
COINS = {
    "cells": "".join(
        f'cells.u{k} = "{math.comb(3, k)}*w*a^{k}*(1-a)^{3 - k}"\n'
        f'cells.v{k} = "{math.comb(3, k)}*(1-w)*b^{k}*(1-b)^{3 - k}"\n'
        f'observed.y{k} = {{ cells = ["u{k}", "v{k}"], count = {count} }}\n'
        for k, count in enumerate(COUNTS)
    ),
    "components": f"""
        components = [
            {{ weight = "w", distribution = "Binomial(3, a)" }},
            {{ weight = "1 - w", distribution = "Binomial(3, b)" }},
        ]
        data = {{ values = [0, 1, 2, 3], counts = {COUNTS} }}
    """,
    "statements": f"""
        model.z = "Categorical([w, 1 - w])"
        model.x = {{ by = "z", distributions = ["Binomial(3, a)", "Binomial(3, b)"] }}
        data = {{ weights = "count", columns = {{ x = [0, 1, 2, 3], count = {COUNTS} }} }}
    """,
}
SHARE = "w*a^x*(1-a)^(3-x)/(w*a^x*(1-a)^(3-x) + (1-w)*b^x*(1-b)^(3-x))"
RATES = parse_model("""
    parameters = { a = { start = 2 }, b = { start = 1 } }
    model = { u = "Gamma(a, b)", y = "Poisson(u*t)" }
    data.columns = { y = [5, 1, 14, 3, 0, 19], t = [9, 1.5, 12, 5, 3, 4] }
""")


def coins(notation):
    return parse_model(PARAMETERS + COINS[notation])


@pytest.mark.slow
@pytest.mark.parametrize("notation", ["components", "statements"])
def test_the_notations_agree(notation):
    ours, theirs = derived(coins(notation)).findings, derived(coins("cells")).findings
    for name in ("estimate", "standard_errors", "log_likelihood", "limit", "rate"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), 1e-5)


@pytest.mark.parametrize("notation", ["components", "statements"])
@pytest.mark.parametrize(("formula", "equal"), [(SHARE, True), (f"{SHARE} + x/10^5", False)])
def test_a_share_is_checked_in_either_notation(notation, formula, equal):
    verdict = check_formula(coins(notation), True, CheckSpec("e-step", "r1", formula))
    assert verdict.equal == equal and (equal or "x" in dict(verdict.counterexample))


@pytest.mark.parametrize(("formula", "equal"), [("(a + y)/(b + t)", True), ("(a + y)/b", False)])
def test_a_conjugate_mean_is_proved_or_refuted(formula, equal):
    verdict = check_formula(RATES, True, CheckSpec("e-step", "u", formula))
    assert (verdict.equal, verdict.claim.status) == (equal, "proved")


@pytest.mark.slow
def test_statements_whose_likelihood_rises_for_ever_have_a_supremum():
    y = np.linspace(0, 1, 40).round(4)
    found = derived(
        parse_model(f"""
            parameters = {{ k = {{ start = 4 }}, m = {{ start = 0 }} }}
            model.y = "StudentT(k, m, 0.3)"
            data.columns.y = {y.tolist()}
        """)
    ).findings
    normal = -(((y - 0.5) / 0.3) ** 2).sum() / 2 - 40 * math.log(0.3 * math.sqrt(2 * math.pi))
    assert (found.supremum.kind, found.estimate) == ("not attained", None)
    assert found.supremum.at == pytest.approx((math.inf, 0.5))
    assert found.log_likelihood == pytest.approx(normal, abs=2e-3)
