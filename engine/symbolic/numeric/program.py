"""A derived algorithm as picklable plain data: generated formulas, and how they fit together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from engine.arrays import Floats
from engine.symbolic.numeric.arithmetic import Arithmetic

if TYPE_CHECKING:
    from engine.symbolic.numeric.block import CompiledBlock

# A "guarded" formula can leave the valid range, and a numerical search then takes over.
Method = Literal["closed", "guarded", "roots", "numerical"]


@dataclass(frozen=True)
class Data:
    """Observations along the last axis; any leading axes make a batch of data sets.

    Cells have only `counts`, one for each category that is seen. Components have `values` with
    their `counts`, and right-censored values with theirs. Counts may be zero or fractional.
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

    @staticmethod
    def joined(parts: Sequence["Data"]) -> "Data":
        """The data of several blocks, one after another."""
        arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return Data(*(np.concatenate(same, -1) for same in arrays)) if parts[1:] else parts[0]

    def split(self, like: Sequence["Data"]) -> list["Data"]:
        """The reverse of `joined`. Blocks that stand beside others have only counts."""
        if not like[1:]:
            return [self]
        ends = np.cumsum([part.counts.shape[-1] for part in like[:-1]])
        return list(map(Data, np.split(self.counts, ends, -1)))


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

    title: str
    parameters: tuple[str, ...]
    start: tuple[Fraction, ...]
    low: tuple[Fraction | None, ...]
    high: tuple[Fraction | None, ...]
    inside: tuple[Fraction, ...]
    statistics: tuple[str, ...]
    data: Data
    source: str
    blocks: tuple["CompiledBlock", ...] = ()
    maximisations: tuple[ParameterBlock, ...] = ()
    rational: bool = False
    locations: tuple[int, ...] = ()
    has_prior: bool = False

    @property
    def is_exact(self) -> bool:
        """Whether its problem is an `ExactProblem`."""
        return bool(self.blocks)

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
