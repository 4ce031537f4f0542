"""One EM run in the kernel's units: Python's handle on the compiled loop."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from engine.arrays import Bools, Floats
from engine.errors import InputError
from engine.mixture.compiled import driver, kernel, maximization
from engine.mixture.dataset import Dataset
from engine.mixture.records import NO_LOCKS, Locks
from engine.work import Work
from engine.work.threads import Team

NO_REPORT = np.empty((0, 0))
LONGEST_HISTORY = 100_000
NOT_POSITIVE_DEFINITE = "Every covariance must be symmetric and positive definite."
# Estimated seconds: of work between pauses, and of a pass worth sharing among threads.
BETWEEN_PAUSES = 0.01
WORTH_SHARING = 3e-4


def pass_seconds(data: Dataset, k: int) -> float:
    """A rough cost of one pass. How work is cut up depends on this alone, never on the clock or
    the number of threads, so that sums are always taken in the same order."""
    d = data.d
    complete = data.n * (0.8 + 0.05 * d * (d + 3))
    return 1e-9 * k * (complete + (data.n - data.complete_rows) * (4 + 2 * d + 0.5 * d * d))


def step_seconds(data: Dataset, k: int, structure: str) -> float:
    """A rough cost of one pass and its M-step."""
    iterative = structure in ("VEE", "EVE", "VVE", "EEV", "VEV")
    return pass_seconds(data, k) + k * (1e-6 + (6e-9 if iterative else 1e-9) * data.d**3)


def affordable_steps(data: Dataset, k: int, structure: str, seconds: float) -> int:
    return max(4, int(seconds / step_seconds(data, k, structure)))


def expectation(
    data: Dataset, packed: Floats, wanted: int, moments: Floats, team: Team
) -> Work[float]:
    """One pass, shared among the team: fills in `moments`, and returns the log-likelihood."""
    seconds = pass_seconds(data, len(packed))
    parts = 2 ** min(max(round(math.log2(seconds / 2e-3)), 1), 4) if seconds > WORTH_SHARING else 1
    parts = max(parts, int(seconds / BETWEEN_PAUSES))
    size = -(-data.n // (256 * parts)) * 256
    wave = min(parts, team.size * max(1, int(2 * BETWEEN_PAUSES * parts / seconds)))
    partial, likelihoods = np.empty((wave, *moments.shape)), [0.0] * wave
    rows = (data.columns, data.weights, data.complete_rows)

    def sweep(part: int) -> None:
        start, stop, slot = part * size, min((part + 1) * size, data.n), part % wave
        likelihoods[slot] = kernel.expect(
            *rows, start, stop, packed, wanted, partial[slot], NO_REPORT
        )

    likelihood = 0.0
    moments.fill(0.0)
    for first in range(0, parts, wave):
        indices = range(first, min(first + wave, parts))
        team.share(sweep, indices)
        for slot in range(len(indices)):
            moments += partial[slot]
            likelihood += likelihoods[slot]
        yield
    return likelihood


def row_report(data: Dataset, packed: Floats, start: int = 0, stop: int | None = None) -> Floats:
    """Each row's expected counts (K, n) and, beneath them, its log density. For few rows."""
    stop = data.n if stop is None else min(stop, data.n)
    report = np.empty((len(packed) + 1, stop - start))
    rows = (data.columns, data.weights, data.complete_rows, start, stop)
    if math.isnan(kernel.expect(*rows, packed, kernel.NO_MOMENTS, np.empty_like(packed), report)):
        raise InputError(NOT_POSITIVE_DEFINITE)
    return report


