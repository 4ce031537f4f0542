"""Successes with their intervals, and paired comparisons."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations

import numpy as np

from engine.intervals import wilson
from engine.studies.starts.records import ALONE, STARTS, Trial


@dataclass(frozen=True)
class MethodSummary:
    """One method over the trials. `interval` is for the rate of success, at 95%."""

    successes: int
    trials: int
    interval: tuple[float, float]
    reached_likelihood: int | None
    not_converged: int
    median_iterations: float | None
    mean_seconds: float
    mean_adjusted_rand: float

    @property
    def rate(self) -> float:
        return self.successes / self.trials


@dataclass(frozen=True)
class Pairing:
    """The trials in which two methods performed well, and the chance of so uneven a split."""

    first: str
    second: str
    both: int
    only_first: int
    only_second: int
    neither: int

    @property
    def ratio(self) -> float | None:
        """The first's successes over the second's."""
        second = self.both + self.only_second
        return (self.both + self.only_first) / second if second else None

    @property
    def p_value(self) -> float:
        return mcnemar(self.only_first, self.only_second)


def tally(trials: Sequence[Trial], method: str) -> MethodSummary:
    """There must be at least one trial."""
    results = [trial[method] for trial in trials]
    successes = sum(result.well for result in results)
    iterations = [result.iterations for result in results if result.iterations is not None]
    return MethodSummary(
        successes,
        len(trials),
        wilson(successes, len(trials)),
        None if method in ALONE else sum(result.reached for result in results),
        sum(not result.converged for result in results),
        float(np.median(iterations)) if iterations else None,
        sum(result.seconds for result in results) / len(trials),
        sum(result.adjusted_rand for result in results) / len(trials),
    )


def pairing(trials: Sequence[Trial], first: str, second: str) -> Pairing:
    seen = Counter((trial[first].well, trial[second].well) for trial in trials)
    kinds = ((True, True), (True, False), (False, True), (False, False))
    return Pairing(first, second, *(seen[kind] for kind in kinds))


def start_pairings(trials: Sequence[Trial]) -> list[tuple[Pairing, float]]:
    """Every two of EM's starts, with a p-value that allows for there being six such tests."""
    pairs = [pairing(trials, *two) for two in combinations(STARTS, 2)]
    return list(zip(pairs, holm([pair.p_value for pair in pairs]), strict=True))


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided test: are the trials in which just one succeeded shared evenly?"""
    n = only_first + only_second
    ways = accumulate(
        range(min(only_first, only_second)), lambda ways, k: ways * (n - k) // (k + 1), initial=1
    )
    return min(1.0, 2 * sum(ways) / 2**n)


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()
