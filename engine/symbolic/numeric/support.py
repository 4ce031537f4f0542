"""The values that a mixture's component can give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats


@dataclass(frozen=True)
class Support:
    lowest: float = -math.inf
    highest: float = math.inf
    whole: bool = False

    @property
    def discrete(self) -> bool:
        return self.whole or self.lowest == self.highest

    @property
    def stand_in(self) -> float:
        """Any value within the support."""
        return min(max(0.0, self.lowest), self.highest)

    def holds(self, values: Floats) -> Bools:
        inside = (values >= self.lowest) & (values <= self.highest)
        return inside & (values % 1 == 0) if self.whole else inside

    def cutoffs(self, censored: Floats) -> Floats:
        """Censoring times that mean the same, where the tail's formula holds."""
        if self.whole:
            return np.floor(censored).clip(self.lowest - 1, self.highest - 1)
        return np.maximum(censored, self.lowest)


def sources(supports: Sequence[Support], values: Floats) -> list[Bools]:
    """For each component, the values it can have given.

    A value that has a probability of its own cannot have come from a density.
    """
    holds = [support.holds(values) for support in supports]
    atom = np.any([inside & s.discrete for inside, s in zip(holds, supports, strict=True)], axis=0)
    return [inside & (s.discrete | ~atom) for inside, s in zip(holds, supports, strict=True)]