def row_reports(data: Dataset, packed: Floats) -> Iterator[tuple[int, Floats]]:
    """`row_report` for one slice after another, each with its first row."""
    step = max(256, (1 << 18) // (len(packed) * (1 + data.d**2 // 64)))
    for first in range(0, data.n, step):
        yield first, row_report(data, packed, first, first + step)


@cache
def _letters(structure: str) -> tuple[int, ...]:
    return tuple("IEV".index(letter) for letter in structure)


def _lock_table(locks: Locks, k: int) -> Bools:
    table = np.zeros((3, k), dtype=bool)
    if locks is not NO_LOCKS:
        for row, locked in zip(table, (locks.weights, locks.means, locks.covariances), strict=True):
            if not all(0 <= component < k for component in locked):
                raise InputError(f"A lock names a component outside the mixture's {k}.")
            row[list(locked)] = True
    return table


class Run:
    """EM from `start`, to be pursued in stages. Everything it offers describes one point."""

    def __init__(
        self,
        data: Dataset,
        start: Floats,
        structure: str,
        locks: Locks = NO_LOCKS,
        accelerate: bool = True,
    ) -> None:
        self.data, self.structure, self.accelerate, self.k = data, structure, accelerate, len(start)
        k, d = self.k, data.d
        self._points = np.zeros((driver.POINTS, k, d + 1, d + 1))
        self._points[driver.TRIAL] = start
        self._state = np.zeros(driver.NUMBERS)
        self._floored = np.zeros((2, k), dtype=bool)
        self._wanted = kernel.DIAGONAL_MOMENTS if structure[2] == "I" else kernel.ALL_MOMENTS
        axes = np.empty((k, d, d))
        axes[0, 0, 0] = maximization.UNSET
        self._fixed = (
            *(data.columns, data.weights, data.complete_rows, data.units, data.floors),
            *(_letters(structure), self._wanted, _lock_table(locks, k)),
            *(self._points, axes, self._floored),
        )
        self._seconds = pass_seconds(data, k)

    def keep_history(self, length: int) -> Floats:
        """Before the run starts: an array that will take the likelihood of each of its `moves`."""
        self._state = np.zeros(driver.NUMBERS + min(length, LONGEST_HISTORY))
        return self._state[driver.NUMBERS :]

    def pursue(self, tolerance: float, max_steps: int) -> Work["Run"]:
        """Go on until the gain left is below `tolerance` a row, or `max_steps` are made in all."""
        state, data = self._state, self.data
        goal = (tolerance * data.total_weight, max_steps, self.accelerate)
        if state[driver.STATUS] == driver.CONVERGED and state[driver.REMAINING] < goal[0]:
            return self
        if state[driver.STATUS] == driver.INVALID or state[driver.PASSES] > max_steps:
            return self
        state[driver.STATUS] = driver.RUNNING
        if self._seconds > WORTH_SHARING:
            trial, moments = self._points[driver.TRIAL], self._points[driver.MOMENTS]
            with Team() as team:
                while state[driver.STATUS] == driver.RUNNING:
                    likelihood = yield from expectation(data, trial, self._wanted, moments, team)
                    driver.advance(*self._fixed, state, *goal, 0, likelihood)
            return self
        passes = 1 + int(BETWEEN_PAUSES / step_seconds(data, self.k, self.structure))
        while state[driver.STATUS] == driver.RUNNING:
            driver.advance(*self._fixed, state, *goal, passes, 0.0)
            yield
        return self

    @property
    def packed(self) -> Floats:
        return self._points[driver.CURRENT]

    @property
    def following(self) -> Floats:
        return self._points[driver.FOLLOWING]

    @property
    def moments(self) -> Floats:
        return self._points[driver.CURRENT_MOMENTS]

    @property
    def counts(self) -> Floats:
        return self.moments[:, -1, -1]

    @property
    def floored(self) -> Bools:
        return self._floored[0]

    @property
    def likelihood(self) -> float:
        """In the kernel's units."""
        return float(self._state[driver.LIKELIHOOD]) if self.valid else -math.inf

    @property
    def steps(self) -> int:
        return int(self._state[driver.PASSES]) - 1

    @property
    def moves(self) -> int:
        """How many points the run has rested on; a leap's own steps do not count."""
        return int(self._state[driver.MOVES])

    @property
    def converged(self) -> bool:
        return bool(self._state[driver.STATUS] == driver.CONVERGED)

    @property
    def valid(self) -> bool:
        """False only if the start was no mixture. After a failed step the run rests before it."""
        return bool(self._state[driver.STATUS] != driver.INVALID or self._state[driver.MOVES])
