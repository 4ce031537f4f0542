"""What one observation can be, and every data set of n observations with its probability."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.symbolic.numeric.arithmetic import FLOAT64
from engine.symbolic.numeric.block import NumericBlock, apportioned
from engine.symbolic.numeric.program import Data

NEGLIGIBLE = 1e-16
# A count further than this many standard deviations from its mean is negligible.
REACH = 8.5


@dataclass(frozen=True)
class Outcomes:
    """Categories, or a mixture's values followed by its censoring times, in `expected` shares.

    Unless `countable`, the values are only a fine grid over a continuous range. `cuts` part the
    outcomes into independent samples, which take these `shares` of n.
    """

    expected: Data
    countable: bool
    shares: Floats
    cuts: Sequence[int]

    @cached_property
    def chances(self) -> Floats:
        chances = np.concatenate([self.expected.counts, self.expected.censored_counts])
        return chances / chances.sum()

    def data(self, tallies: np.ndarray) -> Data:
        """A batch of data sets from rows of counts, one count for each outcome."""
        expected = self.expected
        counts, censored_counts = np.split(tallies.astype(float), [len(expected.counts)], axis=1)
        if not len(expected.values):
            return Data(counts)
        seen = counts.sum(0) > 0
        seen[expected.counts.argmax()] = True
        return Data(counts[:, seen], expected.values[seen], expected.censored, censored_counts)

    @cached_property
    def _samples(self) -> list[Floats]:
        """The chances within each independent sample."""
        return [part / part.sum() for part in np.split(self.chances, self.cuts)]

    def sizes(self, n: Any) -> Ints:
        """Each sample's part of n, along a new last axis."""
        return apportioned(n, self.shares)

    def rounded(self, blocks: Sequence[NumericBlock], point: Sequence[Fraction], n: Ints) -> Data:
        """For each size, whole counts near the expected ones."""
        parts = zip(blocks, self.sizes(n).T, self._samples, strict=True)
        return self.data(np.hstack([block.rounded(point, size, own) for block, size, own in parts]))

    def likely_sets(self, n: int) -> float:
        """Roughly how many data sets of size n are not negligible."""
        if not self.countable:
            return math.inf
        return math.prod(map(_likely_sets, self._samples, self.sizes(n).tolist()))

    def every_set(self, n: int) -> tuple[Ints, Floats]:
        """Those that are not negligible, one a row, and their probabilities."""
        tallies, weights = np.zeros((1, 0), np.int64), np.ones(1)
        for own, chances in map(_every_set, self._samples, self.sizes(n).tolist()):
            first, second = np.nonzero(np.outer(weights, chances) > NEGLIGIBLE / 2)
            tallies, weights = (
                np.hstack([tallies[first], own[second]]),
                weights[first] * chances[second],
            )
        return tallies, weights / weights.sum()


def _likely_sets(chances: Floats, n: int) -> float:
    """The points of an ellipsoid."""
    chances = np.sort(chances[chances > 0])
    free = len(chances) - 1
    if free > 100:
        return math.inf
    radii = REACH * np.sqrt(n * chances[:-1]) + 2
    ball = math.pi ** (free / 2) / math.gamma(free / 2 + 1)
    return min(math.comb(n + free, free), max(ball, 1) * math.prod(radii.tolist()))


def _every_set(chances: Floats, n: int) -> tuple[Ints, Floats]:
    """Each count in turn is binomial, given the earlier ones."""
    possible = np.flatnonzero(chances)
    order = possible[np.argsort(chances[possible])]
    later = np.cumsum(chances[order][::-1])[::-1]
    tallies, logs = np.zeros((1, len(chances)), np.int64), np.zeros(1)
    for outcome, chance in zip(order[:-1], chances[order] / later, strict=False):
        left = n - tallies.sum(-1)
        reach = REACH * np.sqrt(left * chance * (1 - chance)) + 20
        low = np.maximum(left * chance - reach, 0).astype(np.int64)
        widths = np.minimum(left * chance + reach, left).astype(np.int64) - low + 1
        parent = np.repeat(np.arange(len(tallies)), widths)
        counts = np.arange(len(parent)) + (low + widths - widths.cumsum())[parent]
        logs = logs[parent] + _log_binomial(counts, left[parent], chance)
        kept = logs > math.log(NEGLIGIBLE)
        tallies, logs = tallies[parent[kept]], logs[kept]
        tallies[:, outcome] = counts[kept]
    tallies[:, order[-1]] = n - tallies.sum(-1)
    return tallies, np.exp(logs)


def _log_binomial(counts: Ints, trials: Ints, chance: float) -> Floats:
    whole, hits, misses = map(FLOAT64.log_factorial, (trials, counts, trials - counts))
    rest = trials - counts
    return whole - hits - misses + counts * math.log(chance) + rest * math.log1p(-chance)
