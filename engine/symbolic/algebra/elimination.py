"""Score equations as polynomials, and their solution by eliminating one unknown at a time."""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from engine.symbolic.algebra.factors import rational_function
from engine.symbolic.algebra.identities import grouped
from engine.symbolic.algebra.region import Region

MOST_TERMS = 150


def score_equation(
    q: sp.Expr, symbol: sp.Symbol, unknowns: Sequence[sp.Symbol]
) -> tuple[sp.Expr, sp.Expr]:
    """∂Q/∂symbol as a polynomial times a rational function that is free of the statistics."""
    slopes: dict[sp.Expr, sp.Expr] = defaultdict(int)
    statistics = q.free_symbols - set(unknowns)
    for term in sp.Add.make_args(q.diff(symbol)):
        fixed, varying = term.as_independent(*statistics, as_Add=False)
        for part in sp.Add.make_args(sp.expand(varying)):
            coefficient, monomial = part.as_independent(*statistics, as_Add=False)
            slopes[monomial] += fixed * coefficient
    ratios = {monomial: rational_function(slope, unknowns) for monomial, slope in slopes.items()}
    below = reduce(lambda a, b: a.lcm(b), (ratio.denom for ratio in ratios.values()))
    tops = {monomial: r.numer * below.quo(r.denom) for monomial, r in ratios.items()}
    shared = reduce(lambda a, b: a.gcd(b), tops.values())
    if not shared:
        return sp.S.Zero, sp.S.One
    equation = sp.Add(*(monomial * top.quo(shared).as_expr() for monomial, top in tops.items()))
    content, equation = sp.expand(equation).as_content_primitive()
    return equation, content * shared.as_expr() / below.as_expr()


def eliminate(q: sp.Expr, unknowns: Sequence[sp.Symbol], region: Region) -> tuple[sp.Expr, ...]:
    """The one stationary point of Q, if elimination finds it and it is a maximum; else nothing."""
    equations, commons = zip(*(score_equation(q, s, unknowns) for s in unknowns), strict=True)
    if not all(region.keeps_sign(common, region.intervals) for common in commons):
        return ()
    field = sp.QQ.frac_field(*unknowns, *sorted(q.free_symbols - set(unknowns), key=str))
    left = [field.from_sympy(equation).numer for equation in equations]
    solved: list[tuple[int, int, Any]] = []
    while left:
        choice = _next_unknown(left, [region.intervals[s][0] >= 0 for s in unknowns])
        if choice is None:
            return ()
        equation, index, power = choice
        left.remove(equation)
        value = -field.field(equation.coeff_wrt(index, 0)) / equation.coeff_wrt(index, power)
        solved.append((index, power, value))
        left = [
            _essential(_put(other, index, power, value).numer, len(unknowns), value.denom)
            for other in left
        ]
    values: dict[int, tuple[int, Any]] = {}
    for index, power, value in reversed(solved):
        for other, known in values.items():
            if any(e[other] % known[0] for p in (value.numer, value.denom) for e in p.monoms()):
                return ()
            value = _put(value.numer, other, *known) / _put(value.denom, other, *known)
        values[index] = power, value
    solution = tuple(_expression(*values[index]) for index in range(len(unknowns)))
    return solution if _is_maximum(q, dict(zip(unknowns, solution, strict=True)), region) else ()


def _next_unknown(equations: list[Any], positive: Sequence[bool]) -> tuple[Any, int, int] | None:
    """An equation that is linear in one unknown, or in the square of a positive one."""
    if any(not 0 < len(equation) <= MOST_TERMS for equation in equations):
        return None
    options = []
    for equation in equations:
        present = [index for index in range(len(positive)) if equation.degree(index) > 0]
        for index in present:
            power = equation.degree(index)
            even = all(e[index] % 2 == 0 for other in equations for e in other.monoms())
            if power == 1 or (power == 2 and even and positive[index]):
                options.append(((len(present), power, len(equation)), (equation, index, power)))
    return min(options, key=lambda option: option[0])[1] if options else None


def _put(polynomial: Any, index: int, power: int, value: Any) -> Any:
    """The polynomial with unknown^power replaced by `value`."""
    top = max(polynomial.degree(index), 0) // power
    terms = (
        polynomial.coeff_wrt(index, k * power)
        * (value.numer**k if k else 1)
        * value.denom ** (top - k)
        for k in range(top + 1)
    )
    return value.field(sum(terms)) / value.denom**top


def _essential(polynomial: Any, unknowns: int, divisor: Any) -> Any:
    """Without the factors that are free of the statistics, or that `divisor` brought in."""
    if not polynomial:
        return polynomial
    parts: dict[tuple[int, ...], dict[tuple[int, ...], Any]] = defaultdict(dict)
    for powers, coefficient in polynomial.terms():
        parts[powers[unknowns:]][powers[:unknowns] + (0,) * (len(powers) - unknowns)] = coefficient
    shared = reduce(lambda a, b: a.gcd(b), map(polynomial.ring.from_dict, parts.values()))
    polynomial = polynomial.quo(shared)
    return polynomial.quo(polynomial.gcd(divisor))


def _expression(power: int, value: Any) -> sp.Expr:
    top, bottom = (sp.factor_terms(grouped(part.as_expr())) for part in (value.numer, value.denom))
    return (top / bottom) ** sp.Rational(1, power)


def _is_maximum(q: sp.Expr, solution: dict[sp.Symbol, sp.Expr], region: Region) -> bool:
    """Whether Q curves down at the solution, for each of some statistics that put it in range."""
    draw, unknowns, seen = random.Random(0), list(solution), 0
    hessian = sp.hessian(q, unknowns)
    for _ in range(60):
        at = {
            s: sp.Float(10 ** draw.uniform(0, 2))
            for s in sorted(q.free_symbols - set(unknowns), key=str)
        }
        at |= {symbol: value.xreplace(at) for symbol, value in solution.items()}
        if all(v.is_real for v in at.values()) and all(
            c.xreplace(at) > 0 for c in region.constraints(unknowns)
        ):
            if np.linalg.eigvalsh(np.array(hessian.xreplace(at), float))[-1] >= 0:
                return False
            seen += 1
        if seen == 3:
            break
    return seen > 0
