"""The Gaussian EM loop: passes and M-steps around the decisions of engine.compiled.squarem."""

from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.compiled import squarem
from engine.compiled.jit import entry, inner
from engine.compiled.signatures import Bools2, Floats1, Floats2, Floats3, Floats4
from engine.compiled.squarem import LEAP, PHASE, TRIAL
from engine.families.gaussian.compiled.expectation import make_pass, room_for_passes
from engine.families.gaussian.compiled.maximization import make_step, room_for_steps


@inner
def _has_positive_weights(packed: Floats) -> bool:
    d = packed.shape[1] - 1
    summed = 0.0
    for k in range(len(packed)):
        if packed[k, d, d] < 0:
            return False
        summed += packed[k, d, d]
    for k in range(len(packed)):  # A long leap magnifies the rounding error of their sum.
        packed[k, d, d] /= summed
    return True


@entry
def advance(
    columns: Floats2,
    weights: Floats1,
    complete_rows: int,
    units: Floats1,
    floors: Floats1,
    structure: tuple[int, int, int],
    wanted: int,
    locks: Bools2,
    points: Floats4,
    statistics: Floats4,
    axes: Floats3,
    floored: Bools2,
    state: Floats1,
    tolerance: float,
    max_steps: int,
    accelerate: bool,
    passes: int,
    likelihood: float,
) -> None:
    """Make up to `passes` passes. With none, the caller has made one at the trial point.

    `statistics` are the trial point's moments and the current one's. `floored` (2, K) is for the
    following point, then spare.
    """
    d, components = len(columns), points.shape[1]
    rooms = (
        room_for_passes(d, components, columns.shape[1] > complete_rows, wanted),
        room_for_steps(d, components),
        np.empty((0, 0)),
    )
    _loop(
        (columns, weights, complete_rows, units, floors),
        (structure, wanted, locks),
        (points, points.reshape((len(points), points[0].size)), statistics, axes, floored, state),
        (tolerance, max_steps, accelerate, passes, likelihood),
        rooms,
    )


@inner
def _loop(table: Any, model: Any, run: Any, goal: Any, rooms: Any) -> None:
    """Apart from `advance`, so that it counts no references."""
    columns, weights, complete_rows, units, floors = table
    structure, wanted, locks = model
    points, flat, statistics, axes, floored, state = run
    tolerance, max_steps, accelerate, passes, likelihood = goal
    pass_room, step_room, no_report = rooms
    trial, moments = points[TRIAL], statistics[0]
    rows = (columns, weights, complete_rows, np.int64(0), columns.shape[1])
    squarem.resume(state)
    for _ in range(max(passes, 1)):
        if passes:
            likelihood = make_pass(*rows, trial, wanted, moments, no_report, pass_room)
        if squarem.accepts(flat, state, likelihood):
            leapt = state[PHASE] == LEAP
            stepped, flags = points[squarem.target(state)], floored[1 if leapt else 0]
            make_step(
                trial, moments, structure, locks, units, floors, axes, stepped, flags, step_room
            )
            if not leapt:
                squarem.copy(moments, statistics[1])
            squarem.move_on(flat, state, likelihood, tolerance, accelerate)
            if state[PHASE] == LEAP and not _has_positive_weights(trial):
                squarem.step_instead(flat, state, np.bool_(False))
        if squarem.has_ended(state, max_steps):
            return
