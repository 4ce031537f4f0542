"""The compiled EM loop's decisions, plain or with SQUAREM. It can stop after any pass.

A cycle makes two plain steps, leaps along them and steps once more. It keeps the result only if
the likelihood has not fallen, so every point a run rests on has the asked structure and is at
least as likely as the one before. A kernel's own loop makes the passes and the M-steps.
"""

import math

from engine.arrays import Floats
from engine.compiled.jit import inner
from engine.em import stopping
from engine.em.acceleration import STEP_GROWTH

# The rows of a run's flat `points`: the one to evaluate next; the one the run rests on, and its
# successor; and the cycle's first.
TRIAL, CURRENT, FOLLOWING, ORIGIN = range(4)
POINTS = 4
# A run's `state`. Any room after these numbers takes the history of its likelihood.
LIKELIHOOD, REMAINING, PASSES, MOVES, PHASE, STATUS = range(6)
GAIN, ORIGIN_LIKELIHOOD, CYCLE_GAIN, LENGTH, LONGEST, SLOWEST, CALM = range(6, 13)
NUMBERS = 13
FIRST_STEP, SECOND_STEP, LEAP, LANDING = range(4)
RUNNING, CONVERGED, EXHAUSTED, INVALID = range(4)

_remaining = inner(stopping.remaining)


@inner
def copy(source: Floats, target: Floats) -> None:
    for i in range(source.size):
        target.flat[i] = source.flat[i]


@inner
def resume(state: Floats) -> None:
    """Before a stretch of passes."""
    state[LONGEST] = max(state[LONGEST], STEP_GROWTH)
    state[SLOWEST] = max(state[SLOWEST], 1.0)


@inner
def accepts(points: Floats, state: Floats, likelihood: float) -> bool:
    """Count a pass at the trial point, and say whether an M-step should follow it."""
    state[PASSES] += 1
    if state[PHASE] < LEAP:
        if not math.isfinite(likelihood):
            state[STATUS] = INVALID
        return math.isfinite(likelihood)
    if likelihood >= state[LIKELIHOOD] - (state[PHASE] == LEAP):
        return True
    step_instead(points, state, False)
    return False


@inner
def target(state: Floats) -> int:
    """Where the M-step goes. After a leap ORIGIN is free; FOLLOWING stays for the way back."""
    return ORIGIN if state[PHASE] == LEAP else FOLLOWING


@inner
def move_on(
    points: Floats, state: Floats, likelihood: float, tolerance: float, accelerate: bool
) -> None:
    """After the M-step, choose the next trial point. If the phase is then LEAP, the caller may
    mend that point, or `step_instead`."""
    phase, stepped = state[PHASE], points[target(state)]
    if phase == LANDING:
        state[LONGEST] = _next_longest(state[LONGEST], state[LENGTH], True)
        state[SLOWEST] = max(state[SLOWEST], state[LENGTH])
    if phase != LEAP:
        _judge(state, likelihood, tolerance, accelerate)
        copy(points[CURRENT], points[ORIGIN])
        copy(points[TRIAL], points[CURRENT])
    copy(stepped, points[TRIAL])
    if phase == LEAP:
        state[PHASE] = LANDING
    elif phase == SECOND_STEP:
        length = _leap(points[ORIGIN], points[CURRENT], points[TRIAL], state[LONGEST])
        state[LENGTH], state[PHASE] = length, LEAP
        if length == 1:
            step_instead(points, state, True)
    elif accelerate:
        state[PHASE] = SECOND_STEP


@inner
def _leap(start: Floats, once: Floats, twice: Floats, longest: float) -> float:
    """Move `twice` on along the two steps that led to it. A length of 1 leaves it in place."""
    speed = curvature = 0.0
    for i in range(len(start)):
        step = once[i] - start[i]
        bend = twice[i] - once[i] - step
        speed += step * step
        curvature += bend * bend
    length = min(max(math.sqrt(speed / curvature) if curvature > 0 else 1.0, 1.0), longest)
    for i in range(len(start)):
        step = once[i] - start[i]
        twice[i] = start[i] + 2 * length * step + length * length * (twice[i] - once[i] - step)
    return length


@inner
def _next_longest(longest: float, length: float, accepted: bool) -> float:
    """The next leap's cap: wider after a full-length success, narrower after a failure."""
    if not accepted:
        return max(1.0, length / STEP_GROWTH)
    return longest * STEP_GROWTH if length == longest else longest


@inner
def step_instead(points: Floats, state: Floats, accepted: bool) -> None:
    state[LONGEST] = _next_longest(state[LONGEST], state[LENGTH], accepted)
    state[PHASE] = FIRST_STEP
    copy(points[FOLLOWING], points[TRIAL])


@inner
def has_ended(state: Floats, max_steps: int) -> bool:
    if state[STATUS] == RUNNING and state[PASSES] > max_steps:
        state[STATUS] = EXHAUSTED
    return state[STATUS] != RUNNING


@inner
def _judge(state: Floats, likelihood: float, tolerance: float, accelerate: bool) -> None:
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
