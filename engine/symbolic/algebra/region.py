"""The valid range: where, around the start, no probability changes sign."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product as pairs

import sympy as sp

from engine.symbolic.algebra.factors import degree, factorise, product
from engine.symbolic.spec import ModelError, Place

Interval = tuple[sp.Expr, sp.Expr]
Values = Mapping[sp.Symbol, sp.Rational]
MOST_INEQUALITIES = 300


@dataclass(frozen=True)
class Requirement:
    """`value` must not be negative; `fault` says what is wrong when it is."""

    value: sp.Expr
    fault: str


@dataclass(frozen=True)
class Region:
    """Each parameter's interval, and the polynomials in several that must not be negative.

    `natural` leaves out the user's own limits. `signed` holds the factors that keep their sign.
    """

    intervals: Mapping[sp.Symbol, Interval]
    natural: Mapping[sp.Symbol, Interval]
    joint: tuple[sp.Expr, ...]
    signed: frozenset[sp.Expr]
    inside: Values

    def factorise(self, value: sp.Expr) -> tuple[sp.Rational, dict[sp.Expr, int]]:
        """Like `factorise`, with each factor written so that it is positive at `inside`."""
        constant, powers = factorise(value)
        signs = {factor: -1 if factor.xreplace(self.inside) < 0 else 1 for factor in powers}
        constant *= sp.Mul(*(signs[factor] ** abs(power) for factor, power in powers.items()))
        return constant, {signs[factor] * factor: power for factor, power in powers.items()}

    def factored(self, value: sp.Expr) -> sp.Expr:
        return product(*self.factorise(value))

    def keeps_sign(self, value: sp.Expr, intervals: Mapping[sp.Symbol, Interval]) -> bool:
        """Whether `value` is known to have no zero or pole strictly within `intervals`."""
        for factor in self.factorise(value)[1].keys() - self.signed:
            symbol, *others = factor.free_symbols
            low, high = intervals[symbol]
            if others or any(low < root < high for root in real_roots(factor)):
                return False
        return True

    def constraints(self, symbols: Sequence[sp.Symbol]) -> list[sp.Expr]:
        ends = [(symbol, *map(as_rational, self.intervals[symbol])) for symbol in symbols]
        return [
            *(symbol - low for symbol, low, _ in ends if low.is_finite),
            *(high - symbol for symbol, _, high in ends if high.is_finite),
            *(joint for joint in self.joint if joint.free_symbols <= set(symbols)),
        ]


def as_rational(end: sp.Expr) -> sp.Expr:
    return end if end.is_Rational or not end.is_finite else sp.Rational(end.evalf(80))


def as_fraction(value: sp.Expr) -> Fraction:
    exact = as_rational(value)
    return Fraction(exact.p, exact.q)


def real_roots(polynomial: sp.Expr) -> list[sp.Expr]:
    return list(sp.Poly(polynomial).real_roots())


def find_region(
    start: Values,
    limits: Mapping[sp.Symbol, Interval],
    requirements: Sequence[Requirement],
    formulas: Sequence[sp.Expr],
) -> Region:
    """`limits` are the user's. `formulas` may have any sign, but no pole."""
    values = [need.value for need in requirements if factorise(need.value)[1]]
    changing = {f for v in values for f, power in factorise(v)[1].items() if power % 2}
    changing |= {f for v in (*values, *formulas) for f, k in factorise(v)[1].items() if k < 0}
    inside = _inside_point(start, limits, values, changing)
    signed = sorted((f if f.xreplace(inside) > 0 else -f for f in changing), key=str)
    natural = {symbol: _interval(symbol, signed, inside[symbol]) for symbol in start}
    joint = tuple(factor for factor in signed if len(factor.free_symbols) > 1)
    intervals = {symbol: _overlap(natural[symbol], limits[symbol]) for symbol in start}
    return Region(
        _narrowed(intervals, joint), _narrowed(natural, joint), joint, frozenset(signed), inside
    )


def _inside_point(
    start: Values,
    limits: Mapping[sp.Symbol, Interval],
    values: Sequence[sp.Expr],
    factors: set[sp.Expr],
) -> Values:
    """The start, or else a point near it, at which everything is strictly positive."""

    def is_inside(point: Values) -> bool:
        return (
            all(low < point[symbol] < high for symbol, (low, high) in limits.items())
            and all(signs[f] * f.xreplace(point) >= 0 and f.xreplace(point) != 0 for f in factors)
            and all(product(*factorise(value)).xreplace(point) > 0 for value in values)
        )

    signs = {factor: sp.sign(factor.xreplace(start)) for factor in factors}
    if is_inside(start):
        return start
    draw = random.Random(0)
    leaning = {symbol: -1 if start[symbol] == limits[symbol][1] else 1 for symbol in start}
    for attempt in range(3000):
        reach = sp.Rational(1, 1000 * 4 ** (attempt % 30))
        point = {}
        for symbol, value in start.items():
            free = value not in limits[symbol] and (value != 0 or attempt % 4 == 3)
            sign = draw.choice((-1, 1)) if free else leaning[symbol]
            point[symbol] = value + sign * draw.randint(1, 500) * reach
        if is_inside(point):
            return point
    raise ModelError(
        "no values near the start make every probability positive; choose another start.",
        Place("parameters", 0, "start"),
    )


def _interval(symbol: sp.Symbol, factors: Sequence[sp.Expr], inside: sp.Rational) -> Interval:
    roots = [root for f in factors if f.free_symbols == {symbol} for root in real_roots(f)]
    return (
        max((root for root in roots if root < inside), default=-sp.oo),
        min((root for root in roots if root > inside), default=sp.oo),
    )


def _overlap(first: Interval, second: Interval) -> Interval:
    return max(first[0], second[0]), min(first[1], second[1])


def _narrowed(
    intervals: Mapping[sp.Symbol, Interval], joint: Sequence[sp.Expr]
) -> dict[sp.Symbol, Interval]:
    """The intervals, cut down to what the affine joint constraints leave."""
    affine = [factor for factor in joint if degree(factor) == 1]
    tied = [symbol for symbol in intervals if any(factor.has(symbol) for factor in affine)]
    ends = [end for s in tied for end in (s - intervals[s][0], intervals[s][1] - s)]
    rows = {
        tuple(map(as_fraction, (*map(row.coeff, tied), row.as_independent(*tied, as_Add=True)[0])))
        for row in (*affine, *ends)
        if not row.has(sp.oo, -sp.oo)
    }
    narrowed = dict(intervals)
    for index, symbol in enumerate(tied):
        for row in _eliminate_others(rows, index):
            end = sp.Rational(-row[-1] / row[index])
            cut = (end, sp.oo) if row[index] > 0 else (-sp.oo, end)
            narrowed[symbol] = _overlap(narrowed[symbol], cut)
    return narrowed


def _eliminate_others(rows: set[tuple[Fraction, ...]], kept: int) -> list[tuple[Fraction, ...]]:
    """Fourier-Motzkin. Dropping inequalities past the cap can only widen the answer."""
    for other in range(len(next(iter(rows))) - 1):
        if other != kept:
            rising = [row for row in rows if row[other] > 0]
            falling = [row for row in rows if row[other] < 0]
            combined = {
                tuple(a / up[other] - b / down[other] for a, b in zip(up, down, strict=True))
                for up, down in pairs(rising, falling)
            }
            rows = {row for row in rows if not row[other]} | set(
                sorted(combined)[:MOST_INEQUALITIES]
            )
    return [row for row in rows if row[kept]]
