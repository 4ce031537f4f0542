"""When EM stops. Plain arithmetic, since Numba compiles it and exported scripts copy it."""

import math
from typing import Any

# The rule must hold this many times running, since one small step can be an accident.
CONFIRMATIONS = 2


def remaining(previous_change: float, change: float) -> float:
    """All that is still to come after `change`, if changes keep shrinking by the same ratio."""
    if change == 0:
        return 0.0
    if not 0 < change < previous_change:
        return math.inf
    return change * change / (previous_change - change)


def has_settled(previous_change: Any, change: Any, tolerance: float, rounding: Any) -> Any:
    """Whether the remaining error is within the tolerance, or the change is only rounding."""
    return (change <= rounding) | (change * change <= tolerance * (previous_change - change))


def stride(steps: int) -> int:
    """How many steps make one change. Over many, the ratio of two is not lost in rounding."""
    return 1 << max(steps.bit_length() - 6, 0)
