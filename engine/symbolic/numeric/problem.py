"""A typed model with data: all that the EM loop, the analysis and the studies ask of one."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.driver import Stop
from engine.em.loop import quietly
from engine.em.problem import Numbers
from engine.symbolic.numeric.arithmetic import Arithmetic
from engine.symbolic.numeric.portable import scale
from engine.symbolic.numeric.program import Data, Program


class ModelProblem(ABC):
    """Points have shape (..., parameters) and hold this problem's kind of number: make them with
    `arithmetic.array`. Their leading axes broadcast against those of the data.
    """

    model: Program
    data: Data
    arithmetic: Arithmetic
    # The `work` that a derivation may spend on following plain EM.
    patience = 150_000

    @property
    def start(self) -> Numbers:
        return self.arithmetic.array(self.model.start)

    @property
    def in_floats(self) -> Self:
        return self

    @property
    def affords_precision(self) -> bool:
        return False

    def finest(self, bits: int = 200) -> Self:
        """The problem in high precision, if it `affords_precision`."""
        return self

    def select(self, runs: Bools) -> Self:
        """The problem for some data sets of a batch."""
        return self

    @cached_property
    @abstractmethod
    def work(self) -> float:
        """The cost of a step, in units of about a microsecond. Budgets never read the clock."""

    @cached_property
    @abstractmethod
    def units(self) -> Floats:
        """For each parameter, a size against which a value near 0 counts as small."""

    @cached_property
    def least_sizes(self) -> Floats:
        """Above these, a parameter is its own scale. A location's size never says anything."""
        return self.units * np.select([self._location, self._positive], [np.inf, 1e-9], 1)

    def scale(self, points: Numbers) -> Floats:
        return scale(points.astype(float), self.units, self.least_sizes)

    def clipped(self, points: Numbers) -> Numbers:
        return np.minimum(np.maximum(points, self._ends[0]), self._ends[1])

    @cached_property
    def _ends(self) -> list[Numbers]:
        return [
            self.arithmetic.array([far if end is None else end for end in ends])
            for ends, far in ((self.model.low, -np.inf), (self.model.high, np.inf))
        ]

    @cached_property
    def _location(self) -> Bools:
        return np.isin(np.arange(len(self.model.parameters)), self.model.locations)

    @cached_property
    def _positive(self) -> Bools:
        return (self.model.bounds[0] >= 0) & ~self._location

    @abstractmethod
    def room(self, points: Numbers) -> Numbers:
        """The value of each constraint, which is zero on the boundary."""

    def divisors(self, point: Numbers) -> Floats:
        """The sizes of what must not be 0 for the model as typed to have a meaning."""
        return np.zeros(0)

    @abstractmethod
    def is_valid(self, points: Numbers) -> Any:
        """Whether each point is in the valid range, joint constraints included, up to rounding."""

    @abstractmethod
    def e_step(self, points: Numbers) -> Numbers:
        """The expected counts or sums named by `model.statistics`, along the last axis."""

    @abstractmethod
    def update(self, point: Numbers) -> Numbers:
        """The EM map, of one point or many. Not finite where the fit has degenerated."""

    @abstractmethod
    def log_likelihood(self, points: Numbers) -> Any:
        """What EM climbs: with any prior, and no multinomial coefficient. NaN outside the range."""

    @abstractmethod
    def simulated(self, point: Floats, n: int, random: np.random.Generator) -> "ModelProblem":
        """The model on one new data set."""

    def log_prior(self, point: Floats) -> float:
        return 0.0

    @abstractmethod
    def q(self, points: Numbers, current: Numbers) -> Any:
        """Q(points | current), less any term free of the parameters; NaN outside the range."""

    @quietly
    def lower_bound(self, points: Numbers, current: Numbers) -> Any:
        """EM's bound on the log-likelihood, which touches it at `current`."""
        return self.q(points, current) - self.q(current, current) + self.log_likelihood(current)

    @abstractmethod
    def score(self, points: Numbers) -> Numbers:
        """The log-likelihood's gradient."""

    @abstractmethod
    def complete_information(self, points: Numbers) -> Numbers:
        """Minus the Hessian of Q: the information if nothing were hidden."""

    @abstractmethod
    def observed_information(self, points: Numbers) -> Numbers:
        """Minus the Hessian of the log-likelihood, of shape (..., parameters, parameters)."""

    def fisher_information(self, point: Floats) -> Floats:
        """The expected information in one observation; NaN if the outcomes cannot be listed."""
        return np.full((len(point), len(point)), np.nan)

    @abstractmethod
    def has_collapsed(self, points: Floats) -> Any:
        """Whether a density has shrunk onto one value."""

    @abstractmethod
    def widths(self, point: Floats) -> list[tuple[float, float]]:
        """For each density: its width, and how many values hold it that wide."""

    @abstractmethod
    def guesses(self, random: np.random.Generator, count: int) -> Floats:
        """Up to `count` starts, one a row, suggested by the data."""

    @abstractmethod
    def classify(self, point: Numbers) -> Stop:
        """What kind of place a run has settled at."""
