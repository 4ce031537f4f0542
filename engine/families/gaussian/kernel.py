"""The Gaussian kernel: Python's handle on the compiled loop."""

import math
from collections.abc import Callable
from functools import cache
from typing import Self

import numpy as np

from engine.arrays import Bools, Floats
from engine.errors import InputError
from engine.families.dataset import UNWEIGHTED, Dataset
from engine.families.gaussian.compiled import driver, expectation, maximization
from engine.families.gaussian.family import NOT_POSITIVE_DEFINITE, checked
from engine.families.gaussian.luck import luck
from engine.families.gaussian.moves import GaussianProposals, softened
from engine.families.gaussian.structures import rows_needed, simplest_equivalent
from engine.families.interface import Family, Kernel, Proposals, Run
from engine.families.mixture import NO_LOCKS, Locks, Mixture
from engine.work import Work, finish
from engine.work.threads import Team

NO_REPORT = np.empty((0, 0))
LONGEST_HISTORY = 100_000
# Estimated seconds: of work between pauses, and of a pass worth sharing among threads.
BETWEEN_PAUSES = 0.01
WORTH_SHARING = 3e-4


class GaussianKernel(Kernel):
    """Points are packed as engine.families.gaussian.compiled describes."""

    pilots = ("VVV", "EEE", "VII")

    def __init__(self, family: Family, data: Dataset) -> None:
        self.family, self.data, self.shift = family, data, data.shift

    def over(self, data: Dataset) -> Self:
        return type(self)(self.family, data)

    def pack(self, mixture: Mixture) -> Floats:
        return pack(checked(mixture, self.data.d), self.data.centres, self.data.units)

    def unpack(self, point: Floats) -> Mixture:
        d, units = self.data.d, self.data.units
        return Mixture(
            point[:, d, d].copy(),
            point[:, d, :d] * units + self.data.centres,
            point[:, :d, :d] * (units[:, None] * units),
        )

    def start(self, counts: Floats, variant: str) -> Floats:
        data, d = self.data, self.data.d
        cells, sizes = np.nan_to_num(data.columns), counts.sum(axis=1) + 1e-10
        point = np.zeros((len(counts), d + 1, d + 1))
        point[:, d, :d], point[:, d, d] = counts @ cells.T / sizes[:, None], sizes / sizes.sum()
        for component, own, size in zip(point, counts, sizes, strict=True):
            centred = cells - component[d, :d, None]
            component[:d, :d] = (centred * own) @ centred.T / size + np.diag(data.floors + 1e-12)
        return softened(point, 1 / data.n)

    def run(
        self, start: Floats, variant: str, locks: Locks = NO_LOCKS, accelerate: bool = True
    ) -> "GaussianRun":
        return GaussianRun(self, start, variant, locks, accelerate)

    def report(self, point: Floats, start: int = 0, stop: int | None = None) -> Floats:
        data = self.data
        stop = data.n if stop is None else min(stop, data.n)
        return _report(data.columns, data.weights, data.complete_rows, start, stop, point)

    def step_seconds(self, k: int, variant: str) -> float:
        iterative = variant in ("VEE", "EVE", "VVE", "EEV", "VEV")
        maximizing = k * (1e-6 + (6e-9 if iterative else 1e-9) * self.data.d**3)
        return pass_seconds(self.data, k) + maximizing

    def log_likelihood(self, point: Floats) -> float:
        return self._pass(point, expectation.NO_MOMENTS)[0]

    def expectation(self, point: Floats) -> tuple[float, Callable[[Floats], float]]:
        """Q needs only the E-step's moments, and so no further pass over the rows."""
        d = self.data.d
        likelihood, moments = self._pass(point, expectation.ALL_MOMENTS)

        def q(packed: Floats) -> float:
            counts, sums = moments[:, d, d], moments[:, d, :d]
            moved = packed[:, d, :d] - point[:, d, :d]
            cross = moved[:, :, None] * (counts[:, None] * moved / 2 - sums)[:, None, :]
            scatter = moments[:, :d, :d] + cross + cross.transpose(0, 2, 1)
            covariances = packed[:, :d, :d]
            misfit = np.trace(np.linalg.solve(covariances, scatter), axis1=1, axis2=2)
            spreading = np.linalg.slogdet(covariances)[1] + 2 * np.log(self.data.units).sum()
            each = (
                np.log(np.maximum(packed[:, d, d], 1e-300))
                - (spreading + d * math.log(math.tau)) / 2
            )
            return float(counts @ each - misfit.sum() / 2)

        return likelihood, q

    def _pass(self, point: Floats, wanted: int) -> tuple[float, Floats]:
        moments = np.empty_like(point)
        with Team() as team:
            likelihood = finish(shared_pass(self.data, point, wanted, moments, team))
        if math.isnan(likelihood):
            raise InputError(NOT_POSITIVE_DEFINITE)
        return likelihood + self.shift, moments

    def proposals(self) -> Proposals:
        return GaussianProposals(self)

    def rows_needed(self, variant: str) -> int:
        return rows_needed(variant, self.data.d)

    def equivalent(self, variant: str, k: int) -> str:
        return simplest_equivalent(variant, k, self.data.d)


