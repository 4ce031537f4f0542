"""The data against the fit: how the rows spread, beside rows simulated from the mixture."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.columns import Columns, Variable
from engine.families.mixture import Mixture
from engine.mixture.rows import classifying
from engine.plots.bins import binned
from engine.plots.charts import Axis
from engine.plots.cloud import Cloud
from engine.plots.scales import LINEAR, values_at
from engine.studies.inference.analysis import LEVEL, Analysis, row_weights, simulated
from engine.work import Work
from engine.work.replicates import random_stream

SIMULATED_ROWS = 40_000
MOST_ROWS = 100_000
MOST_BINS = 36
TOGETHER = "How unusual a row is (−log density)"


@dataclass(frozen=True)
class Histogram:
    """The rows `observed` between the `edges`, in the table's units, and those `expected`.

    The first and last bins take in all that lies beyond them. Chance keeps 95% of the bins within
    `usual` (2, bins).
    """

    axis: Axis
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
        seen = Columns((Variable(TOGETHER),), (yield from _surprise(mixture, table))[:, None])
        found.append(_histogram(seen, (yield from _surprise(mixture, drawn)), weights))
    for column in range(mixture.d):
        found.append(_histogram(table.columns([column]), drawn.values[:, column], weights))
        yield
    return tuple(found)


def _surprise(mixture: Mixture, table: Columns) -> Work[Floats]:
    # Rounded, so that equal rows of a questionnaire stay equal whatever the order of the sums.
    densities = (yield from classifying(mixture, table)).log_densities.round(9)
    return np.where(np.isfinite(densities), -densities, np.nan)


def _histogram(table: Columns, drawn: Floats, weights: Floats) -> Histogram:
    """Of a table of one column, in the bins of its usual histogram, joined if they are many."""
    from scipy.special import bdtrik  # Slow to import.

    cloud = Cloud(table, log_axes=True)
    edges = values_at(cloud.warps.get(0, LINEAR), binned(cloud, 0).edges)
    if not cloud.levels:
        edges = np.append(edges[: -1 : math.ceil(len(edges) / MOST_BINS)], edges[-1])
    known, drawn = np.isfinite(table.values[:, 0]), drawn[np.isfinite(drawn)]
    observed = np.bincount(
        edges[1:-1].searchsorted(table.values[known, 0], "right"), weights[known], len(edges) - 1
    ).astype(float)
    chances = np.bincount(edges[1:-1].searchsorted(drawn, "right"), None, len(edges) - 1) / len(
        drawn
    )
    n, tails = observed.sum(), np.array([[1 - LEVEL], [1 + LEVEL]]) / 2
    usual = np.nan_to_num(np.ceil(bdtrik(tails, max(round(n), 1), chances.clip(1e-12, 1 - 1e-12))))
    edges = table.variables[0].scale.original(edges)
    return Histogram(cloud.axis(0), edges, observed, chances * n, usual)
