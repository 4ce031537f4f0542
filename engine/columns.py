"""Typed columns: what a table hands to a family of distributions."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from engine.arrays import Bools, Floats, Ints, require_shape
from engine.errors import require

VariableType = Literal["number", "count", "rating", "category"]

MAX_VARIABLES = 300


@dataclass(frozen=True)
class Scale:
    """What a column is fitted as: itself, its logarithm to base 10, or arcsinh(x / cofactor)."""

    kind: Literal["linear", "log", "arcsinh"] = "linear"
    cofactor: float = 1.0

    def validate(self) -> None:
        require(0 < self.cofactor < np.inf, "a cofactor is not positive")

    def title(self, name: str) -> str:
        titles = {"log": f"log10({name})", "arcsinh": f"arcsinh({name}/{self.cofactor:g})"}
        return titles.get(self.kind, name)

    def fitted(self, original: Floats) -> Floats:
        """On a log scale, 0 and all below it become -inf: the open end of an interval."""
        if self.kind == "log":
            with np.errstate(divide="ignore"):
                return np.log10(np.maximum(original, 0))
        return np.arcsinh(original / self.cofactor) if self.kind == "arcsinh" else original

    def original(self, fitted: Floats) -> Floats:
        """The way back to the table's units."""
        with np.errstate(over="ignore"):
            if self.kind == "log":
                return 10.0**fitted
            return np.sinh(fitted) * self.cofactor if self.kind == "arcsinh" else fitted


@dataclass(frozen=True)
class Variable:
    """One fitted column. A rating or category lists its `levels` in order, each with a name.

    `name` says what the values are, such as "log10(mass)"; `column` is the table's "mass".
    """

    name: str
    type: VariableType = "number"
    levels: tuple[float, ...] = ()
    level_names: tuple[str, ...] = ()
    scale: Scale = Scale()
    column: str = ""

    def validate(self) -> None:
        require(len(self.levels) == len(self.level_names), "levels do not match their names")


@dataclass(frozen=True, eq=False)
class Columns:
    """`values` is (rows, variables), with NaN for a gap.

    A rating or category holds its level: the code as written, or 1, 2, … for words. `bounds` is
    (2, rows, variables), and None where no cell is an interval. It gives each cell's lower and
    upper end: equal for an exact cell, infinite on an open side, NaN for a gap. An interval's entry
    in `values` is a point inside it, for pictures and starts.

    A row of weight w counts as w rows, unless they are `survey_weights`, which say how much of a
    population each row stands for and do not add to the size of the sample.
    """

    variables: tuple[Variable, ...]
    values: Floats
    weights: Floats | None = None
    bounds: Floats | None = None
    survey_weights: bool = False

    def validate(self) -> None:
        require_shape((None, len(self.variables)), values=self.values)
        require(self.values.dtype == np.float64, "values are not numbers")
        require(not np.isinf(self.values).any(), "a value is infinite")
        if self.weights is not None:
            require_shape(self.values.shape[:1], weights=self.weights)
            sound = np.isfinite(self.weights) & (self.weights >= 0)
            require(bool(sound.all() and self.weights.any()), "weights are not weights")
        if self.bounds is not None:
            require_shape((2, *self.values.shape), bounds=self.bounds)
            require(not (self.bounds[0] > self.bounds[1]).any(), "an interval is reversed")
        for variable, values in zip(self.variables, self.values.T, strict=True):
            if variable.type in ("rating", "category"):
                known = np.isin(values, variable.levels) | np.isnan(values)
                require(bool(known.all()), "a value is none of its column's levels")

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
        """Each in one piece of memory, for NumPy is slow along short rows. Not always a copy."""
        return replace(
            self,
            variables=tuple(self.variables[place] for place in chosen),
            values=_by_column(self.values, chosen),
            bounds=None if self.bounds is None else _by_column(self.bounds, chosen),
        )


def _by_column(cells: Floats, chosen: Ints | list[int]) -> Floats:
    first = int(chosen[0]) if len(chosen) else 0
    adjacent = first >= 0 and list(chosen) == list(range(first, first + len(chosen)))
    picked = cells.mT[..., slice(first, first + len(chosen)) if adjacent else chosen, :]
    return (picked if picked.strides[-1] == picked.itemsize else np.ascontiguousarray(picked)).mT
