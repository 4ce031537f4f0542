"""Where EM settles, to full precision, and what kind of place that is."""

from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.em.driver import Trace, run_em
from engine.em.limit import newton
from engine.em.loop import quietly
from engine.em.problem import Numbers
from engine.symbolic.analysis import rough
from engine.symbolic.analysis.rest import Rest
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.numeric.stability import information_jacobian, jacobian
from engine.symbolic.numeric.statements import StatementProblem
from engine.work import finish

MOST_PRECISE_STEPS = 20
PLAIN_TOLERANCE = 1e-9


def plain_run(problem: ModelProblem) -> Trace:
    most = max(30 if problem.model.is_exact else 12, int(problem.patience / problem.work))
    trace = finish(run_em(problem, problem.start, None, False, PLAIN_TOLERANCE, most))
    # Rounding can push a run off a saddle on which exact EM would stay, as from a symmetric start.
    moves = abs(np.diff(trace.iterates, axis=0) / problem.scale(trace.iterates[1:])).max(-1)
    still = np.flatnonzero(moves[:MOST_PRECISE_STEPS] < 1e-14)
    if still.size and moves[still[0] :].max() > 1e-6 and (fine := problem.finest()) is not problem:
        steps = int(still[0]) + 1
        *_, before, after = finish(run_em(fine, fine.start, steps)).iterates
        if abs(after - before).max() < 1e-40:
            return replace(finish(run_em(problem, problem.start, steps)), stop="saddle")
    return trace


@quietly
def limit_of(problem: ModelProblem, trace: Trace) -> Rest | None:
    """Where the run is heading, or None if it degenerates or never settles."""
    if trace.stop == "degenerate":
        return None
    point = trace.iterates[-1]
    if isinstance(problem, StatementProblem):
        return rough.reached(problem, point)
    return sharpened(problem, point) if trace.converged else settled(problem, point)


def settled(problem: ModelProblem, point: Floats) -> Rest | None:
    """The fixed point uphill from `point`."""
    most = max(20, min(300, int(problem.patience / 6 / problem.work)))
    trace = finish(run_em(problem, point, None, True, PLAIN_TOLERANCE, most))
    return None if trace.stop == "degenerate" else sharpened(problem, trace.iterates[-1])


def sharpened(problem: ModelProblem, point: Floats) -> Rest | None:
    """The fixed point next to `point`, unless that lies downhill."""
    if not any(each.method in ("roots", "numerical") for each in problem.model.maximisations):
        return _sharpened(problem.finest(), point, 30)
    # Within rounding of the boundary, a numerical M-step is no better than floats.
    return _sharpened(problem.finest(), point, 10) or _sharpened(problem, point, 30)


@quietly
def _sharpened(problem: ModelProblem, point: Floats, steps: int) -> Rest | None:
    floats = problem.in_floats
    tolerance, accepted = (1e-13, 1e-7) if problem is floats else (1e-24, 1e-10)
    reached = finish(newton(problem, problem.arithmetic.array([point]), tolerance, steps))
    (found,), (error,) = reached.points, reached.errors
    before, after = floats.log_likelihood(np.stack([point, found.astype(float)]))
    # On the way to infinity the map's derivative is 1, and Newton's method takes no step at all.
    movement = abs((problem.update(found) - found).astype(float) / problem.scale(found)).max()
    if not (error < accepted and movement < accepted**1.7) or after < before - 1e-11 * abs(before):
        return None
    return None if floats.has_collapsed(found.astype(float)) else described(problem, found)


@quietly
def described(problem: ModelProblem, fine: Numbers) -> Rest:
    rest = _described(problem, fine, 1e-18 if fine.dtype == object else 1e-11)
    # A point approached sublinearly is a multiple root, and is known less closely.
    sublinear = abs(rest.moduli[-1] - 1) < 1e-9 and not rest.on_boundary
    return _described(problem, fine, 1e-11) if sublinear else rest


def _described(problem: ModelProblem, fine: Numbers, near: float) -> Rest:
    floats, point = problem.in_floats, fine.astype(float)
    inside = np.array(problem.model.inside, float)
    left = problem.room(fine).astype(float)
    on_boundary = bool((left <= near * np.minimum(floats.room(inside), 1)).any())
    slope = np.array([[np.nan]]) if on_boundary else information_jacobian(problem, fine)
    if not np.isfinite(slope).all():
        step = problem.arithmetic.number(1e-20 if fine.dtype == object else 1e-5)
        slope = jacobian(problem, fine, step)
    reach = near * np.minimum(floats.units, 1)
    for end in (0 * point, *problem.model.bounds):
        point = np.where(abs(point - end) <= reach, end, point)
    height = float(problem.log_likelihood(fine))
    return Rest(point + 0.0, fine, 0.0 if abs(height) < near else height, slope, on_boundary)


@quietly
def runs_off(problem: ModelProblem, rest: Rest) -> bool:
    """Whether EM only seems to stand still, because it is so far on its way to infinity."""
    far = abs(rest.point - problem.start) > 1e9 * np.maximum(problem.units, abs(problem.start))
    unconfirmed = rest.fine.dtype != object and problem.finest() is not problem
    return bool(far.any()) and (rest.stability != "stable" or unconfirmed)


def same_place(problem: ModelProblem, first: Floats, second: Floats, within: float = 1e-6) -> bool:
    scale = np.maximum(problem.scale(first), problem.scale(second))
    return bool((abs(first - second) <= within * scale + 1e-14 * abs(first)).all())