def pack(mixture: Mixture, centres: Floats, units: Floats) -> Floats:
    d = len(units)
    packed = np.zeros((mixture.k, d + 1, d + 1))
    packed[:, :d, :d] = mixture.covariances / (units[:, None] * units)
    packed[:, d, :d] = (mixture.means - centres) / units
    packed[:, d, d] = mixture.weights
    return packed


def memberships(mixture: Mixture, values: Floats) -> Floats:
    """Probabilities above log densities, for rows (n, d) in the table's units."""
    centres = mixture.weights @ mixture.means
    units = np.sqrt(np.abs(mixture.weights @ mixture.covariances.diagonal(axis1=1, axis2=2)))
    columns = np.array(values.T, dtype=np.float64, order="C")
    columns -= centres[:, None]
    columns /= units[:, None]
    n, complete = len(values), bool(np.isfinite(columns).all())
    report = _report(columns, UNWEIGHTED, n * complete, 0, n, pack(mixture, centres, units))
    report[-1] -= np.log(units).sum() if complete else np.log(units) @ ~np.isnan(columns)
    return report


def _report(
    columns: Floats, weights: Floats, complete_rows: int, start: int, stop: int, point: Floats
) -> Floats:
    report, rows = np.empty((len(point) + 1, stop - start)), (columns, weights, complete_rows)
    wanted, moments = expectation.NO_MOMENTS, np.empty_like(point)
    if math.isnan(expectation.expect(*rows, start, stop, point, wanted, moments, report)):
        raise InputError(NOT_POSITIVE_DEFINITE)
    return report


def pass_seconds(data: Dataset, k: int) -> float:
    """A rough cost of one pass. How work is cut up depends on this alone, never on the clock or
    the number of threads, so that sums are always taken in the same order."""
    d = data.d
    complete = data.n * (0.8 + 0.05 * d * (d + 3))
    return 1e-9 * k * (complete + (data.n - data.complete_rows) * (4 + 2 * d + 0.5 * d * d))


def shared_pass(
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
        likelihoods[slot] = expectation.expect(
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


class GaussianRun(Run):
    def __init__(
        self, kernel: Kernel, start: Floats, structure: str, locks: Locks, accelerate: bool
    ) -> None:
        self.kernel, self.variant, self.accelerate = kernel, structure, accelerate
        self.k, data = len(start), kernel.data
        k, d = self.k, data.d
        self._points = np.zeros((driver.POINTS, k, d + 1, d + 1))
        self._points[driver.TRIAL] = start
        self._state = np.zeros(driver.NUMBERS)
        self._floored = np.zeros((2, k), dtype=bool)
        self._wanted = (
            expectation.DIAGONAL_MOMENTS if structure[2] == "I" else expectation.ALL_MOMENTS
        )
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

    def pursue(self, tolerance: float, max_steps: int) -> Work[Self]:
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
                    likelihood = yield from shared_pass(data, trial, self._wanted, moments, team)
                    driver.advance(*self._fixed, state, *goal, 0, likelihood)
            return self
        passes = 1 + int(BETWEEN_PAUSES / self.kernel.step_seconds(self.k, self.variant))
        while state[driver.STATUS] == driver.RUNNING:
            driver.advance(*self._fixed, state, *goal, passes, 0.0)
            yield
        return self

    @property
    def point(self) -> Floats:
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
        return bool(self._state[driver.STATUS] != driver.INVALID or self._state[driver.MOVES])

    def luck(self) -> Floats:
        return luck(self, self.point, np.maximum(self.data.rounding, self.data.floors))
