"""Python's handle on a compiled EM loop: pauses, threads, and what its state says."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np

from engine.arrays import Bools, Floats
from engine.compiled import squarem
from engine.errors import InputError
from engine.families.interface import Kernel, Run
from engine.families.mixture import NO_LOCKS, Locks
from engine.work import Work
from engine.work.threads import Team

LONGEST_HISTORY = 100_000
# Estimated seconds: of work between pauses, and of a pass worth sharing among threads.
BETWEEN_PAUSES = 0.01
WORTH_SHARING = 3e-4

Sweep = Callable[[int, int, Floats], float]  # (start, stop, statistics) -> log-likelihood


def shared_pass(
    sweep: Sweep, n: int, seconds: float, statistics: Floats, team: Team
) -> Work[float]:
    """One pass, shared among the team. How it is cut up depends on the estimated `seconds` alone,
    never on the clock or the number of threads, so that sums are always taken in the same order."""
    parts = 2 ** min(max(round(math.log2(seconds / 2e-3)), 1), 4) if seconds > WORTH_SHARING else 1
    parts = max(parts, int(seconds / BETWEEN_PAUSES))
    size = -(-n // (256 * parts)) * 256
    wave = min(parts, team.size * max(1, int(2 * BETWEEN_PAUSES * parts / seconds)))
    partial, likelihoods = np.empty((wave, *statistics.shape)), [0.0] * wave

    def sweep_part(part: int) -> None:
        start, stop, slot = part * size, min((part + 1) * size, n), part % wave
        likelihoods[slot] = sweep(start, stop, partial[slot])

    likelihood = 0.0
    statistics.fill(0.0)
    for first in range(0, parts, wave):
        indices = range(first, min(first + wave, parts))
        team.share(sweep_part, indices)
        for slot in range(len(indices)):
            statistics += partial[slot]
            likelihood += likelihoods[slot]
        yield
    return likelihood


def lock_table(locks: Locks, k: int) -> Bools:
    """(3, K): whose weight, mean and covariance are locked."""
    table = np.zeros((3, k), dtype=bool)
    if locks is not NO_LOCKS:
        for row, locked in zip(table, (locks.weights, locks.means, locks.covariances), strict=True):
            if not all(0 <= component < k for component in locked):
                raise InputError(f"A lock names a component outside the mixture's {k}.")
            row[list(locked)] = True
    return table


class CompiledRun(Run):
    """`_statistics` are those of the trial point, and then of the one that the run rests on."""

    _statistics: Floats

    def __init__(
        self, kernel: Kernel, start: Floats, variant: str, accelerate: bool, pass_seconds: float
    ) -> None:
        self.kernel, self.variant, self.accelerate, self.k = kernel, variant, accelerate, len(start)
        self._points = np.zeros((squarem.POINTS, *start.shape))
        self._points[squarem.TRIAL] = start
        self._state = np.zeros(squarem.NUMBERS)
        self._floored = np.zeros((2, self.k), dtype=bool)
        self._seconds = pass_seconds
        self._score: float | None = None

    @abstractmethod
    def _sweep(self, start: int, stop: int, statistics: Floats) -> float:
        """A pass over these rows at the trial point."""

    @abstractmethod
    def _advance(self, goal: tuple[float, int, bool], passes: int, likelihood: float) -> None:
        """Up to so many passes towards the goal: (tolerance, most steps, accelerate). With none,
        the trial point's statistics and this likelihood have been found already."""

    def keep_history(self, length: int) -> Floats:
        """Before the run starts: an array that will take the likelihood of each of its `moves`."""
        self._state = np.zeros(squarem.NUMBERS + min(length, LONGEST_HISTORY))
        return self._state[squarem.NUMBERS :]

    def pursue(self, tolerance: float, max_steps: int) -> Work[Self]:
        state, data = self._state, self.kernel.data
        goal = (tolerance * data.total_weight, max_steps, self.accelerate)
        status = state.item(squarem.STATUS)
        if status == squarem.CONVERGED and state[squarem.REMAINING] < goal[0]:
            return self
        if status == squarem.INVALID or state.item(squarem.PASSES) > max_steps:
            return self
        state[squarem.STATUS] = squarem.RUNNING
        if self._seconds > WORTH_SHARING:
            work = (self._sweep, data.n, self._seconds, self._statistics[0])
            with Team() as team:
                while state[squarem.STATUS] == squarem.RUNNING:
                    self._advance(goal, 0, (yield from shared_pass(*work, team)))
                    self._score = None
            return self
        passes = 1 + int(BETWEEN_PAUSES / self.kernel.step_seconds(self.k, self.variant))
        while state.item(squarem.STATUS) == squarem.RUNNING:
            self._advance(goal, passes, 0.0)
            self._score = None
            yield
        return self

    @property
    def score(self) -> float:
        if self._score is None:
            self._score = super().score
        return self._score

    @property
    def point(self) -> Floats:
        return self._points[squarem.CURRENT]

    @property
    def following(self) -> Floats:
        return self._points[squarem.FOLLOWING]

    @property
    def floored(self) -> Bools:
        return self._floored[0]

    @property
    def likelihood(self) -> float:
        return self._state.item(squarem.LIKELIHOOD) - self.log_prior if self.valid else -math.inf

    @property
    def steps(self) -> int:
        return int(self._state[squarem.PASSES]) - 1

    @property
    def moves(self) -> int:
        """How many points the run has rested on; a leap's own steps do not count."""
        return int(self._state[squarem.MOVES])

    @property
    def converged(self) -> bool:
        return self._state.item(squarem.STATUS) == squarem.CONVERGED

    @property
    def valid(self) -> bool:
        return self._state.item(squarem.STATUS) != squarem.INVALID or self.moves > 0
