"""The background: uniform over the box that holds the fitted rows, and over every level."""

import numpy as np

from engine.arrays import Floats
from engine.columns import Columns

LEAST_SHARE = 0.01  # Of a column's range: what an interval at its very end is taken to cover.


def box(table: Columns) -> Floats:
    """(2, d): each column's range, and a little more, since its true ends lie further out."""
    low, high = np.fmin.reduce(table.values), np.fmax.reduce(table.values)
    margin = np.where(high > low, (high - low) / max(len(table.values) - 1, 1), 0.5)
    return np.array([low - margin, high + margin])


def log_densities(ends: Floats, table: Columns, discrete: bool) -> Floats:
    """For each row. One beyond the box gets the same density, and so is counted as background."""
    sizes = ends[1] - ends[0]
    for j in range(ends.shape[1] if discrete else 0):
        sizes[j] = len(table.variables[j].levels) or len(_whole_numbers(ends[:, j]))
    densities = np.where(np.isnan(table.values), 1.0, 1 / sizes)
    if table.bounds is not None:
        lower, upper = table.bounds.clip(*ends)
        covered = np.where(np.isinf(table.bounds).any(axis=0), LEAST_SHARE, 1e-12)
        shares = np.maximum((upper - lower + discrete) / sizes, covered)
        listed = np.array([bool(variable.levels) for variable in table.variables]) & discrete
        densities = np.where((table.bounds[0] < table.bounds[1]) & ~listed, shares, densities)
    return np.log(densities).sum(axis=1)


def sample(ends: Floats, like: Columns, discrete: bool, rng: np.random.Generator) -> Floats:
    values = rng.uniform(ends[0], ends[1], like.values.shape)
    for j in range(ends.shape[1] if discrete else 0):
        levels = like.variables[j].levels
        whole = _whole_numbers(ends[:, j])
        size = len(values)
        values[:, j] = (
            rng.choice(levels, size) if levels else rng.integers(whole.start, whole.stop, size)
        )
    return values


def _whole_numbers(ends: Floats) -> range:
    return range(max(0, int(np.ceil(ends[0]))), int(ends[1]) + 1)
