"""A multinomial whose cells are seen only in sums."""

from itertools import product
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.em.loop import quietly
from engine.em.problem import Numbers
from engine.symbolic.numeric.arithmetic import Arithmetic
from engine.symbolic.numeric.columns import Columns, columns
from engine.symbolic.numeric.equations import total
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.numeric.program import Data, Program


class CellProblem(ModelProblem):
    def __init__(self, model: Program, data: Data, arithmetic: Arithmetic) -> None:
        super().__init__(model, data, arithmetic)
        self._counts = columns(arithmetic.array(data.counts))

    @quietly
    def category_probabilities(self, points: Numbers) -> Numbers:
        """Of the observed categories, in the order of `model.categories`."""
        return self._stack([abs(p) for p in self.formulas.categories(columns(points))], points)

    def expected_data(self, point: Floats) -> Data:
        return Data(self.category_probabilities(point))

    def sample(self, point: Floats, n: int, random: np.random.Generator, sets: int) -> Data:
        chances = self.category_probabilities(point)
        return Data(random.multinomial(n, chances / chances.sum(), sets).astype(float))

    def _expect(self, at: Columns) -> Columns:
        # On a joint boundary, rounding can leave a share just below zero.
        return [abs(count) for count in self.formulas.expect(at, self._counts)]

    def _log_likelihood(self, at: Columns) -> Any:
        return total(list(map(self.arithmetic.xlogy, self._counts, self.formulas.categories(at))))

    def _information(self, at: Columns) -> Columns:
        share, size = self.arithmetic.share, len(at)
        entries: list[Any] = [0] * size**2
        derivatives = self.formulas.category_derivatives(at)
        chances = self.formulas.categories(at)
        for count, chance, (slope, bend) in zip(self._counts, chances, derivatives, strict=True):
            once = share(count, chance)
            twice = share(once, chance)
            for index, (i, j) in enumerate(product(range(size), repeat=2)):
                entries[index] = entries[index] + twice * slope[i] * slope[j] - once * bend[index]
        return entries
