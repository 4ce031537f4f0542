"""Where EM goes for a statement model, and the best maximum from several starts."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.information import inverse_information
from engine.em.limit import limits
from engine.em.loop import Runs, quietly
from engine.symbolic.numeric.statements import StatementProblem
from engine.work import finish

FEWEST_STARTS, MOST_STARTS = 6, 48
# In units of about a microsecond: for all the starts together, and for a step that is quick.
SEARCH_WORK, QUICK_WORK = 300_000, 2000
# The starts run in rounds of so many accelerated cycles.
ROUND, MOST_ROUNDS, MOST_FINISHED = 4, 7, 3
# Runs that end this close in log-likelihood have found the same maximum.
TIE = 3e-3
EDGE = 1e-6
# A density this much narrower than the widest, on this few rows, fits only chance.
SPURIOUS_WIDTH = 0.1
SPURIOUS_SIZE = 5


@dataclass(frozen=True)
class Maximum:
    """`point` is valid, and `at` is the same put on any edge. `height` includes any prior."""

    point: Floats
    at: Floats
    height: float
    on_boundary: bool


@quietly
def reached(problem: StatementProblem, start: Floats, rounds: int = 8) -> Maximum | None:
    """Where EM goes from there; None if it degenerates or never settles."""
    found = finish(limits(problem, start[None], plain_steps=8, rounds=rounds))
    point, (low, high) = found.points[0], problem.model.bounds
    if not np.isfinite(point).all():
        return None
    near = np.where(point - low < high - point, low, high)
    gap, unit, unsettled = abs(point - near), problem.units, found.unsettled[0]
    ending = gap < 0.05 * unit
    # A rate of 1e-9 a second is near its end too, but there the likelihood is level.
    tight = ending.any() or (problem.room(point) < 1e-7).any()
    pressed = bool(tight and (unsettled or not _is_level(problem, point)))
    if pressed and (gap[ending] > EDGE * unit[ending]).any():
        # Towards an edge where the rate is 1, EM takes for ever; so the edge itself is tried.
        moved = np.where(
            ending & (gap > EDGE * unit), near + (point - near) / gap * EDGE * unit, point
        )
        beside = np.where(ending, near + 100 * (moved - near), point)
        moved[~ending] = _top_along(problem, beside, ~ending)[~ending]
        edge = finish(limits(problem, moved[None], 1e-9, 8, 3)).points[0]
        if problem.log_likelihood(edge) >= problem.log_likelihood(point) - 1e-7:
            point, unsettled = edge, False
    at = np.where(pressed & (abs(point - near) < 10 * EDGE * unit), near, point)
    on_boundary = pressed and bool((problem.room(at) < 1e-9).any())
    if (unsettled and not on_boundary) or problem.has_collapsed(point):
        return None
    return Maximum(point, at, float(problem.log_likelihood(point)), on_boundary)


def _top_along(problem: StatementProblem, point: Floats, free: Bools) -> Floats:
    """Newton's method on the likelihood, since beside an edge EM may hardly move the others."""
    for _ in range(6 * free.any()):
        trial, information = point.copy(), problem.observed_information(point)[np.ix_(free, free)]
        trial[free] += inverse_information(information)[0] @ problem.score(point)[free]
        if not problem.log_likelihood(trial) > problem.log_likelihood(point):
            break
        point = trial
    return point


def _is_level(problem: StatementProblem, point: Floats) -> bool:
    """Whether Newton's step on the likelihood is far smaller than the way to the boundary."""
    information = problem.observed_information(point)
    if not np.isfinite(information).all() or (information.diagonal() <= 0).any():
        return False
    step = problem.score(point) / information.diagonal()
    before = problem.room(point)
    return bool((abs(problem.room(point + step) - before) < 1e-3 * before).all())


def starts_for(problem: StatementProblem) -> int:
    small = problem.smaller
    counts = range(MOST_STARTS if problem.has_classes else 4, 1, -1)
    fewest = FEWEST_STARTS if problem.has_classes else 1
    return max(fewest, next((n for n in counts if 30 * small.work_for(n) < SEARCH_WORK), 0))


@quietly
def maxima(problem: StatementProblem, limit: Maximum | None) -> list[Maximum]:
    """The distinct limits of EM from seeded starts, highest first. `limit` is among them."""
    small, found = problem.smaller, [limit] if limit else []
    points, known = _raced(small, starts_for(problem), limit), [limit.point] if limit else []
    if limit and small is not problem:
        runs = Runs(small, limit.point[None], 1e-3, on_likelihood=True)
        finish(runs.accelerated(ROUND * (len(small.fitted.weights) < len(problem.fitted.weights))))
        known = [runs.points[0]]
    seen = [float(small.log_likelihood(point)) for point in known]
    for point, height in zip(points, small.log_likelihood(points), strict=True):
        if len(seen) > MOST_FINISHED or any(abs(height - other) < TIE for other in seen):
            continue
        # A lower maximum is only of interest, so one is finished, and only if that is quick.
        if found and height < max(seen) and (found[1:] or problem.work > QUICK_WORK):
            break
        seen.append(height)
        one = reached(problem, point, 2 if found and height < max(seen) else 6)
        if one and all(abs(one.height - k.height) > 1e-7 + 1e-11 * abs(k.height) for k in found):
            found.append(one)
    return sorted(found, key=lambda one: -one.height)


def _raced(problem: StatementProblem, count: int, limit: Maximum | None) -> Floats:
    """Points near maxima, highest first. After each round of steps, the lower half is dropped."""
    starts = problem.guesses(np.random.default_rng(0), count)
    runs = Runs(problem, starts, TIE / 30, on_likelihood=True)
    finish(runs.plain(2))
    dropped = np.zeros(count, bool)
    for _ in range(MOST_ROUNDS):
        finish(runs.accelerated(ROUND))
        if not len(runs.going):
            break
        points = runs.current
        heights = np.where(_are_regular(problem, points), problem.log_likelihood(points), -np.inf)
        lost = ~(heights > -np.inf) | (np.argsort(np.argsort(-heights)) >= max(len(points) // 2, 4))
        if limit:
            near = abs(points - limit.point) < 0.05 * problem.scale(limit.point)
            lost |= near.all(-1)
        dropped[runs.going[lost]] = True
        runs.stop(lost)
    points = runs.points[~dropped & ~runs.degenerate]
    points = points[_are_regular(problem, points)]
    heights = problem.log_likelihood(points)
    # Of equally high points, as with labels swapped, the nearest to the start comes first.
    best = heights > heights.max(initial=-np.inf) - TIE
    distances = (((points - problem.start) / problem.units) ** 2).sum(-1)
    return points[np.lexsort([np.where(best, distances, -heights), ~best])]


def _are_regular(problem: StatementProblem, points: Floats) -> Bools:
    """Whether no density has shrunk onto a few values."""
    widths, sizes = np.moveaxis(problem.all_widths(points), -2, 0)
    widest = np.where(sizes > 0, widths, 0).max(-1, initial=0, keepdims=True)
    spurious = (widths < SPURIOUS_WIDTH * widest) & (sizes > 0) & (sizes < SPURIOUS_SIZE)
    return ((widths > 1e-12) & ~(spurious & problem.has_classes)).all(-1)


def is_spurious(problem: StatementProblem, point: Floats) -> bool:
    return not _are_regular(problem, point)
