"""Where everything lies.

A component's parameters: its location and scale matrix, packed as the Gaussian kernel's are; the
reciprocal of its degrees of freedom (0 for normal tails); d skews; d uniquenesses; its loadings.
Its statistics: packed moments; COUNT, SCORE and SEEN; for each skew the score, then the mean slope.

`cells` holds each column's values. If some are intervals, the lower and upper bounds follow.
"""

from collections import namedtuple

import numpy as np

from engine.arrays import Floats
from engine.compiled.jit import inner
from engine.compiled.lanes import LANES, TILE
from engine.compiled.plugs import carved
from engine.families.product.sockets import WIDTH, Arrays

# The settings. Each column's unit, variance floor, lower and upper cut follow; and last, whether
# any cell is hidden, and the most numbers that a block's conditional covariances can take.
COLUMNS, PRIOR, TAILS, SKEW, STRUCTURE, VOLUME, SHAPE, ORIENTATION, FACTORS, BY_COLUMN = range(10)
NO_SKEW, SHARED_SKEW, OWN_SKEW = range(3)
EIGEN, CORRELATIONS, LOADINGS = range(3)  # Kinds of structure.
COUNT, SCORE, SEEN, BY_SKEW = range(4)  # Statistics: rows, the tails' score, and exact cells.
RECIPROCAL, SKEWED, BOUNDED, DIAGONAL, RUNS = range(5)  # What a pass notes about itself.
BATCH, BATCH_VECTORS = 2 * LANES, 10  # Rows with intervals are taken so many at a time.

Room = namedtuple(
    "Room",
    "notes packed factors precisions moments sums totals centres skews tails block "
    "skewed completed slopes stretches scales scores lines runs places spare batch conditional end",
)


@inner
def room(arrays: Arrays, k: int, work: Floats) -> Room:
    settings = arrays[3]
    d = np.int64(settings[COLUMNS])
    notes, at = carved(work, 0, (8,))
    packed, at = carved(work, at, (k, d + 1, d + 1))
    factors, at = carved(work, at, (k, d + 1, d + 1))
    precisions, at = carved(work, at, (k, d + 1, d + 1))
    moments, at = carved(work, at, (k, d + 1, d + 1))
    sums, at = carved(work, at, (k, (d + 1) * (d + 1) * LANES))
    totals, at = carved(work, at, (k, BY_SKEW + 2 * d))
    centres, at = carved(work, at, (k, d))
    skews, at = carved(work, at, (k, d))
    tails, at = carved(work, at, (2, d + 1))  # Constants of the t density and score, by cells seen.
    block, at = carved(work, at, (d, WIDTH))
    scales, at = carved(work, at, (k, WIDTH))  # Each row's expected precision factor.
    scores, at = carved(work, at, (k, WIDTH))
    lines, at = carved(work, at, (8 + TILE, WIDTH))
    skewed, at = carved(work, at, (d, WIDTH))
    completed, at = carved(work, at, (k, d, WIDTH))
    slopes, at = carved(work, at, (k, d, WIDTH))  # Of the skewed values, in the skew.
    stretches, at = carved(work, at, (k, d, WIDTH))  # The log Jacobians' slopes in it.
    runs, at = carved(work.view(np.int64), at, (WIDTH, 3 + d))
    places, at = carved(work.view(np.int64), at, (2, BATCH))  # A batch's runs and rows.
    spare, at = carved(work, at, (2, d, d))
    hidden = d if settings[-1] else 0
    batch, at = carved(work, at, (BATCH_VECTORS * (hidden + 1) + 3 * hidden * hidden, BATCH))
    conditional, at = carved(work, at, (k, np.int64(settings[-1])))
    return Room(
        notes, packed, factors, precisions, moments, sums, totals, centres, skews, tails,
        block, skewed, completed, slopes, stretches, scales, scores, lines, runs, places, spare,
        batch, conditional, at,
    )  # fmt: skip
