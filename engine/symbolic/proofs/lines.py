"""That one line of working follows from the line before."""

import random
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from itertools import pairwise, product
from math import prod
from typing import Any

import mpmath
import sympy as sp

from engine.symbolic.algebra.factors import is_rational, rational_function
from engine.symbolic.algebra.families import Distribution, X
from engine.symbolic.algebra.functions import slope
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.text import is_longer
from engine.symbolic.proofs.statements import parted
from engine.symbolic.results import Check

# Bringing more parts than this over one denominator can take seconds.
LONGEST_EXACT = 600
MOST_DENOMINATORS = 5
POINTS = 3
DIGITS = 120
ORDER: tuple[Check, ...] = ("exact", "numerical", "given", "failed")
MOST_SUMMED = 2000
TAILS = {
    "choose": mpmath.binomial,
    "normal_hazard": lambda z: mpmath.npdf(z) / mpmath.ncdf(-z),
    "log_poisson_tail": lambda c, rate: (
        mpmath.log(mpmath.gammainc(c + 1, 0, rate, True)) if c >= 0 else 0
    ),
    "log_binomial_tail": lambda c, n, p: (
        mpmath.log(mpmath.betainc(c + 1, n - c, 0, p, True)) if c >= 0 else 0
    ),
}


def weakest(checks: Iterable[Check]) -> Check:
    return max(checks, key=ORDER.index, default="exact")


def equal(first: sp.Expr, second: sp.Expr) -> Check:
    """Exactly if the difference is identically 0, or numerically at some random points."""
    gap = first - second
    if gap == 0 or _is_identically_zero(gap):
        return "exact"
    first, second = (parted(sp.S(side)) for side in (first, second))
    if first - second != gap and _is_identically_zero(first - second):
        return "exact"
    draw, symbols = random.Random(0), sorted(gap.free_symbols, key=str)
    for _ in range(POINTS):
        at = {symbol: sp.Float(draw.uniform(0.1, 0.9), DIGITS) for symbol in symbols}
        one, other = (side.xreplace(at).evalf(DIGITS) for side in (first, second))
        if not agree(one, other, 1e-20):
            return "failed"
    return "numerical"


def _is_identically_zero(gap: sp.Expr) -> bool:
    """False too if finding out could take long."""
    if is_longer(gap, LONGEST_EXACT):
        return False
    below = {p.base for p in gap.atoms(sp.Pow) if p.base.is_Add and p.exp.is_negative}
    if not below or not is_rational(gap):
        return len(below) <= 2 and vanishes(gap)
    # Most lines only regroup terms, which shows with a letter for each denominator.
    letters = {base: sp.Dummy() for base in below}
    if not rational_function(
        gap.replace(
            lambda p: p.is_Pow and p.exp < 0 and p.base in below,
            lambda p: letters[p.base] ** -p.exp,
        )
    ):
        return True
    return len(below) <= MOST_DENOMINATORS and not rational_function(gap)


def agree(first: sp.Expr | float, second: sp.Expr | float, tolerance: float) -> bool:
    try:
        gap, size = abs(complex(first - second)), abs(complex(first)) + abs(complex(second))
    except TypeError:
        return False  # A function in it has no numerical value.
    return gap <= tolerance * size + 1e-30 < float("inf")


def equal_but_for_a_constant(
    first: sp.Expr, second: sp.Expr, unknowns: Collection[sp.Symbol]
) -> Check:
    first, second = (side.replace(sp.log, _logarithm) for side in (first, second))
    return weakest(equal(slope(first, symbol), slope(second, symbol)) for symbol in unknowns)


def is_slope(claimed: sp.Expr, value: sp.Expr, symbol: sp.Symbol) -> Check:
    """By SymPy's own differentiation, which did not find it."""
    return equal(claimed, sp.diff(value, symbol))


def equal_products(first: sp.Expr, second: sp.Expr) -> Check:
    """Of positive factors, which may have any powers."""
    return equal(_logarithm(first), _logarithm(second))


def _logarithm(value: sp.Expr) -> sp.Expr:
    if value.is_Mul:
        return sp.Add(*map(_logarithm, value.args))
    if isinstance(value, sp.exp):
        return value.args[0]
    if value.is_Pow:
        return value.exp * _logarithm(value.base)
    return sp.log(value)


