"""A point at which EM stands still, and what kind of place it is."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.problem import Numbers
from engine.symbolic.numeric.stability import NEUTRAL
from engine.symbolic.results import Stability

UNKNOWN_SLOPE = np.full((1, 1), np.nan)
# A density this much narrower than the widest, on this few values, fits only chance.
SPURIOUS_WIDTH = 0.1
SPURIOUS_SIZE = 5


@dataclass(frozen=True)
class Rest:
    """A fixed point. `slope` is the EM map's derivative, and `fine` the point at best precision.

    In a `rough` one the slope comes from differences in floats, and is good to about five places.
    Its `point` is put on any edge that it is next to, which may be at infinity.
    """

    point: Floats
    fine: Numbers
    log_likelihood: float
    slope: Floats
    on_boundary: bool
    rough: bool = False

    @property
    def moduli(self) -> Floats:
        if not np.isfinite(self.slope).all():
            return np.array([np.nan])
        sizes = np.sort(abs(np.linalg.eigvals(self.slope)))
        near_one = (sizes > 1 - 1e-5) & (sizes < 1.001)
        return np.where(near_one, 1, sizes.round(6)) if self.rough else sizes

    @property
    def rate(self) -> float | None:
        """Rounded, so that the noise of differences does not hide an exact 0 or 1."""
        rate = float(self.moduli[-1])
        if not np.isfinite(rate):
            return None
        return float(round(rate)) if min(rate, abs(rate - 1)) < 1e-11 else rate

    @property
    def stability(self) -> Stability:
        if self.moduli[-1] > 1 + NEUTRAL:
            return "saddle" if self.moduli[0] < 1 - NEUTRAL else "unstable"
        return "stable" if self.moduli[-1] < 1 - NEUTRAL else "neutral"

    @property
    def attracts(self) -> bool:
        """A rough one was climbed to, whatever noise there is in its slope."""
        return self.rough or self.stability == "stable"


def are_spurious(widths: Floats, sizes: Floats) -> Bools:
    """From each density's width and number of values, along the last axis."""
    widest = np.where(sizes > 0, widths, 0).max(-1, initial=0, keepdims=True)
    return ((widths < SPURIOUS_WIDTH * widest) & (sizes > 0) & (sizes < SPURIOUS_SIZE)).any(-1)
