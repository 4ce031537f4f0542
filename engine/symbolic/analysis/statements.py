"""Where EM goes for a statement model, and the best maximum from several starts."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.information import inverse_information
from engine.em.limit import limits
from engine.em.loop import quietly
from engine.symbolic.numeric.statements import StatementProblem
from engine.work import finish

MOST_STARTS = 18
# For all the starts together, in units of about a microsecond; a start takes some 70 steps.
SEARCH_WORK = 700_000
EDGE = 1e-6
SEARCHED_ROWS = 1500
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
    several = len(problem.expect.outers) > 1
    return int(np.clip(SEARCH_WORK / 70 / _smaller(problem).work, 2, MOST_STARTS if several else 4))


@quietly
def maxima(problem: StatementProblem, limit: Maximum | None) -> list[Maximum]:
    """The distinct limits of EM from seeded starts, highest first. `limit` is among them."""
    small, random = _smaller(problem), np.random.default_rng(0)
    ends = [reached(small, start, 4) for start in small.guesses(random, starts_for(problem))]
    rough = sorted(filter(None, ends), key=lambda one: -one.height)
    if small is not problem:
        # On part of the data only a clear gain over the limit is worth following up.
        level = small.log_likelihood(limit.point) + len(problem.start) + 5 if limit else -np.inf
        rough = list(
            filter(None, [reached(problem, one.point) for one in rough[:1] if one.height > level])
        )
    found = [limit] if limit else []
    for one in rough:
        for place, known in enumerate(found):
            if abs(one.height - known.height) < 1e-7 + 1e-11 * abs(one.height):
                # Of equally high points, as with labels swapped, the nearest to the start is kept.
                if place or not limit:
                    found[place] = min(known, one, key=lambda each: _distance(problem, each))
                break
        else:
            found.append(one)
    return sorted(found, key=lambda one: -one.height)


def _distance(problem: StatementProblem, maximum: Maximum) -> float:
    return float((((maximum.point - problem.start) / problem.units) ** 2).sum())


def _smaller(problem: StatementProblem) -> StatementProblem:
    sheet = problem.sheet
    size = len(sheet.weights)
    if size <= 2 * SEARCHED_ROWS or sheet.totals is not None:
        return problem
    if problem.formulas.STRUCTURE.chain:
        return problem.on_rows(slice(SEARCHED_ROWS))
    units = np.arange(size) if sheet.groups is None else sheet.groups
    kept = np.random.default_rng(0).random(units.max() + 1) < SEARCHED_ROWS / size
    return problem.on_rows(kept[units]) if kept.sum() > 20 else problem


def is_spurious(problem: StatementProblem, point: Floats) -> bool:
    widths = problem.widths(point)
    widest = max((width for width, _ in widths), default=0)
    return any(width < SPURIOUS_WIDTH * widest and size < SPURIOUS_SIZE for width, size in widths)
