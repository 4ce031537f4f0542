"""That a typed formula equals the derived one at every state that the E-step can produce.

Each test writes the E-step's results in unknowns that reach all those states, and perhaps more.
"""

from collections.abc import Iterable, Mapping

import sympy as sp

from engine.symbolic.algebra.factors import is_rational, rational_function
from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.text import is_longer
from engine.symbolic.blocks.interface import Case
from engine.symbolic.checking.question import Question

LONGEST = 3000


def is_equal(asked: Question) -> bool:
    """For any data."""
    model = asked.built.model
    if asked.cases:
        return all(_holds_in(asked, case) for case in asked.cases)
    return asked.derived is not None and _any_vanishes(
        asked.typed - asked.derived, [model.ties, model.expected]
    )


def is_equal_for_the_data(asked: Question) -> bool:
    model = asked.built.model
    if asked.cases:
        return all(_holds_in(asked, case) for case in asked.own_cases)
    return asked.derived is not None and _any_vanishes(
        (asked.typed - asked.derived).xreplace({**model.ties, **model.counts}),
        [model.ties_with_data, model.expected_with_data],
    )


def _any_vanishes(gap: sp.Expr, substitutions: Iterable[Mapping[sp.Symbol, sp.Expr]]) -> bool:
    for value in (gap.xreplace(substitution) for substitution in substitutions):
        if value.has(sp.nan, sp.zoo) or is_longer(value, LONGEST):
            continue
        try:
            if not rational_function(value) if _is_ratio(value) else vanishes(value):
                return True
        except ZeroDivisionError:
            continue
    return False


def _is_ratio(value: sp.Expr) -> bool:
    return bool(value.free_symbols) and is_rational(value)


def _holds_in(asked: Question, case: Case) -> bool:
    gap = asked.typed - case.formula
    if case.values is not None:
        return all(_any_vanishes(gap, [{X: sp.Rational(repr(x))}]) for x in case.values)
    return _any_vanishes(gap, [{X: sp.Symbol("x", positive=True)} if case.positive else {}])
