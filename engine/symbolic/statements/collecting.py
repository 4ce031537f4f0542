"""A log-density as a sum of products, each of a function of some unknowns and one of the rest."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import product

import sympy as sp

from engine.symbolic.algebra.families import X
from engine.symbolic.statements.laws import ABOVE_ZERO, BELOW_ONE
from engine.symbolic.statements.lines import U
from engine.symbolic.statements.model import StatementModel

Collected = dict[sp.Expr, sp.Expr]
HIGHEST_POWER = 4
# Each conjugate family's statistics, by the distributions that belong to it.
CONJUGATE = {
    "Normal": (U, U**2),
    "Gamma": (sp.log(U), U),
    "Beta": (sp.log(U), sp.log(1 - U)),
}


@dataclass(frozen=True)
class Integral:
    """How some hidden numbers are integrated out together.

    The `method` is a conjugate family, "quadrature" or "sum". For a conjugate family, `naturals`
    has each piece's coefficients of the `statistics`.
    """

    lines: tuple[int, ...]
    method: str
    statistics: tuple[sp.Expr, ...] = ()
    naturals: Mapping[int, tuple[sp.Expr, ...]] = field(default_factory=dict)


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


def integration(model: StatementModel) -> tuple[str, dict[int, tuple[sp.Expr, sp.Expr]]]:
    """How the hidden number is integrated out; if it is conjugate, each piece's coefficients."""
    line = model.continuous
    if line is None:
        return "", {}
    own = [
        p.call
        for p in model.pieces
        if p.call and p.line is not None and model.lines[p.line] is line
    ]
    names = {"Gamma" if call.name == "Exponential" else call.name for call in own}
    supports = {(call.law.lowest, call.law.highest) for call in own}
    kinds = {
        (-sp.oo, sp.oo): "real",
        (ABOVE_ZERO, sp.oo): "positive",
        (sp.S.Zero, sp.oo): "positive",
    }
    kinds |= {(ABOVE_ZERO, BELOW_ONE): "unit", (sp.S.Zero, sp.S.One): "unit"}
    found = {kinds.get(support, "") for support in supports}
    if len(found) > 1 or "" in found:
        line.refuse("an unseen number must range over all numbers, the positive ones, or 0 to 1.")
    family, sheet = names.pop(), model.sheet
    # Within a group, a row's own hidden class would make the likelihood a sum.
    summed = sheet.groups is not None and any(
        other.role == "finite"
        and not other.per
        and (other.column is None or (sheet.low[other.column] != sheet.high[other.column]).any())
        for other in model.lines
    )
    if names or family not in CONJUGATE or summed:
        return found.pop(), {}
    naturals, (first, second) = {}, CONJUGATE[family]
    for piece, number in model.pieces.items():
        if piece.density.has(U):
            parts = collect(piece.density, [U])
            if (
                parts is None
                or piece.density.has(X)
                or not parts.keys() <= {sp.S.One, first, second}
            ):
                return found.pop(), {}
            naturals[number] = parts.get(first, sp.S.Zero), parts.get(second, sp.S.Zero)
    return family, naturals
