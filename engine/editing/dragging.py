"""From a drag in the plane of a view to a change in the table's columns."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.families.mixture import Mixture
from engine.plots.projections import Projection

LEAST_STRETCH = 0.03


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

    def stretching(self, grip: Floats, pull: Floats) -> Floats:
        """(d, d): rows times this turn and stretch, so that what showed at `grip` is at `pull`."""
        before, after = (complex(*self.pixels(point)) for point in (grip, pull))
        if not before or not after:
            return np.eye(len(self.units))
        stretch, turn = max(abs(after / before), LEAST_STRETCH), np.angle(after / before)
        along = np.array([before.real, before.imag]) / abs(before)
        turning = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
        on_screen = (np.eye(2) + (stretch - 1) * np.outer(along, along)) @ turning
        if self.panel.flat:
            on_screen = np.diag([stretch, 1.0])
        in_plane = self.scales[:, None] * on_screen / self.scales
        return np.eye(len(self.units)) + self.panel.axes @ self.lifted(in_plane - np.eye(2))

    def mean_at(self, mixture: Mixture, point: Floats) -> Floats:
        """A mean that shows at `point`; in hidden directions it is the nearest component's."""
        moves = point - self.panel.place(mixture.means)
        nearest = int(np.hypot(*self.pixels(moves).T).argmin())
        return mixture.means[nearest] + self.lifted(moves[nearest])
