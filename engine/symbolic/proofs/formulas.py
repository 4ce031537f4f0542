"""That a typed formula equals the derived one at every state that the E-step can produce.

Each test writes the E-step's results in unknowns that reach all those states, and perhaps more.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import sympy as sp

from engine.symbolic.algebra.em_map import Formulas, expected_with_data, is_rational, moments
from engine.symbolic.algebra.factors import rational_function
from engine.symbolic.algebra.families import F, M, N, S, V, X
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.model import CellModel, Component, MixtureModel
from engine.symbolic.algebra.text import is_longer
from engine.symbolic.checking.question import Question, share
from engine.symbolic.checking.states import by_sources, kinds_of_value

MOST_LISTED_VALUES = 60
LONGEST = 3000


def is_equal(asked: Question) -> bool:
    """For any data."""
    model = asked.built.model
    if asked.derived is None:
        return False
    if isinstance(model, CellModel):
        return _any_vanishes(asked.typed - asked.derived, [{}, model.expected])
    assert isinstance(model, MixtureModel)
    if asked.is_share:
        return all(_is_share(asked, *pair) for pair in _every_value(model))
    return _any_vanishes(asked.typed - asked.derived, [_failures(model)])


def is_equal_for_the_data(asked: Question) -> bool:
    model = asked.built.model
    if asked.derived is None:
        return False
    gap = asked.typed - asked.derived
    if isinstance(model, CellModel):
        return _any_vanishes(gap.xreplace(model.counts), [expected_with_data(model)])
    assert isinstance(model, MixtureModel)
    if asked.is_share:
        groups = by_sources(model, model.data.values)
        return all(_is_share(asked, possible, values) for possible, values in groups.items())
    tied = gap.xreplace(_failures(model))
    return _any_vanishes(tied, [_totals(model), expected_with_data(model)])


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


def _every_value(model: MixtureModel) -> Iterator[tuple[tuple[bool, ...], list[float] | None]]:
    """Each set of components that can give a value, with all such values if they are few."""
    supports = [component.distribution.support for component in model.components]
    for possible in kinds_of_value(model):
        own = [s for s, gives in zip(supports, possible, strict=True) if gives]
        narrowest = min(own, key=lambda support: support.highest - support.lowest)
        if narrowest.highest - narrowest.lowest > MOST_LISTED_VALUES:
            yield possible, None
        else:
            values = narrowest.lowest + np.arange(narrowest.highest - narrowest.lowest + 1)
            yield possible, by_sources(model, values)[possible]


def _is_share(asked: Question, possible: tuple[bool, ...], values: list[float] | None) -> bool:
    model = asked.built.model
    assert isinstance(model, MixtureModel)
    gap = asked.typed - share(model, asked.row, possible)
    if values is not None and len(values) <= MOST_LISTED_VALUES + 1:
        return all(_any_vanishes(gap, [{X: sp.Rational(repr(x))}]) for x in values)
    # The examples of a kind include 0, and a negative number, if the kind has any.
    positive = min(kinds_of_value(model)[possible]) > 0
    return _any_vanishes(gap, [{X: sp.Symbol("x", positive=True)} if positive else {}])


def _failures(model: MixtureModel) -> Formulas:
    """Successes and failures add up to the trials."""
    return {
        c.statistics[F]: sp.expand(c.distribution.sums[F].xreplace({X: S / N}) * N).xreplace(
            c.statistics
        )
        for c in model.components
        if S in c.statistics and F in c.statistics
    }


def _totals(model: MixtureModel) -> Formulas:
    """The components' sizes, sums and sums of squares add up to the data's."""
    data, tied = model.data, {}
    *others, last = sorted(model.components, key=lambda component: len(component.statistics))
    own = last.statistics
    tied[own[N]] = sp.Integer(int(data.size)) - sp.Add(*(c.statistics[N] for c in others))
    carrier = next((own[symbol] for symbol in (M, S, F) if symbol in own), None)
    if model.is_censored or carrier is None:
        return tied
    count, mean, variance = moments(data.values, data.counts)
    excess = sp.Add(*map(_sum, model.components)).xreplace(tied) - count * mean
    tied[carrier] = -excess.xreplace({carrier: 0}) / excess.diff(carrier)
    if all(M in c.statistics for c in model.components):
        squares = sp.Add(*((V + N * M**2).xreplace(c.statistics) for c in model.components))
        tied[own[V]] = count * (variance + mean**2) - (squares - own[V]).xreplace(tied)
    return tied


def _sum(component: Component) -> sp.Expr:
    law, own = component.distribution, component.statistics
    if not law.sums:
        return (N * (M if M in own else law.mean)).xreplace(own)
    symbol = S if S in own else F
    return (symbol - N * law.sums[symbol].xreplace({X: 0})).xreplace(own)
