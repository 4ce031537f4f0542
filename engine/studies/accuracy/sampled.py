"""Bias, RMSE and coverage under sampling: summed over every data set, or by Monte Carlo."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.intervals import Z_95, normal_quantile
from engine.studies.accuracy.plans import PlanError
from engine.studies.accuracy.records import Outlook, Plan, Sampled
from engine.studies.accuracy.truth import Estimates, Truth
from engine.work import Work
from engine.work.processes import ProcessPool
from engine.work.replicates import random_stream, summarised

MOST_DRAWS = 10**10
FIRST_ROUND = 100
# The rows of a batch's sums. Each has a column for each parameter.
SUMS = SETS, WEIGHT, FITTED, UNSETTLED, SWAPPED, ERROR, SQUARE, FOURTH, COVERED, WITHIN = range(10)


@dataclass(frozen=True)
class _Batch:
    """Sums for the size at `place`, and the share of that size's work that they stand for."""

    place: int
    share: float
    sums: Floats


def sweep_sampled(
    truth: Truth, outlook: Outlook, n: Ints, plan: Plan, pool: ProcessPool
) -> Generator[Sampled, None, Sampled]:
    """Snapshots as the bands tighten; the last is also returned.

    Of the plan it reads the iterations, samples, seed, margin and level. What it finds at one size
    depends neither on the other sizes nor on the pool.
    """
    truth.check_size(int(n[0]), "first")
    truth.check_size(int(n[-1]), "last")
    if plan.samples * sum(map(truth.width, n.tolist())) > MOST_DRAWS:
        message = f"So many samples of these sizes exceed the limit of {MOST_DRAWS:,} values."
        raise PlanError(message, "samples")
    exact = np.array(list(map(truth.is_enumerable, n.tolist())))
    sums, shares = np.zeros((len(SUMS), len(n), len(truth.names))), list[float]()

    def so_far(batches: list[_Batch]) -> Sampled:
        for batch in batches[len(shares) :]:
            sums[:, batch.place] += batch.sums
            shares.append(batch.share / len(n))
        return _summary(n, exact, sums, outlook, round(sum(shares), 9))

    return summarised(_tasks(truth, n, exact, plan), so_far, pool)


def is_within(errors: Floats, margin: float) -> Bools:
    """An error that equals the margin but for rounding is within it."""
    return abs(errors) <= margin * (1 + 1e-9)


def _tasks(truth: Truth, n: Ints, exact: Bools, plan: Plan) -> Iterator[Callable[[], Work[_Batch]]]:
    """A few samples at every size first, then ever more, so that the whole curve shows early."""
    drawn, goal = 0, min(FIRST_ROUND, plan.samples)
    while drawn < goal:
        for place, size in enumerate(n.tolist()):
            if not exact[place]:
                for first in range(drawn, goal, most := truth.batch_size(size)):
                    sets, random = min(most, goal - first), random_stream(plan.seed, size, first)
                    work = partial(truth.simulating, size, sets, plan.iterations, random)
                    yield partial(_summing, work, plan, place, sets / plan.samples)
            elif not drawn:
                work = partial(truth.enumerating, size, plan.iterations)
                yield partial(_summing, work, plan, place, 1.0)
        drawn, goal = goal, min(10 * goal, plan.samples)


def _summing(
    work: Callable[[], Work[Estimates]], plan: Plan, place: int, share: float
) -> Work[_Batch]:
    found = yield from work()
    fitted = np.isfinite(found.errors)
    errors = np.where(fitted, found.errors, 0)
    covered = abs(found.errors) <= normal_quantile(plan.level) * found.standard_errors
    flags = (1, fitted, found.unsettled[:, None], found.swapped[:, None])
    squares = errors * errors
    terms = (*flags, errors, squares, squares**2, covered, is_within(found.errors, plan.margin))
    totals = [(found.weights[:, None] * term).sum(0) for term in terms]
    return _Batch(place, share, np.array(np.broadcast_arrays(len(errors), *totals), float))


@np.errstate(all="ignore")
def _summary(n: Ints, exact: Bools, sums: Floats, outlook: Outlook, progress: float) -> Sampled:
    bias, square, fourth = sums[[ERROR, SQUARE, FOURTH]] / sums[FITTED]
    fitted, unsettled, swapped, coverage, within = (
        sums[[FITTED, UNSETTLED, SWAPPED, COVERED, WITHIN]] / sums[WEIGHT]
    )

    def margin(variance: Floats) -> Floats:
        return np.where(exact[:, None], 0, Z_95 * np.sqrt(variance.clip(0) / sums[FITTED]))

    return Sampled(
        n=n,
        exact=exact,
        samples=sums[SETS, :, 0].astype(np.int64),
        bias=bias,
        bias_margin=margin(square - bias**2),
        rmse=np.sqrt(square),
        rmse_margin=margin((fourth - square**2) / np.where(square > 0, 4 * square, 1)),
        coverage=coverage,
        coverage_margin=margin(coverage * (1 - coverage)),
        bound=outlook.deviations / np.sqrt(n)[:, None],
        within=within,
        failed=(1 - fitted[:, 0]).clip(0),
        unsettled=unsettled[:, 0],
        swapped=swapped[:, 0],
        progress=progress,
    )
