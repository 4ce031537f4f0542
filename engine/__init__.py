"""The headless engine: everything the window, the command line and Python callers share."""

from typing import Any

__version__ = "2.0.0"


def __getattr__(name: str) -> Any:
    # Imported on demand: scikit-learn and Numba take over a second to load.
    if name == "GaussianMixture":
        from engine.estimators.gaussian import GaussianMixture

        return GaussianMixture
    if name == "AutoMixture":
        from engine.estimators.automatic import AutoMixture

        return AutoMixture
    raise AttributeError(f"module 'engine' has no attribute {name!r}")
