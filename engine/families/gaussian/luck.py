"""The likelihood that a Gaussian component may owe to chance, rounding or collapse."""

import math

import numpy as np

from engine.arrays import Floats
from engine.families.interface import Run

# Shares of the pooled variance in the same direction: below the first a small component is
# suspiciously thin, and a collapsed one gets no credit for being thinner than the second.
THIN = 0.1
THINNEST = 1e-3


def rounding_gain(packed: Floats, rounding: Floats) -> Floats | float:
    """What each component gains, a row, from being narrow beside the step that values were
    rounded to: its density then sums to more than one over the possible values."""
    widths = packed.diagonal(axis1=1, axis2=2)[:, :-1] / rounding  # In step² / 12.
    if widths.min() > 6:
        return 0.0
    return np.log1p(2 * np.exp(-(math.pi**2) / 6 * widths)).sum(axis=1)


def luck(run: Run, packed: Floats, rounding: Floats) -> Floats:
    """The log-likelihood that each component may owe to chance, rounding or collapse.

    Among many rows a few always line up. A thin component gains from each of them, but its
    parameters were free to meet the first `rows_needed`, so that part is no evidence. It fades
    out as the rows grow many. A collapse costs one unit a row besides.

    `packed` holds the run's Gaussian parameters, and `rounding` the variance that rounding alone
    gives each of their columns.
    """
    rows, needed = run.rows_held, run.kernel.rows_needed(run.variant)
    doubt = np.clip(2 - rows / (2 * needed + 4), 0, 1)
    found = rows * (run.floored + rounding_gain(packed, rounding))
    heap = run.data.heap
    if needed == 1 or not (doubt.any() or run.floored.any() or heap is not None):
        return found * run.data.copies
    weights, covariances = packed[:, -1:, -1:], packed[:, :-1, :-1]
    pooled = (weights * covariances).sum(axis=0)
    whitening = np.linalg.inv(np.linalg.cholesky(pooled))
    ratios = np.maximum(np.linalg.eigvalsh(whitening @ covariances @ whitening.T), 1e-15)
    # No doubt is left once the other rows' evidence outweighs all the ways of choosing them.
    choices = rows * (1 - np.log(np.maximum(weights[:, 0, 0], 1e-300)))
    doubt *= np.clip(1 + (choices + (rows - needed) * np.log(ratios).sum(axis=1) / 2) / 10, 0, 1)
    free = doubt * needed
    if heap is not None:  # Duplicate rows count once: any covariance can fit them perfectly.
        held = run.kernel.report(run.point, heap, heap + 1)[:-1, 0]
        free += ~run.floored * held * (run.data.rows_a_weight / run.data.copies)
    found += free * np.log(np.maximum(THIN / ratios, 1)).sum(axis=1) / 2
    if run.floored.any():
        found += run.floored * rows * np.log(np.maximum(THINNEST / ratios, 1)).sum(axis=1) / 2
    return found * run.data.copies
