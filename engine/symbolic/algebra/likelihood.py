"""The log-likelihood as typed, where it is made of logarithms of rational functions."""

from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from engine.symbolic.algebra.factors import is_rational
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.reals import Real, polynomials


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
    parts = [part for block in model.exact if (part := block.likelihood)]
    logs = [
        (weight, base) for own, _ in parts for weight, base in own if weight and base.free_symbols
    ]
    rest = sp.Add(*(rest for _, rest in parts))
    if len(parts) < len(model.blocks) or not is_rational(sp.Tuple(rest, *(b for _, b in logs))):
        return None
    return Likelihood(model.parameters, tuple(logs), rest)
