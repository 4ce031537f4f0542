"""That a formula is the EM map, and that another is its k-th iterate."""

from collections.abc import Mapping, Sequence

import sympy as sp

from engine.symbolic.algebra.em_map import root_with_data
from engine.symbolic.algebra.factors import is_rational, rational_function
from engine.symbolic.algebra.functions import falling_root
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.mobius import BEND, FIXED, OTHER, POWER, RATE, START, K, Mobius
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.mstep import Maximisation
from engine.symbolic.blocks.interface import Formulas


def is_em_map(
    model: Model, blocks: Sequence[Maximisation], maps: Formulas, expected: Formulas | None = None
) -> bool:
    """Whether `maps` are the M-step of the E-step, which by default has the data put in."""
    expected = expected or model.expected_with_data
    solved = {s: v for b in blocks for s, v in zip(b.parameters, b.solution, strict=False)}
    for symbol, claimed in maps.items():
        value = solved[symbol].xreplace(expected)
        for a, b, _ in (root.args for root in value.atoms(falling_root)):
            if a == 0 and not b.xreplace(model.region.inside).is_negative:
                return False
        value = value.replace(falling_root, root_with_data)
        # 0/0 means that no data bear on the parameter, which then stays where it is.
        gap = (symbol if value.has(sp.nan) else value) - claimed
        if rational_function(gap) if gap.free_symbols and is_rational(gap) else not vanishes(gap):
            return False
    return True


def are_iterates(
    maps: Formulas, start: Mapping[sp.Symbol, sp.Rational], iterates: Sequence[sp.Expr]
) -> bool:
    """By induction from k = 1, with an unknown for each k-th power."""
    powers = {p for value in iterates for p in value.atoms(sp.Pow) if p.exp.has(K)}
    now = {power: sp.Dummy() for power in powers}
    steps = {power: power.exp.xreplace({K: K + 1}) - power.exp for power in powers}
    later = {power: now[power] * power.base ** sp.expand(steps[power]) for power in powers}
    current = {s: value.xreplace(now) for s, value in zip(maps, iterates, strict=True)}
    return all(
        vanishes(maps[symbol].xreplace(start) - value.xreplace({K: sp.S.One}))
        and vanishes(maps[symbol].xreplace(current) - value.xreplace(later | {K: K + 1}))
        for symbol, value in zip(maps, iterates, strict=True)
    )


def holds_from_every_start(law: Mobius) -> bool:
    """By induction: the formula is right at k = 0, and one more step of the map gives k + 1.

    The map is first shown to have its normal form, so that the induction can run on letters.
    """
    if law.kind in ("constant", "identity", "shift"):
        following = law.value.xreplace({law.symbol: law.iterate(START)})
        return vanishes(following - law.iterate(START, k=K + 1))
    letters, error = law.lettered, law.symbol - FIXED
    bend = {"affine": sp.S.Zero, "parabolic": BEND}.get(law.kind, (RATE - 1) / (OTHER - FIXED))
    rate = sp.S.One if law.kind == "parabolic" else RATE
    normal = FIXED + rate * error / (1 + bend * error)
    own = {FIXED: law.fixed, OTHER: law.other, RATE: law.rate, BEND: law.bend}
    following = normal.xreplace({law.symbol: letters.iterate(START)})
    return (
        vanishes((bend - BEND).xreplace(own))
        and vanishes((FIXED + rate * error / (1 + BEND * error)).xreplace(own) - law.value)
        and vanishes(letters.iterate(START, sp.S.One, sp.S.Zero) - START)
        and vanishes(following - letters.iterate(START, RATE * POWER, K + 1))
    )
