"""Each checker confirms what is true, and refuses what is slightly false."""

import re
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

import engine.symbolic
from engine.em.driver import run_em
from engine.symbolic.algebra.build import build
from engine.symbolic.algebra.em_map import data_map
from engine.symbolic.algebra.likelihood import likelihood
from engine.symbolic.algebra.mobius import K
from engine.symbolic.algebra.reals import Real, exact_range, inner_roots, roots, signs
from engine.symbolic.gallery import example
from engine.symbolic.proofs import dynamics, iterates, m_step, maximum
from engine.symbolic.script.writer import TOLERANCE, python_script
from engine.work import finish
from tests.engine.symbolic.audit import run_script
from tests.engine.symbolic.shared import derived
from tests.engine.symbolic.typed_models import MODELS, cells

t = sp.Symbol("t")
TINY = sp.Rational(1, 10**60)


def built(name):
    return build(MODELS.get(name) or example(name), True)


def real(value):
    return Real.of(sp.S(value))


def test_only_one_function_can_mark_a_claim_proved():
    sources = Path(engine.symbolic.__file__).parent.rglob("*.py")
    making = [p.name for p in sources if re.search(r'[,=] *\n? *"proved"', p.read_text("utf-8"))]
    assert making == ["style.py"]


def test_roots_are_told_apart_however_close():
    cubic = t**3 - 2
    found = roots(sp.Poly(cubic * (cubic - TINY) * (t - 1) ** 2, t), (real(1), None))
    assert [a.compare(b) for a in found for b in found] == [0, -1, -1, 1, 0, -1, 1, 1, 0]
    assert found[1].compare(real(sp.cbrt(2))) == 0
    assert signs(sp.Poly(cubic * (cubic - TINY), t), (None, None)) == [1, -1, 1]


@pytest.mark.parametrize("seed", range(10))
def test_roots_match_those_that_were_multiplied_together(seed):
    chosen = [sp.Rational(n, 8) for n in np.random.default_rng(seed).integers(-30, 30, 45)]
    found = roots(sp.Poly(sp.prod(t - root for root in chosen), t), (real(-2), real(3)))
    assert [float(root) for root in found] == sorted({float(r) for r in chosen if -2 <= r <= 3})


def test_only_the_highest_candidate_is_confirmed():
    model = built("two-maxima").model
    whole, within = likelihood(model), exact_range(model.region.intervals[model.parameters[0]])
    places = [*inner_roots(whole.score[0], within), *within, real("1/4")]
    verdicts = [maximum.beats_every_candidate(whole, within, (place, 1)) for place in places]
    assert verdicts == [True, False, False, False, False, False]


@pytest.mark.parametrize("name", ["abo", "narrow-abo", "no-b-allele"])
def test_only_the_top_of_a_concave_likelihood_is_confirmed(name):
    model = built(name).model
    point = [Fraction(repr(value)) for value in derived(model.spec).findings.estimate]
    assert maximum.tops_a_concave_likelihood(likelihood(model), model.region, point)
    point[0] += Fraction(1, 10**8)
    assert not maximum.tops_a_concave_likelihood(likelihood(model), model.region, point)


def test_the_best_point_of_the_wrong_face_is_refused():
    model = build(cells({"p": (0.3, 0.25, 0.5)}, (4, "p"), (6, "1-p")), True).model
    assert not maximum.tops_a_concave_likelihood(likelihood(model), model.region, [Fraction(1, 4)])


@pytest.mark.parametrize(
    ("name", "checker"),
    [
        ("abo", m_step.is_proportional),
        ("censored-lifetimes", m_step.is_only_turn),
        ("censored-normal", m_step.is_stationary),
    ],
)
def test_a_wrong_m_step_is_refused(name, checker):
    model, (block,) = built(name).model, built(name).maximisations
    assert checker(model, block)
    assert not checker(model, replace(block, solution=tuple(v + TINY for v in block.solution)))


def test_wrong_dynamics_are_refused():
    model, blocks = built("moon").model, built("moon").maximisations
    ((p, value),) = data_map(model, blocks).items()
    within = exact_range(model.region.intervals[p])
    moon, limit = dynamics.RationalMap.of(value, p, within), real("13/25")
    assert iterates.is_em_map(model, blocks, {p: value})
    assert not iterates.is_em_map(model, blocks, {p: value + TINY})
    assert moon.leads_to(real(0), limit)
    assert not moon.leads_to(real(0), real(-1))
    assert not moon.leads_to(real(-1), limit)
    assert [k for k in range(15) if moon.needs(k, Fraction(0), limit, Fraction(1, 2**24))] == [11]
    assert moon.has_basins([real(-1), limit], [0, 1, -1])
    assert not moon.has_basins([limit], [-1, -1])
    assert dynamics.holds_every_fixed_point(model, likelihood(model), within, [real(-1), limit])
    assert not dynamics.holds_every_fixed_point(model, likelihood(model), within, [limit])
    assert iterates.are_iterates({t: t / 2}, {t: sp.S.One}, [2**-K])
    assert not iterates.are_iterates({t: t / 2}, {t: sp.S.One}, [1 / (K + 1)])


@pytest.mark.parametrize("name", ["moon", "widows", "cubic-m-step", "abo-inbred", "narrow-abo"])
def test_the_script_takes_the_engines_steps(name):
    spec, problem = built(name).model.spec, built(name).numeric.problem()
    _, script = run_script(python_script(spec, True, derived(spec).findings))
    trace = finish(run_em(problem, problem.start, tolerance=TOLERANCE))
    point, steps, _ = script["run"](script["STARTS"][0])
    assert point == pytest.approx(trace.iterates[-1], abs=1e-12)
    assert steps == pytest.approx(len(trace.iterates) - 1, rel=0.03, abs=2)
