"""Exact facts about a rational map of one parameter, from the real roots of polynomials."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import sympy as sp

from engine.symbolic.algebra.region import Interval, as_rational

WIDTH = sp.Rational(1, 10**50)
HIGHEST_FACTORED = 40
HIGHEST_DEGREE_FOR_CYCLES = 10


@dataclass(frozen=True)
class Root:
    """`value` is exact if its factor `polynomial` has degree 1 or 2; else within 1e-50."""

    value: sp.Expr
    polynomial: sp.Poly


def roots_in(polynomial: sp.Poly, interval: Interval) -> list[Root]:
    """The distinct real roots in the closed interval, in order."""
    low, high = map(as_rational, interval)
    ends = [end if end.is_finite else None for end in (low - WIDTH, high + WIDTH)]
    small = polynomial.degree() <= HIGHEST_FACTORED
    roots = []
    for factor, _ in (polynomial.factor_list() if small else polynomial.sqf_list())[1]:
        if factor.degree() <= 2:
            values = [root for root in sp.roots(factor) if root.is_real]
        else:
            boxes = factor.intervals(inf=ends[0], sup=ends[1], sqf=True, fast=True)
            values = [_bisected(factor, *box) for box in boxes]
        inside = [v for v in values if low - WIDTH <= as_rational(v) <= high + WIDTH]
        roots += [Root(sp.together(value), factor) for value in inside]
    return sorted(roots, key=lambda root: as_rational(root.value))


def _bisected(polynomial: sp.Poly, left: sp.Rational, right: sp.Rational) -> sp.Rational:
    """The one root between them. SymPy's own refinement can take minutes."""
    coefficients = [int(c) for c in polynomial.clear_denoms()[1].all_coeffs()]

    def sign(at: sp.Rational) -> int:
        value, power = 0, 1
        for coefficient in coefficients:
            value, power = value * at.p + coefficient * power, power * at.q
        return (value > 0) - (value < 0)

    before = sign(left) or sp.sign(polynomial.diff().eval(left))
    while right - left > WIDTH:
        middle = (left + right) / 2
        left, right = (middle, right) if sign(middle) == before else (left, middle)
    return right


def signs(polynomial: sp.Poly, interval: Interval) -> list[int]:
    """Its sign on each stretch between its roots, from left to right."""
    low, high = map(as_rational, interval)
    roots = [as_rational(root.value) for root in roots_in(polynomial, interval)]
    cuts = [low, *(root for root in roots if low + WIDTH < root < high - WIDTH), high]
    return [int(sp.sign(polynomial.eval(between(*pair)))) for pair in pairwise(cuts)]


def between(low: sp.Expr, high: sp.Expr) -> sp.Rational:
    if low.is_finite and high.is_finite:
        return (low + high) / 2
    return (
        low + 1 + abs(low)
        if low.is_finite
        else high - 1 - abs(high)
        if high.is_finite
        else sp.S.Zero
    )


@dataclass(frozen=True)
class Proof:
    """Why every start converges; or, with no `route`, the `obstacle` to showing it."""

    route: Literal["increasing", "no 2-cycles"] | None = None
    obstacle: str = ""


@dataclass(frozen=True)
class RationalMap:
    top: sp.Poly
    bottom: sp.Poly

    @classmethod
    def of(cls, value: sp.Expr, symbol: sp.Symbol) -> "RationalMap":
        return cls(*(sp.Poly(part, symbol, domain=sp.QQ) for part in sp.fraction(value)))

    @property
    def movement(self) -> sp.Poly:
        """The numerator of M(t) - t."""
        return self.top - self.bottom * self.top.gen

    @property
    def slope(self) -> sp.Poly:
        """The numerator of M'(t), over a square."""
        return self.top.diff() * self.bottom - self.top * self.bottom.diff()

    def leaves(self, interval: Interval) -> bool:
        """Whether the map takes some point of the interval outside it."""
        low, high = map(as_rational, interval)
        gaps = [self.top - self.bottom * low] if low.is_finite else []
        gaps += [self.bottom * high - self.top] if high.is_finite else []
        side = signs(self.bottom, interval)[0]
        return any(-1 in signs(gap * side, interval) for gap in gaps)

    def convergence(self, interval: Interval) -> Proof:
        """Of the map clipped to the interval."""
        if roots_in(self.bottom, interval):
            return Proof(obstacle="the map has a pole in the valid range or at its end")
        moves = signs(self.movement * signs(self.bottom, interval)[0], interval)
        if (interval[0].is_infinite and moves[0] < 0) or (
            interval[1].is_infinite and moves[-1] > 0
        ):
            return Proof(obstacle="far starts move further out, without end")
        if -1 not in signs(self.slope, interval):
            return Proof("increasing")
        bounded = all(end.is_finite for end in interval)
        degree = max(self.top.degree(), self.bottom.degree())
        if not bounded or degree > HIGHEST_DEGREE_FOR_CYCLES or self.leaves(interval):
            return Proof(obstacle="the map is not increasing, and 2-cycles could not be ruled out")
        if self._has_two_cycle(interval):
            return Proof(obstacle="the formula has a 2-cycle")
        return Proof("no 2-cycles")

    def _has_two_cycle(self, interval: Interval) -> bool:
        degree = max(self.top.degree(), self.bottom.degree())
        twice = RationalMap(
            *(
                part.transform(self.top, self.bottom) * self.bottom ** (degree - part.degree())
                for part in (self.top, self.bottom)
            )
        )
        if twice.movement.is_zero:
            return True
        cycles = twice.movement.sqf_part()
        return bool(roots_in(cycles.quo(cycles.gcd(self.movement)), interval))
