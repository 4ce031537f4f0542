"""scikit-learn's compact layouts of K matrices. Under mclust's codes they are always full."""

from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.errors import InputError


def compact(matrices: Floats, covariance_type: str) -> Floats:
    if covariance_type == "tied":
        return matrices[0].copy()
    if covariance_type == "diag":
        return matrices.diagonal(axis1=1, axis2=2).copy()
    if covariance_type == "spherical":
        return matrices.diagonal(axis1=1, axis2=2).max(axis=1)
    return matrices.copy()


def expanded(given: Any, covariance_type: str, k: int, d: int, name: str) -> Floats:
    """Full matrices (K, d, d) from compact ones. `name` is for the error message."""
    shape = {"tied": (d, d), "diag": (k, d), "spherical": (k,)}.get(covariance_type, (k, d, d))
    matrices = shaped(given, shape, name)
    if covariance_type in ("diag", "spherical"):
        return matrices.reshape(k, -1, 1) * np.eye(d)
    return np.broadcast_to(matrices, (k, d, d)) if covariance_type == "tied" else matrices


def inverted(precisions: Floats, name: str) -> Floats:
    """The kernel refuses an inverse that is not positive definite."""
    if (precisions != precisions.mT).any() and (
        np.abs(precisions - precisions.mT).max() > 1e-5 * np.abs(precisions).max()
    ):
        raise InputError(f"{name} must be symmetric.")
    try:
        return np.asarray(np.linalg.inv(precisions), dtype=np.float64)
    except np.linalg.LinAlgError:
        raise InputError(f"{name} must be positive definite.") from None


def shaped(given: Any, shape: tuple[int, ...], name: str) -> Floats:
    array = np.asarray(given, dtype=np.float64)
    if array.shape != shape:
        raise InputError(f"{name} should have the shape {shape}, not {array.shape}.")
    return array
