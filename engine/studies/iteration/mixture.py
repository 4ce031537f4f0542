"""A fitted Gaussian mixture as an algorithm.

A point holds the weights, then the means, then the lower triangles of the covariances. Working
units are standard deviations of each column, so that errors and leaps do not depend on units.
"""

import contextlib
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from scipy.optimize import linear_sum_assignment

from engine.arrays import Floats
from engine.em.driver import Stop
from engine.errors import InputError
from engine.mixture import em, starts
from engine.mixture.dataset import Dataset
from engine.mixture.records import MAX_ITERATIONS, NO_LOCKS, Locks, Mixture
from engine.mixture.runs import Run, pass_seconds
from engine.studies.iteration.algorithm import (
    Algorithm,
    Origin,
    Precision,
    Settings,
    Surfaces,
    around,
)
from engine.work import finish
from engine.work.threads import alone

MOST_OFFERED = 1000
# Steps times parameters that a run may hold.
MOST_NUMBERS = 5_000_000
JITTER = 3e-14
PATIENCE_SECONDS = 2.0
STEP_OVERHEAD_SECONDS = 2e-4
LANDSCAPE_PASS_SECONDS = 1e-3
FEWEST_LANDSCAPE_ROWS = 2000
# How far "near the fit" puts each mean, in its component's standard deviations.
DISPLACEMENT = 1.5


