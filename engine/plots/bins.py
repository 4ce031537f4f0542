"""A column's rows, counted into the bars of its histogram."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.mixture.dataset import rounding_steps
from engine.plots.cloud import Cloud
from engine.plots.scales import LINEAR, places, values_at

FEWEST_BINS, MOST_BINS = 12, 140
EXAMPLES_A_BIN, MOST_EXAMPLES = 100, 20_000


@dataclass(frozen=True, eq=False)
class Bins:
    """`edges` are along the cloud's axis. A bar is split by colour as its `examples` are: rows,
    each in the bin that `homes` gives."""

    edges: Floats
    counts: Floats
    examples: Ints
    homes: Ints

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def width(self) -> float:
        """That of a typical bin."""
        return float(np.median(np.diff(self.edges)))

    @property
    def even(self) -> bool:
        return bool(np.allclose(np.diff(self.edges), self.width, 1e-3, 0))

    @property
    def heights(self) -> Floats:
        return self.counts * self.width / np.diff(self.edges)


def binned(cloud: Cloud, column: int) -> Bins:
    edges = _edges(cloud, column)
    counts = np.zeros(len(edges) - 1)
    examples, homes = [], []
    taken = np.zeros(len(counts), dtype=np.int64)
    sampled = np.zeros(cloud.n, dtype=bool)
    sampled[cloud.sample[:: 1 + len(cloud.sample) // MOST_EXAMPLES]] = True
    for first, piece in cloud.pieces():
        rows = np.flatnonzero(cloud.kept[first : first + len(piece)] & ~np.isnan(piece[:, column]))
        bins = (edges.searchsorted(piece[rows, column], "right") - 1).clip(0, len(counts) - 1)
        weights = None if cloud.weights is None else cloud.weights[first + rows]
        counts += np.bincount(bins, weights, len(counts))
        # Rows of the fixed sample speak for the full bins; a sparse bin keeps all of its own.
        wanted = sampled[first + rows]
        wanted |= (np.bincount(bins, minlength=len(counts)) + taken <= EXAMPLES_A_BIN)[bins]
        taken += np.bincount(bins[wanted], minlength=len(counts))
        examples.append(first + rows[wanted])
        homes.append(bins[wanted])
    return Bins(edges, counts, np.concatenate(examples), np.concatenate(homes))


def _edges(cloud: Cloud, column: int) -> Floats:
    """Around each level; or those of the table's own bins; or evenly spaced."""
    if (levels := cloud.levels.get(column)) is not None:
        half = np.diff(levels) / 2 if len(levels) > 1 else np.array([0.5])
        return np.concatenate(
            [levels[:1] - half[0], levels + np.append(half, half[-1])[-len(levels) :]]
        )
    table, warp = cloud.table, cloud.warps.get(column, LINEAR)
    low, high = cloud.extent[:, column]
    counted = table.weights is not None and not table.survey_weights
    size = max(cloud.n, table.weights.sum() if counted and table.weights is not None else 0)
    width = (high - low) / np.clip(2.6 * size**0.4, FEWEST_BINS, MOST_BINS) or 1.0
    if table.bounds is not None:
        lower, upper = places(warp, table.bounds[:, cloud.sample, column])
        own = np.unique([lower, upper])
        own = own[np.isfinite(own)]
        if 1 < len(own) <= 2 * MOST_BINS and not (lower == upper).any():
            typical = np.median(np.diff(own))
            before = [min(own[0] - typical, low)] * bool(low < own[0])
            return np.concatenate(
                [before, own, [max(own[-1] + typical, high)] * bool(high > own[-1])]
            )
        # Rows known only to lie below a limit get the bar before it.
        limits = upper[np.isinf(lower) & np.isfinite(upper)]
        if len(limits):
            return np.arange(limits.min() - width, high + width, width) - 1e-9 * width
    # Bins hold whole numbers of the step that values were rounded to, or they would comb.
    step = rounding_steps(table.values[cloud.sample, column][None])[0]
    if warp == LINEAR and step > width / 20:
        width, low = step * max(round(width / step), 1), low - step / 2
    edges = low + width * np.arange(int((high - low) / width) + 2)
    if warp != LINEAR and step:
        between = places(warp, (np.round(values_at(warp, edges) / step) - 0.5) * step)
        snapped = np.unique(np.append(between[np.isfinite(between)], edges[-1] + width))
        return snapped if np.diff(snapped[:-1]).max(initial=0) > 1.5 * width else edges
    return edges
