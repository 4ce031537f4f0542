"""Exact tests that an expression is identically zero, or never negative."""

from collections import defaultdict

import sympy as sp


def vanishes(value: sp.Expr) -> bool:
    """True is a proof. So is False, unless there are roots or other functions in `value`.

    Each square root becomes an unknown whose square is known, and any other function an unknown.
    """
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.Float, sp.I):
        return False
    opaque = value.atoms(sp.Function, sp.NumberSymbol)
    opaque |= {p for p in value.atoms(sp.Pow) if not (2 * p.exp).is_Integer}
    value = value.xreplace({part: sp.Dummy() for part in opaque})
    roots = [p for p in value.atoms(sp.Pow) if not p.exp.is_Integer]
    unknowns = {base: sp.Dummy() for base in sorted({p.base for p in roots}, key=sp.count_ops)}
    named = {p: unknowns[p.base] ** p.exp.p for p in roots}
    ring = sp.ring([*unknowns.values(), *value.free_symbols, sp.Dummy()], sp.QQ)[0]
    remainder = ring.from_expr(value.xreplace(named).as_numer_denom()[0])
    for base, root in reversed(unknowns.items()):
        relation = ring.from_expr((root**2 - base.xreplace(named)).as_numer_denom()[0])
        remainder = remainder and remainder.prem(relation, ring(root))
    return not remainder


def grouped(value: sp.Expr) -> sp.Expr:
    """A polynomial in the statistics, with differences of means kept as differences."""
    expanded = sp.expand(value)
    means = [symbol for symbol in expanded.free_symbols if symbol.is_real]
    if not means:
        return expanded
    groups: dict[sp.Expr, sp.Expr] = defaultdict(int)
    for term in sp.Add.make_args(expanded):
        number, monomial = term.as_coeff_Mul()
        sums, moments = monomial.as_independent(*means, as_Add=False)
        groups[sums] += number * moments
    return sp.Add(*(sums * sp.factor(moments) for sums, moments in groups.items()))


def never_negative(value: sp.Expr) -> bool:
    """Of a polynomial in the statistics, all of which but the means are sums of terms ≥ 0."""
    sums = {symbol: sp.S.One for symbol in value.free_symbols if not symbol.is_real}
    if all(term in sums for term in sp.Add.make_args(value)):
        return True
    return all(term.xreplace(sums).is_nonnegative for term in sp.Add.make_args(grouped(value)))
