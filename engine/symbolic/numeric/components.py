"""A mixture of named distributions, possibly right-censored, in numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from itertools import combinations, product
from typing import Any, Literal

import numpy as np

from engine.arrays import Floats, Ints
from engine.em.loop import quietly
from engine.em.problem import Numbers
from engine.symbolic.numeric import sampling
from engine.symbolic.numeric.arithmetic import EXACT, FLOAT64, Arithmetic, NotRationalError
from engine.symbolic.numeric.block import CompiledBlock, NumericBlock
from engine.symbolic.numeric.columns import Columns, columns, total
from engine.symbolic.numeric.program import Data, load
from engine.symbolic.numeric.simulating import DRAWS
from engine.symbolic.numeric.support import Support, sources

COLLAPSED = 4e-15
VALUES_A_PARAMETER = 4


@dataclass(frozen=True)
class Summand:
    """A statistic over a component's share: the sum of slope·x + offset, or a moment."""

    component: int
    kind: Literal["sum", "mean", "scatter"]
    slope: int = 0
    offset: int = 1


@dataclass(frozen=True)
class CompiledComponents(CompiledBlock):
    """`laws` names each distribution. The `shrinking` ones have a free spread about a mean."""

    laws: tuple[str, ...]
    supports: tuple[Support, ...]
    summands: tuple[Summand, ...]
    shrinking: tuple[int, ...]
    rational: bool

    def on(self, data: Data, arithmetic: Arithmetic) -> "NumericComponents":
        return NumericComponents(self, data, arithmetic)


@dataclass(frozen=True)
class Rows:
    """The exact or the censored observations, with what does not depend on the parameters.

    `within` has, for each component, the values with those it cannot give replaced by one it can.
    """

    counts: Numbers
    censored: bool
    within: Columns
    possible: Columns
    log_base: Columns


@dataclass(slots=True)
class Share:
    """One component's part of some rows: weights, and the mean and variance of what is hidden."""

    weights: Numbers
    values: Numbers
    variances: Any


