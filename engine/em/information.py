"""Standard errors from information matrices, for one matrix or a batch."""

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.loop import quietly

# A direction is flat if it has less curvature than this, once each parameter's own is 1.
FLAT = 1e-12


@quietly
def inverse_information(information: Floats) -> tuple[Floats, Bools]:
    """Pseudo-inverses, and for each parameter whether its entry there is a variance.

    It is not if the parameter moves along a flat direction, or if the point is no maximum.
    """
    information = np.where(np.isfinite(information).all((-2, -1), keepdims=True), information, 0)
    diagonal = abs(information.diagonal(0, -2, -1))
    scale = np.where(diagonal > 0, diagonal, 1) ** -0.5
    curvatures, axes = np.linalg.eigh(information * scale[..., None] * scale[..., None, :])
    curved = curvatures[..., None, :] > FLAT
    regular = ((axes**2 * ~curved).sum(-1) < 1e-8) & (curvatures[..., :1] > -1e-6)
    roots = scale[..., None] * axes * np.where(curved, abs(curvatures[..., None, :]) ** -0.5, 0)
    return roots @ roots.mT, regular


@quietly
def standard_errors(information: Floats) -> Floats:
    """NaN where there is none."""
    inverse, regular = inverse_information(information)
    return np.where(regular, np.sqrt(inverse.diagonal(0, -2, -1)), np.nan)
