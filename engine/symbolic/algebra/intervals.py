"""Interval arithmetic: an enclosure of an expression's value, with all rounding outward."""

import math
import operator
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy as sp
from mpmath.ctx_iv import MPIntervalContext

IV = MPIntervalContext()
IV.prec = 400
LARGEST_EXPONENT = 10**18


class UndefinedError(ArithmeticError):
    """The expression has no real value there, or none that can be enclosed."""


def span(low: Fraction, high: Fraction) -> Any:
    first, last = (IV.mpf(end.numerator) / end.denominator for end in (low, high))
    return IV.mpf([first.a, last.b])


def enclose(value: sp.Expr, at: Mapping[sp.Symbol, Any]) -> Any:
    """`at` gives each symbol an interval."""
    known: dict[sp.Expr, Any] = dict(at)

    def walk(part: sp.Expr) -> Any:
        if part not in known:
            result = _apply(part, [walk(argument) for argument in part.args])
            if not isinstance(result, IV.mpf) or not abs(result) < math.inf:
                raise UndefinedError
            known[part] = result
        return known[part]

    return walk(value)


def _apply(part: sp.Expr, arguments: list[Any]) -> Any:
    if part.is_Rational:
        return IV.mpf(part.p) / part.q
    if part.is_Add or part.is_Mul:
        return reduce(operator.add if part.is_Add else operator.mul, arguments)
    if part in (sp.pi, sp.E):
        return +IV.pi if part is sp.pi else +IV.e
    if not arguments or not abs(arguments[-1]) < math.inf:
        raise UndefinedError
    first, last = arguments[0], arguments[-1]
    if (part.is_Pow or part.func is sp.exp) and not abs(last) < LARGEST_EXPONENT:
        raise UndefinedError
    if part.is_Pow and (part.exp.is_Integer or first > 0):
        return first ** (int(part.exp) if part.exp.is_Integer else last)
    if part.is_Pow and first >= 0 and last > 0:
        return IV.mpf([0, (first.b**last).b if first.b else 0])
    if part.func is sp.exp:
        return IV.exp(first)
    if part.func is sp.Abs:
        return abs(first)
    if part.func is sp.log and first > 0:
        return IV.log(first)
    if part.func is sp.factorial and first > -1:
        return IV.gamma(first + 1)
    if part.func is sp.binomial and last > -1 and first - last > -1:
        return IV.gamma(first + 1) / (IV.gamma(last + 1) * IV.gamma(first - last + 1))
    raise UndefinedError
