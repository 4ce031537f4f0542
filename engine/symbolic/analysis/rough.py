"""Limits and maxima of a model that is not exact. In floats alone, and with costly steps, the
starts race each other and only the best are followed to the end.
"""

from dataclasses import replace

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.loop import Runs, quietly
from engine.symbolic.analysis.boundary import pressed, walls
from engine.symbolic.analysis.rest import UNKNOWN_SLOPE, Rest, are_spurious
from engine.symbolic.numeric.statements import QUICK_WORK, StatementProblem
from engine.symbolic.numeric.updates import climb
from engine.work import finish

FEWEST_STARTS, MOST_STARTS = 6, 48
# In units of about a microsecond: for all the starts, for one limit, and for Newton's method.
SEARCH_WORK, LIMIT_WORK, CLIMB_WORK = 300_000, 60_000, 500_000
TOLERANCE, MOST_ATTEMPTS = 1e-10, 3
# A step leaves this share of the way to an edge.
MARGIN = 0.01
# The starts run in rounds of so many accelerated cycles.
ROUND, MOST_ROUNDS, MOST_FINISHED = 4, 7, 3
# Runs that end this close in log-likelihood have found the same maximum.
TIE = 3e-3


def reached(problem: StatementProblem, start: Floats) -> Rest | None:
    """Where EM goes from there; None if it degenerates or never settles."""
    found = _finished(problem, start, int(np.clip(LIMIT_WORK / 3 / problem.work, 4, 60)))
    if found is None or not np.isfinite(found.point).all():
        return None
    return replace(found, slope=problem.jacobian(found.fine))


@quietly
def _finished(problem: StatementProblem, start: Floats, cycles: int) -> Rest | None:
    """Accelerated EM picks the basin. Where it is slow, Newton's method climbs the likelihood."""
    runs, point = Runs(problem, start[None], TOLERANCE), start
    for _ in range(MOST_ATTEMPTS):
        finish(runs.accelerated(max(cycles, len(start))))
        if runs.degenerate[0] or problem.has_collapsed(runs.points[0]):
            return None
        if runs.converged[0]:
            point = runs.points[0]
            break
        point, before = _climbed(problem, runs.points[0]), problem.log_likelihood(runs.points[0])
        if problem.log_likelihood(point) - before < 1e-7 or _remaining(problem, point) < 1e-7:
            break
        runs = Runs(problem, point[None], TOLERANCE)
    return None if problem.has_collapsed(point) else _described(problem, point)


def _climbed(problem: StatementProblem, start: Floats) -> Floats:
    size, highest = len(start), -np.inf
    upper = np.triu_indices(size)

    def slopes(points: Floats) -> Floats:
        nonlocal highest
        height = problem.log_likelihood(points)
        if not height[0] >= highest - 1e-12 * abs(highest) or problem.has_collapsed(points)[0]:
            return np.full((1, 1 + size + len(upper[0])), np.nan)
        highest, information = height[0], problem.differenced_information(points[0], 0)
        return np.concatenate([height, problem.score(points[0]), -information[upper]])[None]

    limits = (lambda points: walls(problem, points[0])[None]) if len(problem.room(start)) else None
    trials = int(np.clip(CLIMB_WORK / problem.work_for(size), 12, 60))
    first, ends = slopes(start[None]), problem.model.bounds
    return climb(slopes, limits, start[None], first, ends, MARGIN, trials)[0]


def _remaining(problem: StatementProblem, point: Floats) -> float:
    """What one more step of EM would gain."""
    return float(problem.log_likelihood(problem.update(point)) - problem.log_likelihood(point))


def _described(problem: StatementProblem, point: Floats) -> Rest:
    height = float(problem.log_likelihood(point))
    moves = pressed(problem, point, height)[1]
    at = point + moves.sum(0)
    for end in problem.model.bounds:
        at = np.where(moves.any(0) & (abs(at - end) < 1e-3 * abs(point - end)), end, at)
    at = np.where(problem.is_valid(at), at, point)
    at = np.where(_running_off(problem, point, height), np.sign(point - problem.start) * np.inf, at)
    return Rest(at, point, height, UNKNOWN_SLOPE, bool(len(moves)), rough=True)


def _running_off(problem: StatementProblem, point: Floats, height: float) -> Bools:
    """The parameters that have gone far, where twice as far the likelihood is no lower."""
    way = point - problem.start
    far = abs(way) > 8 * np.maximum(problem.units, abs(problem.start))
    if not far.any():
        return far
    onward = point + np.vstack([np.diag(far), far, np.ones(len(far))]) * way
    heights = problem.log_likelihood(onward)
    # A shape has no likelihood beyond the size at which rounding would swamp it.
    beyond = np.isnan(heights) & problem.is_valid(onward) & (abs(point) > 1e6).any()
    level = (heights > height - 1e-3) | beyond
    return far & (level[:-2] | level[-2:].any())


def starts_for(problem: StatementProblem) -> int:
    small = problem.smaller
    counts = range(MOST_STARTS if problem.has_classes else 4, 1, -1)
    # Where a few steps take as long as a search should, even the fewest starts are halved.
    fewest = FEWEST_STARTS // (1 + (problem.work > SEARCH_WORK / 5)) if problem.has_classes else 1
    return max(fewest, next((n for n in counts if 30 * small.work_for(n) < SEARCH_WORK), 0))


@quietly
def maxima(problem: StatementProblem, limit: Rest | None) -> list[Rest]:
    """The distinct limits of EM from seeded starts, highest first. `limit` is among them."""
    small, found = problem.smaller, [limit] if limit else []
    points, known = _raced(small, starts_for(problem), limit), [limit.fine] if limit else []
    if limit and small is not problem:
        runs = Runs(small, limit.fine[None], 1e-3, on_likelihood=True)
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
        one = _finished(problem, point, ROUND)
        if one and all(
            abs(one.log_likelihood - k.log_likelihood) > 1e-7 + 1e-11 * abs(k.log_likelihood)
            for k in found
        ):
            found.append(one)
    return sorted(found, key=lambda one: -one.log_likelihood)


def _raced(problem: StatementProblem, count: int, limit: Rest | None) -> Floats:
    """Points near maxima, highest first. After each round of steps, the lower half is dropped."""
    starts = problem.guesses(np.random.default_rng(0), count)
    runs = Runs(problem, starts, TIE / 30, on_likelihood=True)
    finish(runs.plain(2))
    dropped = np.zeros(count, bool)
    spent = 0.0
    for turn in range(MOST_ROUNDS):
        if turn > 1 and spent > 3 * SEARCH_WORK:
            break
        spent += 3 * ROUND * problem.work_for(len(runs.going))
        finish(runs.accelerated(ROUND))
        if not len(runs.going):
            break
        points = runs.current
        heights = np.where(_are_regular(problem, points), problem.log_likelihood(points), -np.inf)
        lost = ~(heights > -np.inf) | (np.argsort(np.argsort(-heights)) >= max(len(points) // 2, 4))
        if limit:
            near = abs(points - limit.fine) < 0.05 * problem.scale(limit.fine)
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
    spurious = are_spurious(*np.moveaxis(problem.all_widths(points), -2, 0))
    return ~(problem.has_collapsed(points) | (spurious & problem.has_classes))
