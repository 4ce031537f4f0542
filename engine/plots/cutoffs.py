"""Where one column's groups part, and how often deciding by that errs under the mixture."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from engine.arrays import Floats
from engine.mixture.records import Mixture


@dataclass(frozen=True)
class Cutoff:
    """Component `below` is the likeliest just under `value`, and `above` just over it.

    `rises` is the share of `below` that lands in `above`'s stretch, and `falls` the reverse.
    """

    value: float
    below: int
    above: int
    rises: float
    falls: float


@dataclass(frozen=True)
class Marginal:
    """One column of a mixture."""

    weights: Floats
    means: Floats
    deviations: Floats

    @classmethod
    def of(cls, mixture: Mixture, column: int) -> "Marginal":
        deviations = np.sqrt(mixture.covariances[:, column, column])
        return cls(mixture.weights, mixture.means[:, column], deviations)

    def log_densities(self, xs: Floats) -> Floats:
        """(K, m): each component's, weighted, at `xs` (m,) or at its own row of `xs` (K, m)."""
        peaks = np.log(np.maximum(self.weights, 1e-300) / self.deviations / math.sqrt(math.tau))
        return peaks[:, None] - ((xs - self.means[:, None]) / self.deviations[:, None]) ** 2 / 2

    def share(self, k: int, low: float, high: float) -> float:
        """How much of component `k` lies between two values, accurately even in its tails."""
        a, b = (np.array([low, high]) - self.means[k]) / (self.deviations[k] * math.sqrt(2))
        a, b = (-b, -a) if b < 0 else (a, b)
        return (math.erfc(a) - math.erfc(b)) / 2


def cutoffs(marginal: Marginal, low: float, high: float) -> tuple[list[Cutoff], float]:
    """The cut-offs from `low` to `high`, and the share of all rows that go to a wrong cluster."""
    ends, winners = _stretches(marginal)
    found = [
        Cutoff(
            ends[i],
            winners[i - 1],
            winners[i],
            marginal.share(winners[i - 1], ends[i], ends[i + 1]),
            marginal.share(winners[i], ends[i - 1], ends[i]),
        )
        for i in range(1, len(winners))
        if low <= ends[i] <= high
    ]
    right = sum(
        marginal.weights[k] * marginal.share(k, ends[i], ends[i + 1]) for i, k in enumerate(winners)
    )
    return found, max(1 - float(right), 0.0)


def _stretches(marginal: Marginal) -> tuple[list[float], list[int]]:
    """The ends of the stretches in which one component is the likeliest, and which that is."""
    pairs = combinations(range(len(marginal.weights)), 2)
    crossings = np.unique([x for a, b in pairs for x in _crossings(marginal, a, b)])
    if not len(crossings):
        return [-math.inf, math.inf], [int(marginal.weights.argmax())]
    reach = marginal.deviations.max()
    between = [crossings[0] - reach, *(crossings[1:] + crossings[:-1]) / 2, crossings[-1] + reach]
    winners = marginal.log_densities(np.array(between)).argmax(axis=0)
    changes = np.flatnonzero(np.diff(winners))
    ends = [-math.inf, *crossings[changes].tolist(), math.inf]
    return ends, [int(winners[0]), *winners[changes + 1].tolist()]


def _crossings(marginal: Marginal, a: int, b: int) -> list[float]:
    """Where two weighted densities are equal: a quadratic in z, measured in `a`'s deviations."""
    mean, deviation = marginal.means[a], marginal.deviations[a]
    ratio = (deviation / marginal.deviations[b]) ** 2
    apart = (marginal.means[b] - mean) / deviation
    at_mean = marginal.log_densities(np.array([mean]))[:, 0]
    square, linear, constant = (1 - ratio) / 2, ratio * apart, at_mean[b] - at_mean[a]
    discriminant = linear**2 - 4 * square * constant
    if discriminant <= 0:
        return []
    q = -(linear + math.copysign(math.sqrt(discriminant), linear)) / 2
    roots = [constant / q, *([q / square] if abs(square) > 1e-9 else [])]
    return [float(mean + deviation * z) for z in roots]
