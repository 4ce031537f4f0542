"""Changes to a mixture's components, as they are seen in the plane of a view."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.mixture.records import Mixture
from engine.mixture.rows import memberships
from engine.plots.projections import Projection

LEAST_STRETCH = 0.03
WORST_FITTED_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Plane:
    """A view's `panel` with its pixels a unit (2,), and the `units` (d,) of the table's columns."""

    panel: Projection
    scales: Floats
    units: Floats

    def lifted(self, move: Floats) -> Floats:
        """The change in the columns that shows as `move` in the plane."""
        return move @ self.panel.lifting(self.units)

    def pixels(self, move: Floats) -> Floats:
        return move * self.scales * (1, not self.panel.flat)


def replaced(mixture: Mixture, k: int, mean: Floats, covariance: Floats) -> Mixture:
    means, covariances = mixture.means.copy(), mixture.covariances.copy()
    means[k], covariances[k] = mean, covariance
    return Mixture(mixture.weights, means, covariances)


def reshaped(covariance: Floats, plane: Plane, grip: Floats, pull: Floats) -> Floats:
    """Turn and stretch, so that the point at `grip` from the mean comes to lie at `pull`."""
    before, after = (complex(*plane.pixels(point)) for point in (grip, pull))
    if not before or not after:
        return covariance
    stretch, turn = max(abs(after / before), LEAST_STRETCH), np.angle(after / before)
    along = np.array([before.real, before.imag]) / abs(before)
    turning = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    on_screen = (np.eye(2) + (stretch - 1) * np.outer(along, along)) @ turning
    if plane.panel.flat:
        on_screen = np.diag([stretch, 1.0])
    in_plane = plane.scales[:, None] * on_screen / plane.scales
    change = np.eye(len(covariance)) + plane.panel.axes @ plane.lifted(in_plane - np.eye(2))
    changed = change.T @ covariance @ change
    return (changed + changed.T) / 2


def added(mixture: Mixture, mean: Floats) -> Mixture:
    """With a last component at `mean`, half as wide as the others are on average."""
    k, pooled = mixture.k, np.tensordot(mixture.weights, mixture.covariances, 1)
    return Mixture(
        np.append(mixture.weights * k, 1.0) / (k + 1),
        np.vstack([mixture.means, mean]),
        np.concatenate([mixture.covariances, pooled[None] / 4]),
    )


def removed(mixture: Mixture, k: int) -> Mixture:
    weights, means, covariances = (
        np.delete(part, k, axis=0) for part in (mixture.weights, mixture.means, mixture.covariances)
    )
    weights = np.maximum(weights, 1e-12)
    return Mixture(weights / weights.sum(), means, covariances)


def mean_at(mixture: Mixture, plane: Plane, point: Floats) -> Floats:
    """A mean that shows at `point`; in hidden directions it agrees with the nearest component."""
    moves = point - plane.panel.place(mixture.means)
    nearest = int(np.hypot(*plane.pixels(moves).T).argmin())
    return mixture.means[nearest] + plane.lifted(moves[nearest])


def neglected_row(mixture: Mixture, values: Floats) -> Floats:
    """A row that the mixture fits badly, though not the very worst, which may stand alone."""
    filled = np.where(np.isnan(values), mixture.weights @ mixture.means, values)
    order = memberships(mixture, filled).log_densities.argsort()
    return filled[order[int(WORST_FITTED_SHARE * len(order))]]
