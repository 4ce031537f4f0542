"""Typed columns: what a table hands to a family of distributions."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from engine.arrays import Bools, Floats, Ints

VariableType = Literal["number", "count", "rating", "category"]


@dataclass(frozen=True)
class Variable:
    """One fitted column. A rating or category lists its `levels` in order, each with a name."""

    name: str
    type: VariableType = "number"
    levels: tuple[float, ...] = ()
    level_names: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Columns:
    """`values` is (rows, variables), with NaN for a gap.

    A rating or category holds its level: the code as written, or 1, 2, … for words. `bounds` is
    (2, rows, variables), and None where no cell is an interval. It gives each cell's lower and
    upper end: equal for an exact cell, infinite on an open side, NaN for a gap. An interval's entry
    in `values` is a point inside it, for pictures and starts.
    """

    variables: tuple[Variable, ...]
    values: Floats
    weights: Floats | None = None
    bounds: Floats | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    def rows(self, chosen: Ints | Bools | slice) -> Self:
        return replace(
            self,
            values=self.values[chosen],
            weights=None if self.weights is None else self.weights[chosen],
            bounds=None if self.bounds is None else self.bounds[:, chosen],
        )

    def columns(self, chosen: Ints | list[int]) -> Self:
        return replace(
            self,
            variables=tuple(self.variables[place] for place in chosen),
            values=np.take(self.values, chosen, axis=-1),
            bounds=None if self.bounds is None else np.take(self.bounds, chosen, axis=-1),
        )
