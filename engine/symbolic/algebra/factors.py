"""Rational functions as products of irreducible polynomials."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import sympy as sp


def rational_function(value: sp.Expr, symbols: Iterable[sp.Symbol] = ()) -> Any:
    """`value` in lowest terms, by sparse arithmetic: `cancel` and `simplify` can hang."""
    generators = tuple(symbols) or sorted(value.free_symbols, key=str)
    return sp.QQ.frac_field(*generators).from_sympy(value)


def lowest_terms(value: sp.Expr) -> sp.Expr:
    return rational_function(value).as_expr() if value.free_symbols else value


@lru_cache(maxsize=4096)
def factorise(value: sp.Expr) -> tuple[sp.Rational, dict[sp.Expr, int]]:
    """A constant and each factor's power. Coefficients are coprime, and the first is positive."""
    if value.is_Rational:
        return value, {}
    if value.is_Symbol:
        return sp.S.One, {value: 1}
    if value.is_Add:
        return _factorise_sum(value)
    constant, powers = sp.S.One, Counter[sp.Expr]()
    for part in sp.Mul.make_args(value):
        base, exponent = (part, 1) if part.is_Rational else part.as_base_exp()
        scale, inner = factorise(base)
        constant *= scale**exponent
        powers.update({factor: power * int(exponent) for factor, power in inner.items()})
    return constant, {factor: power for factor, power in powers.items() if power and constant}


def _factorise_sum(value: sp.Expr) -> tuple[sp.Rational, dict[sp.Expr, int]]:
    ratio = rational_function(value)
    constant, powers = sp.S.One, {}
    for polynomial, sign in ((ratio.numer, 1), (ratio.denom, -1)):
        if polynomial.is_ground:
            scale, found = polynomial.LC, []
        elif polynomial.is_linear or _is_too_big(polynomial):
            scale, found = 1, [(polynomial, 1)]
        else:
            scale, found = polynomial.factor_list()
        for factor, power in found:
            whole = factor.monic().clear_denoms()[1]
            scale *= (factor.LC / whole.LC) ** power
            powers[whole.as_expr()] = sign * power
        constant *= sp.Rational(scale.numerator, scale.denominator) ** sign
    return constant, powers


def _is_too_big(polynomial: Any) -> bool:
    """Long polynomials in many unknowns take seconds to factor, and seldom have factors."""
    return polynomial.ring.ngens > 5 and len(polynomial) > 24


def product(constant: sp.Expr, powers: dict[sp.Expr, int]) -> sp.Expr:
    """The product, with the constant not multiplied into a lone sum."""
    rest = sp.Mul(*(factor**power for factor, power in powers.items()))
    return (
        sp.Mul(constant, rest, evaluate=False) if rest.is_Add and constant != 1 else constant * rest
    )


def degree(polynomial: sp.Expr) -> int:
    return int(sp.total_degree(polynomial))


def is_rational(value: sp.Expr) -> bool:
    return not value.atoms(sp.Function, sp.NumberSymbol) and all(
        power.exp.is_Integer for power in value.atoms(sp.Pow)
    )


def degree_bound(polynomial: sp.Expr, symbol: sp.Symbol) -> int:
    if polynomial.is_Pow:
        return (
            abs(int(polynomial.exp)) * degree_bound(polynomial.base, symbol)
            if polynomial.has(symbol)
            else 0
        )
    parts = [degree_bound(part, symbol) for part in polynomial.args]
    return max(parts) if polynomial.is_Add else sum(parts) + (polynomial == symbol)