def is_integral(integral: sp.Integral, value: sp.Expr) -> Check:
    """By the fundamental theorem: its slope in the upper end, and its value at the lower."""
    ((variable, low, high),) = integral.limits
    rises = equal(sp.diff(value, high), integral.function.xreplace({variable: high}))
    return weakest([rises, equal(value.xreplace({high: low}), sp.S.Zero)])


def is_tail_mean(law: Distribution, at: Mapping[sp.Symbol, sp.Expr]) -> Check:
    """Against the sum or integral that defines it, at those parameters and two cut-offs."""
    at = {symbol: sp.Float(value, 20) for symbol, value in at.items()}
    # SymPy would write a binomial coefficient with the factorial of its trials in full.
    choose = sp.Function("choose")
    density, claimed = (
        sp.lambdify(X, value.xreplace(at).replace(sp.binomial, choose), [TAILS, "mpmath"])
        for value in (law.density, law.tail_mean)
    )
    mean, spread = (float(value.xreplace(at)) for value in (law.mean, law.deviation))
    for cut in (mean - spread / 2, mean + spread / 2):
        if law.support.discrete:
            cut = min(max(int(cut), law.support.lowest), law.support.highest - 1)
            last = int(min(law.support.highest, cut + 40 * spread + 40))
            if last - cut > MOST_SUMMED:
                return "given"
            values = list(map(mpmath.mpf, range(int(cut) + 1, last + 1)))
            masses = list(map(density, values))
            found = mpmath.fdot(values, masses) / sum(masses)
        else:
            ends = [cut, cut + 4 * spread, cut + 40 * spread]
            top, bottom = (
                mpmath.quad(lambda x, k=k: x**k * density(x), ends, method="gauss-legendre")
                for k in (1, 0)
            )
            found = top / bottom
        if not agree(found - cut, claimed(mpmath.mpf(cut)) - cut, 1e-6):
            return "failed"
    return "numerical"


@cache
def of_forward_backward(states: int = 2, rows: int = 4) -> tuple[Check, ...]:
    """The two recursions, and the chances of a state and of a move, against sums over all paths."""
    own = range(states)
    names = [f"s{j}" for j in own] + [f"g{j}{k}" for j in own for k in own]
    ring, *symbols = sp.ring(names + [f"f{i}{j}" for i in range(rows) for j in own], sp.ZZ)
    p = dict(zip(map(str, symbols), symbols, strict=True))

    def paths(first: int, last: int, fixed: dict[int, int], opening: bool = True) -> Any:
        """Of the rows from first to last; without `opening`, given the state in the first."""
        whole = ring.zero
        for path in product(own, repeat=last - first + 1):
            if all(path[row - first] == state for row, state in fixed.items()):
                steps = enumerate(pairwise(path), first + 1)
                head = p[f"s{path[0]}"] * p[f"f0{path[0]}"] if opening else ring.one
                whole += prod((p[f"g{j}{k}"] * p[f"f{i}{k}"] for i, (j, k) in steps), start=head)
        return whole

    alpha, beta = (
        [
            [paths(0, i, {i: j}) if ahead else paths(i, rows - 1, {i: j}, False) for j in own]
            for i in range(rows)
        ]
        for ahead in (True, False)
    )
    places = list(product(range(rows - 1), own))
    move = {(i, j, k): p[f"g{j}{k}"] * p[f"f{i + 1}{k}"] for i, j in places for k in own}
    holds = (
        all(alpha[i + 1][k] == sum(alpha[i][j] * move[i, j, k] for j in own) for i, k in places),
        all(beta[i][j] == sum(move[i, j, k] * beta[i + 1][k] for k in own) for i, j in places),
        all(paths(0, rows - 1, {i: j}) == alpha[i][j] * beta[i][j] for i, j in places),
        all(
            paths(0, rows - 1, {i: j, i + 1: k}) == alpha[i][j] * m * beta[i + 1][k]
            for (i, j, k), m in move.items()
        ),
    )
    return tuple("exact" if each else "failed" for each in holds)
