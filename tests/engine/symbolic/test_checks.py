"""Check my formula, and the machinery that proofs rest on."""

from dataclasses import replace
from fractions import Fraction

import pytest
import sympy as sp

from engine.families.gaussian.structures import STRUCTURES
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.mobius import mobius
from engine.symbolic.algebra.reals import exact_range
from engine.symbolic.gallery import example
from engine.symbolic.proofs.dynamics import RationalMap
from engine.symbolic.proofs.iterates import holds_from_every_start
from engine.symbolic.spec import CheckSpec, ModelError
from engine.symbolic.steps.checks import check_formula
from tests.engine.symbolic.shared import derived, exactly, gaussian
from tests.engine.symbolic.typed_models import MODELS

t, u = sp.symbols("t u")
UNIT = exact_range((sp.S.Zero, sp.S.One))


def verdict(model, kind, target, formula):
    spec = MODELS.get(model) or example(model)
    return check_formula(spec, True, CheckSpec(kind, target, formula))


@pytest.mark.parametrize(
    ("model", "kind", "target", "right", "wrong"),
    [
        ("moon", "e-step", "x1", "y1*(1/4)/(1/2 + p/4)", "y1*(1/4)/(1/4 + p/2)"),
        ("moon", "e-step", "x2", "63*(1+p)/(2+p)", "63*p/(2+p)"),
        ("moon", "m-step", "p", "(2*x2 - x3)/(n - x1)", "(2*x2 - x3)/n"),
        ("moon", "update", "p", "(89*p + 52)/(100*p + 137)", "(89*p + 52)/(100*p + 137) + p/10^12"),
        ("linkage", "m-step", "t", "(x2 + y4)/(x2 + y2 + y3 + y4)", "(x2 + y4)/n"),
        ("abo", "m-step", "p", "(2*AA + AO + AB)/(2*n)", "(AA + AO + AB)/n"),
        ("abo", "update", "q", "(B + AB + B*q/(2 - 2*p - q))/(2*n)", "(B + AB)/(2*n)"),
        ("hasselblad", "m-step", "l1", "S1/N1", "S1/n"),
        ("hasselblad", "e-step", "r1", "1/(1 + (1-w)*(l2/l1)^x*exp(l1-l2)/w)", "w"),
        (
            "two-coins",
            "e-step",
            "r1",
            "a^x*(1-a)^(10-x)/(a^x*(1-a)^(10-x) + b^x*(1-b)^(10-x))",
            "a/(a+b)",
        ),
        ("widows", "e-step", "r1", "w*0^x/(w + (1-w)*exp(-lam))", "w/(w + (1-w)*exp(-lam))"),
        ("censored-lifetimes", "update", "lam", "12/(43.7 + 5/lam)", "7/43.7"),
        ("censored-normal", "m-step", "sigma", "sqrt(V1/N1)", "sqrt(V1/(N1-1))"),
        ("inbreeding-unsplit", "m-step", "p", "(2*x1 + x2)/(2*n)", "x1/n"),
    ],
)
def test_a_formula_is_equal_or_gets_a_counterexample(model, kind, target, right, wrong):
    assert verdict(model, kind, target, right).equal
    refuted = verdict(model, kind, target, wrong)
    assert not refuted.equal
    assert refuted.yours != refuted.derived


def test_the_counterexample_to_moons_update_can_be_checked_by_hand():
    faulty = example("moon").checks[0]
    found = verdict("moon", "update", "p", faulty.formula)
    at = {name: Fraction(value) for name, value in found.counterexample}
    p, y1, x3 = at["p"], at["y1"], at["y2"]
    assert Fraction(found.yours.split()[0]) == exactly(faulty.formula, p=p, y1=y1, x3=x3)
    right = (2 * (1 + p) * y1 - (2 + p) * x3) / ((2 + p) * x3 + (1 + p) * y1)
    assert Fraction(found.derived.split()[0]) == right


@pytest.mark.parametrize(
    ("target", "formula", "field", "cause"),
    [
        ("q", "p", "target", "no update for 'q'"),
        ("p", "x1 + p", "formula", "unknown name 'x1'"),
        ("p", "sin(p)", "formula", "unknown function 'sin'"),
        ("p", "9^9^9^9", "formula", "too large"),
        ("p", "exp(exp(exp(99)))", "formula", "too large"),
        ("p", "", "formula", "missing"),
    ],
)
def test_a_faulty_check_names_its_place(target, formula, field, cause):
    with pytest.raises(ModelError, match=cause) as caught:
        verdict("moon", "update", target, formula)
    assert (caught.value.place.section, caught.value.place.field) == ("checks", field)


def test_a_check_that_no_longer_fits_the_model_is_only_noted():
    stale = replace(example("linkage"), checks=example("moon").checks)
    found = derived(stale).findings
    assert found.estimate == derived(example("linkage")).findings.estimate
    assert "[checks] entry 1, target" in found.notes[0]


def test_only_true_identities_vanish():
    assert vanishes((1 + sp.sqrt(t)) * (1 - sp.sqrt(t)) - 1 + t)
    assert vanishes(1 / (sp.sqrt(2) - 1) - sp.sqrt(2) - 1)
    assert not vanishes(sp.sqrt(t**2 + u) - t)
    assert not vanishes(sp.exp(t) - sp.exp(u))
    assert not vanishes(t / (t + 1) - 1 + sp.Rational(1, 10**40) + 1 / (t + 1))


@pytest.mark.parametrize("value", [(2 * t + 1) / (t + 3), t / (t + 1), t / 3 + 1])
def test_the_induction_fails_for_a_wrong_formula(value):
    law = mobius(value, t, {})
    assert holds_from_every_start(law)
    assert not holds_from_every_start(replace(law, fixed=law.fixed + 1))
    assert not holds_from_every_start(replace(law, value=value + t / 1000))


@pytest.mark.parametrize(
    ("value", "route"),
    [
        ((t + 1) / (t + 2), "increasing"),
        (1 / (t + 1), "no 2-cycles"),
        (5 * t * (1 - t) / 2, "no 2-cycles"),
        (1 - t, None),
        ((1 - t) / (1 + t), None),
        (16 * t * (1 - t) / 5, None),
        (t / (2 * t - 1), None),
    ],
)
def test_convergence_is_proved_only_where_it_holds(value, route):
    assert RationalMap.of(value, t, UNIT).convergence().route == route


@pytest.mark.parametrize("code", STRUCTURES)
def test_each_covariance_structure_has_checked_steps(code):
    steps = {step.key: step for step in gaussian(code).steps}
    for key in ("bound", "means", "covariances"):
        assert {claim.status for claim in steps[key].claims} == {"proved"}
