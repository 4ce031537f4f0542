"""From a cell to the symmetric value y, and back: first a log scale, then a component's skew."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Bools, Floats
from engine.columns import Columns
from engine.families.mixture import Mixture

EDGE = 1e-6  # Of a column's least value. Below it the logarithm goes on as a straight line.


@dataclass(frozen=True, eq=False)
class LogScales:
    """Columns whose edge is above 0 are fitted as log(x + offset). Any new value has a density."""

    offsets: Floats
    edges: Floats

    @classmethod
    def of(cls, mixture: Mixture) -> Self:
        return cls(*mixture.shared.get("log scales", np.zeros((2, mixture.d))))

    @classmethod
    def chosen(cls, table: Columns) -> Self:
        """For each column with no negative value. One with zeros is moved up by its least
        positive value."""
        values, bounds = table.values, table.bounds
        if bounds is not None:  # What lies below a limit is no zero.
            values = np.where(np.isneginf(bounds[0]), bounds[1], values)
        least = np.min(values, axis=0, where=values > 0, initial=math.inf)
        plain = np.array([variable.scale.kind == "linear" for variable in table.variables])
        fitting = plain & np.isfinite(least) & ~(values < 0).any(axis=0)
        least = np.where(fitting, least, 0.0)
        return cls(least * (values == 0).any(axis=0), least * EDGE)

    @property
    def logged(self) -> Bools:
        return self.edges > 0

    def take(self, columns: list[int]) -> Self:
        return type(self)(self.offsets[columns], self.edges[columns])

    def forward(self, values: Floats) -> Floats:
        if not self.logged.any():
            return values
        moved, edges = values + self.offsets, np.where(self.logged, self.edges, 1.0)
        if self.logged.all() and not (moved < edges).any():
            return np.log(moved, out=moved)
        with np.errstate(over="ignore"):
            logs = np.log(np.maximum(moved, edges)) + np.minimum(moved / edges - 1, 0)
        return np.where(self.logged, logs, values)

    def log_slopes(self, values: Floats) -> Floats:
        moved = np.maximum(values + self.offsets, self.edges)
        moved[..., ~self.logged] = 1.0
        return np.negative(np.log(moved, out=moved), out=moved)

    def backward(self, scaled: Floats) -> Floats:
        if not self.logged.any():
            return scaled
        knees = np.log(np.where(self.logged, self.edges, 1.0))
        moved = np.exp(scaled.clip(knees, 300)) + self.edges * np.minimum(scaled - knees, 0)
        return np.where(self.logged, moved - self.offsets, scaled)


def unskewed(distances: Floats, skews: Floats) -> Floats:
    """y = (exp(λt) − 1) / λ, for distances t from the location (Manly 1976)."""
    safe = np.where(skews == 0, 1.0, skews)
    return np.where(skews == 0, distances, np.expm1(np.minimum(safe * distances, 100)) / safe)


def skewed(symmetric: Floats, skews: Floats, least: float = 1e-300) -> Floats:
    """The way back, for 1 + λy held above `least`: no t gives a y where that is negative."""
    safe = np.where(skews == 0, 1.0, skews)
    changes = safe * symmetric
    logs = np.where(
        changes > -0.5, np.log1p(np.maximum(changes, -0.5)), np.log(np.maximum(1 + changes, least))
    )
    return np.where(skews == 0, symmetric, logs / safe)
