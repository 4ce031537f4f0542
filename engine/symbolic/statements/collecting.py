"""A log-density as a sum of products, each of a function of some unknowns and one of the rest."""

from collections import defaultdict
from collections.abc import Collection
from itertools import product

import sympy as sp

from engine.symbolic.statements.lines import U

Collected = dict[sp.Expr, sp.Expr]
HIGHEST_POWER = 4
# Each conjugate family's statistics, by the distributions that belong to it.
CONJUGATE = {
    "Normal": (U, U**2),
    "Gamma": (sp.log(U), U),
    "Beta": (sp.log(U), sp.log(1 - U)),
}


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
    return {value: sp.S.One} if value.free_symbols <= set(unknowns) else None


def _product(factors: list[Collected]) -> Collected:
    total: Collected = defaultdict(int)
    for chosen in product(*(factor.items() for factor in factors)):
        functions, coefficients = zip(*chosen, strict=True)
        total[sp.Mul(*functions)] += sp.Mul(*coefficients)
    return total
