"""The estimate when the counts are the expected ones, rounded to whole numbers."""

from collections.abc import Generator
from fractions import Fraction
from functools import partial

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.studies.accuracy.crew import Crew
from engine.studies.accuracy.fitting import NOISE, is_cheap
from engine.studies.accuracy.records import Outlook, Rounded
from engine.studies.accuracy.truth import Truth
from engine.symbolic.numeric.arithmetic import EXACT
from engine.symbolic.numeric.model import Data, load
from engine.work import Work

CELLS_A_TASK = 2**16


def rounded_data(truth: Truth, n: Ints) -> Data:
    """One data set for each size.

    As in Mladenovic, Lutovac & Lutovac, each complete cell but the last is rounded by itself,
    halves to even, and the last takes the rest. A mixture has no last cell, so its running totals
    are rounded, which puts the values at evenly spaced quantiles.
    """
    model = truth.model
    if model.kind == "mixture":
        totals = np.rint(n[:, None] * np.minimum(truth.outcomes.chances.cumsum(), 1))
        return truth.outcomes.data(np.diff(totals, prepend=0))
    chances = [abs(Fraction(p)) for p in load(model.source, EXACT).cells(list(truth.exactly))]
    cells = np.column_stack([_nearest(n, chance) for chance in chances])
    last = max(index for index, chance in enumerate(chances) if chance)
    cells[:, last] += n - cells.sum(-1)
    # Where the rest is negative, the cells that were rounded up the most give back.
    while len(short := np.flatnonzero(cells[:, last] < 0)):
        excess = cells[short] - n[short, None] * np.array(chances, float)
        cells[short, excess.argmax(-1)] -= 1
        cells[short, last] += 1
    return Data(cells @ np.eye(len(model.categories))[list(model.category_of_cell)])


def _nearest(n: Ints, chance: Fraction) -> Ints:
    """n·chance rounded in exact arithmetic, halves to even."""
    above, below = chance.numerator, chance.denominator
    fits = int(n.max()) * below < 2**61
    twice = 2 * above * (n if fits else n.astype(object)) + below
    half_up = (twice // (2 * below)).astype(np.int64)
    return half_up - (twice % (2 * below) == 0) * (half_up % 2)


def sweep_rounded(
    truth: Truth, outlook: Outlook, n: Ints, iterations: int | None, crew: Crew
) -> Generator[Rounded | None, None, Rounded]:
    """Snapshots of the sizes done so far; the last is also returned."""
    width = max(len(truth.outcomes.chances), len(truth.model.statistics))
    rows = max(1, CELLS_A_TASK // width // (1 if is_cheap(truth.model) else 4))
    tasks = (partial(_fit, truth, n[at : at + rows], iterations) for at in range(0, len(n), rows))
    estimates, exact = np.empty((len(n), len(truth.point))), np.empty(len(n), bool)
    centre = outlook.unlimited
    low = high = np.zeros(len(centre))
    done = unsettled = 0

    def snapshot() -> Rounded:
        shown = n[:done], estimates[:done], exact[:done]
        return Rounded(*shown, centre, low, high, unsettled, done / len(n))

    for pieces in crew.results(tasks):
        for points, fixed, creeping in pieces:
            own = slice(done, done := done + len(points))
            estimates[own], unsettled = points, unsettled + creeping
            exact[own] = fixed & (abs(points - centre) < 1e-6 * truth.scale).all(-1)
            scaled = (points - centre) * n[own, None]
            low, high = np.fmin(low, np.fmin.reduce(scaled)), np.fmax(high, np.fmax.reduce(scaled))
        yield snapshot() if pieces else None
    return snapshot()


def _fit(truth: Truth, n: Ints, iterations: int | None) -> Work[tuple[Floats, Bools, int]]:
    """The estimates, whether the truth is a fixed point of each data set, and the unsettled."""
    data = rounded_data(truth, n)
    fits, _ = yield from truth.estimating(data, iterations)
    moved = truth.model.problem(data).update(np.tile(truth.point, (len(n), 1))) - truth.point
    fixed = (abs(moved) <= 8 * NOISE * np.maximum(abs(truth.point), truth.scale)).all(-1)
    return fits.points, np.asarray(fixed), int(fits.unsettled.sum())
