"""An exact latent block in numbers. `ExactProblem` adds these up."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.em.problem import Numbers
from engine.symbolic.numeric.arithmetic import Arithmetic
from engine.symbolic.numeric.columns import Columns
from engine.symbolic.numeric.program import Data


@dataclass(frozen=True)
class CompiledBlock(ABC):
    """Plain data: the block's generated formulas, and the model's own data for it."""

    source: str
    data: Data
    is_truncated: bool

    @abstractmethod
    def on(self, data: Data, arithmetic: Arithmetic) -> "NumericBlock": ...


class NumericBlock(ABC):
    """A block on some data. `at` has a number or an array for each parameter.

    An E-step computes about `terms` factors, and takes about `work` microseconds. The data are
    `countable` if all that an observation can be is on a list.
    """

    terms: int
    work: float
    countable: bool = True

    @abstractmethod
    def expect(self, at: Columns) -> Columns:
        """The expected value of each of its statistics."""

    @abstractmethod
    def log_likelihood(self, at: Columns) -> Any: ...

    @abstractmethod
    def log_probabilities(self, points: Numbers) -> Numbers:
        """The log of each row's probability or density; censored rows come last."""

    @abstractmethod
    def information(self, at: Columns) -> Columns:
        """The observed information's entries, row after row."""

    @abstractmethod
    def expected_data(self, point: Floats) -> Data:
        """One observation spread over everything it could be, with probabilities as counts."""

    @abstractmethod
    def sample(self, point: Floats, n: int, random: np.random.Generator, sets: int) -> Data:
        """A batch of `sets` data sets of size n, censored as the model's own data are."""

    @abstractmethod
    def example(self, point: Floats, turn: int, random: np.random.Generator) -> Data:
        """A data set small enough to check a formula on by hand."""

    @abstractmethod
    def probe(self, point: Floats) -> Data:
        """A few observations whose probabilities show all that the parameters can change."""

    @abstractmethod
    def rounded(self, point: Sequence[Fraction], n: Ints, chances: Floats) -> Numbers:
        """For each size, whole counts near the expected ones of outcomes with these chances."""

    def has_collapsed(self, points: Floats) -> Any:
        return np.zeros(points.shape[:-1], bool)

    def can_be_drawn(self, point: Floats) -> bool:
        """Whether floats can tell apart the values that it gives."""
        return True

    def widths(self, point: Floats) -> list[tuple[float, float]]:
        return []

    def guesses(self, random: np.random.Generator, count: int) -> Columns:
        """Its statistics after `count` ways of completing the data, if it can suggest any."""
        return []

    def exchanges(self) -> list[list[int]] | None:
        """The orders of its statistics that swap two labels; None if it has no labels."""
        return None


def apportioned(n: Any, shares: Floats) -> Ints:
    """n in whole parts along a new last axis, by D'Hondt's rule: no part shrinks as n grows."""
    parts = np.floor(np.multiply.outer(n, shares)).astype(np.int64)
    while np.any(short := parts.sum(-1) < n):
        first = (shares / (parts + 1)).argmax(-1)
        parts += (np.arange(len(shares)) == first[..., None]) & short[..., None]
    return parts
