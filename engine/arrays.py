"""Names for the array types used throughout."""

import numpy as np
from numpy.typing import NDArray

from engine.errors import require

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def require_shape(shape: tuple[int | None, ...], **arrays: np.ndarray | None) -> None:
    """Each array that is present must have this shape, in which None stands for any length."""
    for name, array in arrays.items():
        if array is not None:
            fits = array.ndim == len(shape) and all(
                wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
            )
            require(fits, f"“{name}” has the shape {array.shape}, not {shape}")
