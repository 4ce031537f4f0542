"""The compiled functions that a part supplies, in the order of their use in an EM step.

Each gets the part's `arrays`: (codes, layout, cells, settings), which only the part understands.
`parameters` and `statistics` have a row for each component. `work` is the part's own memory for
one pass. Rows come in blocks, first:last, with `shares` (K, WIDTH) for them. Only the M-step may
allocate.
"""

from typing import Annotated, Any

from numba import types

from engine.compiled.plugs import Socket

WIDTH = (
    288  # Rows in a block. At a power of two, its columns would compete for the same cache lines.
)
Arrays = tuple[Any, Any, Any, Any]

_vector, _matrix, _columns = types.float64[::1], types.float64[:, ::1], types.float64[:, :]
_arrays = types.Tuple((types.int32[:, ::1], types.int32[:, ::1], _matrix, _vector))
MOST_PARTS = 3  # The loop is compiled for so many, of which some may be empty.
Parts = Annotated[tuple[Arrays, ...], types.UniTuple(_arrays, MOST_PARTS)]

# (arrays, K, work) -> how many numbers `work` must hold.
MEASURE = Socket(_arrays, types.intp, _vector)
# (arrays, parameters, work) -> the log prior; NaN if the parameters are not valid.
PREPARE = Socket(_arrays, _columns, _vector)
# (arrays, work, first, last, shares). One function adds its log2 densities to the shares. Another
# then finds the expected counts there, and gathers its statistics.
BLOCK = Socket(_arrays, _vector, types.intp, types.intp, _matrix)
# (arrays, work, statistics): write out what was gathered. Statistics add up over rows.
COLLECT = Socket(_arrays, _vector, _columns)
# (arrays, parameters, statistics, boldness, locks, updated, floored): the M-step. A parameter
# with no closed form takes a scoring step, scaled by `boldness`; at 0 the M-step loses no ground.
MAXIMIZE = Socket(
    _arrays,
    _columns,
    _columns,
    types.float64,
    types.bool_[:, ::1],
    _columns,
    types.bool_[::1],
    allocates=True,
)
