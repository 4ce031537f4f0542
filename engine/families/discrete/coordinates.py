"""Where rows of discrete cells lie, for the choice of starts."""

import numpy as np

from engine.arrays import Floats

MOST_AXES = 48  # K groups differ along at most K − 1.
SAMPLE_ROWS = 1024


def scores(cells: Floats) -> Floats:
    """Scaled to mean 0 and variance 1. A gap is at 0."""
    seen = ~np.isnan(cells)
    count = max(np.count_nonzero(seen), 1)
    centred = np.where(seen, cells - cells.sum(where=seen) / count, 0.0)
    return centred / (np.sqrt(centred @ centred / count) or 1.0)


def leading(coordinates: Floats) -> Floats:
    """Centred coordinates (axes, n), along only their leading principal axes if there are many."""
    if len(coordinates) <= 2 * MOST_AXES:
        return coordinates
    sample = coordinates[:, :: 1 + coordinates.shape[1] // SAMPLE_ROWS]
    return np.linalg.svd(sample, full_matrices=False)[0][:, :MOST_AXES].T @ coordinates