class NumericComponents(NumericBlock):
    @quietly
    def __init__(self, block: CompiledComponents, data: Data, arithmetic: Arithmetic) -> None:
        if arithmetic is EXACT and not block.rational:
            raise NotRationalError
        self.block, self.data, self.arithmetic = block, data, arithmetic
        self.formulas, size = load(block.source, arithmetic), len(block.supports)
        self.terms = (data.counts.size + data.censored.size) * size
        self.work = size * (40 if data.censored.size else 10) + self.terms / 30
        self.countable = all(support.discrete for support in block.supports)
        parts = (data.values, data.counts, False), (data.censored, data.censored_counts, True)
        self._rows = [self._prepare(*part) for part in parts if part[0].size]
        self._has_gaps = any(np.any(rows.counts == 0) for rows in self._rows)

    @quietly
    def responsibilities(self, points: Numbers) -> Numbers:
        """Of shape (..., rows, components); the censored rows come last."""
        at = _against_rows(columns(points))
        parts = [np.stack(self._posterior(at, rows), -1) for rows in self._rows]
        return np.concatenate(parts, -2)

    @quietly
    def log_probabilities(self, points: Numbers) -> Numbers:
        at = _against_rows(columns(points))
        return np.concatenate([self._log_mixture(at, rows) for rows in self._rows], -1)

    def _moments(self, points: Floats) -> Iterator[tuple[Any, Any, Support]]:
        """Each component's mean, deviation and support."""
        at, formulas = columns(points), self.formulas
        return zip(formulas.means(at), formulas.deviations(at), self.block.supports, strict=True)

    @quietly
    def has_collapsed(self, points: Floats) -> Any:
        reach = np.abs(self.data.values).max(-1, initial=0)
        collapsed = super().has_collapsed(points)
        for _, spread, support in self._moments(points):
            collapsed = collapsed | (not support.discrete and spread <= COLLAPSED * reach)
        return collapsed

    @quietly
    def can_be_drawn(self, point: Floats) -> bool:
        return all(
            support.discrete or 1e-11 * abs(mean) < deviation < np.inf
            for mean, deviation, support in self._moments(point)
        )

    @quietly
    def widths(self, point: Floats) -> list[tuple[float, float]]:
        sums = dict(zip(self.block.summands, self.expect(columns(point)), strict=True))
        return [
            (float(width), sums[Summand(row, "sum")] if row in self.block.shrinking else np.inf)
            for row, (_, width, _) in enumerate(self._moments(point))
        ]

    @quietly
    def expected_data(self, point: Floats) -> Data:
        return sampling.expected_data(
            self._moments(point),
            self.block.data,
            lambda data: self.block.on(data, FLOAT64).log_probabilities(point),
        )

    def sample(self, point: Floats, n: int, random: np.random.Generator, sets: int) -> Data:
        if self.countable:
            outcomes = self.expected_data(point)
            chances = np.concatenate([outcomes.counts, outcomes.censored_counts])
            if len(chances) <= max(n, 200) and np.all(np.diff(outcomes.values) <= 1):
                tallies = random.multinomial(n, chances / chances.sum(), sets)
                return sampling.tallied(outcomes, tallies)
        at = columns(point)
        weights = np.abs(np.array(self.formulas.weights(at), float))
        source = random.choice(len(weights), (sets, n), p=weights / weights.sum())
        values = np.empty((sets, n))
        for row, arguments in enumerate(self.formulas.arguments(at)):
            size = int(np.count_nonzero(own := source == row))
            values[own] = DRAWS[self.block.laws[row]](
                random, *(np.broadcast_to(value, size) for value in arguments)
            )
        return sampling.censored(values, self.block.data, random)

    def example(self, point: Floats, turn: int, random: np.random.Generator) -> Data:
        drawn = self.sample(point, 7 + 4 * turn, random, 1).select(0)
        seen, hidden = drawn.counts > 0, drawn.censored_counts > 0
        censored = drawn.censored[hidden], drawn.censored_counts[hidden]
        return Data(drawn.counts[seen], drawn.values[seen], *censored)

    def probe(self, point: Floats) -> Data:
        likely, size = self.expected_data(point), len(point)
        values = likely.values[likely.counts > 1e-9 * likely.counts.max(initial=0)]
        atoms = [s.lowest for s in self.block.supports if s.lowest == s.highest]
        spread = np.linspace(0, len(values) - 1, VALUES_A_PARAMETER * size + 4).round().astype(int)
        values = np.unique([*(values[spread] if len(values) else []), *atoms])
        censored = np.unique(self.block.data.censored)[:size]
        return Data(np.ones(len(values)), values, censored, np.ones(len(censored)))

    def rounded(self, point: Sequence[Fraction], n: Ints, chances: Floats) -> Numbers:
        """The running totals are rounded, which puts the values at evenly spaced quantiles."""
        return np.diff(np.rint(n[:, None] * np.minimum(chances.cumsum(), 1)), prepend=0)

    def guesses(self, random: np.random.Generator, count: int) -> Columns:
        """Each component is given the values around a random rank."""
        values = np.concatenate([self.data.values, self.data.censored])
        counts = np.concatenate([rows.counts for rows in self._rows])
        possible = np.concatenate([rows.possible for rows in self._rows], axis=1)
        ranks = np.argsort(np.argsort(values)) / len(values)
        centres = random.random((count, len(possible), 1))
        widths = random.uniform(0.05, 0.3, centres.shape)
        pull = possible * (np.exp(-(((ranks - centres) / widths) ** 2)) + 1e-6)
        weights = counts * pull / pull.sum(1, keepdims=True)
        return [
            self._statistic(summand, (Share(weights[:, summand.component], values, 0),))
            for summand in self.block.summands
        ]

    def exchanges(self) -> list[list[int]]:
        places, orders = {summand: at for at, summand in enumerate(self.block.summands)}, []
        for one, other in combinations(range(len(self.block.supports)), 2):
            partner = {one: other, other: one}
            swapped = [replace(s, component=partner.get(s.component, s.component)) for s in places]
            if set(swapped) == places.keys():
                orders.append([places[summand] for summand in swapped])
        return orders

    def _prepare(self, values: Floats, counts: Floats, censored: bool) -> Rows:
        numbers, supports = self.arithmetic, self.block.supports
        if censored:
            possible = [values < support.highest for support in supports]
            within = [numbers.array(support.cutoffs(values)) for support in supports]
        else:
            possible = sources(supports, values)
            within = [
                numbers.array(np.where(inside, values, support.stand_in))
                for inside, support in zip(possible, supports, strict=True)
            ]
        plain = censored or numbers is EXACT
        bases = [0] * len(supports) if plain else self.formulas.log_bases(within)
        log_base = [
            numbers.array(np.where(inside, base, -np.inf))
            for inside, base in zip(possible, bases, strict=True)
        ]
        return Rows(numbers.array(counts), censored, within, possible, log_base)

    def _log_joints(self, at: Columns, rows: Rows) -> Columns:
        formula = self.formulas.log_tails if rows.censored else self.formulas.log_kernels
        return list(map(np.add, formula(at, rows.within), rows.log_base))

    def _scaled_joints(self, at: Columns, rows: Rows) -> tuple[Columns, Any]:
        """Each component's joint probability over e^peak, and the peak."""
        if self.arithmetic is EXACT:
            joints = self.formulas.joints(at, rows.within)
            return [np.where(*pair, 0) for pair in zip(rows.possible, joints, strict=True)], 0
        logs = self._log_joints(at, rows)
        peak = reduce(np.maximum, logs)
        return [self.arithmetic.exp(log - peak) for log in logs], peak

    def _log_mixture(self, at: Columns, rows: Rows) -> Numbers:
        joints, peak = self._scaled_joints(at, rows)
        return np.where(peak == -np.inf, peak, peak + self.arithmetic.log(total(joints)))

    def _posterior(self, at: Columns, rows: Rows) -> Columns:
        if len(rows.within) == 1:
            return [0 * rows.within[0] + 1]
        joints, _ = self._scaled_joints(at, rows)
        whole = total(joints)
        return [self.arithmetic.divide(joint, whole) for joint in joints]

    def _weights(self, at: Columns, rows: Rows) -> Columns:
        weights = [rows.counts * chance for chance in self._posterior(at, rows)]
        return [np.where(rows.counts == 0, 0, w) for w in weights] if self._has_gaps else weights

    def _shares(self, at: Columns, rows: Rows) -> list[Share]:
        weights = self._weights(at, rows)
        if not rows.censored:
            return [Share(*pair, 0) for pair in zip(weights, rows.within, strict=True)]
        moments = self.formulas.tail_moments(at, rows.within)
        return [
            Share(weight, np.where(weight == 0, 0, mean), np.where(weight == 0, 0, variance))
            for weight, (mean, variance) in zip(weights, moments, strict=True)
        ]

    def expect(self, at: Columns) -> Columns:
        at = _against_rows(at)
        by_component = list(zip(*(self._shares(at, rows) for rows in self._rows), strict=True))
        return [self._statistic(s, by_component[s.component]) for s in self.block.summands]

    def _statistic(self, summand: Summand, shares: tuple[Share, ...]) -> Any:
        if summand.kind == "sum":
            return total([_weighted_sum(share, summand.slope, summand.offset) for share in shares])
        size = total([_weighted_sum(share, 0, 1) for share in shares])
        mean = self.arithmetic.share(total([_weighted_sum(share, 1, 0) for share in shares]), size)
        if summand.kind == "mean":
            return mean
        (centre,) = _against_rows([mean])
        squares = [s.weights * ((s.values - centre) ** 2 + s.variances) for s in shares]
        return total([square.sum(-1) for square in squares])

    def log_likelihood(self, at: Columns) -> Any:
        at = _against_rows(at)
        terms = [
            np.where(rows.counts == 0, 0, rows.counts * self._log_mixture(at, rows))
            for rows in self._rows
        ]
        return total([term.sum(-1) for term in terms])

    def information(self, at: Columns) -> Columns:
        """Louis's identity: complete information less the variance of the complete score."""
        size, at = len(at), _against_rows(at)
        entries: list[Any] = [0] * size**2
        for rows in self._rows:
            formula = self.formulas.tail_derivatives if rows.censored else self.formulas.derivatives
            parts = list(zip(self._posterior(at, rows), formula(at, rows.within), strict=True))
            mean = [
                total([_times(chance, slope[i]) for chance, (slope, _) in parts])
                for i in range(size)
            ]
            for index, (i, j) in enumerate(product(range(size), repeat=2)):
                terms = [
                    _times(chance, bend[index] + (slope[i] - mean[i]) * (slope[j] - mean[j]))
                    for chance, (slope, bend) in parts
                ]
                entries[index] = entries[index] - _times(rows.counts, total(terms)).sum(-1)
        return entries


def _against_rows(at: Columns) -> Columns:
    return [column[..., None] if isinstance(column, np.ndarray) else column for column in at]


def _times(weights: Numbers, values: Any) -> Numbers:
    return np.where(weights == 0, 0, weights * values)


def _weighted_sum(share: Share, slope: int, offset: int) -> Any:
    if slope == 0:
        return np.add.reduce(share.weights, -1)
    values = share.values if (slope, offset) == (1, 0) else slope * share.values + offset
    return np.add.reduce(share.weights * values, -1)
