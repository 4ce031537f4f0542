"""The data against the fit: how the rows spread, beside rows simulated from the mixture."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.columns import Columns, Variable
from engine.families.mixture import Mixture
from engine.mixture.rows import classifying
from engine.studies.inference.analysis import LEVEL, Analysis, row_weights, simulated
from engine.work import Work
from engine.work.replicates import random_stream

SIMULATED_ROWS = 40_000
MOST_ROWS = 100_000
MOST_BINS = 30
TOGETHER = Variable("How unusual a row is (−log density)")


@dataclass(frozen=True)
class Histogram:
    """The rows `observed` between the `edges`, and how many the fit makes `expected`.

    The first and last bins take in all that lies beyond them. Chance keeps 95% of the bins within
    `usual` (2, bins).
    """

    variable: Variable
    edges: Floats
    observed: Floats
    expected: Floats
    usual: Floats


def binning(analysis: Analysis) -> Work[tuple[Histogram, ...]]:
    """One histogram a column. With several, the first is of all together: the rows' densities."""
    rng, mixture, rows = random_stream(analysis.seed), analysis.fit.mixture, analysis.fitted_rows()
    if len(rows) > MOST_ROWS:
        rows = np.sort(rng.choice(rows, MOST_ROWS, replace=False))
    table = analysis.table(rows)
    weights = row_weights(table)
    if table.survey_weights:
        weights = weights * weights.sum() / (weights @ weights)
    drawn = simulated(mixture, table, max(SIMULATED_ROWS // (1 + mixture.d // 20), 2000), rng)
    found = []
    if mixture.d > 1:
        seen, expected = (
            (yield from _surprise(mixture, table)),
            (yield from _surprise(mixture, drawn)),
        )
        found.append(_histogram(TOGETHER, seen, weights, expected))
    for variable, seen, expected in zip(
        table.variables, table.values.T, drawn.values.T, strict=True
    ):
        found.append(_histogram(variable, seen, weights, expected))
        yield
    return tuple(found)


def _surprise(mixture: Mixture, table: Columns) -> Work[Floats]:
    # Rounded, so that equal rows of a questionnaire stay equal whatever the order of the sums.
    return -(yield from classifying(mixture, table)).log_densities.round(9)


def _histogram(variable: Variable, seen: Floats, weights: Floats, drawn: Floats) -> Histogram:
    from scipy.special import bdtrik  # Slow to import.

    known = np.isfinite(seen)
    seen, weights, drawn = seen[known], weights[known], drawn[np.isfinite(drawn)]
    edges = _edges(seen, int(np.clip(np.sqrt(weights.sum()), 8, MOST_BINS)), variable)
    observed, chances = (
        np.bincount(edges[1:-1].searchsorted(values), counts, len(edges) - 1).astype(float)
        for values, counts in ((seen, weights), (drawn, np.full(len(drawn), 1 / len(drawn))))
    )
    n, tails = max(round(weights.sum()), 1), np.array([[1 - LEVEL], [1 + LEVEL]]) / 2
    usual = np.nan_to_num(np.ceil(bdtrik(tails, n, chances.clip(1e-12, 1 - 1e-12))))
    return Histogram(variable, edges, observed, chances * weights.sum(), usual)


def _edges(values: Floats, bins: int, variable: Variable) -> Floats:
    """Even bins that each hold equally many of the values that rounding allows."""
    distinct = np.array(variable.levels) if variable.levels else np.unique(values)
    if len(distinct) < 2:
        return distinct[0] + np.array([-0.5, 0.5])
    gaps = np.diff(distinct)
    if variable.levels or (len(distinct) <= MOST_BINS and 4 * len(distinct) <= len(values)):
        ends = distinct[0] - gaps[0] / 2, distinct[-1] + gaps[-1] / 2
        return np.array([ends[0], *(distinct[:-1] + gaps / 2), ends[1]])
    low, high = np.quantile(values, [0.001, 0.999], method="nearest")
    width = gaps.min() * np.ceil(((high - low) or np.ptp(distinct)) / bins / gaps.min())
    return low - gaps.min() / 2 + width * np.arange(int((high - low) / width) + 2)
