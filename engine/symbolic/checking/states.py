"""States that EM can really be in: valid parameters, a data set, and the E-step of the two."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from engine.symbolic.algebra.build import Built
from engine.symbolic.algebra.em_map import Formulas, expected_with_data
from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.model import CellModel, MixtureModel, Model
from engine.symbolic.analysis.search import random_points
from engine.symbolic.numeric.program import Data
from engine.symbolic.numeric.support import sources

POINTS = 12
OTHER_DATA_SETS = 3
MOST_VALUES = 24


@dataclass(frozen=True)
class State:
    """`at` has the parameters, and any counts or x. `expected` is the E-step, if it has a formula.

    `possible` says which components can give x.
    """

    at: Mapping[sp.Symbol, sp.Expr]
    data: Data
    expected: Formulas
    possible: tuple[bool, ...] = ()


def points(built: Built) -> list[dict[sp.Symbol, sp.Expr]]:
    """The start, then short numbers, so that a counterexample can be checked by hand."""
    model, problem = built.model, built.numeric.problem()
    inside = np.array(problem.model.inside, float)
    drawn = random_points(problem, inside, np.random.default_rng(0), POINTS)
    rows = [
        [sp.Rational(f"{value:.{(1, 2, 4, 15)[index // 3]}g}") for value in row]
        for index, row in enumerate(0.1 * inside + 0.9 * drawn)
    ]
    rows = [row for row in rows if (problem.room(np.array(row, float)) > 1e-12).all()]
    return [dict(model.start), *(dict(zip(model.parameters, row, strict=True)) for row in rows)]


def on_data(model: Model, at: list[dict[sp.Symbol, sp.Expr]]) -> Iterator[State]:
    expected = expected_with_data(model)
    if {f.func for f in sp.Tuple(*expected.values()).atoms(sp.Function)} - {sp.exp}:
        expected = {}
    counts = model.counts if isinstance(model, CellModel) else {}
    return (State(point | counts, model.data, expected) for point in at)


def on_other_data(built: Built, at: list[dict[sp.Symbol, sp.Expr]]) -> Iterator[State]:
    model, problem, random = built.model, built.numeric.problem(), np.random.default_rng(0)
    for turn in range(OTHER_DATA_SETS):
        inside = np.array(problem.model.inside, float)
        if isinstance(model, CellModel):
            possible = problem.expected_data(inside).counts > 0
            data = Data(possible * random.integers(1, 100, len(possible)).astype(float))
        else:
            drawn = problem.sample(inside, 7 + 4 * turn, random, 1).select(0)
            seen, hidden = drawn.counts > 0, drawn.censored_counts > 0
            censored = drawn.censored[hidden], drawn.censored_counts[hidden]
            data = Data(drawn.counts[seen], drawn.values[seen], *censored)
        yield from on_data(replace(model, data=data), at[turn::OTHER_DATA_SETS])


def kinds_of_value(model: MixtureModel) -> dict[tuple[bool, ...], list[Any]]:
    """For each set of components that can give a value, some such values.

    The set changes only at a support's ends and between whole and other numbers.
    """
    supports = [component.distribution.support for component in model.components]
    ends = {0.0, *(e for s in supports for e in (s.lowest, s.highest) if math.isfinite(e))}
    near = [math.floor(end) + float(step) for end in ends for step in (-2, -1, 0, 1, 2, 3, 7)]
    near += [end + step for end in ends for step in (0, -0.375, 0.375, -2.5, 2.5)]
    return by_sources(model, np.array(sorted(set(near), key=abs), float))


def by_sources(model: MixtureModel, values: Any) -> dict[tuple[bool, ...], list[Any]]:
    supports = [component.distribution.support for component in model.components]
    groups = defaultdict(list)
    rows = np.transpose(sources(supports, values)).tolist()
    for value, possible in zip(values.tolist(), rows, strict=True):
        if any(possible):
            groups[tuple(possible)].append(value)
    return groups


def on_values(
    model: MixtureModel, groups: Mapping[tuple[bool, ...], list[Any]], at: list[Any]
) -> Iterator[State]:
    """Each kind of value at every point, and each of its values at some point."""
    for possible, values in groups.items():
        values = values[:: math.ceil(len(values) / MOST_VALUES)]
        for index in range(max(len(at), len(values)) + 1):
            x = sp.Rational(repr(values[max(index - 1, 0) % len(values)]))
            yield State(at[index % len(at)] | {X: x}, model.data, {}, possible)