class MixtureAlgorithm(Algorithm):
    def __init__(
        self,
        data: Dataset,
        columns: tuple[str, ...],
        structure: str,
        fitted: Mixture,
        start: Mixture | None = None,
        locks: Locks = NO_LOCKS,
    ) -> None:
        self.data, self.structure, self.locks = data, structure, locks
        self._fitted, self._start = fitted, start
        k, d = self.k, self.d = fitted.k, data.d
        self._triangle = rows, across = np.tril_indices(d)
        self.parameters = _names(k, columns)
        self.statistics = tuple(f"rows in {j + 1}" for j in range(k))

        variances, covariances = (
            self._flat(np.zeros(k, bool), np.zeros((k, d), bool), np.tile(chosen, (k, 1, 1)))
            for chosen in (np.eye(d, dtype=bool), ~np.eye(d, dtype=bool))
        )
        tilted = structure[2] != "I" and len(self.parameters) <= MOST_OFFERED
        self.offered = np.flatnonzero(~covariances | tilted)[:MOST_OFFERED].tolist()
        # The column in which the components lie furthest apart shows the most.
        widest = int(np.argmax(np.ptp(fitted.means, axis=0) / data.units))
        means = range(k + widest, k + k * d, d)
        variance = int(np.flatnonzero(variances)[widest])
        self.axes = (means[0], means[1] if k > 1 else variance)
        self.offered = sorted({*self.offered, *self.axes} - ({0} if k == 1 else set()))

        weights = np.arange(len(self.parameters)) < k
        self.low, self.high = (
            np.where(weights | variances, 0, -np.inf),
            np.where(weights, 1, np.inf),
        )
        squares = np.tile(data.units[rows] * data.units[across], k)
        self.units = np.concatenate([np.ones(k), np.tile(data.units, k), squares])
        self.scales = self.units
        self._centres = np.concatenate([np.zeros(k), np.tile(data.centres, k), 0 * squares])

        self.origins = tuple(each for each in get_args(Origin) if start or each != "own")
        self.defaults = Settings(self.origins[0], tolerance=1e-6)
        self.step_limit = min(MAX_ITERATIONS, max(MOST_NUMBERS // len(self.parameters), 50))
        seconds = STEP_OVERHEAD_SECONDS + pass_seconds(data, k)
        self.patience = min(max(int(PATIENCE_SECONDS / seconds), 30), self.step_limit)
        self.best_log_likelihood = em.log_likelihood(data, fitted)

        affordable = int(data.n * LANDSCAPE_PASS_SECONDS / pass_seconds(data, k))
        sample = data.sample(max(affordable, FEWEST_LANDSCAPE_ROWS), np.random.default_rng(0))
        self._sample = replace(sample, shift=data.shift)
        self.sampled_rows = sample.n if sample.n < data.n else None
        self.cost = 3e-4 + pass_seconds(sample, k)

    def stepper(self, precision: Precision) -> "_Stepper":
        return _Stepper(self)

    def start(self, settings: Settings) -> Floats:
        origin = self._origin(settings)
        point = self._flat(origin.weights, origin.means, origin.covariances)
        moved = {index: float(value) for index, value in settings.moved.items()}
        for index, value in moved.items():
            if not self.low[index] < value < self.high[index]:
                allowed = "between 0 and 1" if index < self.k else "above 0"
                raise InputError(f"The start of {self.parameters[index]} must be {allowed}.")
        if moved:
            point = self.varied(point, moved)[0]
            if point[: self.k].min() < 0 or abs(point[: self.k].sum() - 1) > 1e-9:
                raise InputError("The weights at the start must add up to 1.")
        point = (point - self._centres) / self.units
        if not self.is_valid(point):
            raise InputError("At that start a covariance is too large for its two variances.")
        return point

    def shown(self, points: Floats) -> Floats:
        return points * self.units + self._centres

    def landmark(self, point: Floats) -> Floats:
        """The fit, with its components in the order that suits `point`."""
        fitted, means = self._fitted, self._mixture(self.shown(point)).means
        apart = (means[:, None] - fitted.means) / self.data.units
        order = linear_sum_assignment((apart**2).sum(axis=2))[1]
        flat = self._flat(fitted.weights[order], fitted.means[order], fitted.covariances[order])
        return (flat - self._centres) / self.units

    def reach(self, point: Floats) -> Floats:
        deviations = np.sqrt(self._mixture(point).covariances.diagonal(axis1=1, axis2=2))
        products = deviations[:, :, None] * deviations[:, None, :]
        return self._flat(np.full(self.k, 0.2), deviations, products / 2)

    def varied(self, point: Floats, values: Mapping[int, Any]) -> Floats:
        """The other weights keep their proportions, and make up the rest of 1."""
        points = super().varied(point, values)
        given = [index for index in values if index < self.k]
        others = [index for index in range(self.k) if index not in values]
        if given and others:
            rest = 1 - points[:, given].sum(axis=1, keepdims=True)
            points[:, others] = rest * point[others] / max(point[others].sum(), 1e-300)
        return points

    def surfaces(self, current: Floats) -> Surfaces:
        """The bound is always exact. On a large table, only the gap above it rests on a sample."""
        if not self.is_valid(current):
            return lambda points: (np.full(len(points), np.nan),) * 2
        bound = sampled = em.LowerBound(self.data, self._mixture(current))
        if self.sampled_rows:
            sampled = em.LowerBound(self._sample, self._mixture(current))

        def heights(mixture: Mixture) -> tuple[float, float]:
            below, likelihood = bound(mixture), em.log_likelihood(self._sample, mixture)
            return likelihood if sampled is bound else below + likelihood - sampled(mixture), below

        return lambda points: self._each(heights, points)

    def siblings(self, index: int) -> tuple[str, dict[int, str]]:
        """The same parameter of each component."""
        k, d = self.k, self.d
        sections = ((0, 1), (k, d), (k + k * d, len(self._triangle[0])))
        first, stride = max(section for section in sections if section[0] <= index)
        members = range(first + (index - first) % stride, first + k * stride, stride)
        label = self.parameters[members[0]].replace(" 1", "", 1)
        return label, {each: str(members.index(each) + 1) for each in around(members, index)}

    def is_valid(self, point: Floats) -> bool:
        mixture = self._mixture(point)
        try:
            np.linalg.cholesky(mixture.covariances)
        except np.linalg.LinAlgError:
            return False
        return bool(mixture.weights.min() >= 0 and mixture.weights.sum() > 0)

    def packed(self, point: Floats) -> Floats:
        """A point in working units, as the kernel takes it."""
        mixture, d = self._mixture(point), self.d
        packed = np.zeros((self.k, d + 1, d + 1))
        packed[:, :d, :d], packed[:, d, :d] = mixture.covariances, mixture.means
        packed[:, d, d] = mixture.weights / mixture.weights.sum()
        return packed

    def unpacked(self, packed: Floats) -> Floats:
        return self._flat(packed[:, -1, -1], packed[:, -1, :-1], packed)

    def _flat(self, weights: Any, means: Any, covariances: Any) -> Any:
        rows, across = self._triangle
        return np.concatenate([weights, means.ravel(), covariances[:, rows, across].ravel()])

    def _mixture(self, point: Floats) -> Mixture:
        k, d, (rows, across) = self.k, self.d, self._triangle
        covariances = np.empty((k, d, d))
        triangles = point[k + k * d :].reshape(k, -1)
        covariances[:, rows, across] = covariances[:, across, rows] = triangles
        return Mixture(point[:k], point[k : k + k * d].reshape(k, d), covariances)

    def _each(
        self, heights: Callable[[Mixture], tuple[float, float]], points: Floats
    ) -> tuple[Floats, Floats]:
        found = np.full((2, len(points)), np.nan)
        for row, point in enumerate(points):
            if self.is_valid(point):
                # The kernel refuses what is too nearly singular; more threads would only queue.
                with contextlib.suppress(InputError), alone():
                    found[:, row] = heights(self._mixture(point))
        return found[0], found[1]

    def _origin(self, settings: Settings) -> Mixture:
        """A start within the covariance structure, so that even the first step climbs."""
        fitted, k = self._fitted, self.k
        if settings.origin == "own" and self._start:
            return self._start
        if settings.origin == "near":
            directions = np.random.default_rng(settings.seed).standard_normal((k, self.d, 1))
            directions *= DISPLACEMENT / np.linalg.norm(directions, axis=1, keepdims=True)
            means = fitted.means + (np.linalg.cholesky(fitted.covariances) @ directions)[..., 0]
            covariances = 2 * fitted.covariances
        else:
            means = starts.start(self.data, k, settings.origin, settings.seed).means.copy()
            covariances = np.tile(
                2 * np.tensordot(fitted.weights, fitted.covariances, 1), (k, 1, 1)
            )
        weights, locks = fitted.weights.copy(), self.locks
        if free := [j for j in range(k) if j not in locks.weights]:
            weights[free] = weights[free].mean()
        means[list(locks.means)] = fitted.means[list(locks.means)]
        covariances[list(locks.covariances)] = fitted.covariances[list(locks.covariances)]
        return Mixture(weights, means, covariances)


class _Stepper:
    """One pass over the rows gives a point's successor, likelihood and counts, so all are kept."""

    def __init__(self, algorithm: MixtureAlgorithm) -> None:
        self._algorithm = algorithm
        self._seen: dict[int, tuple[float, Floats]] = {}
        self._last: tuple[int, Run] | None = None
        self.is_valid = algorithm.is_valid

    def update(self, point: Floats) -> Floats:
        run = self._pass(point)
        following = self._algorithm.unpacked(run.following) if run.valid else point * np.nan
        # Sums over the rows jitter in their last bits, which would pass for endless movement.
        return point if abs(following - point).max() < JITTER else following

    def log_likelihood(self, points: Floats) -> Floats:
        return np.array([self._recall(point)[0] for point in points])

    def e_step(self, points: Floats) -> Floats:
        return np.array([self._recall(point)[1] for point in points])

    def classify(self, point: Floats) -> Stop:
        run = self._pass(point)
        if run.floored.any():
            return "degenerate"
        if run.packed[:, -1, -1].min() < 1e-8:
            return "boundary"
        # Two components that coincide stay together for ever, though parting them would gain.
        shapes = run.packed.reshape(run.k, -1)[:, :-1]
        apart = [abs(shapes[j + 1 :] - shapes[j]).max(axis=1).min() for j in range(run.k - 1)]
        return "saddle" if min(apart, default=math.inf) < 1e-9 else "converged"

    def _recall(self, point: Floats) -> tuple[float, Floats]:
        key = hash(point.tobytes())
        if key not in self._seen:
            self._pass(point)
        return self._seen[key]

    def _pass(self, point: Floats) -> Run:
        key, algorithm = hash(point.tobytes()), self._algorithm
        if not self._last or self._last[0] != key:
            run = Run(
                algorithm.data, algorithm.packed(point), algorithm.structure, algorithm.locks, False
            )
            finish(run.pursue(0.0, 0))
            self._last = key, run
            self._seen[key] = run.likelihood + algorithm.data.shift, run.counts.copy()
        return self._last[1]


def _names(k: int, columns: tuple[str, ...]) -> list[str]:
    components = range(1, k + 1)
    return [
        *(f"weight {j}" for j in components),
        *(f"mean {j} ({column})" for j in components for column in columns),
        *(
            f"variance {j} ({one})" if i == row else f"covariance {j} ({other} × {one})"
            for j in components
            for row, one in enumerate(columns)
            for i, other in enumerate(columns[: row + 1])
        ),
    ]
