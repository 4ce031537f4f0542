"""Samples of a large table, on which optima are sought before all rows are used."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.mixture.crowding import crowding
from engine.mixture.dataset import Dataset
from engine.mixture.runs import row_reports
from engine.work import Work

FEWEST_ROWS = 2500
ROWS_A_MEAN = 40  # For each column of each component.
MOST_CELLS = 2_000_000  # Rows x K.
CLOSER_CELLS = 400_000  # Rows x K of the second, closer look.
STRAY_SHARE = 0.1


@dataclass(frozen=True)
class Sample:
    """Rows that stand for a table, with their `crowding`."""

    data: Dataset
    crowds: Floats
    whole: bool


class Lowest:
    """The `rows` with the lowest values, among those added slice by slice."""

    def __init__(self, count: int) -> None:
        self.rows, self._values, self._count = np.empty(0, np.int64), np.empty(0), count

    def add(self, first: int, values: Floats) -> None:
        bar = self._values.max() if len(self.rows) == self._count else np.inf
        low = np.flatnonzero(values < bar)
        rows, values = np.append(self.rows, first + low), np.append(self._values, values[low])
        kept = values.argpartition(self._count)[: self._count] if len(rows) > self._count else ...
        self.rows, self._values = rows[kept], values[kept]


def first_look(data: Dataset, k: int, rng: np.random.Generator) -> Work[Sample]:
    """Enough rows to tell K clusters apart; all of them, unless that is far more."""
    size = max(FEWEST_ROWS, ROWS_A_MEAN * k * min(data.d + 2, 20))
    size = min(size, max(MOST_CELLS // k, 30 * k))
    rows = data if data.n < 2 * size else data.sample(size, rng)
    return Sample(rows, (yield from crowding(rows)), rows is data)


def closer_look(data: Dataset, packed: Floats, rng: np.random.Generator) -> Work[Sample]:
    """Many more rows, and among them all those that the mixture explains worst, so that a small
    cluster which the first look missed is there in full."""
    size = max(CLOSER_CELLS // len(packed), 4 * FEWEST_ROWS)
    whole = data.n <= 1.5 * size
    if not whole:
        unlikeliest = Lowest(int(STRAY_SHARE * size))
        for first, report in row_reports(data, packed):
            unlikeliest.add(first, report[-1])
            yield
        strays = unlikeliest.rows
        drawn, weights = data.draw(size, rng)
        yield
        others = ~np.isin(drawn, strays)
        own = data.weights[strays] if len(data.weights) else np.ones(len(strays))
        rows, weights = np.append(drawn[others], strays), np.append(weights[others], own)
        order = rows.argsort()
        data = data.subset(rows[order], weights[order])
    return Sample(data, (yield from crowding(data)), whole)
