"""The E-step put into the M-step."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal, localcontext

import numpy as np
import sympy as sp

from engine.arrays import Floats
from engine.symbolic.algebra.factors import factorise, rational_function
from engine.symbolic.algebra.families import M, N, V, X
from engine.symbolic.algebra.functions import falling_root, xlogy
from engine.symbolic.algebra.model import CellModel, MixtureModel, Model
from engine.symbolic.algebra.mstep import Maximisation
from engine.symbolic.algebra.text import is_longer
from engine.symbolic.numeric.program import Data
from engine.symbolic.numeric.support import sources

Formulas = Mapping[sp.Symbol, sp.Expr]
Row = tuple[sp.Expr, list[tuple[sp.Expr, sp.Expr, sp.Expr]]]
MOST_WRITTEN_TERMS = 120
LONGEST = 4000
MOST_SYMBOLS_FACTORED = 6
LARGEST_POWER = 1000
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


def general_map(model: CellModel, blocks: Sequence[Maximisation]) -> Formulas:
    """With the counts as symbols."""
    return {
        symbol: _tidied(_with_totals(model, value).xreplace(model.expected), symbol, model, 4)
        for symbol, value in solutions(blocks).items()
    }


def data_map(model: Model, blocks: Sequence[Maximisation]) -> Formulas:
    """With the data put in. A formula that is too long to write is left out."""
    expected = expected_with_data(model)
    counts = model.counts if isinstance(model, CellModel) else {}
    found = {}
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


def is_rational(value: sp.Expr) -> bool:
    return not value.atoms(sp.Function, sp.NumberSymbol) and all(
        power.exp.is_Integer for power in value.atoms(sp.Pow)
    )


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


def degree_bound(polynomial: sp.Expr, symbol: sp.Symbol) -> int:
    if polynomial.is_Pow:
        return (
            abs(int(polynomial.exp)) * degree_bound(polynomial.base, symbol)
            if polynomial.has(symbol)
            else 0
        )
    parts = [degree_bound(part, symbol) for part in polynomial.args]
    return max(parts) if polynomial.is_Add else sum(parts) + (polynomial == symbol)


def _with_totals(model: Model, value: sp.Expr) -> sp.Expr:
    """Wherever all the parts of a known count are added up, that count stands in for them."""
    if isinstance(model, CellModel):
        totals = {c.count: [x for x in c.cells if model.cells[x] != 0] for c in model.categories}
    else:
        assert isinstance(model, MixtureModel)
        totals = {sp.Integer(int(model.data.size)): [c.statistics[N] for c in model.components]}

    def collapse(*terms: sp.Expr) -> sp.Expr:
        whole = sp.Add(*terms)
        factors = whole.as_coefficients_dict()
        for count, parts in totals.items():
            present = [factors.get(part, 0) for part in parts]
            if parts and (min(present) > 0 or max(present) < 0):
                whole += min(present, key=abs) * (count - sp.Add(*parts))
        return whole

    return value.replace(sp.Add, collapse)


def expected_with_data(model: Model) -> Formulas:
    """The E-step with the data put in, or nothing if that is too long to write."""
    if isinstance(model, CellModel):
        return {cell: value.xreplace(model.counts) for cell, value in model.expected.items()}
    assert isinstance(model, MixtureModel)
    rows = _pooled_rows(model) or _each_row(model)
    expected: dict[sp.Symbol, sp.Expr] = {}
    for index, component in enumerate(model.components if rows else ()):
        parts = [
            (count * row[index][0] / sp.Add(*(joint for joint, _, _ in row)), *row[index][1:])
            for count, row in rows
        ]
        size = sp.Add(*(weight for weight, _, _ in parts))
        first = sp.Add(*(weight * mean for weight, mean, _ in parts))
        second = sp.Add(*(weight * (mean**2 + variance) for weight, mean, variance in parts))
        values = {N: size, M: first / size, V: second - first**2 / size}
        for own, term in component.distribution.sums.items():
            values[own] = sp.Add(*(weight * term.xreplace({X: mean}) for weight, mean, _ in parts))
        expected |= {symbol: values[own] for own, symbol in component.statistics.items()}
    return expected


def _pooled_rows(model: MixtureModel) -> list[Row]:
    """A lone component needs only the mean and variance of its values, however many they are."""
    law, data = model.components[0].distribution, model.data
    if len(model.components) > 1 or (model.is_censored and law.tail_mean.has(sp.Function)):
        return []
    rows: list[Row] = []
    if data.values.size:
        count, mean, variance = moments(data.values, data.counts)
        rows.append((count, [(sp.S.One, mean, variance)]))
    if model.is_censored:
        count, mean, _ = moments(law.support.cutoffs(data.censored), data.censored_counts)
        rows.append((count, [(sp.S.One, law.tail_mean.xreplace({X: mean}), sp.S.Zero)]))
    return rows


def moments(values: Floats, counts: Floats) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The number, mean and variance of the values, exactly."""
    pairs = [(int(c), Decimal(repr(x))) for c, x in zip(counts, values.tolist(), strict=True)]
    # Enough digits for the sums to be exact.
    with localcontext(prec=1000):
        sums = int(counts.sum()), sum(c * x for c, x in pairs), sum(c * x * x for c, x in pairs)
    count, first, second = (sp.Rational(*total.as_integer_ratio()) for total in sums)
    return count, first / count, second / count - (first / count) ** 2


def _each_row(model: MixtureModel) -> list[Row]:
    """Each value's count, and for each component its joint probability, mean and variance."""
    data = model.data
    if not can_be_written(model, np.concatenate([data.values, data.censored])):
        return []
    return [*exact_rows(model, data), *censored_rows(model)]


def can_be_written(model: MixtureModel, values: Floats) -> bool:
    """Whether the probabilities of these values are few and small enough to write out."""
    supports = [component.distribution.support for component in model.components]
    powers = [
        abs(values).max(initial=0) if np.isinf(support.highest) else support.highest
        for support in supports
        if support.whole
    ]
    return len(values) * len(supports) <= MOST_WRITTEN_TERMS and (
        max(powers, default=0) <= LARGEST_POWER
    )


def exact_rows(model: MixtureModel, data: Data) -> Iterator[Row]:
    possible = sources([c.distribution.support for c in model.components], data.values)
    for row, value in enumerate(data.values.tolist()):
        x = sp.Rational(repr(value))
        joints = [
            c.weight * c.distribution.density.xreplace({X: x}) if inside[row] else sp.S.Zero
            for c, inside in zip(model.components, possible, strict=True)
        ]
        shared = next(
            (j.as_independent(*model.parameters, as_Add=False)[0] for j in joints if j != 0), 1
        )
        yield sp.Integer(int(data.counts[row])), [(j / shared, x, sp.S.Zero) for j in joints]


def censored_rows(model: MixtureModel) -> Iterator[Row]:
    data = model.data
    for time, count in zip(data.censored, data.censored_counts, strict=True):
        row = []
        for component in model.components:
            law = component.distribution
            at = {X: sp.Rational(repr(float(law.support.cutoffs(time))))}
            chance = sp.exp(law.log_tail.replace(xlogy, lambda w, f: w * sp.log(f)).xreplace(at))
            joint = component.weight * chance if time < law.support.highest else sp.S.Zero
            row.append((joint, law.tail_mean.xreplace(at), law.tail_variance.xreplace(at)))
        yield sp.Integer(int(count)), row
