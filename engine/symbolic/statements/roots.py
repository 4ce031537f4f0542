"""Closed M-steps for one parameter that enters Q through an exponential, a logit or an angle."""

from collections.abc import Collection

import sympy as sp

from engine.symbolic.algebra.factors import is_rational
from engine.symbolic.algebra.functions import logistic, slope
from engine.symbolic.algebra.identities import never_negative
from engine.symbolic.statements.collecting import collect

MOST_OPERATIONS = 60


def only_peak(q: sp.Expr, symbol: sp.Symbol, positive: Collection[sp.Symbol]) -> sp.Expr | None:
    """Where Q is highest, if its score changes sign once. `positive` symbols are never below 0."""
    parts = collect(q, [symbol]) or {}
    if parts.keys() == {sp.cos(symbol), sp.sin(symbol)}:
        return sp.atan2(parts[sp.sin(symbol)], parts[sp.cos(symbol)])
    score, scale = slope(q, symbol), sp.Dummy()
    if sp.count_ops(score) > MOST_OPERATIONS or not q.free_symbols - {symbol} <= set(positive):
        return None
    score = score.replace(logistic, lambda odds: 1 / (1 + sp.exp(-odds)))
    exponential = score.has(sp.exp)
    score = sp.expand_power_exp(score).xreplace({symbol: sp.log(scale) if exponential else scale})
    if not is_rational(score) or not (exponential or symbol in positive):
        return None
    turning = []
    for part in sp.fraction(sp.together(score)):
        size, factors = sp.factor_list(part)
        turning += [size, *(f**k for f, k in factors if not never_negative(sp.expand(f)))]
    # What is left of the score must be b - a·scale^k, with neither a nor b negative.
    terms = collect(sp.expand(sp.Mul(*turning)), [scale]) or {}
    if len(turning) != 3 or turning[-1].has(scale) or len(terms) != 2 or sp.S.One not in terms:
        return None
    above, ((power, below),) = terms.pop(sp.S.One), terms.items()
    if not (never_negative(above) and never_negative(-below)):
        return None
    ratio, degree = sp.factor_terms(-above / below), sp.degree(power, scale)
    return sp.log(ratio) / degree if exponential else ratio ** (1 / degree)


def nearest(solution: sp.Expr, current: sp.Symbol) -> sp.Expr:
    """An angle is taken within half a turn of its current value."""
    if not isinstance(solution, sp.atan2):
        return solution
    (up, across), sine, cosine = solution.args, sp.sin(current), sp.cos(current)
    return current + sp.atan2(up * cosine - across * sine, across * cosine + up * sine)
