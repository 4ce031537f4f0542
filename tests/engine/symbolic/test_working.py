"""The lines of working: that they hold, that a wrong one is caught, and how they read."""

import json
import math
import random
import re
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp

from engine.symbolic.algebra.build import numeric_model
from engine.symbolic.algebra.families import binomial
from engine.symbolic.algebra.indices import with_indices, with_names
from engine.symbolic.algebra.notation import Named, Notation, Over
from engine.symbolic.algebra.parser import parse_formula
from engine.symbolic.algebra.typed import as_typed
from engine.symbolic.document import latex_document
from engine.symbolic.gallery import NAMES, example
from engine.symbolic.model_file import parse_model
from engine.symbolic.proofs import lines as checks
from engine.symbolic.proofs.information import of_information
from engine.symbolic.spec import Place
from engine.symbolic.steps.lines import Lines, product, ratio, total
from engine.symbolic.steps.solving import Problem, solved
from tests.engine.symbolic.shared import derived, step_of

P, Q, A, B = sp.symbols("t000 t001 s000 s001")
WRITE = Notation({P: "p", Q: "q", A: "a", B: "b"})


def lines_of(derivation, key, place=0):
    return [line.formula.latex(False) for line in step_of(derivation, key).workings[place].lines]


def formulas_of(derivation, key):
    return [formula.latex(False) for formula in step_of(derivation, key).formulas]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_every_line_in_the_gallery_has_a_reason_and_holds(name):
    steps = {step.key: step for step in derived(example(name)).steps}
    assert steps["m-step"].workings
    for key, step in steps.items():
        for line in (line for working in step.workings for line in working.lines):
            assert line.formula.caption.endswith(".")
            assert line.check in ("given", "exact", "numerical")
            assert line.check != "numerical" or key in ("information", "errors", "conditional")


def test_moons_e_step_and_m_step_are_worked_as_by_hand():
    moon = derived(example("moon"))
    assert lines_of(moon, "e-step") == [
        r"\hat{x}_{1} = \frac{y_{1} P(x_{1})}{P(x_{1}) + P(x_{2})}",
        r"= \frac{y_{1} \cdot \frac{1}{4}}{\frac{1}{4} + "
        r"\left(\frac{1}{4} + \frac{p^{[k]}}{4}\right)}",
        r"= \frac{y_{1}}{2 + p^{[k]}}",
    ]
    assert lines_of(moon, "m-step")[2:4] == [
        r"\hat{x}_{2} \left(2 - p\right) - \hat{x}_{3} \left(1 + p\right) = 0",
        r"\left(\hat{x}_{2} + \hat{x}_{3}\right) p = 2 \hat{x}_{2} - \hat{x}_{3}",
    ]


def test_a_gamma_posterior_is_collected():
    assert formulas_of(derived(example("pumps")), "conditional")[0].endswith(
        r"\mathrm{Gamma}\left(a + \mathit{failures}_{i},\, b + \mathit{time}_{i}\right)"
    )


def test_the_information_in_the_linkage_data_is_louis_own():
    """As in Louis (1982)."""
    linkage = derived(example("linkage"))
    (row,) = step_of(linkage, "information").table.rows
    assert list(map(float, row[1:4])) == pytest.approx([435.3, 57.8, 377.5], abs=0.05)
    reach = 1.959964 / math.sqrt(377.517)
    assert linkage.findings.intervals[0] == pytest.approx(
        (0.626821 - reach, 0.626821 + reach), 1e-5
    )


def test_a_wrong_information_is_not_confirmed():
    problem, point = numeric_model(example("linkage")).problem(), np.array([0.6268215])
    right = np.array([435.318, 57.801, 377.517]).reshape(3, 1, 1)
    axes = np.eye(len(point))
    assert of_information(problem, point, axes, *right) == ["numerical"] * 3
    assert of_information(problem, point, axes, *right * 1.02) == ["failed"] * 3


def test_a_wrong_line_is_not_confirmed():
    lines = Lines("", "", WRITE)
    lines.given("x", (1 - P**2) / (1 - P), ".")
    lines.equals(1 + P, ".")
    lines.equals((1 + P) * (sp.sin(P) ** 2 + sp.cos(P) ** 2), ".")
    lines.equals(1 + P + P**9 / 10**9, ".")
    assert [line.check for line in lines.lines] == ["given", "exact", "numerical", "failed"]


@pytest.mark.parametrize("route", ["sign change", "simplex"])
def test_a_wrong_root_is_not_confirmed(route):
    c = sp.Symbol("s002")
    q = A * sp.log(P) + B * sp.log(Q) + c * sp.log(1 - P - Q)
    right = {P: A / (A + B + c), Q: B / (A + B + c)}
    for solution, last in ((right, "exact"), (right | {P: B / (A + B + c)}, "failed")):
        lines, *_ = solved(Problem(q, {P: "p", Q: "q"}, solution, WRITE), route)
        assert lines.lines[-1].check == last


def test_what_varies_by_row_cannot_leave_its_sum():
    x, sign = sp.Symbol("c000"), Named(r"\sum_{i}")
    for taken_out, check in ((P * Over(sign, x), "exact"), (x * Over(sign, P), "failed")):
        lines = Lines("", "", WRITE, rows=[x])
        lines.given("Q", Over(sign, P * x), ".")
        lines.equals(taken_out, ".")
        assert lines.lines[-1].check == check


def test_an_integral_must_have_the_right_constant():
    area = sp.Integral(P, (P, A, B))
    assert checks.is_integral(area, (B**2 - A**2) / 2) == "exact"
    assert checks.is_integral(area, B**2 / 2) == "failed"


