"""Linear maps from a table's columns to the plane."""

from dataclasses import dataclass, field

import numpy as np

from engine.arrays import Floats
from engine.families.mixture import Mixture


@dataclass(frozen=True, eq=False)
class Projection:
    """A row lands at (row − centre) @ axes + offset; `axes` is (d, 2).

    `depth` (d,) points at the viewer. A row with a gap in a column in use lands nowhere (NaN),
    unless `fills_gaps` puts the gap at the centre and the row has any value at all.
    """

    axes: Floats
    centre: Floats
    offset: Floats = field(default_factory=lambda: np.zeros(2))
    depth: Floats | None = None
    fills_gaps: bool = False

    @property
    def key(self) -> bytes:
        return self.axes.tobytes() + self.centre.tobytes() + self.offset.tobytes()

    @property
    def columns(self) -> list[int]:
        """Those in use."""
        return np.flatnonzero(self.axes.any(axis=1)).tolist()

    @property
    def flat(self) -> bool:
        """Whether only x means anything, as in a histogram."""
        return not self.axes[:, 1].any()

    def place(self, values: Floats) -> Floats:
        return (self._along(self.axes, values) + self.offset[:, None]).T

    def nearness(self, values: Floats) -> Floats:
        assert self.depth is not None
        return self._along(self.depth[:, None], values)[0]

    def marginal(self, mixture: Mixture) -> Mixture:
        """Each component's mean and covariance in the plane, as a Gaussian."""
        spreads = self.axes.T @ mixture.covariances @ self.axes
        return Mixture(mixture.weights / mixture.weights.sum(), self.place(mixture.means), spreads)

    def lifting(self, units: Floats) -> Floats:
        """(2, d): the shortest move, in `units`, that shows as a given one in the plane."""
        scaled = self.axes * units[:, None]
        lengths = np.linalg.norm(scaled, axis=0)
        lengths[lengths == 0] = 1.0
        return np.linalg.pinv(scaled / lengths) / lengths[:, None] * units

    def _along(self, directions: Floats, values: Floats) -> Floats:
        used = np.flatnonzero(directions.any(axis=1))
        columns = values.T[used] - self.centre[used, None]
        if self.fills_gaps:
            gaps = np.isnan(columns)
            columns[gaps & ~gaps.all(axis=0)] = 0.0
        # Unlike a matrix product, this wakes no BLAS threads to compete with a running fit.
        return np.einsum("ja,jn->an", directions[used], columns)


def onto_columns(d: int, x: int, y: int | None = None) -> Projection:
    axes = np.zeros((d, 2))
    axes[x, 0] = 1.0
    if y is not None:
        axes[y, 1] = 1.0
    return Projection(axes, np.zeros(d))


def principal(values: Floats, weights: Floats | None) -> tuple[Projection, Floats]:
    """The first two principal components of the standardised columns, and their shares of the
    variance. Gaps count as their column's mean."""
    shares = np.ones(len(values)) if weights is None else weights
    seen = ~np.isnan(values)
    totals = np.maximum(shares @ seen, 1e-300)
    centre = shares @ np.nan_to_num(values) / totals
    centred = np.where(seen, values - centre, 0.0)
    units = np.sqrt(shares @ centred**2 / totals)
    units[units == 0] = 1.0
    centred /= units
    variances, vectors = np.linalg.eigh(centred.T * shares @ centred)
    vectors = vectors[:, :-3:-1]
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])
    projection = Projection(vectors / units[:, None], centre, fills_gaps=True)
    return projection, variances[:-3:-1] / (variances.sum() or 1.0)


def rotation(azimuth: float, elevation: float) -> Floats:
    """Columns: the directions right, up and towards the viewer. Angles are in degrees."""
    a, e = np.radians([azimuth, elevation])
    right = np.array([np.cos(a), np.sin(a), 0.0])
    towards = np.array([np.sin(a) * np.cos(e), -np.cos(a) * np.cos(e), np.sin(e)])
    return np.column_stack([right, np.cross(towards, right), towards])
