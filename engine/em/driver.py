"""A single run of the EM loop, with every step recorded and the reason why it stopped."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Protocol, Self

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.em.loop import TOLERANCE, Runs, epsilon
from engine.em.problem import Numbers, Problem

Stop = Literal[
    "converged", "boundary", "saddle", "sublinear", "degenerate", "stalled", "step limit"
]

STEP_LIMIT = 100_000
STALL_CYCLES = 200
SNAPSHOT_INTERVAL = 0.03
EXPLANATIONS: dict[Stop, str] = {
    "converged": "Converged: the estimated remaining error is below the tolerance.",
    "boundary": "Converged to a point on the boundary of the valid range.",
    "saddle": "Stopped at a fixed point that is not a maximum, such as a saddle: "
    "a start slightly off it leads to a higher likelihood.",
    "sublinear": "Convergence is sublinear: the error shrinks like a power of the step number, "
    "not by a constant factor, so it is far larger than the last step.",
    "degenerate": "Stopped because the fit degenerates: a component collapses onto one value, "
    "or a parameter runs off to infinity.",
    "stalled": "Stopped before converging: EM is sublinear or so slow here that rounding hides "
    "what acceleration needs. The error is far larger than the last step.",
    "step limit": "Stopped at the step limit, before converging.",
}


def explanation(stop: Stop, remaining_error: float, tolerance: float = TOLERANCE) -> str:
    if stop == "converged" and remaining_error > tolerance:
        return "Converged as far as these numbers allow: rounding now hides the remaining steps."
    return EXPLANATIONS[stop]


class ClassifiedProblem(Problem, Protocol):
    def classify(self, point: Numbers) -> Stop:
        """What kind of place the run has settled at; "converged" is the ordinary one."""


@dataclass(frozen=True)
class Trace:
    """A run so far, in read-only arrays with one row a step; row 0 is the start.

    `evaluations` counts the map's evaluations up to each step. `stop` is None until the end.
    """

    iterates: Numbers
    log_likelihoods: Floats
    evaluations: Ints
    remaining_error: float
    stop: Stop | None

    @property
    def converged(self) -> bool:
        return self.stop in ("converged", "boundary", "saddle")


def run_em(
    problem: ClassifiedProblem,
    start: Numbers,
    steps: int | None = None,
    accelerate: bool = False,
    tolerance: float = TOLERANCE,
    step_limit: int = STEP_LIMIT,
) -> Iterator[Trace]:
    """Snapshots of exactly `steps` steps (fewer only if the fit degenerates), else to convergence.

    An accelerated step is one SQUAREM cycle, which never lowers the likelihood. The tolerance is
    on the estimated remaining error, relative to each parameter's size.
    """
    record = _Record(problem, start)
    runs = Runs(record, start[None], tolerance, persistent=steps is not None)
    last = step_limit if steps is None else steps
    due = time.monotonic() + SNAPSHOT_INTERVAL
    for _ in (runs.accelerated if accelerate else runs.plain)(last):
        if not accelerate:
            record.add(runs.current, runs.steps)
        elif runs.steps > record.steps:
            record.add(runs.current, int(runs.evaluations[0]))
            if steps is None and record.has_stalled():
                yield record.snapshot(runs.remaining_error(0), "stalled")
                return
        if time.monotonic() > due:
            yield record.snapshot(runs.remaining_error(0), None)
            due = time.monotonic() + SNAPSHOT_INTERVAL
    if runs.degenerate[0]:
        yield record.snapshot(math.inf, "degenerate")
        return
    if steps is None:
        record.drop_repeats()
    else:
        record.stand_still(steps, 2 if accelerate else 1)
    stop: Stop = "sublinear" if record.follows_power_law() else "step limit"
    if runs.converged[0]:
        stop = problem.classify(record.points[record.steps])
    yield record.snapshot(max(runs.remaining_error(0), record.rounding()), stop)


class _Record:
    """The problem as a batch of one, and its steps in append-only arrays that snapshots view."""

    def __init__(self, problem: ClassifiedProblem, start: Numbers) -> None:
        self.problem = problem
        self.points = np.tile(start, (16, 1))
        self.log_likelihoods: Numbers = np.zeros(16)
        self.evaluations: Numbers = np.zeros(16, np.int64)
        self.steps = self.scored = 0
        self.log_likelihood = problem.log_likelihood

    def update(self, points: Numbers) -> Numbers:
        # Formulas run far quicker on scalars than on arrays of one.
        return self.problem.update(points[0])[None]

    def is_valid(self, points: Numbers) -> Any:
        return self.problem.is_valid(points[0])

    def scale(self, points: Numbers) -> Floats:
        return self.problem.scale(points)

    def select(self, runs: Bools) -> Self:
        return self

    def add(self, point: Numbers, evaluations: int) -> None:
        self.steps += 1
        if self.steps == len(self.points):
            self._grow()
        self.points[self.steps], self.evaluations[self.steps] = point, evaluations

    def drop_repeats(self) -> None:
        """The loop notices a standstill only at the end of a stride; one repeat shows it."""
        while self.steps > max(self.scored, 1) and not self.moved(self.steps - 2, self.steps):
            self.steps -= 1

    def stand_still(self, until: int, evaluations_a_step: int) -> None:
        while len(self.points) <= until:
            self._grow()
        now, more = self.steps, np.arange(until - self.steps + 1)
        self.points[now : until + 1] = self.points[now]
        self.evaluations[now : until + 1] = self.evaluations[now] + evaluations_a_step * more
        self.steps = until

    def _grow(self) -> None:
        self.points, self.log_likelihoods, self.evaluations = (
            np.concatenate([column, column])
            for column in (self.points, self.log_likelihoods, self.evaluations)
        )

    def moved(self, first: int, last: int) -> float:
        change = (self.points[last] - self.points[first]).astype(float)
        return float(abs(change / self.scale(self.points[self.steps])).max())

    def rounding(self) -> float:
        """The error that storing the last point may cause."""
        point = self.points[self.steps]
        return epsilon(point) / 2 * float(abs(point.astype(float) / self.scale(point)).max())

    def follows_power_law(self) -> bool:
        """Whether each doubling of the step number shrinks the movement by the same factor."""
        k = self.steps
        moves = [self.moved(k >> (i + 1), k >> i) for i in range(3)]
        if k < 200 or not 0 < moves[0] < moves[1] < moves[2]:
            return False
        return abs(moves[0] * moves[2] / moves[1] ** 2 - 1) < 0.05

    def has_stalled(self) -> bool:
        """Whether hundreds of leaps have been tiny, without getting much smaller."""
        k = self.steps
        if k % STALL_CYCLES or k < 2 * STALL_CYCLES:
            return False
        earlier = self.moved(k - 2 * STALL_CYCLES, k - STALL_CYCLES)
        return earlier / 2 < self.moved(k - STALL_CYCLES, k) < 1e-6

    def snapshot(self, error: float, stop: Stop | None) -> Trace:
        end = self.steps + 1
        if self.scored < end:
            fresh = slice(self.scored, end)
            self.log_likelihoods[fresh] = self.problem.log_likelihood(self.points[fresh])
            self.scored = end
        views = self.points[:end], self.log_likelihoods[:end], self.evaluations[:end]
        for view in views:
            view.flags.writeable = False
        return Trace(*views, error, stop)
