"""Categories in the look-up kernel."""

from functools import cached_property
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns
from engine.families.categorical.compiled import PLUGS
from engine.families.discrete import codes
from engine.families.discrete.coordinates import leading, scores
from engine.families.mixture import Mixture
from engine.families.product.part import PartKernel, PartRows


class CategoriesKernel(PartKernel):
    plugs = PLUGS

    def __init__(self, table: Columns, like: Mixture) -> None:
        self._table, self._variables = table, like.variables
        self._sizes = [len(variable.levels) for variable in like.variables]
        self.neutral = 1 / np.repeat(self._sizes, self._sizes)
        self.lows = np.zeros(len(self.neutral))

    def _places(self, table: Columns) -> list[Ints]:
        """Each cell's level, from 0. A level that the fitted table did not have is a gap."""
        found: list[Any] = []
        for variable, cells in zip(self._variables, table.values.T, strict=True):
            places = np.full(len(cells), len(variable.levels), np.int32)
            for place, level in enumerate(variable.levels):
                places -= (cells == level) * np.int32(len(variable.levels) - place)
            found.append(places)
        return found

    def encode(self, table: Columns) -> PartRows:
        found, layout = codes.joined(self._places(table), self._sizes)
        return PartRows(len(found), len(self.neutral), found, layout=layout)

    def coordinates(self, table: Columns) -> Floats:
        each = []
        for variable, size, own in zip(
            self._variables, self._sizes, self._places(table), strict=True
        ):
            if variable.type == "category" and size > 2:  # With no order, one axis a level.
                shares = np.bincount(own, minlength=size + 1)[:size, None] / len(own)
                each.append(1.5 * ((own == np.arange(size)[:, None]) - shares) * (own < size))
            else:
                each.append(scores(np.where(own < size, own, np.nan)))
        return leading(np.vstack(each))

    @cached_property
    def _overall(self) -> Floats:
        """Each level's share of its column."""
        counts = [
            np.bincount(own, self._table.weights, size + 1)[:size] + 1e-9
            for own, size in zip(self._places(self._table), self._sizes, strict=True)
        ]
        return np.concatenate([own / own.sum() for own in counts])

    def settings(self, variant: str, prior_weight: float) -> Floats:
        columns = np.repeat(np.arange(len(self._sizes)), self._sizes)
        overall = self._overall if prior_weight else self.neutral
        return np.concatenate([[prior_weight], columns, overall])

    def pack(self, mixture: Mixture) -> Floats:
        return mixture.arrays["probabilities"]

    def unpack(self, parameters: Floats) -> dict[str, Floats]:
        return {"probabilities": parameters.copy()}

    def seconds(self, rows: PartRows, variant: str) -> tuple[float, float]:
        return 1e-9 * (len(rows.codes) + 0.3 * rows.codes.size), 1e-8 * len(self.neutral)
