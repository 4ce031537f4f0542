"""How the columns that a fit left out follow from those that it used."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from engine.arrays import Floats

THICKNESS = 1e-3  # A left-out column's standard deviation about the relation, in its own scale.


@dataclass(frozen=True, eq=False)
class Relation:
    """Every column is `offsets` + the `fitted` columns @ `slopes`, to within `slack`."""

    fitted: list[int]
    offsets: Floats
    slopes: Floats
    scales: Floats
    slack: Floats

    @classmethod
    def of(cls, values: Floats, fitted: list[int]) -> Self:
        sample = values[:: 1 + len(values) // 4096].astype(np.float64)
        masked = np.ma.masked_invalid(sample)
        centres, scales = masked.mean(axis=0).filled(0.0), masked.std(axis=0).filled(0.0)
        scales[scales <= 1e-15 * np.abs(centres)] = 1.0
        complete = ~np.isnan(sample[:, fitted]).any(axis=1)
        standard = ((masked - centres) / scales).filled(0.0)[complete]
        middle = standard.mean(axis=0) if len(standard) else np.zeros(len(scales))
        standard, centres = standard - middle, centres + middle * scales
        slopes = np.linalg.lstsq(standard[:, fitted], standard)[0] * scales / scales[fitted, None]
        slopes[:, fitted] = np.eye(len(fitted))
        exact = cls(fitted, centres - centres[fitted] @ slopes, slopes, scales, 0 * scales)
        slack = np.where(masked.count(axis=0), exact._excess(values).max(axis=0), np.inf)
        return replace(exact, slack=slack)

    def widened(self, points: Floats) -> Floats:
        return self.offsets + points @ self.slopes

    def log_penalties(self, values: Floats) -> Floats:
        """What each row loses in log density by straying further than any fitted row did."""
        return -0.5 * ((self._excess(values) / (THICKNESS * self.scales)) ** 2).sum(axis=1)

    def _excess(self, values: Floats) -> Floats:
        inputs = values[:, self.fitted]
        unknown = np.isnan(inputs) @ (np.abs(self.slopes) > 0)
        residuals = np.abs(values - self.widened(np.nan_to_num(inputs)))
        return np.where(unknown, 0.0, np.fmax(residuals - self.slack, 0.0))
