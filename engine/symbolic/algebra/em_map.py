"""The E-step put into the M-step."""

from collections.abc import Sequence

import sympy as sp

from engine.symbolic.algebra.factors import degree_bound, factorise, is_rational, rational_function
from engine.symbolic.algebra.functions import falling_root
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.mstep import Maximisation
from engine.symbolic.algebra.text import is_longer
from engine.symbolic.blocks.interface import Formulas

LONGEST = 4000
MOST_SYMBOLS_FACTORED = 6
HIGHEST_DEGREE = 160


def solutions(blocks: Sequence[Maximisation]) -> dict[sp.Symbol, sp.Expr]:
    """The M-step of each parameter that has one in closed form, before any clipping."""
    return {
        symbol: value.replace(falling_root, _in_radicals)
        for block in blocks
        for symbol, value in zip(block.parameters, block.solution, strict=False)
    }


def _in_radicals(*coefficients: sp.Expr) -> sp.Expr:
    return falling_root(*coefficients).in_radicals()


def general_map(model: Model, blocks: Sequence[Maximisation]) -> Formulas:
    """With the counts as symbols, if the model has such."""
    return {
        symbol: _tidied(_with_totals(model, value).xreplace(model.expected), symbol, model, 4)
        for symbol, value in solutions(blocks).items()
        if model.expected
    }


def data_map(model: Model, blocks: Sequence[Maximisation]) -> Formulas:
    """With the data put in. A formula that is too long to write is left out."""
    expected, counts, found = model.expected_with_data, model.counts, {}
    for block in blocks if expected else ():
        for symbol, value in zip(block.parameters, block.solution, strict=False):
            value = _with_totals(model, value).xreplace({**counts, **expected})
            if is_longer(value, LONGEST):
                continue
            value = value.replace(falling_root, root_with_data)
            if value.has(sp.nan):
                found[symbol] = symbol  # No data bear on it, so it stays where it is.
            elif not value.has(sp.zoo):
                found[symbol] = _tidied(value, symbol, model, HIGHEST_DEGREE)
    return found


def root_with_data(a: sp.Expr, b: sp.Expr, c: sp.Expr) -> sp.Expr:
    return -c / b if a == 0 else _in_radicals(a, b, c)


def is_reduced(value: sp.Expr) -> bool:
    """Whether it is written as one polynomial over another."""
    return is_rational(value) and all(part.is_polynomial() for part in sp.fraction(value))


def _tidied(value: sp.Expr, symbol: sp.Symbol, model: Model, highest: int) -> sp.Expr:
    """In lowest terms if it is a rational function of its own parameter alone, and not too big."""
    if not is_rational(value) or not value.has(symbol):
        return value
    if value.has(*(other for other in model.parameters if other != symbol)):
        return value
    divisors = {power.base for power in value.atoms(sp.Pow) if power.exp < 0}
    if sum(degree_bound(d, symbol) for d in divisors if d.is_polynomial(symbol)) > highest:
        return value
    ratio = rational_function(value)
    top, bottom = (sp.collect(part.as_expr(), symbol) for part in (ratio.numer, ratio.denom))
    if not bottom.has(symbol) or len(bottom.free_symbols) > MOST_SYMBOLS_FACTORED:
        return top / bottom
    # The denominator, and with symbols for counts each factor of it, is written to be positive.
    at = dict.fromkeys(bottom.free_symbols, sp.S.One) | dict(model.region.inside)
    if bottom.xreplace(at) < 0:
        top, bottom = (sp.collect(-part.as_expr(), symbol) for part in (ratio.numer, ratio.denom))
    if len(bottom.free_symbols) > 1:
        constant, powers = factorise(bottom)
        factors = [(-f if f.xreplace(at) < 0 else f) ** power for f, power in powers.items()]
        if len(factors) > 1 and bottom.xreplace(at) != 0:
            return top / sp.Mul(abs(constant), *factors)
    return top / bottom


def _with_totals(model: Model, value: sp.Expr) -> sp.Expr:
    """Wherever all the parts of a known count are added up, that count stands in for them."""
    splits = {count: parts for b in model.exact for count, parts in b.splits.items()}

    def collapse(*terms: sp.Expr) -> sp.Expr:
        whole = sp.Add(*terms)
        factors = whole.as_coefficients_dict()
        for count, parts in splits.items():
            present = [factors.get(part, 0) for part in parts]
            if parts and (min(present) > 0 or max(present) < 0):
                whole += min(present, key=abs) * (count - sp.Add(*parts))
        return whole

    return value.replace(sp.Add, collapse)
