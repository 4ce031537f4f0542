"""Samples of a large table, on which optima are sought before all rows are used."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.families.dataset import Dataset
from engine.families.interface import Kernel, Run
from engine.mixture.crowding import crowding
from engine.mixture.stand_in import stand_in
from engine.work import Work

FEWEST_ROWS = 2500
ROWS_A_MEAN = 40  # For each column of each component.
MOST_CELLS = 2_000_000  # Rows x K.
CLOSER_CELLS = 400_000  # Rows x K of the second, closer look.
WORST_SHARE = 0.1


@dataclass(frozen=True)
class Sample:
    """Rows that stand for a table, with their `crowding`. A fit found on them gets most of the way
    to that of all rows on the `stand_in`."""

    kernel: Kernel
    crowds: Floats
    whole: bool
    stand_in: Kernel | None = None

    @property
    def data(self) -> Dataset:
        return self.kernel.data


def row_reports(run: Run) -> Iterator[tuple[int, Floats]]:
    """The kernel's report for one slice of rows after another, each with its first row."""
    data = run.data
    step = max(256, (1 << 18) // (run.k * (1 + data.d**2 // 64)))
    for first in range(0, data.n, step):
        yield first, run.kernel.report(run.point, first, min(first + step, data.n))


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


def first_look(
    kernel: Kernel, k: int, rng: np.random.Generator, several: bool = False
) -> Work[Sample]:
    """Enough rows to tell K clusters apart; all of them, unless that is far more. A stand-in pays
    only if there are `several` fits to make."""
    data = kernel.data
    size = max(FEWEST_ROWS, ROWS_A_MEAN * k * min(data.d + 2, 20))
    size = min(size, max(MOST_CELLS // k, 30 * k))
    rows = data if data.n < 2 * size else data.sample(size, rng)
    sample = yield from _sample(kernel, rows)
    if several and rows is not data and (more := (yield from stand_in(data, 3 * size))):
        return replace(sample, stand_in=kernel.over(more))
    return sample


def closer_look(run: Run, rng: np.random.Generator) -> Work[Sample]:
    """Many more rows, and among them all those that the mixture explains worst, so that a small
    cluster which the first look missed is there in full."""
    data, size = run.data, max(CLOSER_CELLS // run.k, 4 * FEWEST_ROWS)
    if data.n > 1.5 * size:
        unlikeliest = Lowest(int(WORST_SHARE * size))
        for first, report in row_reports(run):
            unlikeliest.add(first, report[-1])
            yield
        worst = unlikeliest.rows
        drawn, weights = data.draw(size, rng)
        yield
        others = ~np.isin(drawn, worst)
        own = data.weights[worst] if len(data.weights) else np.ones(len(worst))
        rows, weights = np.append(drawn[others], worst), np.append(weights[others], own)
        order = rows.argsort()
        data = data.subset(rows[order], weights[order])
    return (yield from _sample(run.kernel, data))


def _sample(kernel: Kernel, rows: Dataset) -> Work[Sample]:
    whole = rows is kernel.data
    crowds = (yield from crowding(rows)) if kernel.proposals() else np.empty((2, 2, 0))
    return Sample(kernel if whole else kernel.over(rows), crowds, whole)
