"""A list of exact blocks with data: Q is a formula in a few sums, so any kind of number will do."""

from dataclasses import replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.driver import Stop
from engine.em.loop import quietly
from engine.em.problem import Numbers
from engine.symbolic.numeric import stability
from engine.symbolic.numeric.arithmetic import EXACT, FLOAT64, Arithmetic, precise
from engine.symbolic.numeric.block import apportioned
from engine.symbolic.numeric.columns import Columns, columns, stack, total
from engine.symbolic.numeric.maximise import BlockMaximiser
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.numeric.program import Data, Program, load

LARGEST_BATCH = 2**18
MOST_PRECISE_TERMS = 400


class ExactProblem(ModelProblem):
    """The data may be a batch. With EXACT, only the steps are exact; heights are float64.

    A numerical M-step takes at most `reach` steps of Newton's method.
    """

    patience = 2_000_000

    def __init__(self, model: Program, data: Data, arithmetic: Arithmetic, reach: int = 80) -> None:
        self.model, self.data, self.arithmetic, self.reach = model, data, arithmetic, reach
        self.formulas = load(model.source, arithmetic)
        parts = zip(model.blocks, data.split([block.data for block in model.blocks]), strict=True)
        self.blocks = [block.on(own, arithmetic) for block, own in parts]
        self._maximisers = [
            BlockMaximiser(model, index, arithmetic, reach)
            for index in range(len(model.maximisations))
        ]

    def on(self, data: Data, arithmetic: Arithmetic | None = None) -> Self:
        """The same model on other data, or in another kind of number."""
        return type(self)(self.model, data, arithmetic or self.arithmetic, self.reach)

    @cached_property
    def in_floats(self) -> Self:
        return self if self.arithmetic is FLOAT64 else self.on(self.data, FLOAT64)

    @property
    def affords_precision(self) -> bool:
        return self.terms <= MOST_PRECISE_TERMS

    def finest(self, bits: int = 200) -> Self:
        return self.on(self.data, precise(bits)) if self.affords_precision else self

    def select(self, runs: Bools) -> Self:
        return self.on(self.data.select(runs)) if np.ndim(self.data.size) else self

    @property
    def terms(self) -> int:
        """Roughly, how many factors an E-step computes."""
        return sum(block.terms for block in self.blocks)

    @cached_property
    def work(self) -> float:
        searches = sum(each.method in ("roots", "numerical") for each in self.model.maximisations)
        return 30 + 3000 * searches + sum(block.work for block in self.blocks)

    @cached_property
    def units(self) -> Floats:
        low, high = self.model.bounds
        values = np.concatenate([self.data.values.ravel(), self.data.censored.ravel()])
        spread = np.ptp(values) if values.size else 0
        inside = abs(np.array(self.model.inside, float))
        return np.where(self._positive, np.minimum(inside, 1), np.minimum(high - low, spread or 1))

    @quietly
    def room(self, points: Numbers) -> Numbers:
        return stack(self.formulas.constraints(columns(points)), points.dtype, points.shape[:-1])

    @quietly
    def divisors(self, point: Numbers) -> Floats:
        return abs(stack(self.formulas.divisors(columns(point)), point.dtype).astype(float))

    @quietly
    def is_valid(self, points: Numbers) -> Any:
        slack = 8 * self.arithmetic.epsilon
        rooms = self.formulas.constraints(columns(points))
        return reduce(lambda so_far, room: so_far & (room >= -slack), rooms, np.True_)

    @quietly
    def e_step(self, points: Numbers) -> Numbers:
        return self._stack(self._expect(columns(points)), points)

    @quietly
    def m_step(self, statistics: Numbers, current: Numbers) -> Numbers:
        """The maximum of Q in the valid range; `current` settles ties and starts any search."""
        return self._stack(self._maximise(columns(statistics), columns(current)), current)

    @quietly
    def update(self, point: Numbers) -> Numbers:
        current = columns(point)
        return self._stack(self._maximise(self._expect(current), current), point)

    @quietly
    def log_likelihood(self, points: Numbers) -> Any:
        if self.arithmetic is EXACT:
            return self.in_floats.log_likelihood(points.astype(float))
        rows = self.data.counts.shape[-1] + self.data.censored_counts.shape[-1]
        most = max(1, LARGEST_BATCH // rows)
        if points.ndim > 1 and points[..., 0].size > most and np.ndim(self.data.size) == 0:
            flat = points.reshape(-1, points.shape[-1])
            parts = [self.log_likelihood(flat[at : at + most]) for at in range(0, len(flat), most)]
            return np.concatenate(parts).reshape(points.shape[:-1])
        at = columns(points)
        height = total([block.log_likelihood(at) for block in self.blocks])
        return self.arithmetic.where(self.is_valid(points), height, height * np.nan)

    @quietly
    def q(self, points: Numbers, current: Numbers) -> Any:
        if self.arithmetic is EXACT:
            return self.in_floats.q(points.astype(float), current.astype(float))
        value = self.formulas.q(columns(points), self._expect(columns(current)))
        return self.arithmetic.where(self.is_valid(points), value, value * np.nan)

    @quietly
    def score(self, points: Numbers) -> Numbers:
        at = columns(points)
        return self._stack(self.formulas.q_gradient(at, self._expect(at)), points)

    @quietly
    def complete_information(self, points: Numbers) -> Numbers:
        at = columns(points)
        return -self._matrix(self.formulas.q_hessian(at, self._expect(at)), points)

    @quietly
    def observed_information(self, points: Numbers) -> Numbers:
        parts = [block.information(columns(points)) for block in self.blocks]
        return self._matrix(list(map(total, zip(*parts, strict=True))), points)

    def fisher_information(self, point: Floats) -> Floats:
        return self.on(self.expected_data(point), FLOAT64).observed_information(point)

    @cached_property
    def shares(self) -> Floats:
        """Each block's part of the model's own data. Simulated data keep these parts."""
        return np.array([block.data.size for block in self.model.blocks]) / self.model.data.size

    def expected_data(self, point: Floats) -> Data:
        """One observation spread over everything it could be, with probabilities as counts."""
        parts = zip((block.expected_data(point) for block in self.blocks), self.shares, strict=True)
        return Data.joined([replace(data, counts=data.counts * share) for data, share in parts])

    def sample(self, point: Floats, n: int, random: np.random.Generator, sets: int) -> Data:
        """A batch of `sets` data sets of size n."""
        parts = zip(self.blocks, apportioned(n, self.shares).tolist(), strict=True)
        return Data.joined([block.sample(point, size, random, sets) for block, size in parts])

    def simulated(self, point: Floats, n: int, random: np.random.Generator) -> Self:
        return self.on(self.sample(point, n, random, 1).select(0))

    def has_collapsed(self, points: Floats) -> Any:
        return reduce(np.logical_or, (block.has_collapsed(points) for block in self.blocks))

    def widths(self, point: Floats) -> list[tuple[float, float]]:
        return [pair for block in self.blocks for pair in block.widths(point)]

    @quietly
    def guesses(self, random: np.random.Generator, count: int) -> Floats:
        statistics = [value for block in self.blocks for value in block.guesses(random, count)]
        inside = np.tile(np.array(self.model.inside, float), (count, 1))
        if len(statistics) < len(self.model.statistics):
            return inside[:0]
        # A little way in, since EM cannot leave a start on the boundary.
        points = 0.999 * self.m_step(np.stack(statistics, -1), inside) + 0.001 * inside
        return points[np.isfinite(self.log_likelihood(points))]

    def classify(self, point: Numbers) -> Stop:
        return stability.classify(self.in_floats, point.astype(float))

    def _expect(self, at: Columns) -> Columns:
        statistics: list[Any] = []
        for block in self.blocks:
            statistics += block.expect(at)
        return statistics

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
