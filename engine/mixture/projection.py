"""Starts for wide tables, from groups found among a few principal components.

In many columns EM hardly moves from where it starts, and a factor can stand in for the gap between
two groups. In the space of the leading components, both troubles are small.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.families.continuous.scales import LogScales
from engine.families.dataset import Dataset
from engine.families.gaussian.family import GAUSSIAN
from engine.mixture.race import Race
from engine.mixture.samples import first_look
from engine.work import Work

Guide = Callable[[Dataset], Floats]
"""Groups that were found elsewhere, as counts (K, n) of any of the table's rows."""


def projected_groups(data: Dataset, dimensions: int, k: int, seed: int, logs: bool) -> Work[Guide]:
    """K Gaussian groups of one shape, among so many of the table's principal components. With
    `logs`, the columns that can are first put on a log scale."""
    rng = np.random.default_rng([seed, k])
    sample = data.sample(2500, rng)
    standard = _standard_logs(LogScales.chosen(data.table), sample) if logs else _standard_cells
    cells = standard(sample)
    axes = np.linalg.eigh((cells * sample.row_weights) @ cells.T)[1][:, -dimensions:]

    def projected(rows: Dataset) -> Dataset:
        scores, ones = axes.T @ standard(rows), np.ones(axes.shape[1])
        plain = replace(rows, centres=0 * ones, units=ones, floors=1e-9 * ones, rounding=0.0)
        return replace(plain, columns=scores, complete_rows=rows.n, heap=None)

    kernel = GAUSSIAN.kernel(projected(sample))
    race = Race((yield from first_look(kernel, k, rng)), k, "EEE", rng, allow_collapse=False)
    yield from race.explore(1)
    return lambda rows: kernel.over(projected(rows)).report(race.best.point)[:-1]


def _standard_cells(rows: Dataset) -> Floats:
    return np.nan_to_num(rows.columns)


def _standard_logs(scales: LogScales, sample: Dataset) -> Callable[[Dataset], Floats]:
    """Any rows' cells (d, n) on these scales, standardised as the sample's are."""
    known = scales.forward(sample.table.values)
    centres, units = np.nanmean(known, axis=0), np.nanstd(known, axis=0) + 1e-300
    return lambda rows: np.nan_to_num((scales.forward(rows.table.values) - centres) / units).T
