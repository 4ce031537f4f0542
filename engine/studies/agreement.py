"""How well two groupings of the same rows agree. Rows labelled -1 in either take no part."""

import math

import numpy as np

from engine.arrays import Floats, Ints


def cross_table(known: Ints, found: Ints, weights: Floats | None = None) -> Floats:
    """The rows in each known group (down) and cluster (across)."""
    both = (known >= 0) & (found >= 0)
    down, across = int(known.max()) + 1, int(found.max()) + 1
    cells = known[both] * across + found[both]
    counts = np.bincount(cells, None if weights is None else weights[both], down * across)
    return counts.reshape(down, across).astype(np.float64)


def adjusted_rand(counts: Floats) -> float:
    """Hubert and Arabie's index of a `cross_table`: 1 if the groupings are the same, 0 by chance.

    It is NaN with fewer than two rows. scikit-learn's takes no weights, and a second to import.
    """

    def pairs(sizes: Floats) -> float:
        return float((sizes * (sizes - 1)).sum() / 2)

    if counts.sum() < 2:
        return math.nan
    down, across = pairs(counts.sum(axis=1)), pairs(counts.sum(axis=0))
    chance, most = down * across / pairs(counts.sum()), (down + across) / 2
    return 1.0 if math.isclose(most, chance) else (pairs(counts) - chance) / (most - chance)
