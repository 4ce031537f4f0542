"""What kind of fixed point a run has reached."""

from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.em.driver import Stop
from engine.em.problem import Numbers
from engine.symbolic.numeric.problem import ModelProblem

NEAR_BOUNDARY = 1e-8
NEUTRAL = 1e-6


def on_boundary(problem: ModelProblem, point: Floats) -> bool:
    """Whether a constraint is zero at the point, or the run is on its way to make it so."""
    left = problem.room(point)
    near = left < NEAR_BOUNDARY * np.maximum(1, problem.room(np.array(problem.model.inside, float)))
    if not near.any():
        return False
    # A rate of 1e-9 a second is small, but it is not shrinking.
    shrinking = problem.room(problem.update(point)) < left * (1 - 1e-7)
    return bool((near & (shrinking | (left <= 4e-16 * abs(point).min()) | (left < 1e-15))).any())


def jacobian(problem: ModelProblem, point: Numbers, step: Any) -> Floats:
    """The EM map's derivative, by second-order differences that stay inside the valid range."""
    numbers, size = problem.arithmetic, len(point)
    inward = numbers.array(problem.model.inside) - point
    sizes = abs(point.astype(float))
    scale = np.where(sizes > NEAR_BOUNDARY, sizes, np.maximum(abs(inward.astype(float)), sizes))
    axes = np.diag(numbers.array(np.where(scale > 0, scale, 1)))
    directions = axes
    if not np.all(problem.is_valid(point + 2 * step * axes)):
        directions = np.where(problem.is_valid(point + 2 * step * axes)[:, None], axes, -axes)
    for tilt in (4, 64, 4096):
        if np.all(problem.is_valid(point + 2 * step * directions)):
            break
        directions = inward + axes * np.where(inward < 0, -1, 1) / tilt
    images = problem.update(
        np.vstack([point, point + step * directions, point + 2 * step * directions])
    )
    slopes = (4 * images[1 : size + 1] - images[size + 1 :] - 3 * images[0]) / (2 * step)
    return np.linalg.solve(directions.astype(float), slopes.astype(float)).T


def spectral_radius(matrix: Floats) -> float:
    return float(abs(np.linalg.eigvals(matrix)).max()) if np.isfinite(matrix).all() else np.nan


def information_jacobian(problem: ModelProblem, point: Numbers) -> Floats:
    """The EM map's derivative at an interior fixed point: the fraction of missing information."""
    complete = problem.complete_information(point)
    missing = (complete - problem.observed_information(point)).astype(float)
    complete = complete.astype(float)
    if not (np.isfinite(missing).all() and np.isfinite(complete).all()):
        return missing * np.nan
    diagonal = abs(complete.diagonal())
    scale = np.where(diagonal > 0, diagonal, 1) ** -0.5
    balance = np.outer(scale, scale)
    # Q is flat along what even complete data cannot tell apart; there the M-step stays put.
    inverse = np.linalg.pinv(complete * balance, 1e-11) * balance
    return np.eye(len(point)) - inverse @ complete + inverse @ missing


def is_ridge(problem: ModelProblem, point: Floats, slope: Floats) -> bool:
    """Whether a fixed point at which the map's derivative is `slope` is one of a continuum."""
    return _is_on_a_line(problem, point, slope) or _is_unidentified(problem, point)


def _is_on_a_line(problem: ModelProblem, point: Floats, slope: Floats) -> bool:
    """Whether EM also stands still some way along the direction that it does not shrink."""
    factors, directions = np.linalg.eig(slope)
    direction = directions[:, abs(factors).argmax()].real
    sizes = np.maximum(abs(point), abs(np.array(problem.model.inside, float)))
    reach = 0.02 / abs(direction / np.where(sizes > 0, sizes, 1)).max()
    probes = point + np.outer([reach, -reach], direction)
    left_over = abs(problem.update(point) - point).max()
    still = abs(problem.update(probes) - probes).max(-1) <= 1e-8 * reach + 10 * left_over
    return bool((still & problem.is_valid(probes)).any())


def _is_unidentified(problem: ModelProblem, point: Floats) -> bool:
    """Whether the expected information is singular at the point and all around it."""
    inside = np.array(problem.model.inside, float)
    information = problem.fisher_information(0.7 * point + 0.3 * inside)
    diagonal = abs(information.diagonal())
    if not np.isfinite(information).all():
        return False
    scale = np.where(diagonal > 0, diagonal, 1) ** -0.5
    return bool(np.linalg.eigvalsh(information * np.outer(scale, scale))[0] < 1e-11)


def _is_regular(problem: ModelProblem, point: Floats) -> bool:
    """Whether some information is observed in every direction, which puts the rate below 1."""
    spare = problem.observed_information(point) - NEUTRAL * problem.complete_information(point)
    try:
        return bool(np.isfinite(np.linalg.cholesky(spare)).all())
    except np.linalg.LinAlgError:
        return False


@np.errstate(all="ignore")
def classify(problem: ModelProblem, point: Floats) -> Stop:
    if problem.has_collapsed(point):
        return "degenerate"
    boundary = on_boundary(problem, point)
    if not boundary and _is_regular(problem, point):
        return "converged"
    slope = jacobian(problem, point, 1e-5) if boundary else information_jacobian(problem, point)
    rate = spectral_radius(slope)
    if rate > 1 + NEUTRAL:
        return "saddle"
    moving = not np.array_equal(problem.update(point), point) or not boundary
    if rate > 1 - NEUTRAL and moving and not is_ridge(problem, point, slope):
        return "sublinear"
    return "boundary" if boundary else "converged"
