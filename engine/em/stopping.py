"""When to stop, in the subset of Python that Numba also compiles."""

import math


def remaining(previous_change: float, change: float) -> float:
    """All that is still to come after `change`, if changes keep shrinking by the same ratio."""
    if change == 0:
        return 0.0
    if not 0 < change < previous_change:
        return math.inf
    return change * change / (previous_change - change)
