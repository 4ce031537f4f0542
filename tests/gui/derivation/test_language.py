import pytest

from engine.symbolic.algebra.families import FAMILIES
from engine.symbolic.gallery import example
from engine.symbolic.statements.laws import LAWS
from gui.derivation.form.draft import Draft
from gui.derivation.form.language import DISTRIBUTIONS, argument_at, completions, distributions


def test_the_form_knows_exactly_the_engines_distributions():
    arguments = {name: len(own.arguments) for name, own in DISTRIBUTIONS.items()}
    assert arguments == {name: len(kinds) for name, (_, kinds) in LAWS.items()}
    assert set(distributions("component")) == set(FAMILIES)


@pytest.mark.parametrize(
    ("name", "syntax", "typed", "expected"),
    [
        ("two-lines", "statement", "lo", ["LogNormal"]),
        ("two-lines", "statement", "Normal(lo", ["log", "logistic"]),
        ("two-lines", "statement", "Normal(a[z] + D", ["dose"]),
        ("two-lines", "statement", "Normal(a[z], s) p", ["per"]),
        ("two-lines", "statement", "Normal(a[z], s) per ", ["dose", "growth"]),
        ("two-lines", "statement", "Categorical(w) first Po", ["PointMass", "Poisson"]),
        ("two-lines", "statement", "Poisson(s); Poi", ["PointMass", "Poisson"]),
        ("two-lines", "variable", "g", ["growth"]),
        ("two-lines", "prior", "B", ["Beta"]),
        ("hasselblad", "component", "G", ["Geometric", "Geometric0"]),
        ("moon", "formula", "1/4 + ", ["p"]),
        ("moon", "cells", "x1 + x", ["x1", "x2", "x3"]),
    ],
)
def test_what_is_offered_depends_on_the_place(name, syntax, typed, expected):
    assert [
        each.name for each in completions(Draft.of(example(name)), syntax, 1, typed)[1]
    ] == expected


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("Normal(", ("Normal", 0)),
        ("normal(exp(a + b), s[", ("Normal", 1)),
        ("Categorical([p, 1 - ", ("Categorical", 0)),
        ("Poisson(m); Gamma(1, ", ("Gamma", 1)),
        ("Poisson(m)", None),
        (")),(", None),
    ],
)
def test_the_argument_under_the_cursor_is_found(typed, expected):
    assert argument_at(typed) == expected
