"""That what was collected from a statement model's log-density is that log-density."""

from collections.abc import Sequence

import sympy as sp

from engine.symbolic.algebra.functions import logistic, slope
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.statements.integrals import Integral
from engine.symbolic.statements.maximising import Phase
from engine.symbolic.statements.model import StatementModel


def is_collected(phase: Phase) -> bool:
    """Whether each term and its collected form differ by nothing that holds the unknowns."""
    gaps = (value - phase.collected.get(number, 0) for number, value in phase.terms.items())
    return all(vanishes(slope(gap, s)) for gap in map(parted, gaps) for s in phase.unknowns)


def parted(value: sp.Expr) -> sp.Expr:
    """With the logistic written out, and each exponential, cosine and sine of a sum expanded."""
    value = value.replace(logistic, lambda z: 1 / (1 + sp.exp(-z)))
    value = value.replace(
        sp.exp, lambda power: sp.Mul(*map(sp.exp, sp.Add.make_args(sp.expand_mul(power))))
    )
    return value.replace(lambda part: isinstance(part, sp.cos | sp.sin), sp.expand_trig)


def is_level_at_peak(phase: Phase) -> bool:
    """Whether the score is identically 0 at the formula for the one unknown."""
    score = slope(phase.q, phase.unknowns[0])
    return vanishes(parted(score).xreplace(phase.solution))


def is_level_there(
    phase: Phase, matrix: Sequence[Sequence[sp.Expr]], vector: Sequence[sp.Expr]
) -> bool:
    """Whether the score is the vector less the matrix times the unknowns."""
    sides = sp.Matrix(vector) - sp.Matrix(matrix) * sp.Matrix(phase.unknowns)
    pairs = zip(phase.unknowns, sides, strict=True)
    return all(vanishes(slope(phase.q, symbol) - side) for symbol, side in pairs)


def is_conjugate(model: StatementModel, integral: Integral) -> bool:
    symbols = [model.lines[index].symbol for index in integral.lines]
    for piece, number in model.pieces.items():
        own = integral.naturals.get(number, ())
        gap = piece.density - sp.Add(
            *(a * b for a, b in zip(own, integral.statistics, strict=False))
        )
        if sp.Tuple(*own).has(*symbols) or not all(vanishes(slope(gap, s)) for s in symbols):
            return False
    return True
