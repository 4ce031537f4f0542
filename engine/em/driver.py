"""The one EM driver: plain or accelerated steps, their trace, and why they stopped."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Ints
from engine.em.acceleration import extrapolate, next_longest
from engine.em.stopping import remaining

Numbers = NDArray[Any]
Stop = Literal[
    "converged", "boundary", "saddle", "sublinear", "degenerate", "stalled", "step limit"
]

TOLERANCE = 1e-10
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


class Problem(Protocol):
    """What EM runs on. A point is a vector of floats, or of mpmath numbers or Fractions."""

    def update(self, point: Numbers) -> Numbers:
        """One E-step and M-step; not finite where there is none."""

    def log_likelihood(self, points: Numbers) -> Any:
        """One value for each row of `points`."""

    def is_valid(self, point: Numbers) -> Any:
        """Whether a leap may land here."""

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
    problem: Problem,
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
    last = step_limit if steps is None else steps
    record = _Record(problem, start)
    stepper = (_leaps if accelerate else _plain_steps)(problem, record)
    due = time.monotonic() + SNAPSHOT_INTERVAL
    error, passes = math.inf, 0
    while record.steps < last and (steps is not None or passes < 2):
        step = next(stepper, None)
        if step is None:
            yield record.snapshot(math.inf, "degenerate")
            return
        error = step
        # Twice running, since one small step can be an accident.
        passes = passes + (1 if error else 2) if error <= tolerance else 0
        if accelerate and steps is None and not passes and record.has_stalled():
            yield record.snapshot(error, "stalled")
            return
        if time.monotonic() > due:
            yield record.snapshot(error, None)
            due = time.monotonic() + SNAPSHOT_INTERVAL
    stop: Stop = "sublinear" if record.follows_power_law() else "step limit"
    if passes:
        stop = problem.classify(record.points[record.steps])
    yield record.snapshot(error, stop)


class _Record:
    """Append-only arrays, so that a snapshot is a view and costs no copy."""

    def __init__(self, problem: Problem, start: Numbers) -> None:
        self.problem = problem
        self.points = np.tile(start, (16, 1))
        self.log_likelihoods: Numbers = np.zeros(16)
        self.evaluations: Numbers = np.zeros(16, np.int64)
        self.steps = self.scored = 0
        self.unit: Any = 1.0

    def add(self, point: Numbers, evaluations: int) -> None:
        self.steps += 1
        if self.steps == len(self.points):
            self.points, self.log_likelihoods, self.evaluations = (
                np.concatenate([column, column])
                for column in (self.points, self.log_likelihoods, self.evaluations)
            )
        self.points[self.steps] = point
        self.evaluations[self.steps] = self.evaluations[self.steps - 1] + evaluations
        if self.steps == 1:
            # Unlike the start, the first iterate is in the units of the data.
            size = np.abs(point.astype(float))
            self.unit = np.where((size > 0) & (size < 1), size, 1.0)

    def size(self, change: Numbers) -> float:
        scale = np.maximum(np.abs(self.points[self.steps]), self.unit)
        return float((np.abs(change) / scale).max())

    def moved(self, first: int, last: int) -> float:
        return self.size(self.points[last] - self.points[first])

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


def _is_finite(point: Numbers) -> bool:
    return all(map(math.isfinite, point.tolist()))


def _plain_steps(problem: Problem, record: _Record) -> Iterator[float]:
    """Take a step, and yield the estimated remaining error."""
    point, error = record.points[0], math.inf
    while _is_finite(following := problem.update(point)):
        record.add(following, 1)
        if following.tolist() == point.tolist():
            yield 0.0
            while True:
                record.add(point, 1)
                yield 0.0
        point, k = following, record.steps
        # Over many steps, the ratio of two movements is not lost in rounding.
        span = 1 + k // 32
        if k >= 2 and (k % span == 0 or span < 4 or error < 100 * TOLERANCE):
            latest = record.moved(k - span, k)
            error = remaining(record.moved(k - 2 * span, k - span), latest)
            if latest <= _noise(point):
                error = min(error, latest)
        yield error


def _leaps(problem: Problem, record: _Record) -> Iterator[float]:
    """Take a SQUAREM cycle, and yield the estimated remaining error."""
    point, longest, slowest = record.points[0], 1.0, 1.0
    while _is_finite(once := problem.update(point)):
        twice = problem.update(once)
        if not _is_finite(twice):
            record.add(once, 2)
            return
        with np.errstate(all="ignore"):
            # Differences lose nothing in floats, even where the points have more digits.
            moves = np.stack([point - point, once - point, twice - point]).astype(float)
            offset, length = extrapolate(moves[0], moves[1], moves[2], longest)
        best, evaluations, accepted = twice, 2, length == 1
        leap = point + offset.astype(point.dtype)
        # A leap onto the boundary could never leave it, so there must be room beyond the landing.
        if length > 1 and problem.is_valid(leap + (leap - twice) / 1024):
            landed, evaluations = problem.update(leap), 3
            if _is_finite(landed):
                before, after = problem.log_likelihood(np.stack([point, landed]))
                accepted = bool(after >= before - abs(before) * _noise(point))
                best = landed if accepted else twice
        longest = next_longest(longest, length, accepted)
        # A leap's length estimates 1 / (1 - rate), which turns a step into a remaining error.
        slowest = max(slowest, length if accepted else 1.0)
        record.add(best, evaluations)
        first, second = record.size(once - point), record.size(twice - once)
        point = best
        yield second if second <= _noise(point) else max(remaining(first, second), second * slowest)


def _noise(point: Numbers) -> float:
    return 0.0 if point.dtype == object else 2 * float(np.finfo(point.dtype).eps)
