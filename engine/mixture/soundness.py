"""Which components are not to be believed, and how runs are ranked in view of that."""

import numpy as np

from engine.arrays import Bools
from engine.mixture.runs import Run

THIN = 0.05  # Of the pooled variance in the same direction.


def spurious(run: Run) -> Bools:
    """Components that rest on too few rows, or on a few that merely happen to line up."""
    data, (volume, shape, orientation) = run.data, run.structure
    rows = run.counts * data.rows_a_weight
    if run.k == 1:
        return np.zeros(1, dtype=bool)
    own_tilt = orientation == "V"
    needed = data.d + 1 if own_tilt else 2 if "V" in (volume, shape) else 1
    found = rows < needed + 0.5
    small = rows < 4 * needed + 4
    if needed > 1 and small.any():
        weights, covariances = run.packed[:, -1:, -1:], run.packed[:, :-1, :-1]
        pooled = (weights * covariances).sum(axis=0)
        found[small] |= np.linalg.eigvalsh(covariances[small] - THIN * pooled)[:, 0] < 0
    return found


def merit(run: Run, allow_collapse: bool) -> tuple[int, float]:
    """Larger is better. If allowed, a collapse on many equal rows competes on likelihood, less
    the unit a row by which a spike on a rounded value flatters it."""
    if not run.valid:
        return -2, run.likelihood
    if spurious(run).any():
        return -1, run.likelihood
    if not run.floored.any():
        return 1, run.likelihood
    return int(allow_collapse), run.likelihood - float(run.counts @ run.floored)
