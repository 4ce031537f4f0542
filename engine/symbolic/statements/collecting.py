"""A log-density as a sum of products, each of a function of some unknowns and one of the rest."""

from collections import defaultdict
from collections.abc import Collection
from itertools import product

import sympy as sp

Collected = dict[sp.Expr, sp.Expr]
HIGHEST_POWER = 4


def collect(value: sp.Expr, unknowns: Collection[sp.Symbol]) -> Collected | None:
    """Each function of the unknowns with its coefficient, or None if they cannot be parted."""
    if not value.has(*unknowns):
        return {sp.S.One: value}
    if value.is_Add or value.is_Mul:
        parts = [collect(part, unknowns) for part in value.args]
        known = [part for part in parts if part is not None]
        if len(known) < len(parts):
            return None
        if value.is_Mul:
            return _product(known)
        total: Collected = defaultdict(int)
        for function, coefficient in (pair for part in known for pair in part.items()):
            total[function] += coefficient
        return total
    if (
        value.is_Pow
        and value.base.is_Add
        and value.exp.is_Integer
        and 0 < value.exp <= HIGHEST_POWER
    ):
        base = collect(value.base, unknowns)
        return None if base is None else _product([base] * int(value.exp))
    if isinstance(value, sp.exp | sp.cos):
        rest, own = value.args[0].as_independent(*unknowns, as_Add=True)
        if rest != 0 and isinstance(value, sp.exp):
            return {sp.exp(own): sp.exp(rest)} if own.free_symbols <= set(unknowns) else None
        if rest != 0:
            return collect(sp.cos(own) * sp.cos(rest) - sp.sin(own) * sp.sin(rest), unknowns)
    return {value: sp.S.One} if value.free_symbols <= set(unknowns) else None


def _product(factors: list[Collected]) -> Collected:
    total: Collected = defaultdict(int)
    for chosen in product(*(factor.items() for factor in factors)):
        functions, coefficients = zip(*chosen, strict=True)
        total[sp.Mul(*functions)] += sp.Mul(*coefficients)
    return total
