"""What both kinds of model can compute, once they have data and a kind of number."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.loop import quietly
from engine.em.problem import Numbers
from engine.symbolic.numeric.arithmetic import EXACT, FLOAT64, Arithmetic
from engine.symbolic.numeric.columns import Columns, columns, stack
from engine.symbolic.numeric.maximise import BlockMaximiser
from engine.symbolic.numeric.portable import scale
from engine.symbolic.numeric.program import Data, Program, load

LARGEST_BATCH = 2**18


class Equations(ABC):
    """The steps, likelihood and information of a model with data.

    Points have shape (..., parameters) and hold this problem's kind of number: make them with
    `arithmetic.array`. Their leading axes broadcast against those of the data. With EXACT, only
    the steps are exact; log-likelihoods and Q are float64.
    """

    def __init__(self, model: Program, data: Data, arithmetic: Arithmetic) -> None:
        self.model, self.data, self.arithmetic = model, data, arithmetic
        self.formulas = load(model.source, arithmetic)
        self._maximisers = [
            BlockMaximiser(model, index, arithmetic) for index in range(len(model.blocks))
        ]

    @property
    def start(self) -> Numbers:
        return self.arithmetic.array(self.model.start)

    @cached_property
    def in_floats(self) -> Self:
        return self if self.arithmetic is FLOAT64 else self.on(self.data, FLOAT64)

    def on(self, data: Data, arithmetic: Arithmetic | None = None) -> Self:
        """The same model on other data, or in another kind of number."""
        return type(self)(self.model, data, arithmetic or self.arithmetic)

    def select(self, runs: Bools) -> Self:
        """The problem for some data sets of a batch."""
        return self.on(self.data.select(runs)) if np.ndim(self.data.size) else self

    @cached_property
    def units(self) -> Floats:
        """For each parameter, a size against which a value near 0 counts as small."""
        low, high = self.model.bounds
        values = np.concatenate([self.data.values.ravel(), self.data.censored.ravel()])
        spread = np.ptp(values) if values.size else 0
        inside = abs(np.array(self.model.inside, float))
        return np.where(self._positive, np.minimum(inside, 1), np.minimum(high - low, spread or 1))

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

    @quietly
    def room(self, points: Numbers) -> Numbers:
        """The value of each constraint, which is zero on the boundary."""
        return stack(self.formulas.constraints(columns(points)), points.dtype, points.shape[:-1])

    @quietly
    def is_valid(self, points: Numbers) -> Any:
        """Whether each point is in the valid range, joint constraints included, up to rounding."""
        slack = 8 * self.arithmetic.epsilon
        rooms = self.formulas.constraints(columns(points))
        return reduce(lambda so_far, room: so_far & (room >= -slack), rooms, np.True_)

    @quietly
    def e_step(self, points: Numbers) -> Numbers:
        """The expected counts or sums named by `model.statistics`, along the last axis."""
        return self._stack(self._expect(columns(points)), points)

    @quietly
    def m_step(self, statistics: Numbers, current: Numbers) -> Numbers:
        """The maximum of Q in the valid range; `current` settles ties and starts any search."""
        return self._stack(self._maximise(columns(statistics), columns(current)), current)

    @quietly
    def update(self, point: Numbers) -> Numbers:
        """The EM map, of one point or many. Not finite where the fit has degenerated."""
        current = columns(point)
        return self._stack(self._maximise(self._expect(current), current), point)

    @quietly
    def log_likelihood(self, points: Numbers) -> Any:
        """The total over the data, with no multinomial coefficient; NaN outside the valid range."""
        if self.arithmetic is EXACT:
            return self.in_floats.log_likelihood(points.astype(float))
        rows = self.data.counts.shape[-1] + self.data.censored_counts.shape[-1]
        most = max(1, LARGEST_BATCH // rows)
        if points.ndim > 1 and points[..., 0].size > most and np.ndim(self.data.size) == 0:
            flat = points.reshape(-1, points.shape[-1])
            parts = [self.log_likelihood(flat[at : at + most]) for at in range(0, len(flat), most)]
            return np.concatenate(parts).reshape(points.shape[:-1])
        total = self._log_likelihood(columns(points))
        return self.arithmetic.where(self.is_valid(points), total, total * np.nan)

    @quietly
    def q(self, points: Numbers, current: Numbers) -> Any:
        """Q(points | current), less any term free of the parameters; NaN outside the range."""
        if self.arithmetic is EXACT:
            return self.in_floats.q(points.astype(float), current.astype(float))
        value = self.formulas.q(columns(points), self._expect(columns(current)))
        return self.arithmetic.where(self.is_valid(points), value, value * np.nan)

    @quietly
    def lower_bound(self, points: Numbers, current: Numbers) -> Any:
        """EM's bound on the log-likelihood, which touches it at `current`."""
        return self.q(points, current) - self.q(current, current) + self.log_likelihood(current)

    @quietly
    def score(self, points: Numbers) -> Numbers:
        """The log-likelihood's gradient."""
        at = columns(points)
        return self._stack(self.formulas.q_gradient(at, self._expect(at)), points)

    @quietly
    def complete_information(self, points: Numbers) -> Numbers:
        """Minus the Hessian of Q: the information if nothing were hidden."""
        at = columns(points)
        return -self._matrix(self.formulas.q_hessian(at, self._expect(at)), points)

    @quietly
    def observed_information(self, points: Numbers) -> Numbers:
        """Minus the Hessian of the log-likelihood, of shape (..., parameters, parameters)."""
        return self._matrix(self._information(columns(points)), points)

    def fisher_information(self, point: Floats) -> Floats:
        """The expected information in one observation, at one point."""
        return self.on(self.expected_data(point), FLOAT64).observed_information(point)

    def has_collapsed(self, points: Floats) -> Any:
        """Whether a continuous component has shrunk onto one value."""
        return np.zeros(points.shape[:-1], bool)

    def guesses(self, random: np.random.Generator, count: int) -> Floats:
        """Up to `count` starts, one a row, suggested by the data."""
        return np.zeros((0, len(self.model.parameters)))

    @abstractmethod
    def expected_data(self, point: Floats) -> Data:
        """One observation spread over everything it could be, with probabilities as counts."""

    @abstractmethod
    def sample(self, point: Floats, n: int, random: np.random.Generator, sets: int) -> Data:
        """A batch of `sets` data sets of size n, censored as the model's own data are."""

    @abstractmethod
    def _expect(self, at: Columns) -> Columns: ...

    @abstractmethod
    def _log_likelihood(self, at: Columns) -> Any: ...

    @abstractmethod
    def _information(self, at: Columns) -> Columns:
        """The matrix's entries, row after row."""

    def _maximise(self, statistics: Columns, current: Columns) -> Columns:
        following = list(current)
        for maximiser in self._maximisers:
            for index, value in zip(maximiser.indices, maximiser(statistics, current), strict=True):
                following[index] = value
        return following

    def _stack(self, entries: Columns, like: Numbers) -> Numbers:
        return stack(entries, self.arithmetic.dtype, like.shape[:-1])

    def _matrix(self, entries: Columns, like: Numbers) -> Numbers:
        flat = self._stack(entries, like)
        return flat.reshape(*flat.shape[:-1], like.shape[-1], like.shape[-1])


def total(terms: Sequence[Any]) -> Any:
    return reduce(lambda left, right: left + right, terms)
