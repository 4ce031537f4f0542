"""The log-likelihood as typed, where it is made of logarithms of rational functions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy as sp

from engine.symbolic.algebra import em_map
from engine.symbolic.algebra.families import M, N, V, X
from engine.symbolic.algebra.functions import xlogy
from engine.symbolic.algebra.model import CellModel, MixtureModel, Model
from engine.symbolic.algebra.reals import Real, polynomials
from engine.symbolic.numeric.program import Data
from engine.symbolic.numeric.support import sources

HIGHEST_DEGREE = 200


@dataclass(frozen=True)
class Likelihood:
    """Σ weight·log(base) over `logs`, plus `rest` and a constant, with the data put in."""

    parameters: tuple[sp.Symbol, ...]
    logs: tuple[tuple[sp.Rational, sp.Expr], ...]
    rest: sp.Expr = sp.S.Zero

    @cached_property
    def score(self) -> tuple[sp.Poly, sp.Poly]:
        """The derivative's numerator and denominator, for one parameter."""
        (symbol,) = self.parameters
        field = sp.QQ.frac_field(symbol)
        (unknown,) = field.gens
        total = field.from_sympy(self.rest).diff(unknown)
        for weight, base in self.logs:
            ratio = field.from_sympy(base)
            total += field.from_sympy(weight) * ratio.diff(unknown) / ratio
        return polynomials(total.as_expr(), symbol)

    def is_finite_at(self, point: Real) -> bool:
        (symbol,) = self.parameters
        values = [self.rest, *(base for _, base in self.logs)]
        divisors = [p.base for value in values for p in value.atoms(sp.Pow) if p.exp < 0]
        return not any(point.is_root_of(polynomials(v, symbol)[0]) for v in values[1:] + divisors)


def likelihood(model: Model) -> Likelihood | None:
    if isinstance(model, CellModel):
        logs = [(model.counts[y], chance) for y, chance in model.probabilities.items()]
        rest = sp.S.Zero
    else:
        assert isinstance(model, MixtureModel)
        if (parts := _of_mixture(model)) is None:
            return None
        logs, rest = parts
    logs = [(weight, base) for weight, base in logs if weight and base.free_symbols]
    if not em_map.is_rational(sp.Tuple(rest, *(base for _, base in logs))):
        return None
    return Likelihood(model.parameters, tuple(logs), rest)


def _of_mixture(model: MixtureModel) -> tuple[list[tuple[sp.Expr, sp.Expr]], sp.Expr] | None:
    data, logs, rest = model.data, [], sp.S.Zero
    possible = np.array(sources([c.distribution.support for c in model.components], data.values))
    shared = possible.sum(0) > 1
    for component, own in zip(model.components, possible & ~shared, strict=True):
        # The values that only this component can give enter through its sums.
        if own.any():
            law = component.distribution
            count, mean, variance = em_map.moments(data.values[own], data.counts[own])
            sums = {N: count, M: mean, V: count * variance}
            sums |= {symbol: count * term.xreplace({X: mean}) for symbol, term in law.sums.items()}
            logs += [(w.xreplace(sums), base) for w, base in ((N, component.weight), *law.logs)]
            rest += law.rest.xreplace(sums)
    censored = data.censored
    if len(model.components) == 1 and model.is_censored:
        law, censored = model.components[0].distribution, censored[:0]
        count, mean, _ = em_map.moments(law.support.cutoffs(data.censored), data.censored_counts)
        # A tail that is not a special function has a logarithm linear in the censoring time.
        tail = law.log_tail.xreplace({X: mean})
        logs += [(count * tail.args[0], tail.args[1])] if isinstance(tail, xlogy) else []
        rest += 0 if isinstance(tail, xlogy) else count * tail
    if not em_map.can_be_written(model, np.concatenate([data.values[shared], censored])):
        return None
    rows = list(em_map.exact_rows(model, Data(data.counts[shared], data.values[shared])))
    rows += em_map.censored_rows(model) if censored.size else []
    sums_of_joints = [(count, sp.Add(*(joint for joint, _, _ in row))) for count, row in rows]
    if not em_map.is_rational(sp.Tuple(*(base for _, base in sums_of_joints))):
        return None
    degree = sum(em_map.degree_bound(b, s) for _, b in sums_of_joints for s in model.parameters)
    return (logs + sums_of_joints, rest) if degree <= HIGHEST_DEGREE else None
