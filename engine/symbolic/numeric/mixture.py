"""A mixture of named distributions, possibly right-censored."""

from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.em.loop import quietly
from engine.em.problem import Numbers
from engine.symbolic.numeric import sampling
from engine.symbolic.numeric.arithmetic import EXACT, FLOAT64, Arithmetic, NotRationalError
from engine.symbolic.numeric.columns import Columns, columns
from engine.symbolic.numeric.equations import total
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.numeric.program import Data, Program, Summand
from engine.symbolic.numeric.support import sources

COLLAPSED = 4e-15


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


class MixtureProblem(ModelProblem):
    @quietly
    def __init__(self, model: Program, data: Data, arithmetic: Arithmetic) -> None:
        super().__init__(model, data, arithmetic)
        if arithmetic is EXACT and not model.rational:
            raise NotRationalError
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
        """The log of each row's probability or density; the censored rows come last."""
        at = _against_rows(columns(points))
        return np.concatenate([self._log_mixture(at, rows) for rows in self._rows], -1)

    @quietly
    def has_collapsed(self, points: Floats) -> Any:
        reach = np.abs(self.data.values).max(-1, initial=0)
        collapsed = super().has_collapsed(points)
        spreads = self.formulas.deviations(columns(points))
        for spread, support in zip(spreads, self.model.supports, strict=True):
            collapsed = collapsed | (not support.discrete and spread <= COLLAPSED * reach)
        return collapsed

    @quietly
    def expected_data(self, point: Floats) -> Data:
        return sampling.expected_data(
            self.model, point, lambda data: self.on(data, FLOAT64).log_probabilities(point)
        )

    def sample(self, point: Floats, n: int, random: np.random.Generator, sets: int) -> Data:
        if all(support.discrete for support in self.model.supports):
            outcomes = self.expected_data(point)
            chances = np.concatenate([outcomes.counts, outcomes.censored_counts])
            if len(chances) <= max(n, 200) and np.all(np.diff(outcomes.values) <= 1):
                tallies = random.multinomial(n, chances / chances.sum(), sets)
                return sampling.tallied(outcomes, tallies)
        return sampling.sample(self.model, point, n, random, sets)

    @quietly
    def guesses(self, random: np.random.Generator, count: int) -> Floats:
        """The M-step after giving each component the values around a random rank."""
        values = np.concatenate([self.data.values, self.data.censored])
        counts = np.concatenate([rows.counts for rows in self._rows])
        possible = np.concatenate([rows.possible for rows in self._rows], axis=1)
        ranks = np.argsort(np.argsort(values)) / len(values)
        centres = random.random((count, len(possible), 1))
        widths = random.uniform(0.05, 0.3, centres.shape)
        pull = possible * (np.exp(-(((ranks - centres) / widths) ** 2)) + 1e-6)
        weights = counts * pull / pull.sum(1, keepdims=True)
        statistics = [
            self._statistic(summand, (Share(weights[:, summand.component], values, 0),))
            for summand in self.model.summands
        ]
        inside = np.tile(np.array(self.model.inside, float), (count, 1))
        # A little way in, since EM cannot leave a start on the boundary.
        points = 0.999 * self.m_step(np.stack(statistics, -1), inside) + 0.001 * inside
        return points[np.isfinite(self.log_likelihood(points))]

    def _prepare(self, values: Floats, counts: Floats, censored: bool) -> Rows:
        numbers, supports = self.arithmetic, self.model.supports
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

    def _expect(self, at: Columns) -> Columns:
        at = _against_rows(at)
        by_component = list(zip(*(self._shares(at, rows) for rows in self._rows), strict=True))
        return [self._statistic(s, by_component[s.component]) for s in self.model.summands]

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

    def _log_likelihood(self, at: Columns) -> Any:
        at = _against_rows(at)
        terms = [
            np.where(rows.counts == 0, 0, rows.counts * self._log_mixture(at, rows))
            for rows in self._rows
        ]
        return total([term.sum(-1) for term in terms])

    def _information(self, at: Columns) -> Columns:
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
