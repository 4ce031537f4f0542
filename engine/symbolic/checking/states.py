"""States that EM can really be in: valid parameters, a data set, and the E-step of the two."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from engine.symbolic.algebra.build import Built
from engine.symbolic.algebra.families import X
from engine.symbolic.analysis.search import random_points
from engine.symbolic.blocks.interface import Case, Formulas
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.numeric.program import Data

POINTS = 12
OTHER_DATA_SETS = 3
MOST_VALUES = 24


@dataclass(frozen=True)
class State:
    """`at` has the parameters, and any counts or x. `expected` is the E-step, if it has a formula.

    `formula` is the derived one for that x. For a row's cells, `value` is what the E-step gives.
    """

    at: Mapping[sp.Symbol, sp.Expr]
    problem: ModelProblem
    expected: Formulas
    formula: sp.Expr | None = None
    value: float | None = None


def points(built: Built) -> list[dict[sp.Symbol, sp.Expr]]:
    """The start, then short numbers, so that a counterexample can be checked by hand."""
    model, problem = built.model, built.numeric.problem()
    inside = np.array(problem.model.inside, float)
    random = np.random.default_rng(0)
    drawn = (
        random_points(problem, inside, random, POINTS)
        if model.is_exact
        else problem.guesses(random, POINTS // 2)
    )
    rows = [
        [sp.Rational(f"{value:.{(1, 2, 4, 15)[index // 3]}g}") for value in row]
        for index, row in enumerate(0.1 * inside + 0.9 * drawn)
    ]
    rows = [row for row in rows if (problem.room(np.array(row, float)) > 1e-12).all()]
    return [dict(model.start), *(dict(zip(model.parameters, row, strict=True)) for row in rows)]


def on_data(built: Built, at: list[Any], data: Data | None = None) -> Iterator[State]:
    model, problem = built.model.on(data) if data else built.model, built.numeric.problem(data)
    expected = model.expected_with_data
    if {f.func for f in sp.Tuple(*expected.values()).atoms(sp.Function)} - {sp.exp}:
        expected = {}
    return (State({**point, **model.counts}, problem, expected) for point in at)


def on_other_data(built: Built, at: list[dict[sp.Symbol, sp.Expr]]) -> Iterator[State]:
    if not built.model.is_exact:
        return
    problem, random = built.numeric.exact(), np.random.default_rng(0)
    inside = np.array(problem.model.inside, float)
    for turn in range(OTHER_DATA_SETS):
        data = Data.joined([block.example(inside, turn, random) for block in problem.blocks])
        yield from on_data(built, at[turn::OTHER_DATA_SETS], data)


def on_values(built: Built, cases: Sequence[Case], at: list[Any]) -> Iterator[State]:
    """Each kind of value at every point, and each of its values at some point."""
    problem = built.numeric.problem()
    for case in cases:
        values = case.examples[:: math.ceil(len(case.examples) / MOST_VALUES)]
        for index in range(max(len(at), len(values)) + 1):
            x = sp.Rational(repr(values[max(index - 1, 0) % len(values)]))
            yield State(at[index % len(at)] | {X: x}, problem, {}, case.formula)


def on_rows(built: Built, target: str, at: list[Any]) -> Iterator[State]:
    problem = built.numeric.problem()
    for point, block in product(at, built.model.blocks):
        for cells, value in block.rows(target, problem, np.array([*point.values()], float)):
            yield State({**point, **cells}, problem, {}, value=value)
