"""A run of the EM driver, with all that is shown about each step."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from engine.arrays import Floats, Ints, require_shape
from engine.em.driver import Stop, Trace
from engine.em.loop import TOLERANCE
from engine.em.problem import Numbers
from engine.errors import InputError, require
from engine.studies.iteration.algorithm import Algorithm, Limit, RunSettings
from engine.studies.iteration.limit import accurate_bits, latest, limit_of

BATCH_SECONDS = 0.01
BATCH_STEPS = 2000
QUICK_SECONDS = 0.15
SNAPSHOT_SECONDS = 0.2
# Four floats hold 212 bits.
TAILS = 3
TRUSTED_BITS = 10
NEAR_BITS = 6


@dataclass(frozen=True, eq=False)
class RecordedRun:
    """One row a step; row 0 is the start. `stop` is None until the end.

    Row k's `counts` are the E-step at row k's `points`. Both together, in high precision, are
    these floats plus their `tails` (steps, numbers, TAILS); `fractions` has them exactly for the
    first rows. `bits` is NaN where unknown, and infinite above the `known_bits` of the `limit`.
    Without a limit they may be measured `from_landmark`, the algorithm's best known maximum.
    """

    settings: RunSettings
    points: Floats
    counts: Floats
    tails: Floats
    fractions: tuple[tuple[Fraction, ...], ...]
    log_likelihoods: Floats
    evaluations: Ints
    bits: Floats
    remaining_error: float
    stop: Stop | None = None
    limit: Floats | None = None
    known_bits: float = -math.inf
    from_landmark: bool = False

    @property
    def steps(self) -> int:
        return len(self.points) - 1

    def validate(self) -> None:
        (rows, size), (_, sums) = self.points.shape, self.counts.shape
        require(rows > 0 and np.isfinite(self.points).all(), "a run has no finite parameters")
        require_shape((rows, sums), counts=self.counts)
        require_shape((rows, size + sums, None), tails=self.tails)
        require_shape(
            (rows,), likelihoods=self.log_likelihoods, evaluations=self.evaluations, bits=self.bits
        )
        counting = self.evaluations[0] == 0 and (np.diff(self.evaluations) > 0).all()
        require(counting and self.evaluations[-1] <= 4 * rows, "a run's evaluations do not add up")
        require(
            all(len(row) == size + sums for row in self.fractions), "a run's fractions do not fit"
        )
        require_shape((size,), limit=self.limit)
        require(
            math.isfinite(self.known_bits) or not np.isinf(self.bits).any(),
            "a run's bits have no limit",
        )


def running(algorithm: Algorithm, settings: RunSettings) -> Iterator[RecordedRun | None]:
    """Snapshots of a run as it grows; the last has its `stop`. A quick run has only that one."""
    check(algorithm, settings)
    due = time.monotonic() + QUICK_SECONDS
    stepper, size = algorithm.stepper(settings.precision), len(algorithm.parameters)
    traces = algorithm.tracing(settings, _most_steps(algorithm, settings))
    fractions = tuple(algorithm.fractions(settings)) if settings.precision == "exact" else ()
    batch = min(1 + int(BATCH_SECONDS / algorithm.cost), BATCH_STEPS)
    pieces: list[Floats] = []
    done = 0

    def so_far(trace: Trace) -> RecordedRun:
        pieces[:] = [whole := np.concatenate(pieces)]
        floats = whole[:, :size, 0]
        limit = latest(algorithm, trace)
        landmark = algorithm.landmark(floats[-1]) if limit.bits < TRUSTED_BITS else None
        goal = limit if landmark is None else Limit(landmark, math.inf)
        bits = accurate_bits(floats, goal, algorithm.units)
        return RecordedRun(
            settings,
            floats,
            whole[:, size:, 0],
            whole[:, :, 1:],
            fractions,
            trace.log_likelihoods,
            trace.evaluations,
            np.where(np.isinf(bits), np.nan, bits),
            trace.remaining_error,
            from_landmark=landmark is not None,
        )

    for trace in traces:
        for rows in _batches(trace.iterates[done:], batch):
            pieces.append(_as_floats(np.hstack([rows, stepper.e_step(rows)])))
        done = len(trace.iterates)
        if time.monotonic() > due:
            yield so_far(trace)
            due = time.monotonic() + SNAPSHOT_SECONDS
        yield None
    run = so_far(trace)
    limit = yield from limit_of(algorithm, trace, settings.precision)
    run = replace(run, stop=trace.stop)
    if limit.bits > (TRUSTED_BITS if run.from_landmark else 0):
        parts = []
        for rows in _batches(trace.iterates, BATCH_STEPS):
            parts.append(accurate_bits(rows, limit, algorithm.units))
            yield None
        point = limit.point.astype(float)
        run = replace(
            run, bits=np.concatenate(parts), limit=point, known_bits=limit.bits, from_landmark=False
        )
        run = replace(run, stop=_ending(algorithm, run, limit))
    yield run


def _most_steps(algorithm: Algorithm, settings: RunSettings) -> int:
    costly = settings.accelerate and algorithm.patience < algorithm.step_limit
    return algorithm.patience // (3 if costly else 1)


def _ending(algorithm: Algorithm, run: RecordedRun, limit: Limit) -> Stop | None:
    """A coarse run stops too far from its limit to tell what kind of place that is."""
    settings, steps = run.settings, run.steps
    coarse = settings.precision == "float32" or settings.tolerance > TOLERANCE
    if not coarse or run.stop == "step limit" or not run.bits[-1] >= NEAR_BITS:
        return run.stop
    # Each doubling of the steps gains twice the bits at a steady rate, and the same if sublinear.
    first, second, third = run.bits[[steps // 4, steps // 2, steps]].tolist()
    if steps >= 100 and abs(third - 2 * second + first) < 0.05 * (second - first) < 0.2:
        return "sublinear"
    return algorithm.stepper("float64").classify(limit.point.astype(float))


@np.errstate(invalid="ignore")
def _as_floats(numbers: Numbers) -> Floats:
    """Along a new last axis, floats that add up to each number."""
    parts = [numbers.astype(float)]
    if numbers.dtype == object:
        for _ in range(TAILS):
            numbers = numbers - parts[-1]
            parts.append(numbers.astype(float))
    return np.stack(parts, axis=-1)


def check_run(algorithm: Algorithm, run: RecordedRun) -> None:
    """Refuse a stored run that is not one of this algorithm."""
    check(algorithm, run.settings)
    widths = run.points.shape[1], run.counts.shape[1]
    if widths != (len(algorithm.parameters), len(algorithm.statistics)):
        raise InputError("This run belongs to another problem.")


def check(algorithm: Algorithm, settings: RunSettings) -> None:
    """Refuse settings that do not fit the algorithm, as those in a damaged project may not."""
    if settings.steps is not None and not 0 <= settings.steps <= algorithm.step_limit:
        raise InputError(f"A run of this problem can take 0 to {algorithm.step_limit:,} steps.")
    if not (
        settings.precision in algorithm.precisions
        and settings.origin in algorithm.origins
        and settings.seed >= 0
        and 0 < settings.tolerance < 1
        and all(0 <= index < len(algorithm.parameters) for index in settings.moved)
    ):
        raise InputError("These settings belong to another problem.")


def _batches(rows: Numbers, size: int) -> Iterator[Numbers]:
    return (rows[first : first + size] for first in range(0, len(rows), size))
