"""A derived algorithm as picklable plain data: generated formulas, and how they fit together."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np

from engine.arrays import Floats
from engine.symbolic.numeric.arithmetic import Arithmetic
from engine.symbolic.numeric.support import Support

# A "guarded" formula can leave the valid range, and a numerical search then takes over.
Method = Literal["closed", "guarded", "roots", "numerical"]


@dataclass(frozen=True)
class Data:
    """Observations along the last axis; any leading axes make a batch of data sets.

    A [cells] model uses only `counts`, one for each category. A mixture has `values` with their
    `counts`, and right-censored values with theirs. Counts may be zero or fractional.
    """

    counts: Floats
    values: Floats = field(default_factory=lambda: np.zeros(0))
    censored: Floats = field(default_factory=lambda: np.zeros(0))
    censored_counts: Floats = field(default_factory=lambda: np.zeros(0))

    @property
    def size(self) -> Any:
        """n, for each data set."""
        return self.counts.sum(-1) + self.censored_counts.sum(-1)

    def select(self, chosen: Any) -> "Data":
        """Some data sets of a batch with one leading axis, by index, slice or mask."""
        return Data(*(rows[chosen] if rows.ndim > 1 else rows for rows in vars(self).values()))


@dataclass(frozen=True)
class Summand:
    """A mixture's statistic over a component's share: the sum of slope·x + offset, or a moment."""

    component: int
    kind: Literal["sum", "mean", "scatter"]
    slope: int = 0
    offset: int = 1


@dataclass(frozen=True)
class ParameterBlock:
    """Parameters that the M-step finds together, by formula, among roots or by climbing."""

    parameters: tuple[int, ...]
    method: Method
    curved: bool


@dataclass(frozen=True)
class Program:
    """`source` is generated Python that holds none of the user's text. It is executed, so a
    Program must never be read from a file: store the ModelSpec and compile it again.

    `low` and `high` bound the valid range (None: unbounded), which joint constraints may narrow;
    `inside` is a point strictly within it. `statistics` names the E-step's results. `rational`
    says whether the iterates are fractions, as long as no joint constraint clips the M-step.
    `locations` are the parameters that move with the data's offset.
    """

    kind: Literal["cells", "mixture", "statements"]
    title: str
    parameters: tuple[str, ...]
    start: tuple[Fraction, ...]
    low: tuple[Fraction | None, ...]
    high: tuple[Fraction | None, ...]
    inside: tuple[Fraction, ...]
    statistics: tuple[str, ...]
    data: Data
    blocks: tuple[ParameterBlock, ...]
    rational: bool
    source: str
    categories: tuple[str, ...] = ()
    category_of_cell: tuple[int, ...] = ()
    summands: tuple[Summand, ...] = ()
    supports: tuple[Support, ...] = ()
    locations: tuple[int, ...] = ()

    @property
    def floats_only(self) -> bool:
        return self.kind == "statements"

    def entries(self, point: Floats) -> dict[str, float]:
        """Every number that the user named, at this point."""
        return dict(zip(self.parameters, point.tolist(), strict=True))

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """`low` and `high` as floats, infinite where unbounded."""
        return (
            np.array([-np.inf if end is None else float(end) for end in self.low]),
            np.array([np.inf if end is None else float(end) for end in self.high]),
        )


@lru_cache(maxsize=64)
def load(source: str, arithmetic: Arithmetic) -> Any:
    """The generated functions, computing in `arithmetic`."""
    names: dict[str, Any] = {"__builtins__": {}, "A": arithmetic}
    exec(compile(source, "<generated model>", "exec"), names)
    return SimpleNamespace(**names)
