"""A statement model's parameters: numbers, vectors and matrices, with their priors and range."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy as sp

from engine.symbolic.algebra import checking
from engine.symbolic.algebra.factors import is_rational
from engine.symbolic.algebra.mstep import linked
from engine.symbolic.algebra.region import Interval, Region, Requirement, find_region
from engine.symbolic.spec import ModelError, ModelSpec, Place
from engine.symbolic.statements.laws import ABOVE_ZERO, BELOW_ONE, Call
from engine.symbolic.statements.parsing import parse_distribution, parse_start

MOST_PARAMETERS = 200


class ParameterSet:
    """`values` has each name's symbols. `entries` has every number by its full name, as w[2].

    The last entry of a vector of probabilities is 1 less the others, and is not among the `free`.
    """

    def __init__(self, spec: ModelSpec) -> None:
        checking.check_names("parameters", [row.name for row in spec.parameters])
        self.spec = spec
        self.values: dict[str, Any] = {}
        self.entries: dict[str, sp.Expr] = {}
        self.start: dict[sp.Symbol, sp.Rational] = {}
        self.limits: dict[sp.Symbol, Interval] = {}
        self.names: dict[sp.Symbol, str] = {}
        self.rows: dict[sp.Symbol, int] = {}
        self.priors: list[tuple[sp.Expr, Call]] = []
        self.requirements: list[tuple[sp.Expr, Place]] = []
        texts = " ".join(
            text for row in spec.statements for text in (*row.distributions, row.first)
        )
        simplexes = re.findall(r"(?i:Categorical)\s*\(\s*(\w+)", texts)
        for row, typed in enumerate(spec.parameters):
            start = parse_start(typed.start, self.place(row, "start"))
            self.values[typed.name] = self._symbols(row, start, typed.name, typed.name in simplexes)
        if len(self.entries) > MOST_PARAMETERS:
            raise ModelError(f"the limit is {MOST_PARAMETERS} numbers in all.", Place("parameters"))

    @property
    def free(self) -> tuple[sp.Symbol, ...]:
        return tuple(self.start)

    def place(self, row: int, field: str) -> Place:
        return Place("parameters", row, field, self.spec.parameters[row].name)

    def _symbols(self, row: int, start: Any, name: str, simplex: bool) -> Any:
        if not isinstance(start, tuple):
            symbol = sp.Symbol(f"t{len(self.start):03}")
            self.start[symbol], self.names[symbol], self.rows[symbol] = start, name, row
            self.limits[symbol] = self._entry(row, start, name, symbol)
            return symbol
        names = [f"{name}[{index}]" for index in range(1, len(start) + 1)]
        if not simplex or isinstance(start[0], tuple):
            return tuple(
                self._symbols(row, *pair, simplex) for pair in zip(start, names, strict=True)
            )
        if min(start) < 0 or abs(sum(start) - 1) > sp.Rational(1, 50):
            cause = "these are probabilities, so none can be negative and they must sum to 1."
            raise ModelError(cause, self.place(row, "start"))
        *others, last = (value / sum(start) for value in start)
        symbols = [self._symbols(row, *pair, False) for pair in zip(others, names, strict=False)]
        rest = 1 - sp.Add(*symbols)
        low, high = self._entry(row, last, names[-1], rest)
        rooms = [room for room in (rest - low, high - rest) if not room.has(sp.oo, -sp.oo)]
        self.requirements += [(room, self.place(row, "start")) for room in rooms]
        return (*symbols, rest)

    def _entry(self, row: int, start: sp.Rational, name: str, value: sp.Expr) -> Interval:
        typed = self.spec.parameters[row]
        self.entries[name] = value
        if typed.prior:
            place = self.place(row, "prior")
            prior = parse_distribution(typed.prior, {}, place)
            list(rooms_of(prior, place))
            law = prior.law
            if law.whole:
                raise ModelError("a prior must be a continuous distribution.", place)
            self.priors.append((value, prior))
            ends = {ABOVE_ZERO: 0, BELOW_ONE: 1}
            rooms = (
                value - ends.get(law.lowest, law.lowest),
                ends.get(law.highest, law.highest) - value,
            )
            self.requirements += [(room, place) for room in rooms if not room.has(sp.oo, -sp.oo)]
        return checking.read_parameter(replace(typed, start=str(start), prior=""), row)[1]

    def region(self, requirements: Iterable[tuple[sp.Expr, Place]]) -> Region:
        """From formulas in the parameters alone that must not be negative."""
        needs = dict([*self.requirements, *requirements])
        for value, place in needs.items():
            if not (there := value.xreplace(self.start)).is_finite or there < 0:
                symbol = min(value.free_symbols, key=str)
                cause = (
                    f"the start of {self.names[symbol]} is outside the range that {place} allows."
                )
                raise ModelError(cause, self.place(self.rows[symbol], "start"))
        rooms = {value: value.free_symbols for value in needs}
        # Parameters that no requirement ties together are far quicker taken apart.
        parts = [
            self._region(group, [v for v, own in rooms.items() if own & set(group)])
            for group in linked(self.free, rooms)
        ]
        return Region(
            {s: ends for s in self.free for part in parts if (ends := part.intervals.get(s))},
            {s: ends for part in parts for s, ends in part.natural.items()},
            tuple(joint for part in parts for joint in part.joint),
            frozenset().union(*(part.signed for part in parts)),
            {s: part.inside[s] for s in self.free for part in parts if s in part.inside},
        )

    def _region(self, group: Sequence[sp.Symbol], rooms: Sequence[sp.Expr]) -> Region:
        start, limits = ({s: own[s] for s in group} for own in (self.start, self.limits))
        rest = 1 - sp.Add(*group)
        signed = frozenset([*group, *(1 - symbol for symbol in group), rest])
        unlimited = all(end.is_infinite for ends in limits.values() for end in ends)
        if not (unlimited and set(rooms) | {1 - rest} == signed | {1 - rest}):
            return find_region(start, limits, [Requirement(room, "") for room in rooms], [])
        # Probabilities with a sum of 1 need no search.
        ends, even = dict.fromkeys(group, (sp.S.Zero, sp.S.One)), sp.Rational(1, len(group) + 1)
        inside = (
            start
            if all(room.xreplace(start) > 0 for room in signed)
            else dict.fromkeys(group, even)
        )
        return Region(ends, ends, (rest,) * (len(group) > 1), signed, inside)

    def report(self) -> np.ndarray:
        """The matrix that takes the free parameters and a 1 to all the entries."""
        origin = dict.fromkeys(self.free, sp.S.Zero)
        rows = [[*map(v.coeff, self.free), v.xreplace(origin)] for v in self.entries.values()]
        return np.array(rows, float)


def rooms_of(call: Call, place: Place) -> Iterator[sp.Expr]:
    """What must not be negative in a distribution's arguments. Plain numbers are checked here."""
    for (role, kind), value in zip(call.kinds, call.arguments, strict=True):
        if value.is_number and kind != "fixed":
            if not (kind == "trials" and value == 0):
                checking.check_argument(
                    value if value.is_Rational else sp.Rational(value.evalf()),
                    kind,
                    f"{call.name}'s {role}",
                    place,
                )
        elif kind not in ("trials", "fixed", "real"):
            yield value
            if kind in ("probability", "chance"):
                yield 1 - value
        roots = [p.base for p in value.atoms(sp.Pow) if not p.exp.is_Integer]
        yield from (*roots, *(log.args[0] for log in value.atoms(sp.log)))
    if call.name == "Weibull" and call.arguments[0].is_number and call.arguments[0] > 1000:
        raise ModelError("Weibull's shape can be at most 1,000.", place)
    if (
        call.name == "Uniform"
        and (width := call.arguments[1] - call.arguments[0]).is_number
        and width <= 0
    ):
        raise ModelError("Uniform's high must be above its low.", place)


def parameter_part(room: sp.Expr, parameters: Sequence[sp.Symbol]) -> tuple[sp.Expr, sp.Expr]:
    """A factor that is rational in the parameters alone, and the rest."""
    own = [
        factor
        for factor in sp.Mul.make_args(room)
        if factor.free_symbols <= set(parameters) and is_rational(factor)
    ]
    return sp.Mul(*own), sp.Mul(*(f for f in sp.Mul.make_args(room) if f not in own))
