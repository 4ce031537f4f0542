"""The Gaussian kernel: Python's handle on the compiled loop."""

import math
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Self

import numpy as np

from engine.arrays import Floats
from engine.compiled.squarem import TRIAL
from engine.errors import InputError
from engine.families.dataset import UNWEIGHTED, Dataset
from engine.families.gaussian.compiled import driver, expectation, maximization
from engine.families.gaussian.family import NOT_POSITIVE_DEFINITE, checked
from engine.families.gaussian.luck import luck
from engine.families.gaussian.moves import GaussianProposals, softened
from engine.families.gaussian.structures import rows_needed, shared_rows_needed, simplest_equivalent
from engine.families.interface import Family, Kernel
from engine.families.mixture import NO_LOCKS, Locks, Mixture
from engine.families.proposals import Proposals
from engine.families.runs import CompiledRun, lock_table, shared_pass
from engine.work import finish
from engine.work.threads import Team

NO_REPORT = np.empty((0, 0))


class GaussianKernel(Kernel):
    """Points are packed as engine.families.gaussian.compiled describes."""

    pilots = ("VVV", "EEE", "VII")

    def __init__(self, family: Family, data: Dataset) -> None:
        self.family, self.data, self.shift = family, data, data.shift
        # A rough cost of one pass, for each component.
        d, gappy = data.d, data.n - data.complete_rows
        complete = data.n * (0.8 + 0.05 * d * (d + 3))
        self.pass_seconds = 1e-9 * (complete + gappy * (4 + 2 * d + 0.5 * d * d))

    @cached_property
    def rounding(self) -> Floats:
        return np.maximum(self.data.rounding, self.data.floors)[None]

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
        d, iterative = self.data.d, variant in ("VEE", "EVE", "VVE", "EEV", "VEV")
        depth = min(d, 16) if variant[2] == "I" else d  # Diagonal matrices take quadratic time.
        return k * (self.pass_seconds + 1e-6 + (6e-9 if iterative else 1e-9) * d * d * depth)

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
        data, moments = self.data, np.empty_like(point)
        sweep, seconds = partial(_sweep, data, point, wanted), len(point) * self.pass_seconds
        with Team() as team:
            likelihood = finish(shared_pass(sweep, data.n, seconds, moments, team))
        if math.isnan(likelihood):
            raise InputError(NOT_POSITIVE_DEFINITE)
        return likelihood + self.shift, moments

    def proposals(self) -> Proposals:
        return GaussianProposals(self)

    def rows_needed(self, variant: str) -> int:
        return rows_needed(variant, self.data.d)

    def shared_rows_needed(self, variant: str) -> int:
        return shared_rows_needed(variant, self.data.d)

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


def _sweep(
    data: Dataset, point: Floats, wanted: int, start: int, stop: int, moments: Floats
) -> float:
    rows = (data.columns, data.weights, data.complete_rows, start, stop)
    return expectation.expect(*rows, point, wanted, moments, NO_REPORT)


@cache
def _letters(structure: str) -> tuple[int, ...]:
    return tuple("IEV".index(letter) for letter in structure)


class GaussianRun(CompiledRun):
    kernel: GaussianKernel

    def __init__(
        self, kernel: GaussianKernel, start: Floats, structure: str, locks: Locks, accelerate: bool
    ) -> None:
        data, k = kernel.data, len(start)
        super().__init__(kernel, start, structure, accelerate, k * kernel.pass_seconds)
        self._statistics = np.zeros((2, *start.shape))
        upright = structure[2] == "I"
        self._wanted = expectation.DIAGONAL_MOMENTS if upright else expectation.ALL_MOMENTS
        axes = np.empty((k, data.d, data.d))
        axes[0, 0, 0] = maximization.UNSET
        self._fixed = (
            *(data.columns, data.weights, data.complete_rows, data.units, data.floors),
            *(_letters(structure), self._wanted, lock_table(locks, k)),
            *(self._points, self._statistics, axes, self._floored),
        )

    def _sweep(self, start: int, stop: int, statistics: Floats) -> float:
        return _sweep(self.data, self._points[TRIAL], self._wanted, start, stop, statistics)

    def _advance(self, goal: tuple[float, int, bool], passes: int, likelihood: float) -> None:
        driver.advance(*self._fixed, self._state, *goal, passes, likelihood)

    @property
    def counts(self) -> Floats:
        return self._statistics[1, :, -1, -1]

    @property
    def uncertainty(self) -> float:
        return self._statistics.item(1, 0, 0, -1)

    def luck(self) -> Floats:
        return luck(self, self.point, self.kernel.rounding)
