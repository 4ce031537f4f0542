"""From a mixture as typed to a checked one."""

import re
from collections.abc import Sequence
from itertools import count

import numpy as np
import sympy as sp

from engine.arrays import Floats
from engine.numerals import DECIMAL, shortened
from engine.symbolic.algebra import checking
from engine.symbolic.algebra.factors import factorise
from engine.symbolic.algebra.families import FAMILIES, M, N, V
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.parser import (
    parse_call,
    parse_formula,
    parse_number,
    suggestion,
)
from engine.symbolic.algebra.region import Requirement
from engine.symbolic.blocks.components import Component, Components
from engine.symbolic.numeric.program import Data
from engine.symbolic.numeric.support import Support
from engine.symbolic.spec import DataSpec, ModelError, ModelSpec, Place

MOST_VALUES = 200_000
SIGNED_DECIMAL = re.compile(f"[-+]?{DECIMAL}")


def read_components(spec: ModelSpec) -> Model:
    parameters = checking.Parameters.read(spec)
    checking.check_rows("components", len(spec.components))
    names = parameters.names
    components, requirements = [], []
    numbers = count()
    for row, typed in enumerate(spec.components):
        place = Place("components", row, "weight")
        weight = _tidy(parse_formula(typed.weight, parameters.by_name, place), place)
        if weight.is_Rational and weight <= 0:
            raise ModelError("a fixed weight must be above 0.", place)
        requirements.append(Requirement(weight, f"the weight of component {row + 1} is negative"))
        family, arguments, needs = _distribution(typed.distribution, parameters, row)
        requirements += needs
        distribution = FAMILIES[family].build(*arguments)
        statistics = {}
        for own in (N, *distribution.sums, *(M, V) * distribution.rest.has(V)):
            real = {"real": True} if own == M else {}
            statistics[own] = sp.Symbol(f"s{next(numbers):03}", **real)
            name = f"{own}{row + 1}"
            while name in parameters.by_name:
                name += "_"
            names[statistics[own]] = name
        components.append(Component(weight, family, arguments, distribution, statistics))
    parameters.require_sum_of_one([c.weight for c in components], "weights", Place("components"))
    data = _data(spec.data, [c.distribution.support for c in components])
    region = parameters.region(requirements, [a for c in components for a in c.arguments])
    block = Components(tuple(parameters.start), region, data, tuple(components))
    return Model.of(spec, names, parameters.start, [block])


def _tidy(value: sp.Expr, place: Place) -> sp.Expr:
    constant, powers = factorise(checking.check_size(value, place))
    return value if powers else constant


def _distribution(
    typed: str, parameters: checking.Parameters, row: int
) -> tuple[str, tuple[sp.Expr, ...], list[Requirement]]:
    place = Place("components", row, "distribution")
    word, parsed = parse_call(typed, parameters.by_name, place)
    name = next((name for name in FAMILIES if name.lower() == word.lower()), None)
    if name is None:
        hint = suggestion(word, list(FAMILIES))
        raise ModelError(f"unknown distribution '{shortened(word)}'; {hint}", place)
    kinds = FAMILIES[name].arguments
    if len(parsed) != len(kinds):
        raise ModelError(f"this must be written {name}({', '.join(kinds)}).", place)
    arguments = tuple(_tidy(value, place) for value in parsed)
    requirements = []
    for (role, kind), value in zip(kinds.items(), arguments, strict=True):
        checking.check_argument(value, kind, f"{name}'s {role}", place)
        what = f"the {role} of component {row + 1}"
        if kind not in ("trials", "fixed", "real"):
            requirements.append(Requirement(value, f"{what} is negative"))
        if kind in ("probability", "chance"):
            requirements.append(Requirement(1 - value, f"{what} is above 1"))
    return name, arguments, requirements


def _data(typed: DataSpec, supports: Sequence[Support]) -> Data:
    values, counts = _column(typed, "values", "counts")
    censored, censored_counts = _column(typed, "right_censored", "right_censored_counts")
    if not counts.any() and not censored_counts.any():
        raise ModelError("there are no data.", Place("data", field="values"))
    possible = np.any([support.holds(values) for support in supports], axis=0)
    for row in np.flatnonzero(~possible & (counts > 0))[:1]:
        cause = f"no component can give the value {shortened(typed.values[row])}"
        ranges = "; ".join(dict.fromkeys(map(_described, supports)))
        from_one = values[row] == 0 and Support(1, whole=True) in supports
        hint = " Geometric0 counts from 0." if from_one else ""
        raise ModelError(f"{cause} (they give {ranges}).{hint}", Place("data", int(row), "values"))
    for row in np.flatnonzero(
        (censored >= max(s.highest for s in supports)) & (censored_counts > 0)
    )[:1]:
        cause = f"no component can give a value above {shortened(typed.right_censored[row])}."
        raise ModelError(cause, Place("data", int(row), "right_censored"))
    values, counts = _tally(values, counts)
    return Data(counts, values, *_tally(censored, censored_counts))


def _described(support: Support) -> str:
    if support.lowest == support.highest:
        return f"only {support.lowest:g}"
    top = f"to {support.highest:g}" if np.isfinite(support.highest) else "up"
    return f"{'whole ' * support.whole}numbers from {support.lowest:g} {top}"


def _column(typed: DataSpec, field: str, counts_field: str) -> tuple[Floats, Floats]:
    entries, tallies = getattr(typed, field), getattr(typed, counts_field)
    if len(entries) > MOST_VALUES:
        raise ModelError(f"the limit is {MOST_VALUES:,} entries.", Place("data", field=field))
    if tallies and len(tallies) != len(entries):
        cause = f"there are {len(tallies):,} counts for {len(entries):,} values."
        raise ModelError(cause, Place("data", field=counts_field))
    values = [_value(entry, row, field) for row, entry in enumerate(entries)]
    counts = [
        checking.parse_count(c, Place("data", row, counts_field)) for row, c in enumerate(tallies)
    ]
    return np.array(values, float), np.array(counts or [1] * len(values), float)


def _value(entry: str, row: int, field: str) -> float:
    if SIGNED_DECIMAL.fullmatch(entry) and 1e-99 < abs(value := float(entry)) < 1e99:
        return value
    place = Place("data", row, field)
    return 0.0 if entry == "0" else float(checking.check_size(parse_number(entry, place), place))


def _tally(values: Floats, counts: Floats) -> tuple[Floats, Floats]:
    seen = counts > 0
    distinct, position = np.unique(values[seen], return_inverse=True)
    return distinct, np.bincount(position, counts[seen], len(distinct)).astype(float)
