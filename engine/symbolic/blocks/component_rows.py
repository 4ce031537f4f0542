"""A mixture's E-step and log-likelihood written out over its data, where those are few enough."""

from collections.abc import Iterator
from decimal import Decimal, localcontext
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from engine.arrays import Floats
from engine.symbolic.algebra.factors import degree_bound, is_rational
from engine.symbolic.algebra.families import F, M, N, S, V, X
from engine.symbolic.algebra.functions import xlogy
from engine.symbolic.blocks.interface import Formulas, Logs
from engine.symbolic.numeric.program import Data
from engine.symbolic.numeric.support import sources

if TYPE_CHECKING:
    from engine.symbolic.blocks.components import Component, Components

Row = tuple[sp.Expr, list[tuple[sp.Expr, sp.Expr, sp.Expr]]]
MOST_WRITTEN_TERMS = 120
LARGEST_POWER = 1000
HIGHEST_DEGREE = 200


def expected(block: "Components") -> Formulas:
    rows = _pooled_rows(block) or _each_row(block)
    found: dict[sp.Symbol, sp.Expr] = {}
    for index, component in enumerate(block.components if rows else ()):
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
        found |= {symbol: values[own] for own, symbol in component.statistics.items()}
    return found


def likelihood(block: "Components") -> tuple[Logs, sp.Expr] | None:
    data, logs, rest = block.data, [], sp.S.Zero
    possible = np.array(sources(block.supports, data.values))
    shared = possible.sum(0) > 1
    for component, own in zip(block.components, possible & ~shared, strict=True):
        # The values that only this component can give enter through its sums.
        if own.any():
            law = component.distribution
            count, mean, variance = _moments(data.values[own], data.counts[own])
            sums = {N: count, M: mean, V: count * variance}
            sums |= {symbol: count * term.xreplace({X: mean}) for symbol, term in law.sums.items()}
            logs += [(w.xreplace(sums), base) for w, base in ((N, component.weight), *law.logs)]
            rest += law.rest.xreplace(sums)
    censored = data.censored
    if len(block.components) == 1 and block.is_censored:
        law, censored = block.components[0].distribution, censored[:0]
        count, mean, _ = _moments(law.support.cutoffs(data.censored), data.censored_counts)
        # A tail that is not a special function has a logarithm linear in the censoring time.
        tail = law.log_tail.xreplace({X: mean})
        logs += [(count * tail.args[0], tail.args[1])] if isinstance(tail, xlogy) else []
        rest += 0 if isinstance(tail, xlogy) else count * tail
    if not _can_be_written(block, np.concatenate([data.values[shared], censored])):
        return None
    rows = list(_exact_rows(block, Data(data.counts[shared], data.values[shared])))
    rows += _censored_rows(block) if censored.size else []
    sums_of_joints = [(count, sp.Add(*(joint for joint, _, _ in row))) for count, row in rows]
    if not is_rational(sp.Tuple(*(base for _, base in sums_of_joints))):
        return None
    degree = sum(degree_bound(b, s) for _, b in sums_of_joints for s in block.parameters)
    return (logs + sums_of_joints, rest) if degree <= HIGHEST_DEGREE else None


def tied_to_totals(block: "Components") -> Formulas:
    """The components' sizes, sums and sums of squares add up to the data's."""
    data, tied = block.data, {}
    *others, last = sorted(block.components, key=lambda component: len(component.statistics))
    own = last.statistics
    tied[own[N]] = sp.Integer(int(data.size)) - sp.Add(*(c.statistics[N] for c in others))
    carrier = next((own[symbol] for symbol in (M, S, F) if symbol in own), None)
    if block.is_censored or carrier is None:
        return tied
    count, mean, variance = _moments(data.values, data.counts)
    excess = sp.Add(*map(_sum, block.components)).xreplace(tied) - count * mean
    tied[carrier] = -excess.xreplace({carrier: 0}) / excess.diff(carrier)
    if all(M in c.statistics for c in block.components):
        squares = sp.Add(*((V + N * M**2).xreplace(c.statistics) for c in block.components))
        tied[own[V]] = count * (variance + mean**2) - (squares - own[V]).xreplace(tied)
    return tied


def _sum(component: "Component") -> sp.Expr:
    law, own = component.distribution, component.statistics
    if not law.sums:
        return (N * (M if M in own else law.mean)).xreplace(own)
    symbol = S if S in own else F
    return (symbol - N * law.sums[symbol].xreplace({X: 0})).xreplace(own)


def _pooled_rows(block: "Components") -> list[Row]:
    """A lone component needs only the mean and variance of its values, however many they are."""
    law, data = block.components[0].distribution, block.data
    if len(block.components) > 1 or (block.is_censored and law.tail_mean.has(sp.Function)):
        return []
    rows: list[Row] = []
    if data.values.size:
        count, mean, variance = _moments(data.values, data.counts)
        rows.append((count, [(sp.S.One, mean, variance)]))
    if block.is_censored:
        count, mean, _ = _moments(law.support.cutoffs(data.censored), data.censored_counts)
        rows.append((count, [(sp.S.One, law.tail_mean.xreplace({X: mean}), sp.S.Zero)]))
    return rows


def _moments(values: Floats, counts: Floats) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """The number, mean and variance of the values, exactly."""
    pairs = [(int(c), Decimal(repr(x))) for c, x in zip(counts, values.tolist(), strict=True)]
    # Enough digits for the sums to be exact.
    with localcontext(prec=1000):
        sums = int(counts.sum()), sum(c * x for c, x in pairs), sum(c * x * x for c, x in pairs)
    count, first, second = (sp.Rational(*total.as_integer_ratio()) for total in sums)
    return count, first / count, second / count - (first / count) ** 2


def _each_row(block: "Components") -> list[Row]:
    """Each value's count, and for each component its joint probability, mean and variance."""
    data = block.data
    if not _can_be_written(block, np.concatenate([data.values, data.censored])):
        return []
    return [*_exact_rows(block, data), *_censored_rows(block)]


def _can_be_written(block: "Components", values: Floats) -> bool:
    """Whether the probabilities of these values are few and small enough to write out."""
    powers = [
        abs(values).max(initial=0) if np.isinf(support.highest) else support.highest
        for support in block.supports
        if support.whole
    ]
    return len(values) * len(block.supports) <= MOST_WRITTEN_TERMS and (
        max(powers, default=0) <= LARGEST_POWER
    )


def _exact_rows(block: "Components", data: Data) -> Iterator[Row]:
    possible = sources(block.supports, data.values)
    for row, value in enumerate(data.values.tolist()):
        x = sp.Rational(repr(value))
        joints = [
            c.weight * c.distribution.density.xreplace({X: x}) if inside[row] else sp.S.Zero
            for c, inside in zip(block.components, possible, strict=True)
        ]
        shared = next(
            (j.as_independent(*block.parameters, as_Add=False)[0] for j in joints if j != 0), 1
        )
        yield sp.Integer(int(data.counts[row])), [(j / shared, x, sp.S.Zero) for j in joints]


def _censored_rows(block: "Components") -> Iterator[Row]:
    data = block.data
    for time, count in zip(data.censored, data.censored_counts, strict=True):
        row = []
        for component in block.components:
            law = component.distribution
            at = {X: sp.Rational(repr(float(law.support.cutoffs(time))))}
            chance = sp.exp(law.log_tail.replace(xlogy, lambda w, f: w * sp.log(f)).xreplace(at))
            joint = component.weight * chance if time < law.support.highest else sp.S.Zero
            row.append((joint, law.tail_mean.xreplace(at), law.tail_variance.xreplace(at)))
        yield sp.Integer(int(count)), row
