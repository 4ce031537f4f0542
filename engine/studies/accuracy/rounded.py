"""The estimate when the counts are the expected ones, rounded to whole numbers."""

from collections.abc import Generator
from functools import partial

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.studies.accuracy.model_truth import ModelTruth, is_cheap
from engine.studies.accuracy.records import Outlook, Rounded
from engine.studies.accuracy.truth import NUMBERS_A_BATCH
from engine.studies.accuracy.typed_truth import NOISE, read_truth
from engine.symbolic.numeric.program import Data
from engine.work import Work
from engine.work.processes import ProcessPool
from engine.work.replicates import summarised

# For some sizes: the estimates, where the truth is a fixed point, and how many had not settled.
_Batch = tuple[Floats, Bools, int]


def rounded_data(truth: ModelTruth, n: Ints) -> Data:
    """One data set for each size."""
    exactly = read_truth(truth.model, truth.texts)
    return truth.outcomes.rounded(truth.model.exact().blocks, exactly, n)


def sweep_rounded(
    truth: ModelTruth, outlook: Outlook, n: Ints, iterations: int | None, pool: ProcessPool
) -> Generator[Rounded | None, None, Rounded | None]:
    """Snapshots of the sizes done so far; the last is also returned."""
    width = max(len(truth.outcomes.chances), len(truth.model.statistics))
    rows = max(1, NUMBERS_A_BATCH // width // (1 if is_cheap(truth.model) else 4))
    tasks = (partial(_fit, truth, n[at : at + rows], iterations) for at in range(0, len(n), rows))

    def so_far(batches: list[_Batch]) -> Rounded | None:
        if not batches:
            return None
        estimates, fixed, unsettled = zip(*batches, strict=True)
        points, centre = np.concatenate(estimates), outlook.unlimited
        done = n[: len(points)]
        exact = np.concatenate(fixed) & (abs(points - centre) < 1e-6 * truth.scale).all(-1)
        scaled = (points - centre) * done[:, None]
        low, high = np.fmin.reduce(scaled, initial=0), np.fmax.reduce(scaled, initial=0)
        return Rounded(done, points, exact, centre, low, high, sum(unsettled), len(done) / len(n))

    return summarised(tasks, so_far, pool)


def _fit(truth: ModelTruth, n: Ints, iterations: int | None) -> Work[_Batch]:
    data = rounded_data(truth, n)
    found = yield from truth.fitting(data, iterations)
    moved = truth.model.problem(data).update(np.tile(truth.point, (len(n), 1))) - truth.point
    fixed = (abs(moved) <= 8 * NOISE * np.maximum(abs(truth.point), truth.scale)).all(-1)
    return truth.point + found.errors, np.asarray(fixed), int(found.unsettled.sum())
