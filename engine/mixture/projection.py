"""Starts for wide tables, from groups found among a few principal components.

In many columns EM hardly moves from where it starts, and a factor can stand in for the gap between
two groups. In the space of the leading components, both troubles are small.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.families.dataset import Dataset
from engine.families.gaussian.family import GAUSSIAN
from engine.mixture.race import Race
from engine.mixture.samples import first_look
from engine.work import Work

Guide = Callable[[Dataset], Floats]
"""Groups that were found elsewhere, as counts (K, n) of any of the table's rows."""


def projected_groups(data: Dataset, dimensions: int, k: int, seed: int) -> Work[Guide]:
    """K Gaussian groups of one shape, among so many of the table's principal components."""
    rng = np.random.default_rng([seed, k])
    data = data.sample(2500, rng)
    cells = np.nan_to_num(data.columns)
    axes = np.linalg.eigh((cells * data.row_weights) @ cells.T)[1][:, -dimensions:]

    def projected(rows: Dataset) -> Dataset:
        scores, ones = axes.T @ np.nan_to_num(rows.columns), np.ones(axes.shape[1])
        standard = replace(rows, centres=0 * ones, units=ones, floors=1e-9 * ones, rounding=0.0)
        return replace(standard, columns=scores, complete_rows=rows.n, heap=None)

    kernel = GAUSSIAN.kernel(projected(data))
    race = Race((yield from first_look(kernel, k, rng)), k, "EEE", rng, allow_collapse=False)
    yield from race.explore(1)
    return lambda rows: kernel.over(projected(rows)).report(race.best.point)[:-1]
