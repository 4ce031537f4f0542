"""Bias, RMSE and coverage under sampling: summed over every data set, or by Monte Carlo."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.arrays import Floats, Ints
from engine.studies.accuracy.crew import Crew, Task
from engine.studies.accuracy.fitting import is_cheap, standard_errors
from engine.studies.accuracy.plans import BAND, LARGEST_N, PlanError, check_draws, normal_quantile
from engine.studies.accuracy.records import Outlook, Plan, Sampled
from engine.studies.accuracy.truth import Truth
from engine.symbolic.numeric.model import Data, NumericModel
from engine.work import Work

MOST_SETS_CHEAP, MOST_SETS = 100_000, 5_000
LARGEST_DRAWN_N = 100_000
CELLS_A_TASK = 2**16
FIRST_ROUND = 100
# The rows of a task's sums. Each has a column for each parameter.
SUMS = SETS, WEIGHT, FITTED, UNSETTLED, SWAPPED, ERROR, SQUARE, FOURTH, COVERED, WITHIN = range(10)


@dataclass(frozen=True)
class _Piece:
    """Sums for the size at `place`, and the share of that size's work that they stand for."""

    place: int
    share: float
    sums: Floats


def default_samples(model: NumericModel) -> int:
    return 10_000 if is_cheap(model) else 1_000


def largest_n(truth: Truth) -> int:
    """Counts cost the same at any n; single values do not."""
    return LARGEST_N if truth.outcomes.countable else LARGEST_DRAWN_N


def check_size(truth: Truth, n: int, field: str) -> None:
    if n > (most := largest_n(truth)):
        message = f"This model's values are drawn one by one, so n is limited to {most:,}"
        raise PlanError(f"{message}, not {n:,}.", field)


def sweep_sampled(
    truth: Truth, outlook: Outlook, n: Ints, plan: Plan, crew: Crew
) -> Generator[Sampled | None, None, Sampled]:
    """Snapshots as the bands tighten; the last is also returned.

    Of the plan it reads the iterations, samples, seed, margin and level. What it finds at one size
    depends neither on the other sizes nor on the crew.
    """
    check_size(truth, int(n[-1]), "last")
    check_draws(plan.samples * sum(_width(truth, size) for size in n.tolist()))
    most = MOST_SETS_CHEAP if is_cheap(truth.model) else MOST_SETS
    exact = np.array([truth.outcomes.likely_sets(size) <= most for size in n.tolist()])
    sums, done = np.zeros((len(SUMS), len(n), len(truth.point))), 0.0
    bound = outlook.deviations / np.sqrt(n)[:, None]
    yield _summary(n, exact, sums, bound, 0.0)
    for pieces in crew.results(_tasks(truth, n, exact, plan)):
        for piece in pieces:
            sums[:, piece.place] += piece.sums
            done += piece.share / len(n)
        yield _summary(n, exact, sums, bound, min(done, 0.999)) if pieces else None
    return _summary(n, exact, sums, bound, 1.0)


def _width(truth: Truth, n: int) -> int:
    """The numbers that one data set holds."""
    outcomes = truth.outcomes
    return int((outcomes.chances > 1e-4 / n).sum()) if outcomes.countable else n


def _tasks(truth: Truth, n: Ints, exact: np.ndarray, plan: Plan) -> Iterator[Task[_Piece]]:
    """A few samples at every size first, then ever more, so that the whole curve shows early."""
    drawn, goal = 0, min(FIRST_ROUND, plan.samples)
    while drawn < goal:
        for place, size in enumerate(n.tolist()):
            rows = max(1, CELLS_A_TASK // _width(truth, size))
            if not exact[place]:
                for first in range(drawn, goal, rows):
                    yield partial(_draw, truth, plan, place, size, first, min(rows, goal - first))
            elif not drawn:
                yield partial(_enumerate, truth, plan, place, size, rows)
        drawn, goal = goal, min(10 * goal, plan.samples)


def _draw(truth: Truth, plan: Plan, place: int, n: int, first: int, sets: int) -> Work[_Piece]:
    random = np.random.default_rng([plan.seed, n, first])
    if truth.outcomes.countable:
        data = truth.outcomes.data(random.multinomial(n, truth.outcomes.chances, sets))
    else:
        data = truth.model.problem().sample(truth.point, n, random, sets)
    sums = yield from _sums(truth, plan, data, np.ones(sets))
    return _Piece(place, sets / plan.samples, sums)


def _enumerate(truth: Truth, plan: Plan, place: int, n: int, rows: int) -> Work[_Piece]:
    tallies, weights = truth.outcomes.every_set(n)
    sums = np.zeros((len(SUMS), len(truth.point)))
    for at in range(0, len(weights), rows):
        data = truth.outcomes.data(tallies[at : at + rows])
        sums += yield from _sums(truth, plan, data, weights[at : at + rows])
    return _Piece(place, 1.0, sums)


def _sums(truth: Truth, plan: Plan, data: Data, weights: Floats) -> Work[Floats]:
    fits, swapped = yield from truth.estimating(data, plan.iterations)
    yield
    fitted = np.isfinite(fits.points)
    errors = np.where(fitted, fits.points - truth.point, 0)
    problem = truth.model.problem(data)
    reach = normal_quantile(plan.level) * standard_errors(problem.observed_information(fits.points))
    # An estimate without a standard error, as on the boundary, has no interval to cover with.
    covered = (abs(errors) <= reach) & ~truth.on_boundary(fits.points)[:, None]
    within = fitted & (abs(errors) <= plan.margin * (1 + 1e-9))
    squares = errors * errors
    terms = (1, fitted, fits.unsettled[:, None], swapped[:, None], errors, squares, squares**2)
    totals = [(weights[:, None] * term).sum(0) for term in (*terms, fitted & covered, within)]
    return np.array(np.broadcast_arrays(len(weights), *totals), float)


@np.errstate(all="ignore")
def _summary(n: Ints, exact: np.ndarray, sums: Floats, bound: Floats, progress: float) -> Sampled:
    bias, square, fourth = sums[[ERROR, SQUARE, FOURTH]] / sums[FITTED]
    fitted, unsettled, swapped, coverage, within = (
        sums[[FITTED, UNSETTLED, SWAPPED, COVERED, WITHIN]] / sums[WEIGHT]
    )
    rmse = np.sqrt(square)

    def margin(variance: Floats) -> Floats:
        return np.where(exact[:, None], 0, BAND * np.sqrt(variance.clip(0) / sums[FITTED]))

    return Sampled(
        n=n,
        exact=exact,
        samples=sums[SETS, :, 0].astype(np.int64),
        bias=bias,
        bias_margin=margin(square - bias**2),
        rmse=rmse,
        rmse_margin=margin((fourth - square**2) / np.where(square > 0, 4 * square, 1)),
        coverage=coverage,
        coverage_margin=margin(coverage * (1 - coverage)),
        bound=bound,
        within=within,
        failed=(1 - fitted[:, 0]).clip(0),
        unsettled=unsettled[:, 0],
        swapped=swapped[:, 0],
        progress=progress,
    )
