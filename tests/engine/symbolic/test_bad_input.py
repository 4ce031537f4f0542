"""Faults are named with their place, and nothing that is typed can crash the reader."""

from dataclasses import replace
from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import InputError
from engine.symbolic.algebra.build import build
from engine.symbolic.algebra.parser import parse_formula, parse_function
from engine.symbolic.gallery import NAMES, example
from engine.symbolic.model_file import model_text, parse_model
from engine.symbolic.spec import ModelError, Place
from tests.engine.symbolic.shared import FOLDER, exactly
from tests.engine.symbolic.typed_models import MODELS

MOON, DEATHS = ((FOLDER / f"{name}.toml").read_text() for name in ("moon_n100_y63", "hasselblad"))
P = sp.Symbol("p")
TOKENS = [*"pq0129+-*/^(),.'_é² ", ".5", "1e9", "1e-400", "**", "sqrt(", "exp(", "factorial("]
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (
            MOON,
            '"1/2-p/4"',
            '"1/4-p/4"',
            "[cells]: the probabilities sum to 3/4, not 1; the remainder is 1/4",
        ),
        (
            MOON,
            '"1/2-p/4"',
            '"1/2-P/4"',
            "[cells] x3, probability: unknown name 'P'; did you mean 'p'?",
        ),
        (MOON, '"1/2-p/4"', '"9^9^9^9"', "[cells] x3, probability: this power is too large"),
        (
            MOON,
            '"1/2-p/4"',
            f'"{"(" * 300}p{")" * 300}"',
            "x3, probability: this is nested more deeply",
        ),
        (MOON, '"1/2-p/4"', '"__import__(p)"', "x3, probability: unknown function '__import__'"),
        (MOON, '"1/2-p/4"', '"1/2-0.25p"', "x3, probability: an operator is missing before 'p'"),
        (MOON, '"1/2-p/4"', '"1/(p-p)"', "x3, probability: this divides by zero"),
        (MOON, '["x1", "x2"]', '["x1"]', "[cells] x2: this cell is in no observed category"),
        (MOON, '["x3"]', '["x3", "x1"]', "[observed] y2, cells: cell x1 is already in category y1"),
        (MOON, "count = 37", "count = -37", "[observed] y2, count: a count cannot be negative"),
        (MOON, "count = 37", "count = 3.7", "[observed] y2, count: a count must be a whole number"),
        (MOON, "count = 37", "cuont = 37", "[observed] y2: unknown key 'cuont'"),
        (
            MOON,
            "start = 0",
            "start = 3",
            "[parameters] p, start: the start p = 3 is outside the valid range",
        ),
        (
            MOON,
            "start = 0",
            "start = 0, min = 0.5",
            "[parameters] p, start: the start 0 is outside the range",
        ),
        (MOON, "start = 0", "start = nan", "[parameters] p, start: this must be a number"),
        (
            MOON,
            "[cells]",
            "q = { start = 1 }\n[cells]",
            "q, name: no formula depends on this parameter",
        ),
        (MOON, "[cells]", "[cells", "Model file: this is not valid TOML"),
        (
            DEATHS,
            "Poisson(l1)",
            "Poison(l1)",
            "unknown distribution 'Poison'; did you mean 'Poisson'?",
        ),
        (DEATHS, "Poisson(l1)", "Normal(l1)", "must be written Normal(mean, standard deviation)"),
        (
            DEATHS,
            '"1 - w"',
            '"1 - 2*w"',
            "[components]: the weights sum to 1 - w, not 1; the remainder is w",
        ),
        (
            DEATHS,
            "[0, 1,",
            "[0.5, 1,",
            "[data] values, entry 1: no component can give the value 0.5",
        ),
        (DEATHS, "[162, ", "[", "[data] counts: there are 9 counts for 10 values"),
    ],
    ids=lambda value: value[:20].replace("\n", " "),
)
def test_a_fault_is_named_with_its_place(text, old, new, message):
    with pytest.raises(ModelError) as caught:
        build(parse_model(text.replace(old, new)), True)
    assert message in str(caught.value)


@pytest.mark.parametrize("name", ["lambda", "E", "I", "N", "S", "beta", "gamma", "pi", "θ", "x"])
def test_any_name_is_ordinary(name):
    text = MOON.replace("p/4", f"{name}/4").replace("p = ", f'"{name}" = ')
    problem = build(parse_model(text), True).numeric.problem()
    assert problem.update(problem.start) == pytest.approx([52 / 137])


@pytest.mark.parametrize("spec", [*map(example, NAMES), MODELS["odd-names"], MODELS["cured"]])
def test_a_saved_model_reads_back(spec):
    assert parse_model(model_text(spec)) == spec


@quick
@given(st.lists(st.sampled_from(TOKENS), max_size=14).map("".join) | st.text(max_size=20))
def test_the_parser_reads_or_refuses(text):
    for parse in (parse_formula, parse_function):
        try:
            assert parse(text, {"p": P}, Place("cells")).free_symbols <= {P}
        except ModelError as error:
            assert error.place == Place("cells")


FORMULAS = st.recursive(
    st.sampled_from(["p", "1", "2", "7"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*/"), inner).map("".join)
        | inner.map("({})".format)
        | inner.map("-({})**2".format)
    ),
    max_leaves=8,
)


@quick
@given(FORMULAS)
def test_the_parser_agrees_with_python(text):
    try:
        value = exactly(text, p=Fraction(101, 103))
    except ZeroDivisionError:
        return
    assert parse_formula(text, {"p": P}, Place("cells")).subs(P, sp.Rational(101, 103)) == value


SCRAPS = [*TOKENS, *'[]{}"=\nw', "true", "[[", "1979-05-27", "-1", "inf", "x1", "[data]", ""]


@quick
@given(st.sampled_from([MOON, DEATHS]), st.data())
def test_a_damaged_file_is_read_or_refused(text, data):
    for _ in range(data.draw(st.integers(1, 2))):
        at = data.draw(st.integers(0, len(text)))
        text = (
            text[:at]
            + data.draw(st.sampled_from(SCRAPS))
            + text[at + data.draw(st.integers(0, 4)) :]
        )
    try:
        assert build(parse_model(text), True).numeric.parameters
    except InputError as error:
        assert error.place


def test_the_limits_of_size_are_refused():
    spec = example("hasselblad")
    with pytest.raises(ModelError, match="limit is 200,000 entries"):
        build(replace(spec, data=replace(spec.data, values=("1",) * 200_001)), True)
    with pytest.raises(ModelError, match="limit is 20 entries"):
        build(replace(spec, components=spec.components * 11), True)
