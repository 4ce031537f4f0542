"""Newton's method on M(θ) = θ, for many points at once. It finds saddles as well as maxima."""

import numpy as np

from engine.arrays import Floats
from engine.symbolic.numeric.arithmetic import Numbers
from engine.symbolic.numeric.problem import ModelProblem, quietly
from engine.symbolic.numeric.stability import room

# A step stops this much short of the boundary, where parameters can lose their meaning.
MARGIN = 1e-6


def units(problem: ModelProblem) -> Floats:
    """For each parameter, a size against which a value near 0 counts as small."""
    low, high = problem.model.bounds
    values = np.concatenate([problem.data.values, problem.data.censored])
    spread = np.ptp(values) if values.size else 0
    inside = abs(np.array(problem.model.inside, float))
    return np.where(low >= 0, np.minimum(inside, 1), np.minimum(high - low, spread or 1))


def scales(problem: ModelProblem, points: Numbers) -> Floats:
    """What a change in each parameter is measured against."""
    sizes, unit = abs(points.astype(float)), units(problem)
    positive = problem.model.bounds[0] >= 0
    return np.where(positive, np.where(sizes > 1e-9 * unit, sizes, unit), unit + 1e-5 * sizes)


@quietly
def newton(
    problem: ModelProblem, points: Numbers, tolerance: float, most_steps: int
) -> tuple[Numbers, Floats]:
    """The points reached, one a row, and the relative size of the last step to each."""
    points = points.copy()
    sizes, ratios = np.full(len(points), np.inf), np.zeros(len(points))
    live = np.arange(len(points))
    for _ in range(most_steps):
        current = points[live]
        step = _step(problem, current)
        size = abs(step / scales(problem, current)).max(-1)
        length = abs(step).max(-1)
        ratio = length / np.where(sizes[live] > 0, sizes[live], np.inf)
        # At a multiple root the steps shrink by a steady ratio, so their sum can be taken at once.
        steady = (abs(ratio - ratios[live]) < 0.01) & (ratio > 0.45) & (ratio < 0.85)
        boost = np.where(steady, np.round(1 / (1 - ratio)), 1)
        points[live] = _moved(problem, current, step * boost[:, None])
        sizes[live], ratios[live] = length, ratio
        live = live[size > tolerance]
        if not len(live):
            break
    return points, np.nan_to_num(
        abs(_step(problem, points) / scales(problem, points)).max(-1), nan=np.inf
    )


def _step(problem: ModelProblem, points: Numbers) -> Floats:
    numbers, size = problem.arithmetic, points.shape[-1]
    nudge = float(numbers.epsilon) ** 0.45
    scale = scales(problem, points)
    offsets = numbers.array(nudge * scale)[:, :, None] * np.eye(size, dtype=int)
    forward = np.broadcast_to(problem.is_valid(points[:, None] + offsets), scale.shape)
    signs = np.where(forward, 1, -1)
    probes = points[:, None] + offsets * signs[:, :, None]
    probes = np.concatenate([points[:, None], probes], axis=1)
    moves = problem.update(probes) - probes
    slopes = (moves[:, 1:] - moves[:, :1]).astype(float) * signs[:, :, None] / nudge
    system = slopes.swapaxes(1, 2) / scale[:, :, None]
    usable = np.isfinite(system).all((1, 2))
    system[~usable] = -np.eye(size)
    # Along a ridge of fixed points there is nothing to solve for.
    flattest = 1e-14 if points.dtype == object else 1e-7
    residual = moves[:, 0].astype(float) / scale
    return -(np.linalg.pinv(system, flattest) @ residual[..., None])[..., 0] * scale


def _moved(problem: ModelProblem, points: Numbers, step: Floats) -> Numbers:
    """One EM step from as far along `step` as the valid range allows."""
    numbers = problem.arithmetic
    change = numbers.array(np.nan_to_num(step))
    before = np.maximum(room(problem, points).astype(float), 0)
    after = room(problem, points + change).astype(float)
    blocked = (after < MARGIN * before) & (before > 0)
    reach = np.where(blocked, (1 - MARGIN) * before / (before - after), 1).min(-1, initial=1)
    landed = points + change * numbers.array(reach)[:, None]
    for index, (low, high) in enumerate(zip(problem.model.low, problem.model.high, strict=True)):
        for end, within in ((low, np.maximum), (high, np.minimum)):
            if end is not None:
                landed[:, index] = within(landed[:, index], numbers.number(end))
    valid = np.broadcast_to(problem.is_valid(landed), len(points))
    return problem.update(np.where(valid[:, None], landed, points))
