"""Real algebraic numbers, held exactly, so that signs and order are found with no tolerance."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, cmp_to_key, lru_cache
from itertools import pairwise

import sympy as sp

from engine.symbolic.algebra.region import Interval

HIGHEST_FACTORED = 40
SURD_BITS = 400
T = sp.Symbol("t")


def _sign(value: Fraction | int) -> int:
    return (value > 0) - (value < 0)


@lru_cache(maxsize=256)
def _coefficients(polynomial: sp.Poly) -> list[int]:
    return [int(c) for c in polynomial.clear_denoms()[1].all_coeffs()]


def _scaled_value(polynomial: sp.Poly, at: Fraction) -> tuple[int, int]:
    """A numerator and denominator of its value, once its coefficients are made whole."""
    value, power = 0, 1
    for coefficient in _coefficients(polynomial):
        value, power = value * at.numerator + coefficient * power, power * at.denominator
    return value, power // at.denominator


def sign_at(polynomial: sp.Poly, at: Fraction) -> int:
    return _sign(_scaled_value(polynomial, at)[0])


@dataclass(eq=False)
class Real:
    """The one root of a square-free `polynomial` from `low` to `high`, which close in as needed.

    Neither bound is a root, unless they are equal.
    """

    polynomial: sp.Poly
    low: Fraction
    high: Fraction

    @classmethod
    def of(cls, value: sp.Expr | Fraction) -> "Real":
        if isinstance(value, Fraction) or value.is_Rational:
            exact = Fraction(value.numerator, value.denominator)
            return cls(sp.Poly([exact.denominator, -exact.numerator], T), exact, exact)
        return _irrational(value)

    def halve(self, times: int = 1) -> None:
        below = sign_at(self.polynomial, self.low)
        for _ in range(times * (self.low < self.high)):
            middle = (self.low + self.high) / 2
            sign = sign_at(self.polynomial, middle)
            if not sign:
                self.low = self.high = middle
                return
            self.low, self.high = (middle, self.high) if sign == below else (self.low, middle)

    def approximation(self, bits: int = 200) -> Fraction:
        while (self.high - self.low) * 2**bits > min(abs(self.low), abs(self.high)):
            self.halve(16)
        return self.low

    def __float__(self) -> float:
        return float(self.approximation(70))

    @cached_property
    def expression(self) -> sp.Expr | None:
        """As a fraction or quadratic surd, if it is one."""
        if self.low == self.high:
            return sp.Rational(self.low)
        if self.polynomial.degree() > 2:
            return None
        a, b, c = _coefficients(self.polynomial)
        side = self.sign_of(self.polynomial.diff())
        return sp.together((-b + side * sp.sqrt(b * b - 4 * a * c)) / (2 * a))

    def is_root_of(self, polynomial: sp.Poly) -> bool:
        if self.low == self.high:
            return not sign_at(polynomial, self.low)
        common = self.polynomial.gcd(sp.Poly(polynomial.all_coeffs(), T))
        return sign_at(common, self.low) != sign_at(common, self.high)

    def sign_of(self, polynomial: sp.Poly) -> int:
        if self.low < self.high and self.is_root_of(polynomial):
            return 0
        while self.low < self.high:
            reach, steepest = int(max(abs(self.low), abs(self.high))) + 1, 0
            for power, coefficient in enumerate(reversed(_coefficients(polynomial))):
                steepest += power * abs(coefficient) * reach ** max(power - 1, 0)
            top, bottom = _scaled_value(polynomial, self.low)
            if abs(top) > steepest * bottom * (self.high - self.low):
                break
            self.halve(16)
        return sign_at(polynomial, self.low)

    def compare(self, other: "Real") -> int:
        """The sign of this number less the other. Unequal numbers are left with bounds apart."""
        if self is other:
            return 0
        shared = None
        while self.low <= other.high and other.low <= self.high:
            shared = self.is_root_of(other.polynomial) if shared is None else shared
            if shared and other.low <= self.low and self.high <= other.high:
                return 0
            if shared and other.is_root_of(self.polynomial) and other.low == other.high:
                return 0
            self.halve()
            if not shared:
                other.halve()
        return _sign(self.low - other.low)


@lru_cache(maxsize=64)
def _irrational(value: sp.Expr) -> Real:
    near = Fraction(str(sp.Rational(value.evalf(120))))
    conjugates = roots(sp.minimal_polynomial(value, T, polys=True), (None, None))
    return min(conjugates, key=lambda root: abs(root.approximation(380) - near))


# A closed interval, in which None is an infinite end.
Range = tuple[Real | None, Real | None]


@lru_cache(maxsize=64)
def exact_range(interval: Interval) -> Range:
    low, high = (Real.of(end) if end.is_finite else None for end in interval)
    return low, high


def roots(polynomial: sp.Poly, within: Range) -> list[Real]:
    """The distinct real roots, in order. The zero polynomial is given none."""
    low, high = within
    polynomial = sp.Poly(polynomial.all_coeffs(), T)
    small, found = polynomial.degree() <= HIGHEST_FACTORED, []
    for factor, _ in (polynomial.factor_list() if small else polynomial.sqf_list())[1]:
        if factor.degree() == 1:
            found.append(Real.of(-factor.nth(0) / factor.nth(1)))
            continue
        if factor.degree() == 2 and small:
            found += _surds(factor)
            continue
        for box in factor.intervals(sqf=True, fast=True):
            ends = [Real.of(end) for end in box]
            own = factor
            for end in ends * (box[0] != box[1]):
                own = own.quo(end.polynomial) if end.is_root_of(own) else own
            found.append(Real(own, ends[0].low, ends[1].low))
    found = [
        root
        for root in found
        if (low is None or root.compare(low) >= 0) and (high is None or root.compare(high) <= 0)
    ]
    return sorted(found, key=cmp_to_key(Real.compare))


def _surds(quadratic: sp.Poly) -> list[Real]:
    """The roots of an irreducible quadratic, already with close bounds."""
    a, b, c = _coefficients(quadratic)
    if (square := b * b - 4 * a * c) < 0:
        return []
    below = math.isqrt(square << 2 * SURD_BITS)
    ends = [Fraction(below + step, 1 << SURD_BITS) for step in (0, 1)]
    return [
        Real(quadratic, *sorted((side * end - b) / (2 * a) for end in ends)) for side in (-1, 1)
    ]


def inner_roots(polynomial: sp.Poly, within: Range) -> list[Real]:
    ends = [end for end in within if end]
    return [root for root in roots(polynomial, within) if all(map(root.compare, ends))]


def between(low: Real | None, high: Real | None) -> Fraction:
    """A fraction strictly between two unequal numbers."""
    if low and high:
        low.compare(high)
        return (low.high + high.low) / 2
    if low:
        return low.high + 1 + abs(low.high)
    return high.low - 1 - abs(high.low) if high else Fraction(0)


def signs(polynomial: sp.Poly, within: Range) -> list[int]:
    """Its sign on each stretch between its roots, from left to right."""
    cuts = [within[0], *inner_roots(polynomial, within), within[1]]
    return [sign_at(polynomial, between(*pair)) for pair in pairwise(cuts)]


def polynomials(value: sp.Expr, symbol: sp.Symbol) -> tuple[sp.Poly, sp.Poly]:
    """The numerator and denominator of a rational function, in lowest terms."""
    ratio = sp.QQ.frac_field(symbol).from_sympy(value)
    top, bottom = (
        sp.Poly.from_dict(dict(part), symbol, domain=sp.QQ) for part in (ratio.numer, ratio.denom)
    )
    return top, bottom
