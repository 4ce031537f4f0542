"""Which components are not to be believed, and how runs are ranked in view of that."""

import math

import numpy as np

from engine.arrays import Bools, Floats
from engine.mixture.runs import Run, row_report

# Shares of the pooled variance in the same direction: below the first a small component is
# suspiciously thin, and a collapsed one gets no credit for being thinner than the second.
THIN = 0.1
THINNEST = 1e-3
INVALID, STARVED, COLLAPSED, SOUND = range(4)


def rows_needed(structure: str, d: int) -> int:
    """So many rows can be fitted perfectly by a component's own parameters."""
    return d + 1 if structure[2] == "V" or structure == "VVE" else 2 if "V" in structure else 1


def rows_held(run: Run) -> Floats:
    """Copies of a row line up with it for free, and so count as one."""
    return run.counts * (run.data.rows_a_weight / run.data.copies)


def starved(run: Run) -> Bools:
    """Components with no more rows than they can fit perfectly."""
    return rows_held(run) < (rows_needed(run.structure, run.data.d) + 0.5) * (run.k > 1)


def flattery(run: Run) -> Floats | float:
    """What each component gains, a row, from being narrow beside the step that values were
    rounded to: its density then sums to more than one over the possible values."""
    rounding = np.maximum(run.data.rounding, run.data.floors)
    widths = run.packed.diagonal(axis1=1, axis2=2)[:, :-1] / rounding  # In step² / 12.
    if widths.min() > 6:
        return 0.0
    return np.log1p(2 * np.exp(-(math.pi**2) / 6 * widths)).sum(axis=1)


def luck(run: Run) -> Floats:
    """The log-likelihood that each component may owe to chance, rounding or collapse.

    Among many rows a few always line up. A thin component gains from each of them, but its
    parameters were free to meet the first `rows_needed`, so that part is no evidence. It fades
    out as the rows grow many. A collapse costs one unit a row besides.
    """
    rows, needed = rows_held(run), rows_needed(run.structure, run.data.d)
    doubt = np.clip(2 - rows / (2 * needed + 4), 0, 1)
    found = rows * (run.floored + flattery(run))
    heap = run.data.heap
    if needed == 1 or not (doubt.any() or run.floored.any() or heap is not None):
        return found * run.data.copies
    weights, covariances = run.packed[:, -1:, -1:], run.packed[:, :-1, :-1]
    pooled = (weights * covariances).sum(axis=0)
    whitening = np.linalg.inv(np.linalg.cholesky(pooled))
    ratios = np.maximum(np.linalg.eigvalsh(whitening @ covariances @ whitening.T), 1e-15)
    # No doubt is left once the other rows' evidence outweighs all the ways of choosing them.
    choices = rows * (1 - np.log(np.maximum(weights[:, 0, 0], 1e-300)))
    doubt *= np.clip(1 + (choices + (rows - needed) * np.log(ratios).sum(axis=1) / 2) / 10, 0, 1)
    free = doubt * needed
    if heap is not None:  # Equal rows lie on any line through them.
        held = row_report(run.data, run.packed, heap, heap + 1)[:-1, 0]
        free += ~run.floored * held * (run.data.rows_a_weight / run.data.copies)
    found += free * np.log(np.maximum(THIN / ratios, 1)).sum(axis=1) / 2
    if run.floored.any():
        found += run.floored * rows * np.log(np.maximum(THINNEST / ratios, 1)).sum(axis=1) / 2
    return found * run.data.copies


def merit(run: Run, allow_collapse: bool) -> tuple[int, float]:
    """A rank and a likelihood without luck; larger is better."""
    if not run.valid:
        return INVALID, -math.inf
    rank = SOUND if allow_collapse or not run.floored.any() else COLLAPSED
    likelihood = run.likelihood - float(luck(run).sum()) / run.data.rows_a_weight
    return STARVED if starved(run).any() else rank, likelihood


def is_nested(means: Floats, covariances: Floats) -> bool:
    """Whether some component's mean lies within one standard deviation of another's."""
    deviations = np.sqrt(covariances.diagonal(axis1=1, axis2=2))[:, :, None]
    apart = (means[:, :, None] - means.T) / deviations
    correlations = covariances / deviations / deviations.mT
    squares = (apart * np.linalg.solve(correlations, apart)).sum(axis=1)
    return int(np.count_nonzero(squares < 1)) > len(means)
