"""What a requirement such as a + b·x ≥ 0, in every row, asks of the parameters alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import sympy as sp
from scipy.special import expit

from engine.arrays import Floats
from engine.symbolic.algebra.factors import is_rational

MOST_WALLS, MOST_DIMENSIONS = 48, 4


def walls_of_rows(
    room: sp.Expr, parameters: Sequence[sp.Symbol], columns: Mapping[sp.Symbol, Floats]
) -> list[sp.Expr]:
    """The requirement in the extreme rows, which implies it in the rest.

    There are none unless it is a sum of rational functions of the parameters, each times a function
    of the columns, and few rows are extreme.
    """
    if isinstance(1 - room, sp.exp):
        room = -(1 - room).args[0]
    factors: dict[sp.Expr, sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for term in sp.Add.make_args(sp.expand_mul(room)):
        of_rows, factor = term.as_independent(*parameters, as_Add=False)
        factors[factor] += of_rows
    own, of_rows = sp.Tuple(*factors), sp.Tuple(*factors.values())
    separate = set() < own.free_symbols <= set(parameters) and is_rational(own)
    if not (separate and set() < of_rows.free_symbols <= columns.keys()):
        return []
    with np.errstate(all="ignore"):
        values = sp.lambdify([*columns], [*of_rows], [{"logistic": expit}, "numpy"])(
            *columns.values()
        )
    rows = np.column_stack(np.broadcast_arrays(*values))
    rows = _extreme(rows[np.isfinite(rows).all(1)])
    walls = (
        sp.Add(*(sp.Rational(repr(value)) * f for value, f in zip(row, own, strict=True)))
        for row in rows[: MOST_WALLS * (len(rows) <= MOST_WALLS)].tolist()
    )
    return [wall for wall in walls if wall.free_symbols]


def _extreme(rows: Floats) -> Floats:
    """The corners of their convex hull; in many dimensions, all that differ."""
    if len(rows) < 2:
        return rows
    spread = np.ptp(rows, axis=0)
    places, sizes, _ = np.linalg.svd((rows - rows[0]) / np.where(spread, spread, 1), False)
    places = places[:, sizes > 1e-10 * sizes[0]]
    if places.shape[1] < 2:
        rows = rows[[places.sum(1).argmin(), places.sum(1).argmax()]]
    elif places.shape[1] <= MOST_DIMENSIONS:
        from scipy.spatial import ConvexHull  # Most derivations never need it.

        rows = rows[ConvexHull(places, qhull_options="QJ").vertices]
    return np.unique(rows, axis=0)
