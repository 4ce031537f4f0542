"""That an M-step's formula maximises Q, whatever the expected counts and sums are."""

from collections import Counter
from collections.abc import Iterable, Mapping

import sympy as sp

from engine.symbolic.algebra.factors import is_rational, product, rational_function
from engine.symbolic.algebra.functions import falling_root, slope
from engine.symbolic.algebra.identities import never_negative, vanishes
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.mstep import Maximisation
from engine.symbolic.algebra.reals import between, exact_range, inner_roots, polynomials, sign_at
from engine.symbolic.algebra.region import Region

Weights = Mapping[sp.Expr, sp.Expr]


def factored_logs(logs: Iterable[tuple[sp.Expr, sp.Expr]], region: Region) -> Weights | None:
    """Σ weight·log(base) as a weight for each factor, once the factors are multiplied back."""
    weights: Counter[sp.Expr] = Counter()
    for weight, base in logs:
        constant, powers = region.factorise(base)
        if (gap := base - product(constant, powers).doit()) != 0 and not vanishes(gap):
            return None
        for factor, power in powers.items():
            weights[factor] += power * weight
    return {factor: weight for factor, weight in weights.items() if weight != 0}


def _score(model: Model, symbol: sp.Symbol) -> sp.Expr:
    weights = factored_logs((log for log in model.logs if log[1].has(symbol)), model.region)
    if weights is None:
        return sp.nan
    return sp.Add(
        slope(model.rest, symbol), *(w * slope(f, symbol) / f for f, w in weights.items())
    )


def is_proportional(model: Model, block: Maximisation) -> bool:
    """Gibbs' inequality: scaled factors that sum to 1 do best in proportion to their weights."""
    solution = dict(zip(block.parameters, block.solution, strict=True))
    logs = factored_logs((log for log in model.logs if log[1].has(*solution)), model.region) or {}
    weights = {factor: weight for factor, weight in logs.items() if factor.has(*solution)}
    shares = {factor: weight / sp.Add(*weights.values()) for factor, weight in weights.items()}
    ones = dict.fromkeys(model.statistics, sp.S.One)
    scales = {f: (share / f.xreplace(solution)).xreplace(ones) for f, share in shares.items()}
    return (
        not model.rest.has(*solution)
        and all(map(never_negative, weights.values()))
        and all(model.region.keeps_sign(factor, model.region.intervals) for factor in weights)
        and all(scale.is_Rational and scale > 0 for scale in scales.values())
        and all(vanishes(scale * f.xreplace(solution) - shares[f]) for f, scale in scales.items())
        and vanishes(sp.Add(*(scale * factor for factor, scale in scales.items())) - 1)
    )


def is_only_turn(model: Model, block: Maximisation) -> bool:
    """The score is a positive function times a line or parabola, which falls through 0 there."""
    (symbol,), (root,), coefficients = block.parameters, block.solution, block.polynomial
    if block.ends is None or len(coefficients) not in (2, 3):
        return False
    polynomial = sp.Add(*(c * symbol**power for power, c in enumerate(coefficients[::-1])))
    factor = rational_function(_score(model, symbol) / polynomial).as_expr()
    if not factor.free_symbols <= {symbol}:
        return False
    within, parts = exact_range(block.ends), polynomials(factor, symbol)
    first, last = (
        polynomial.xreplace({symbol: end})
        if end.is_finite
        else coefficients[0] * sp.sign(end) ** (len(coefficients) - 1)
        for end in block.ends
    )
    return (
        not inner_roots(parts[0] * parts[1], within)
        and sign_at(parts[0] * parts[1], between(*within)) > 0
        and never_negative(first)
        and never_negative(-last)
        and (root == falling_root(*coefficients) or vanishes(polynomial.xreplace({symbol: root})))
    )


def is_stationary(model: Model, block: Maximisation) -> bool:
    solution = dict(zip(block.parameters, block.solution, strict=True))
    scores = [_score(model, symbol).xreplace(solution) for symbol in solution]
    # Cancelling at each step keeps a long rational function short.
    return all(
        not rational_function(score)
        if score.free_symbols and is_rational(score)
        else vanishes(score)
        for score in scores
    )
