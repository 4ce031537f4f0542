"""What EM runs on."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools, Floats

Numbers = NDArray[Any]
"""Floats of any width, mpmath numbers or Fractions."""

REMEMBERED_PASSES = 256
REMEMBERED_NUMBERS = 2_000_000


class Problem(Protocol):
    """Points have shape (..., parameters). The last leading axis counts the runs of a batch."""

    def update(self, points: Numbers, /) -> Numbers:
        """One E-step and M-step; not finite where there is none."""

    def log_likelihood(self, points: Numbers, /) -> Any:
        """What EM climbs: with a prior, the log posterior."""

    def is_valid(self, points: Numbers, /) -> Any:
        """Whether a leap may land here."""

    def scale(self, points: Numbers, /) -> Floats:
        """What a change in each parameter is measured against. It broadcasts against `points`."""

    def select(self, runs: Bools, /) -> Self:
        """The problem for some runs of a batch: itself, unless each run has its own data."""


class BoundedProblem(Problem, Protocol):
    """A problem whose limit may lie on the boundary of its valid range."""

    def room(self, points: Numbers, /) -> Numbers:
        """The value of each constraint along the last axis: positive inside, 0 on the boundary."""

    def clipped(self, points: Numbers, /) -> Numbers:
        """With each parameter moved into its own range."""


class PassProblem:
    """A problem for which one pass over the data gives a point's successor and its likelihood.

    `one_pass` and `is_valid` take a single point, and a pass's result begins with those two.
    Recent passes are remembered, so that asking for both costs one.
    """

    def __init__(
        self,
        one_pass: Callable[[Floats], tuple[Any, ...]],
        is_valid: Callable[[Floats], bool],
        units: Floats,
    ) -> None:
        size = min(max(REMEMBERED_NUMBERS // np.size(units), 8), REMEMBERED_PASSES)
        self._pass = lru_cache(size)(lambda key: one_pass(np.frombuffer(key).copy()))
        self._is_valid, self._units = is_valid, units

    def remembered(self, point: Floats) -> Any:
        return self._pass(point.tobytes())

    def update(self, points: Floats) -> Floats:
        return _each(lambda point: self.remembered(point)[0], points)

    def log_likelihood(self, points: Floats) -> Floats:
        return _each(lambda point: self.remembered(point)[1], points)

    def is_valid(self, points: Floats) -> Bools:
        return _each(lambda point: np.isfinite(point).all() and self._is_valid(point), points)

    def scale(self, points: Floats) -> Floats:
        return self._units

    def select(self, runs: Bools) -> Self:
        return self


def _each(function: Callable[[Floats], Any], points: Floats) -> Any:
    results = np.array([function(point) for point in points.reshape(-1, points.shape[-1])])
    return results.reshape(points.shape[:-1] + results.shape[1:])
