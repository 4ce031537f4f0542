"""The EM algorithm of a fitted table, whatever its family.

A point is the mixture's parameter table as one vector: the weights, then the family's own.
"""

import contextlib
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, get_args

import numpy as np

from engine.arrays import Floats, Ints
from engine.em.driver import Stop
from engine.em.problem import PassProblem
from engine.errors import InputError
from engine.families.dataset import Dataset
from engine.families.interface import Kernel, Run
from engine.families.mixture import Mixture
from engine.mixture import em, parameters
from engine.mixture.records import MAX_ITERATIONS
from engine.numerals import significant
from engine.studies.iteration.algorithm import (
    LOG_POSTERIOR,
    Algorithm,
    Origin,
    Precision,
    RunSettings,
    Surfaces,
    around,
)
from engine.studies.iteration.origins import first_mixture
from engine.studies.subject import FittedTable
from engine.work import finish
from engine.work.threads import alone

MOST_OFFERED = 1000
# Steps times parameters that a run may hold.
MOST_NUMBERS = 5_000_000
# Sums over the rows vary this much in their last bits, which would pass for endless movement.
JITTER = 3e-14
PATIENCE_SECONDS = 2.0
STEP_OVERHEAD_SECONDS = 3e-4
LANDSCAPE_PASS_SECONDS = 1e-3
FEWEST_LANDSCAPE_ROWS = 2000
NEAR_BOUNDARY = 1e-8


class Pass(NamedTuple):
    following: Floats
    height: float
    counts: Floats
    collapsed: bool


