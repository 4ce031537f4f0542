"""A typed formula against the derived one: a proof that they are equal, or a counterexample."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from engine.symbolic.algebra.build import Built
from engine.symbolic.algebra.checking import is_name
from engine.symbolic.algebra.em_map import data_map, general_map, is_rational, solutions
from engine.symbolic.algebra.families import N, X
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.model import CellModel, MixtureModel, Model
from engine.symbolic.algebra.parser import parse_function, suggestion
from engine.symbolic.algebra.region import as_fraction
from engine.symbolic.analysis.limit import MOST_PRECISE_TERMS, terms
from engine.symbolic.analysis.search import random_points
from engine.symbolic.numeric.arithmetic import precise
from engine.symbolic.numeric.model import Data
from engine.symbolic.numeric.support import sources
from engine.symbolic.results import CheckTarget
from engine.symbolic.spec import CheckKind, CheckSpec, ModelError, Place, shortened

Values = Mapping[sp.Symbol, sp.Expr]
POINTS = 12
AGREEMENT = 1e-30
LARGEST_SHOWN = 10**12


@dataclass(frozen=True)
class Question:
    """`derived` is None where the step is numerical. `for_these_data`: no count is a symbol."""

    built: Built
    check: CheckSpec
    typed: sp.Expr
    derived: sp.Expr | None
    for_these_data: bool


@dataclass(frozen=True)
class Outcome:
    equal: bool
    exact: bool
    points: int = 0
    counterexample: tuple[tuple[str, str], ...] = ()
    typed: str = ""
    derived: str = ""


def check_targets(built: Built) -> tuple[CheckTarget, ...]:
    kinds: tuple[CheckKind, ...] = ("e-step", "m-step", "update")
    names = {kind: tuple(_names(built.model, kind)) for kind in kinds}
    return tuple(CheckTarget(k, target, names[k]) for k in kinds for target in _targets(built, k))


def _targets(built: Built, kind: CheckKind) -> list[str]:
    model = built.model
    if kind == "update" and terms(built.numeric.problem()) > MOST_PRECISE_TERMS:
        return []
    if kind != "e-step":
        return list(built.numeric.parameters)
    if isinstance(model, MixtureModel):
        several = len(model.components) > 1 and model.data.values.size
        return [f"r{row + 1}" for row in range(len(model.components)) if several]
    return list(built.numeric.statistics)


def _names(model: Model, kind: CheckKind) -> dict[str, sp.Expr]:
    """What a formula may use. Of two things with one name, the one that the step is about wins."""
    named: list[tuple[str, sp.Expr]] = []
    own = model.statistics if kind == "m-step" else model.parameters
    if isinstance(model, CellModel) and kind == "m-step":
        named += [(model.names[c.count], sp.Add(*c.cells)) for c in model.categories]
        named.append(("n", sp.Add(*model.cells)))
    elif isinstance(model, CellModel):
        named += [(model.names[count], count) for count in model.counts]
        named += [(model.names[cell], model.count_of[cell]) for cell in model.seen_counts]
        named.append(("n", sp.Add(*model.counts)))
    elif isinstance(model, MixtureModel) and kind == "m-step":
        named.append(("n", sp.Add(*(c.statistics[N] for c in model.components))))
    elif kind == "e-step":
        named.append(("x", X))
    names: dict[str, sp.Expr] = {}
    for name, value in (*((model.names[symbol], symbol) for symbol in own), *named):
        if is_name(name):
            names.setdefault(name, value)
    return names


def question(built: Built, check: CheckSpec, place: Place) -> Question:
    model, targets = built.model, _targets(built, check.kind)
    if check.target not in targets:
        hint = suggestion(check.target, targets) if targets else "this model offers none."
        cause = f"there is no {check.kind} for '{shortened(check.target)}'; {hint}"
        raise ModelError(cause, replace(place, field="target"))
    typed = parse_function(
        check.formula, _names(model, check.kind), replace(place, field="formula")
    )
    row, counts = targets.index(check.target), model.counts if isinstance(model, CellModel) else {}
    if check.kind == "m-step":
        return Question(
            built, check, typed, solutions(built.blocks).get(model.parameters[row]), False
        )
    for_these_data = not typed.has(*counts) and (check.kind == "update" or bool(counts))
    if check.kind == "e-step":
        derived = _e_step(model, row).xreplace(counts if for_these_data else {})
    elif isinstance(model, CellModel) and not for_these_data:
        derived = general_map(model, built.blocks).get(model.parameters[row])
    else:
        derived = data_map(model, built.blocks).get(model.parameters[row])
        special = derived is not None and {f.func for f in derived.atoms(sp.Function)} - {sp.exp}
        derived = None if special else derived
    return Question(built, check, typed, derived, for_these_data)


def _e_step(model: Model, row: int) -> sp.Expr:
    if isinstance(model, CellModel):
        return model.expected[model.statistics[row]]
    assert isinstance(model, MixtureModel)
    joints = []
    for component in model.components:
        law = component.distribution
        point = law.support.lowest == law.support.highest
        joints.append(component.weight * (sp.KroneckerDelta(X, law.mean) if point else law.density))
    return joints[row] / sp.Add(*joints)


def compare(asked: Question) -> Outcome:
    agreed = 0
    for at in _points(asked):
        derived, typed = _derived_at(asked, at), asked.typed.xreplace(at)
        if not derived.evalf(20).is_real:
            continue
        size = abs(derived.evalf(50))
        if not typed.evalf(20).is_real or abs(typed.evalf(50) - derived.evalf(50)) > AGREEMENT * (
            1 + size
        ):
            return _counterexample(asked, at, typed, derived)
        agreed += 1
    if not agreed:
        raise ModelError("the derived step has no value to compare with.", Place("checks"))
    exact = asked.derived is not None and vanishes(asked.typed - asked.derived)
    return Outcome(True, exact, agreed)


def _counterexample(asked: Question, at: Values, typed: sp.Expr, derived: sp.Expr) -> Outcome:
    names = {X: "x", **asked.built.model.names}
    used = (
        at.keys()
        if asked.derived is None
        else (asked.typed.free_symbols | asked.derived.free_symbols)
    )
    where = tuple((names[symbol], str(value)) for symbol, value in at.items() if symbol in used)
    exact = asked.derived is not None and is_rational(typed) and is_rational(derived)
    return Outcome(False, exact, 1, where, _shown(typed), _shown(derived))


def _shown(value: sp.Expr) -> str:
    if not value.evalf(20).is_real:
        return "no real value"
    if value.is_Rational and max(abs(value.p), value.q) < LARGEST_SHOWN:
        return str(value) if value.is_Integer else f"{value} ({float(value):.7g})"
    return f"{float(value):.16g}"


def _points(asked: Question) -> Iterator[Values]:
    """The model's own start and data first, since a counterexample there is the most telling."""
    model, problem, draw = asked.built.model, asked.built.numeric.problem(), random.Random(0)
    inside = np.array(problem.model.inside, float)
    rows = random_points(problem, inside, np.random.default_rng(0), POINTS)
    # Short numbers come first: they make a counterexample that can be checked by hand.
    rounded = [
        [sp.Rational(f"{value:.{1 + index // 3}g}") for value in row]
        for index, row in enumerate(0.2 * inside + 0.8 * rows)
    ]
    for index, row in enumerate([list(model.start.values()), *rounded]):
        point = np.array(row, float)
        if not np.isfinite(problem.log_likelihood(point)):
            continue
        at = dict(zip(model.parameters, row, strict=True))
        if asked.check.kind == "m-step":
            yield _statistics(model, problem.e_step(point), draw, index)
        elif isinstance(model, CellModel) and not asked.for_these_data:
            yield at | {y: c + index // 3 * draw.randint(0, 9) for y, c in model.counts.items()}
        elif isinstance(model, MixtureModel) and asked.check.kind == "e-step":
            values = model.data.values[_shared_values(model)]
            yield at | {X: sp.Rational(repr(float(values[index % len(values)])))}
        else:
            yield at


def _shared_values(model: MixtureModel) -> np.ndarray:
    """The rows that every component can give, or else those that the most can."""
    possible = np.sum(
        sources([c.distribution.support for c in model.components], model.data.values), 0
    )
    return possible == possible.max()


def _statistics(model: Model, expected: np.ndarray, draw: random.Random, index: int) -> Values:
    if isinstance(model, CellModel):
        counts = [round(value) + 1 + index * draw.randint(0, 9) for value in expected]
        return {
            s: sp.Integer(c * (model.cells[s] != 0))
            for s, c in zip(model.statistics, counts, strict=True)
        }
    return {s: sp.Rational(f"{v:.4g}") for s, v in zip(model.statistics, expected, strict=True)}


def _derived_at(asked: Question, at: Values) -> sp.Expr:
    if asked.derived is not None:
        return asked.derived.xreplace(at)
    model, numeric, numbers = asked.built.model, asked.built.numeric, precise()

    def given(symbols: tuple[sp.Symbol, ...]) -> np.ndarray:
        return numbers.array([as_fraction(at[symbol]) for symbol in symbols])

    data = numeric.data
    if isinstance(model, CellModel) and asked.check.kind == "update" and not asked.for_these_data:
        data = Data(np.array([at[count] for count in model.counts], float))
    problem = numeric.problem(data, numbers)
    if asked.check.kind == "m-step":
        following = problem.m_step(given(model.statistics), numbers.array(numeric.inside))
    else:
        following = problem.update(given(model.parameters))
    value = following[numeric.parameters.index(asked.check.target)]
    return sp.Float(str(value), 60) if np.isfinite(float(value)) else sp.nan
