"""The EM loop, plain or with SQUAREM, as a state machine that can stop after any pass.

A cycle makes two plain steps, leaps along them and steps once more. It keeps the result only if
the likelihood has not fallen, so every point a run rests on has the asked structure and is at
least as likely as the one before.
"""

import math

import numpy as np

from engine.arrays import Bools, Floats
from engine.compiled.jit import allocating, entry, inner
from engine.em import acceleration, stopping
from engine.families.gaussian.compiled.expectation import expect
from engine.families.gaussian.compiled.maximization import maximize

# A run's packed arrays: the point to evaluate next and its moments; the point the run rests on,
# with its moments and its successor; and the cycle's first point.
TRIAL, MOMENTS, CURRENT, CURRENT_MOMENTS, FOLLOWING, ORIGIN = range(6)
POINTS = 6
# A run's numbers. Any room after them takes the history of its likelihood.
LIKELIHOOD, REMAINING, PASSES, MOVES, PHASE, STATUS = range(6)
GAIN, ORIGIN_LIKELIHOOD, CYCLE_GAIN, LENGTH, LONGEST, SLOWEST, CALM = range(6, 13)
NUMBERS = 13
FIRST_STEP, SECOND_STEP, LEAP, LANDING = range(4)
RUNNING, CONVERGED, EXHAUSTED, INVALID = range(4)

_extrapolate = allocating(acceleration.extrapolate)
_next_longest = inner(acceleration.next_longest)
_remaining = inner(stopping.remaining)


@inner
def _copy(points: Floats, source: int, target: int) -> None:
    origin, copy = points[source], points[target]
    for i in range(origin.size):
        copy.flat[i] = origin.flat[i]


@inner
def judge(state: Floats, likelihood: float, tolerance: float, accelerate: bool) -> None:
    """Rest on a new point, and estimate the gain that remains."""
    gain = abs(likelihood - state[LIKELIHOOD])
    state[LIKELIHOOD] = likelihood
    if NUMBERS + state[MOVES] < len(state):
        state[NUMBERS + int(state[MOVES])] = likelihood
    state[MOVES] += 1
    if not accelerate:
        remaining = _remaining(state[GAIN], gain)
        state[GAIN] = gain
    elif state[PHASE] == SECOND_STEP:
        # Just after a leap, steps shrink faster than they will later. So go by whole cycles, and
        # by the longest leap yet: its length is about the number of steps' worth still to come.
        cycle = abs(likelihood - state[ORIGIN_LIKELIHOOD])
        remaining = max(_remaining(state[CYCLE_GAIN], cycle), gain * state[SLOWEST])
        if cycle < tolerance / 100:
            remaining = gain * state[SLOWEST]
        state[ORIGIN_LIKELIHOOD], state[CYCLE_GAIN] = likelihood, cycle
    else:
        return
    if state[MOVES] <= 2:  # The start may lie outside the structure: its step says nothing.
        state[GAIN] = state[CYCLE_GAIN] = 0.0
        remaining = math.inf
    elif gain <= 4e-16 * abs(likelihood):
        remaining = 0.0
    state[REMAINING] = remaining
    state[CALM] = state[CALM] + 1 if remaining < tolerance else 0
    if state[CALM] >= 2:
        state[STATUS] = CONVERGED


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


@allocating
def _leap(points: Floats, state: Floats) -> None:
    flat = points.reshape((POINTS, points[0].size))
    leap, length = _extrapolate(flat[ORIGIN], flat[CURRENT], flat[FOLLOWING], state[LONGEST])
    for i in range(len(leap)):
        flat[TRIAL, i] = leap[i]
    state[LENGTH], state[PHASE] = length, LEAP
    if length == 1 or not _has_positive_weights(points[TRIAL]):
        _step_instead(points, state, length == 1)


@inner
def _step_instead(points: Floats, state: Floats, accepted: bool) -> None:
    state[LONGEST] = _next_longest(state[LONGEST], state[LENGTH], accepted)
    state[PHASE] = FIRST_STEP
    _copy(points, np.int64(FOLLOWING), np.int64(TRIAL))


@entry
def advance(
    columns: Floats,
    weights: Floats,
    complete_rows: int,
    units: Floats,
    floors: Floats,
    structure: tuple[int, int, int],
    wanted: int,
    locks: Bools,
    points: Floats,
    axes: Floats,
    floored: Bools,
    state: Floats,
    tolerance: float,
    max_steps: int,
    accelerate: bool,
    passes: int,
    likelihood: float,
) -> None:
    """Make up to `passes` passes over the rows.

    With no passes, the caller has made one at the TRIAL point, perhaps on several threads, and
    hands over its MOMENTS and `likelihood`. `floored` (2, K) is for FOLLOWING, then spare.
    """
    trial, moments = points[TRIAL], points[MOMENTS]
    no_report, rows = np.empty((0, 0)), columns.shape[1]
    state[LONGEST] = max(state[LONGEST], acceleration.STEP_GROWTH)
    state[SLOWEST] = max(state[SLOWEST], 1.0)
    for _ in range(max(passes, 1)):
        if passes:
            likelihood = expect(
                columns,
                weights,
                complete_rows,
                np.int64(0),
                rows,
                trial,
                wanted,
                moments,
                no_report,
            )
        state[PASSES] += 1
        phase = state[PHASE]
        if phase < LEAP and not math.isfinite(likelihood):
            state[STATUS] = INVALID
            return
        if phase >= LEAP and not likelihood >= state[LIKELIHOOD] - (phase == LEAP):
            _step_instead(points, state, np.bool_(False))
        else:
            # After a leap ORIGIN is free, and FOLLOWING must stay for the way back.
            target = ORIGIN if phase == LEAP else FOLLOWING
            flags = floored[1 if phase == LEAP else 0]
            maximize(trial, moments, structure, locks, units, floors, axes, points[target], flags)
            if phase == LANDING:
                state[LONGEST] = _next_longest(state[LONGEST], state[LENGTH], np.bool_(True))
                state[SLOWEST] = max(state[SLOWEST], state[LENGTH])
            if phase != LEAP:
                judge(state, likelihood, tolerance, accelerate)
                _copy(points, np.int64(CURRENT), np.int64(ORIGIN))
                _copy(points, np.int64(TRIAL), np.int64(CURRENT))
                _copy(points, np.int64(MOMENTS), np.int64(CURRENT_MOMENTS))
            _copy(points, target, np.int64(TRIAL))
            if phase == LEAP:
                state[PHASE] = LANDING
            elif phase == SECOND_STEP:
                _leap(points, state)
            elif accelerate:
                state[PHASE] = SECOND_STEP
        if state[STATUS] == RUNNING and state[PASSES] > max_steps:
            state[STATUS] = EXHAUSTED
        if state[STATUS] != RUNNING:
            return
