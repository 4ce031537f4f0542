"""A multinomial sample whose cells are seen only in sums, in numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.em.loop import quietly
from engine.em.problem import Numbers
from engine.symbolic.numeric.arithmetic import EXACT, Arithmetic
from engine.symbolic.numeric.block import CompiledBlock, NumericBlock
from engine.symbolic.numeric.columns import Columns, columns, stack, total
from engine.symbolic.numeric.program import Data, load


@dataclass(frozen=True)
class CompiledCells(CompiledBlock):
    """`category_of_cell` covers the cells that are seen."""

    category_of_cell: tuple[int, ...]
    terms: int

    def on(self, data: Data, arithmetic: Arithmetic) -> "NumericCells":
        return NumericCells(self, data, arithmetic)


class NumericCells(NumericBlock):
    """Every probability here is given that the object is seen."""

    def __init__(self, block: CompiledCells, data: Data, arithmetic: Arithmetic) -> None:
        self.block, self.arithmetic, self.terms = block, arithmetic, block.terms
        self.work = block.terms / 3
        self.formulas = load(block.source, arithmetic)
        self._counts = columns(arithmetic.array(data.counts))

    @quietly
    def probabilities(self, points: Numbers) -> Numbers:
        chances = [abs(p) for p in self.formulas.categories(columns(points))]
        return stack(chances, self.arithmetic.dtype, points.shape[:-1])

    @quietly
    def log_probabilities(self, points: Numbers) -> Numbers:
        return self.arithmetic.log(self.probabilities(points))

    def expected_data(self, point: Floats) -> Data:
        return Data(self.probabilities(point))

    probe = expected_data

    def sample(self, point: Floats, n: int, random: np.random.Generator, sets: int) -> Data:
        chances = self.probabilities(point)
        return Data(random.multinomial(n, chances / chances.sum(), sets).astype(float))

    def example(self, point: Floats, turn: int, random: np.random.Generator) -> Data:
        possible = self.probabilities(point) > 0
        return Data(possible * random.integers(1, 100, len(possible)).astype(float))

    def rounded(self, point: Sequence[Fraction], n: Ints, chances: Floats) -> Numbers:
        """As in Mladenovic, Lutovac & Lutovac, each complete cell but the last is rounded by
        itself, halves to even, and the last takes the rest."""
        exact = [abs(Fraction(p)) for p in load(self.block.source, EXACT).cells(point)]
        cells = np.column_stack([_nearest(n, chance) for chance in exact])
        last = max(index for index, chance in enumerate(exact) if chance)
        cells[:, last] += n - cells.sum(-1)
        # Where the rest is negative, the cells that were rounded up the most give back.
        while len(short := np.flatnonzero(cells[:, last] < 0)):
            excess = cells[short] - n[short, None] * np.array(exact, float)
            cells[short, excess.argmax(-1)] -= 1
            cells[short, last] += 1
        return cells @ np.eye(len(chances))[list(self.block.category_of_cell)]

    def expect(self, at: Columns) -> Columns:
        # On a joint boundary, rounding can leave a share just below zero.
        return [abs(count) for count in self.formulas.expect(at, self._counts)]

    def log_likelihood(self, at: Columns) -> Any:
        return total(list(map(self.arithmetic.xlogy, self._counts, self.formulas.categories(at))))

    def information(self, at: Columns) -> Columns:
        share, size = self.arithmetic.share, len(at)
        upper: dict[tuple[int, ...], Any] = dict.fromkeys(
            combinations_with_replacement(range(size), 2), 0
        )
        derivatives = self.formulas.category_derivatives(at)
        for count, (chance, slope, bend) in zip(self._counts, derivatives, strict=True):
            once = share(count, chance)
            twice = share(once, chance)
            for i, j in upper:
                upper[i, j] = upper[i, j] + twice * slope[i] * slope[j] - once * bend[i * size + j]
        return [upper[min(i, j), max(i, j)] for i in range(size) for j in range(size)]


def _nearest(n: Ints, chance: Fraction) -> Ints:
    """n·chance rounded in exact arithmetic, halves to even."""
    above, below = chance.numerator, chance.denominator
    fits = int(n.max()) * below < 2**61
    twice = 2 * above * (n if fits else n.astype(object)) + below
    half_up = (twice // (2 * below)).astype(np.int64)
    return half_up - (twice % (2 * below) == 0) * (half_up % 2)