class MixtureAlgorithm(Algorithm):
    def __init__(self, subject: FittedTable, data: Dataset) -> None:
        self.subject, fitted = subject, subject.mixture
        self.kernel = em.kernel_for(data, fitted)
        table = self.table = parameters.table(fitted, subject.table.names)
        names = parameters.component_names(fitted, subject.group_names)
        self.parameters = [table.title(index, names) for index in range(len(table.values))]
        self.statistics = tuple(f"rows in {name}" for name in names or range(1, fitted.k + 1))
        self.low, self.high = table.low, table.high
        # Siblings are the same parameter of different components.
        self._kinds = _numbered(list(zip(table.names, table.labels, strict=True)))
        largest = np.zeros(self._kinds.max() + 1)
        np.maximum.at(largest, self._kinds, table.units)
        self.units = self.scales = np.where(largest > 0, largest, 1)[self._kinds]
        # Shared, so that the expected counts come from the passes that the run has made.
        self._stepper = _Stepper(self)
        self.axes = self._telling_axes()
        self.offered = sorted({*self._worth_offering(), *self.axes})

        self.origins = tuple(each for each in get_args(Origin) if subject.start or each != "own")
        self.defaults = RunSettings(self.origins[0], tolerance=1e-6)
        self.step_limit = min(MAX_ITERATIONS, max(MOST_NUMBERS // len(self.parameters), 50))
        seconds = self.kernel.step_seconds(fitted.k, subject.variant)
        affordable = int(PATIENCE_SECONDS / (STEP_OVERHEAD_SECONDS + seconds))
        self.patience = min(max(affordable, 30), self.step_limit)

        at_fit = self._evaluated(self.kernel, fitted)
        self.best_log_likelihood = _height(at_fit)
        self._has_prior = bool(at_fit.log_prior)
        if self._has_prior:
            self.objective = LOG_POSTERIOR
        rows = max(int(data.n * LANDSCAPE_PASS_SECONDS / seconds), FEWEST_LANDSCAPE_ROWS)
        sample = data.sample(rows, np.random.default_rng(0))
        self._sample = self.kernel if sample is data else self.kernel.over(sample)
        self.sampled_rows = sample.n if sample.n < data.n else None
        self.cost = STEP_OVERHEAD_SECONDS + self._sample.step_seconds(fitted.k, subject.variant)

    def stepper(self, precision: Precision) -> "_Stepper":
        return self._stepper

    def start(self, settings: RunSettings) -> Floats:
        point = parameters.flat(first_mixture(self.subject, self.kernel, self._sample, settings))
        moved = {index: float(value) for index, value in settings.moved.items()}
        for index, value in moved.items():
            low, high = self.low[index], self.high[index]
            if not low < value < high:
                ends = f"between {significant(low)} and {significant(high)}"
                allowed = f"above {significant(low)}" if high == math.inf else ends
                raise InputError(f"The start of {self.parameters[index]} must be {allowed}.")
        if moved:
            point = self.varied(point, moved)[0]
            for members in self._simplexes(moved):
                if point[members].min() < 0 or abs(point[members].sum() - 1) > 1e-9:
                    name = self.parameters[members[0]]
                    raise InputError(f"At the start, {name} and its like must add up to 1.")
            parameters.check(self.mixture(point))
        return point

    def landmark(self, point: Floats) -> Floats | None:
        """The fit, with its components in the order that suits `point`."""
        if not self.is_valid(point):
            return None
        fitted = self.subject.mixture
        return parameters.flat(fitted.take(parameters.match(self.mixture(point), fitted)))

    def reach(self, point: Floats) -> Floats:
        width = self.high - self.low
        own = parameters.table(self.mixture(point), self.subject.table.names).units
        return np.where(np.isfinite(width), width / 5, np.where(self.low < 0, own, own / 2))

    def varied(self, point: Floats, values: Mapping[int, Any]) -> Floats:
        """Where shares add up to 1, the others keep their proportions and make up the rest."""
        points = super().varied(point, values)
        for members in self._simplexes(values):
            given = np.isin(members, list(values))
            rest, others = 1 - points[:, members[given]].sum(1, keepdims=True), members[~given]
            points[:, others] = rest * point[others] / max(point[others].sum(), 1e-300)
        return points

    def surfaces(self, current: Floats) -> Surfaces:
        """On a large table the gap between the two rests on a sample. So does the bound, unless
        the family can evaluate it without a pass over the rows."""
        if not self.is_valid(current):
            return lambda points: (np.full(len(points), np.nan),) * 2
        kernel, sample = self.kernel, self._sample
        here = kernel.pack(self.mixture(current))
        height, exact_q = kernel.expectation(here)
        sampled_height, sampled_q = (
            (height, exact_q) if sample is kernel else sample.expectation(here)
        )
        q = sampled_q if type(kernel).expectation is Kernel.expectation else exact_q
        q_here, sampled_q_here = q(here), sampled_q(here)

        def heights(mixture: Mixture) -> tuple[float, float]:
            there = kernel.pack(mixture)
            prior = self._evaluated(sample, mixture).log_prior if self._has_prior else 0.0
            bound = height + prior + (rise := q(there) - q_here)
            sampled_rise = rise if q is sampled_q else sampled_q(there) - sampled_q_here
            return bound + sample.log_likelihood(there) - sampled_height - sampled_rise, bound

        return lambda points: self._each(heights, points)

    def heights(self, near: Floats) -> Callable[[Floats], Floats]:
        if self.sampled_rows or self._has_prior:
            return super().heights(near)

        def height(mixture: Mixture) -> tuple[float, float]:
            return self.kernel.log_likelihood(self.kernel.pack(mixture)), math.nan

        return lambda points: self._each(height, points)[0]

    def siblings(self, index: int) -> tuple[str, dict[int, str]]:
        members, table = np.flatnonzero(self._kinds == self._kinds[index]).tolist(), self.table
        label = table.names[index] + (f" ({table.labels[index]})" if table.labels[index] else "")
        given = () if self.subject.mixture.groups else self.subject.group_names
        components = {each: table.components[each] for each in around(members, index)}
        return label, {i: given[j] if given else str(j + 1) for i, j in components.items()}

    def colour(self, index: int) -> str | None:
        colours, component = self.subject.colours, self.table.components[index]
        if not colours or component < 0:
            return None
        return colours[self.subject.mixture.group_of[component]]

    def mixture(self, point: Floats) -> Mixture:
        return parameters.from_flat(self.subject.mixture, point)

    def is_valid(self, point: Floats) -> bool:
        return self._valid_mixture(point) is not None

    def _valid_mixture(self, point: Floats) -> Mixture | None:
        if not ((point >= self.low) & (point <= self.high + JITTER)).all():
            return None
        mixture = self.mixture(point)
        return mixture if parameters.is_valid(mixture) else None

    def one_pass(self, point: Floats) -> Pass:
        with contextlib.suppress(InputError):
            run = self._evaluated(self.kernel, self.mixture(point))
            if run.valid:
                following = parameters.flat(self.kernel.unpack(run.following))
                still = abs((following - point) / self.units).max() < JITTER
                collapsed = bool(run.floored.any())
                return Pass(
                    point if still else following, _height(run), run.counts.copy(), collapsed
                )
        return Pass(point * np.nan, -math.inf, np.full(len(self.statistics), np.nan), True)

    def _evaluated(self, kernel: Kernel, mixture: Mixture) -> Run:
        run = kernel.run(kernel.pack(mixture), self.subject.variant, self.subject.locks, False)
        return finish(run.pursue(0.0, 0))

    def _each(
        self, heights: Callable[[Mixture], tuple[float, float]], points: Floats
    ) -> tuple[Floats, Floats]:
        found = np.full((2, len(points)), np.nan)
        for row, point in enumerate(points):
            if mixture := self._valid_mixture(point):
                # The kernel refuses what is too nearly singular; more threads would only queue.
                with contextlib.suppress(InputError), alone():
                    found[:, row] = heights(mixture)
        return found[0], found[1]

    def _simplexes(self, indices: Mapping[int, Any]) -> list[Ints]:
        """The members of each set of shares that holds one of these parameters."""
        simplexes = self.table.simplexes
        return [np.flatnonzero(simplexes == each) for each in {*simplexes[list(indices)]} - {-1}]

    def _telling_axes(self) -> tuple[int, ...]:
        """Of the family's first kind of parameter, the one in which components differ most."""
        table = self.table
        own = np.flatnonzero(table.simplexes != 0)
        first = own[[table.names[index] == table.names[own[0]] for index in own]]
        groups = [first[self._kinds[first] == kind] for kind in np.unique(self._kinds[first])]
        widest = max(groups, key=lambda group: np.ptp(table.values[group] / self.units[group]))
        if len(widest) > 1:
            return int(widest[0]), int(widest[1])
        # Two shares of the same whole cannot both be chosen freely.
        tied = table.simplexes == max(table.simplexes[widest[0]], 0)
        others = [int(index) for index in own if index != widest[0] and not tied[index]]
        others.sort(key=lambda index: table.labels[index] != table.labels[widest[0]])
        return int(widest[0]), (others or [0])[0]

    def _worth_offering(self) -> list[int]:
        """Leave out what the variant holds at zero, and whole kinds once there are too many."""
        table = self.table
        free = (table.values != 0) | np.isfinite(table.low)
        free[0] = self.subject.mixture.weights[0] < 1
        names, offered = _numbered(table.names), list[int]()
        for name in range(names.max() + 1):
            members = np.flatnonzero(free & (names == name)).tolist()
            offered += members if len(offered) + len(members) <= MOST_OFFERED else []
        return offered


class _Stepper(PassProblem):
    def __init__(self, algorithm: MixtureAlgorithm) -> None:
        super().__init__(algorithm.one_pass, algorithm.is_valid, algorithm.units)
        self._algorithm = algorithm

    def e_step(self, points: Floats) -> Floats:
        return np.array([self.remembered(point).counts for point in points])

    def classify(self, point: Floats) -> Stop:
        algorithm, table = self._algorithm, self._algorithm.table
        if self.remembered(point).collapsed:
            return "degenerate"
        # Two components that coincide stay together for ever, though parting them would gain.
        own = np.where(table.simplexes == 0, -1, table.components)
        shapes = np.array([(point / algorithm.units)[own == j] for j in range(own.max() + 1)])
        apart = (abs(shapes[j:] - shapes[j - 1]).max(axis=1).min() for j in range(1, len(shapes)))
        if min(apart, default=math.inf) < 1e-9:
            return "saddle"
        room = np.minimum(point - table.low, table.high - point) / algorithm.units
        return "boundary" if room[algorithm.offered].min() < NEAR_BOUNDARY else "converged"


def _height(run: Run) -> float:
    return run.likelihood + run.kernel.shift + run.log_prior


def _numbered(keys: Any) -> Ints:
    """Equal keys get equal numbers, counted in order of appearance."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
