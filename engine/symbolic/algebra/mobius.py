"""The k-th iterate of t → (a·t + b) / (c·t + d), and of its kin in several parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import sympy as sp

from engine.symbolic.algebra.em_map import is_reduced
from engine.symbolic.algebra.factors import factorise, is_rational, product, rational_function
from engine.symbolic.algebra.identities import vanishes

Kind = Literal["constant", "identity", "shift", "affine", "parabolic", "two fixed points"]
K = sp.Symbol("k", integer=True, nonnegative=True)
START, POWER = sp.symbols("start power")
# Named so that SymPy's alphabetical order is the usual one.
FIXED, OTHER, RATE, BEND = sp.symbols("u_fixed v_other w_rate a_bend")
MOST_COUPLED = 6


@dataclass(frozen=True)
class Mobius:
    """`fixed` attracts if any point does, at `rate`; `other` is the second fixed point, if any.

    About `fixed`, one step takes an error e to rate·e / (1 + bend·e).
    """

    symbol: sp.Symbol
    value: sp.Expr
    kind: Kind
    fixed: sp.Expr = sp.nan
    rate: sp.Expr = sp.S.One
    bend: sp.Expr = sp.S.Zero
    other: sp.Expr = sp.nan

    def iterate(self, start: sp.Expr, power: sp.Expr = POWER, k: sp.Expr = K) -> sp.Expr:
        """After k steps (at least one, for a constant), where `power` stands for rate^k."""
        error = start - self.fixed
        match self.kind:
            case "constant":
                return self.fixed
            case "identity" | "shift":
                return start + k * (self.value - self.symbol)
            case "affine":
                return self.fixed + error * power
            case "parabolic":
                return self.fixed + error / (1 + self.bend * error * k)
        away = start - self.other
        return (self.fixed * away - self.other * error * power) / (away - error * power)

    @property
    def lettered(self) -> "Mobius":
        """With a letter for each of its numbers."""
        return replace(self, fixed=FIXED, other=OTHER, rate=RATE, bend=BEND)

    def written_out(self, start: sp.Rational) -> sp.Expr:
        """The k-th iterate from a number, over whole numbers where there is no surd."""
        value = self.iterate(start)
        if self.kind in ("affine", "two fixed points") and self.rate.is_Rational:
            up, down = sp.Dummy(), sp.Dummy()
            ratio = rational_function(value.xreplace({POWER: up / down}), (down, up))
            top, bottom = ratio.numer.as_expr(), ratio.denom.as_expr()
            if bottom.is_Add:
                powers = {up: sp.Integer(self.rate.p) ** K, down: sp.Integer(self.rate.q) ** K}
                return sp.factor_terms(top.xreplace(powers)) / bottom.xreplace(powers)
        elif self.kind == "two fixed points":
            if start in (self.fixed, self.other):
                return start
            lean = plain_surd((start - self.fixed) / (start - self.other))
            value = (self.fixed - plain_surd(self.other * lean) * POWER) / (1 - lean * POWER)
        return value.xreplace({POWER: self.rate**K})


def plain_surd(value: sp.Expr) -> sp.Expr:
    """A number in the form (a + b·√d) / c."""
    if value.free_symbols or value.is_Rational:
        return value
    return sp.together(sp.expand(sp.radsimp(value)))


def neat(value: sp.Expr) -> sp.Expr:
    if value.free_symbols and is_rational(value):
        constant, powers = factorise(value)
        return product(constant, powers)
    return plain_surd(value)


def mobius(value: sp.Expr, symbol: sp.Symbol, data: Mapping[sp.Symbol, sp.Expr]) -> Mobius | None:
    """`data` gives any other symbols their values, which decide the fixed point that attracts."""
    if not value.has(symbol):
        return Mobius(symbol, value, "constant", value, sp.S.Zero)
    if not is_reduced(value):
        return None
    top, bottom = (sp.Poly(part, symbol) for part in sp.fraction(value))
    if max(top.degree(), bottom.degree()) > 1:
        return None
    a, b, c, d = top.nth(1), top.nth(0), bottom.nth(1), bottom.nth(0)
    if c == 0 and a == d:
        return Mobius(symbol, value, "shift" if b else "identity")
    if c == 0:
        return Mobius(symbol, value, "affine", neat(b / (d - a)), neat(a / d))
    root = _square_root((a - d) ** 2 + sp.factor_terms(4 * b * c))
    if root == 0:
        return Mobius(
            symbol, value, "parabolic", neat((a - d) / (2 * c)), bend=neat(2 * c / (a + d))
        )
    side = (root * (a + d)).xreplace(data)
    if not side.is_real or side == 0:
        return None
    root *= sp.sign(side)
    fixed, other = (neat((a - d + sign * root) / (2 * c)) for sign in (1, -1))
    rate, bend = (neat(top / (a + d + root)) for top in (a + d - root, 2 * c))
    return Mobius(symbol, value, "two fixed points", fixed, rate, bend, other)


def _square_root(square: sp.Expr) -> sp.Expr:
    constant, powers = factorise(sp.expand(square))
    odd = sp.Mul(*(factor for factor, power in powers.items() if power % 2))
    whole = sp.Mul(*(factor ** (power // 2) for factor, power in powers.items()))
    return sp.sqrt(square) if whole == 1 and odd != 1 else whole * sp.sqrt(constant * odd)


def projective_iterate(
    maps: Mapping[sp.Symbol, sp.Expr], start: Mapping[sp.Symbol, sp.Rational]
) -> tuple[sp.Expr, ...]:
    """The iterate for k ≥ 1 of affine maps over one affine denominator; else nothing.

    Such a map is a matrix acting on (θ, 1), so the first iterate is split into its eigenvectors.
    """
    matrix = _matrix(maps)
    if matrix is None:
        return ()
    first = matrix * sp.Matrix([*(start[symbol] for symbol in maps), 1])
    factors = [f for f, _ in matrix.charpoly().factor_list()[1]]
    if any(factor.degree() > 2 for factor in factors):
        return ()
    values = [root for factor in factors for root in sp.roots(factor) if root != 0]
    parts = [_eigenvector(matrix, first, value, values) for value in values]
    if not all(v.is_real for v in values) or not all(map(vanishes, sum(parts, -first))):
        return ()
    largest = max(values, key=abs)
    *tops, bottom = sum(
        (
            (part / value).applyfunc(plain_surd) * plain_surd(value / largest) ** K
            for part, value in zip(parts, values, strict=True)
        ),
        0 * first,
    )
    return tuple(top / bottom for top in tops)


def _matrix(maps: Mapping[sp.Symbol, sp.Expr]) -> sp.Matrix | None:
    if len(maps) > MOST_COUPLED or not all(map(is_rational, maps.values())):
        return None
    divisors = {p.base for value in maps.values() for p in value.atoms(sp.Pow) if p.exp < 0}
    if len(divisors) > 4:
        return None
    ratios = [rational_function(value, maps) for value in maps.values()]
    below = max((ratio.denom for ratio in ratios), key=lambda polynomial: not polynomial.is_ground)
    rows = [*(ratio * below for ratio in ratios), ratios[0].field(below)]
    if not all(row.denom.is_ground and row.numer.is_linear for row in rows):
        return None
    origin = dict.fromkeys(maps, sp.S.Zero)
    forms = [sp.expand(row.as_expr()) for row in rows]
    return sp.Matrix([[*map(form.coeff, maps), form.xreplace(origin)] for form in forms])


def _eigenvector(
    matrix: sp.Matrix, vector: sp.Matrix, value: sp.Expr, values: Sequence[sp.Expr]
) -> sp.Matrix:
    for other in values:
        if other != value:
            vector = ((matrix * vector - other * vector) / (value - other)).applyfunc(plain_surd)
    return vector
