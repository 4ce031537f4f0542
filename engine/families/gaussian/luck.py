"""A run's luck, for any family whose components have Gaussian parameters."""

import numpy as np

from engine.arrays import Floats
from engine.families.gaussian.compiled.luck import find_luck
from engine.families.interface import Run

NO_HEAP = np.empty(0)


def luck(run: Run, packed: Floats, rounding: Floats) -> Floats:
    """The log-likelihood that each component may owe to chance, rounding or collapse.

    `packed` holds the run's Gaussian parameters, and `rounding` the variance that rounding alone
    gives each of their columns: (d,) or (K, d).
    """
    kernel, found, on_heap = run.kernel, np.empty(run.k), NO_HEAP
    data, needed = kernel.data, kernel.rows_needed(run.variant)
    if data.heap is not None and needed > 1:
        held = kernel.report(run.point, data.heap, data.heap + 1)[:-1, 0]
        on_heap = held * (data.rows_a_weight / data.copies)
    rounding = np.ascontiguousarray(rounding if rounding.ndim == 2 else rounding[None])
    find_luck(packed, rounding, run.rows_held, needed, run.floored, on_heap, found)
    return found if data.copies == 1 else found * data.copies
