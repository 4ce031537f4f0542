"""scikit-learn's compact layouts of covariances. Under mclust's codes they are always full."""

import numpy as np

from engine.arrays import Floats
from engine.errors import InputError


def compact(matrices: Floats, covariance_type: str) -> Floats:
    if covariance_type == "tied":
        return matrices[0]
    if covariance_type == "diag":
        return matrices.diagonal(axis1=1, axis2=2).copy()
    if covariance_type == "spherical":
        return matrices.diagonal(axis1=1, axis2=2).max(axis=1)
    return matrices


def covariances_from(precisions: Floats, covariance_type: str, k: int, d: int) -> Floats:
    """Full covariances (K, d, d) from compact precisions."""
    shape = {"tied": (d, d), "diag": (k, d), "spherical": (k,)}.get(covariance_type, (k, d, d))
    precisions = shaped(precisions, shape, "precisions_init")
    if covariance_type in ("diag", "spherical"):
        precisions = precisions.reshape(k, -1, 1) * np.eye(d)
    elif covariance_type == "tied":
        precisions = np.broadcast_to(precisions, (k, d, d))
    try:
        return np.asarray(np.linalg.inv(precisions), dtype=np.float64)
    except np.linalg.LinAlgError:
        raise InputError("precisions_init must be positive definite.") from None


def shaped(given: Floats, shape: tuple[int, ...], name: str) -> Floats:
    array = np.asarray(given, dtype=np.float64)
    if array.shape != shape:
        raise InputError(f"{name} should have the shape {shape}, not {array.shape}.")
    return array