def value_of(latex, **at):
    """A reader of our own LaTeX that shares nothing with its writer."""
    code = re.sub(r"\\left|\\right|\\,", " ", latex).replace(r"\cdot", "*")
    while (opened := re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r" ((\1)/(\2))", code)) != code or (
        opened := re.sub(r"\^\{([^{}]*)\}", r"**(\1)", code)
    ) != code:
        code = opened
    code = code.replace("[", "(").replace("]", ")")
    return eval(re.sub(r"(?<=[\w)])\s+(?=[\w(])", "*", code), {}, at)


def random_text(draw, depth=3):
    if not depth:
        return draw.choice(["p", "q", "a", "b", "2", "3", "0.35"])
    one, other = (random_text(draw, draw.randrange(depth)) for _ in "12")
    forms = ["{}+{}", "{}-({})", "({})*({})", "{}*{}", "({})/(1+({})^2)", "-({})*{}", "({})^2-{}"]
    return draw.choice(forms).format(one, other)


@pytest.mark.parametrize("seed", range(6))
def test_what_is_printed_has_the_value_of_what_was_meant(seed):
    draw, at = random.Random(seed), {"p": 0.3, "q": 0.7, "a": 1.9, "b": 2.3}
    names = {name: symbol for symbol, name in WRITE.names.items()}
    write = Notation(WRITE.names, [sp.Rational(7, 20)] * (seed % 2))
    for _ in range(12):
        texts = random_text(draw, 4), random_text(draw)
        one, other = (parse_formula(text, names, Place("cells")) for text in texts)
        assert value_of(as_typed(texts[0], lambda name, _: name).latex, **at) == pytest.approx(
            eval(texts[0].replace("^", "**"), {}, at)
        )
        for value in (one, product(one, other), total([one, other]), ratio(one, 1 + other**2)):
            meant = float(value.xreplace({names[name]: v for name, v in at.items()}))
            assert value_of(" ".join(write.pieces(value)), **at) == pytest.approx(meant)


def test_the_users_decimals_and_factors_are_kept():
    spec = example("moon")
    typed = ("0.137", "0.2 + 0.35*p", "0.663 - p*0.35")
    cells = tuple(replace(c, probability=text) for c, text in zip(spec.cells, typed, strict=True))
    found = derived(replace(spec, cells=cells, checks=()))
    assert formulas_of(found, "model")[2] == r"P(x_{3}) = 0.663 - p \cdot 0.35"
    assert formulas_of(found, "e-step")[0].endswith(r"\frac{0.137 y_{1}}{0.337 + 0.35 p^{[k]}}")
    assert r"\log \left(0.2 + 0.35 p\right)" in formulas_of(found, "q")[0]
    assert r"0.663 \hat{x}_{2} - 0.2 \hat{x}_{3}" in formulas_of(found, "m-step")[0]


@pytest.mark.parametrize("seed", range(20))
def test_an_index_stands_for_exactly_the_lines_that_it_replaces(seed):
    draw = random.Random(seed)
    every = [
        f"S_{{{3 * k - 1},{j}}} = 2 x_{{{k},i}}^{{2}} r(z_{{i}} = {j})"
        for k in range(1, draw.randint(3, 7))
        for j in range(draw.randint(1, 3))
    ]
    lines = draw.sample(every, len(every) - seed % 3 % len(every))
    again = []
    for one in with_indices(lines):
        texts = [one.text]
        for index in one.indices:
            pattern = rf"(\d*){index.letter}([-+]\d+)?"
            texts = [
                re.sub(pattern, lambda m, v=v: str(int(m[1] or 1) * v + int(m[2] or 0)), text)
                for text in texts
                for v in range(index.first, index.last + 1)
            ]
        again += texts
    assert sorted(again) == sorted(lines)


def test_lines_are_alike_only_if_their_names_correspond():
    groups = with_names(["a = b + a", "c = d + c", "e = f + f", r"g = \log g"], 2)
    assert [places for places, _ in groups] == [(0, 1), (2,), (3,)]


@pytest.mark.slow
def test_many_items_share_one_line():
    draw, items = np.random.default_rng(0), range(1, 9)
    chances = draw.choice([0.2, 0.8], 80)
    text = ["[parameters]", "w = { start = [0.5, 0.5] }"]
    text += [f"p{k} = {{ start = [0.3, 0.7] }}" for k in items]
    text += ["[model]", 'z = "Categorical(w)"', *(f'y{k} = "Bernoulli(p{k}[z])"' for k in items)]
    text += ["[data.columns]"]
    text += [f"y{k} = {json.dumps(draw.binomial(1, chances).tolist())}" for k in items]
    found = derived(parse_model("\n".join(text)))
    assert [len(formulas_of(found, key)) for key in ("model", "e-step", "m-step")] == [2, 3, 2]
    assert r"\prod_{l=1}^{8}" in formulas_of(found, "conditional")[0]


def test_the_document_has_the_answer_first_and_the_working():
    moon = derived(example("moon"))
    warned = replace(moon, findings=replace(moon.findings, warnings=("A worse maximum.",)))
    document = latex_document(warned)
    marks = (r"\warning{A worse", "p & 0.52 & 0.193", r"\section{The model}", "{checked exactly}")
    assert sorted(marks, key=document.index) == list(marks)


@pytest.mark.parametrize("trials", [12, 10**6])
def test_a_censored_counts_mean_is_checked_against_its_sum(trials):
    law, at = binomial(sp.Integer(trials), P), {P: sp.Rational(3, trials)}
    assert checks.is_tail_mean(law, at) == "numerical"
    assert checks.is_tail_mean(replace(law, tail_mean=law.tail_mean + 1), at) == "failed"
