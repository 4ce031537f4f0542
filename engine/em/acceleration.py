"""SQUAREM (Varadhan & Roland 2008), in the subset of NumPy that Numba also compiles."""

import math

from engine.arrays import Floats

STEP_GROWTH = 4.0


def extrapolate(start: Floats, once: Floats, twice: Floats, longest: float) -> tuple[Floats, float]:
    """A leap along two EM steps, and its length; a length of 1 lands on `twice`."""
    step = once - start
    bend = twice - once - step
    speed = curvature = 0.0
    for i in range(step.size):  # Compiled, np.sum would make every start-up import SciPy.
        speed += step.flat[i] * step.flat[i]
        curvature += bend.flat[i] * bend.flat[i]
    length = math.sqrt(speed / curvature) if curvature > 0 else 1.0
    length = min(max(length, 1.0), longest)
    return start + 2 * length * step + length * length * bend, length


def next_longest(longest: float, length: float, accepted: bool) -> float:
    """The next leap's cap: wider after a full-length success, narrower after a failure."""
    if not accepted:
        return max(1.0, length / STEP_GROWTH)
    return longest * STEP_GROWTH if length == longest else longest
