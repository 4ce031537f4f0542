"""Newton's method under constraints, on a whole batch of small problems at once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.arrays import Bools, Floats
from engine.symbolic.numeric.arithmetic import Numbers, Precise
from engine.symbolic.numeric.columns import columns, stack

Formulas = Mapping[str, Callable[..., Any]]
MOST_STEPS = 200
MOST_HALVINGS = 50
ROUNDING = 2e-15
FLATTEST = 1e-12


@dataclass(frozen=True)
class Objective:
    """One block's Q for each row of `statistics`. Points have shape (rows, parameters)."""

    formulas: Formulas
    statistics: Floats
    low: Floats
    high: Floats
    curved: bool

    def value(self, points: Floats) -> Floats:
        """Minus infinity outside the valid range."""
        value = self.formulas["q"](_apart(points), _apart(self.statistics))
        inside = (self.evaluate("constraints", points) >= -ROUNDING).all(-1)
        return np.where(inside & (value == value), value, -np.inf)

    def evaluate(self, name: str, points: Floats, *statistics: Floats) -> Floats:
        entries = self.formulas[name](_apart(points), *map(_apart, statistics))
        return stack(entries, float, points.shape[:-1])

    def normals(self, points: Floats) -> Floats:
        return self.evaluate("normals", points).reshape(len(points), -1, points.shape[-1])

    def restricted(self, rows: Any) -> "Objective":
        return replace(self, statistics=self.statistics[rows])


def _apart(rows: Floats) -> Any:
    return columns(rows[0] if rows.shape[:-1] == (1,) else rows)


def climb(objective: Objective, starts: Floats) -> Floats:
    """The maximum uphill from each start."""
    found = starts.copy()
    live = np.arange(len(found))
    points, heights = starts, objective.value(starts)
    for _ in range(MOST_STEPS):
        if not len(live):
            break
        step, active, scale = _newton_step(objective, points)
        moved, heights = _line_search(objective, points, heights, step, active)
        found[live] = moved
        going = (abs(moved - points) > np.maximum(1e-9 * scale, ROUNDING * abs(moved))).any(-1)
        live, points, heights = live[going], moved[going], heights[going]
        objective = objective.restricted(going)
    return found


def _newton_step(objective: Objective, points: Floats) -> tuple[Floats, Bools, Floats]:
    """The step, the constraints it ends on, and each parameter's natural scale."""
    size = points.shape[-1]
    derivatives = objective.evaluate("derivatives", points, objective.statistics)
    derivatives = np.where(np.isfinite(derivatives), derivatives, 0)
    gradient, hessian = derivatives[:, :size], derivatives[:, size:].reshape(-1, size, size)
    diagonal = abs(hessian.diagonal(0, 1, 2))
    scale = np.where(diagonal > 0, diagonal, 1) ** -0.5
    curvatures, axes = np.linalg.eigh(hessian * scale[:, :, None] * scale[:, None, :])
    # In these coordinates the Hessian, made negative definite, is minus the identity.
    basis = scale[:, :, None] * axes / np.sqrt(np.maximum(abs(curvatures), FLATTEST))[:, None, :]
    slopes = (gradient[:, None, :] @ basis)[:, 0]
    # Along a ridge the slope is only rounding, which must not be magnified into a step.
    slopes[(abs(curvatures) < FLATTEST) & (abs(slopes) < 1e-3)] = 0
    room = np.maximum(objective.evaluate("constraints", points), 0)
    step, active = _project(slopes, objective.normals(points) @ basis, room)
    return _apply(basis, step), active, scale


def _project(target: Floats, normals: Floats, room: Floats) -> tuple[Floats, Bools]:
    """The point z nearest `target` with room + normals·z ≥ 0, by an active set from z = 0."""
    active = np.zeros(room.shape, bool)
    if (room + _apply(normals, target) >= 0).all():
        return target, active
    lengths = np.linalg.norm(normals, axis=-1)
    lengths[lengths == 0] = 1
    normals, room = normals / lengths[..., None], room / lengths
    rows, point, goal = np.arange(len(target)), np.zeros_like(target), target
    pull = np.zeros(room.shape)
    for _ in range(4 * room.shape[1]):
        approach = -_apply(normals, goal - point)
        closing = ~active & (approach > 1e-13 * np.linalg.norm(goal, axis=-1, keepdims=True))
        reach = np.where(closing, np.maximum(room + _apply(normals, point), 0) / approach, np.inf)
        blocked = reach.min(-1) < 1
        point = point + np.minimum(reach.min(-1), 1)[:, None] * (goal - point)
        released = ~blocked & (pull.min(-1) < -1e-12 * abs(pull).max(-1))
        if not (blocked | released).any():
            break
        active[rows[blocked], reach.argmin(-1)[blocked]] = True
        active[rows[released], pull.argmin(-1)[released]] = False
        inverse = np.linalg.pinv(normals * active[..., None])
        correction = -_apply(inverse, (room + _apply(normals, target)) * active)
        goal, pull = target + correction, _apply(inverse.swapaxes(1, 2), correction) * active
    return point, active


def _line_search(
    objective: Objective, points: Floats, heights: Floats, step: Floats, active: Bools
) -> tuple[Floats, Floats]:
    moved, reached = points.copy(), heights.copy()
    waiting = np.ones(len(points), bool)
    noise = ROUNDING * (abs(heights) + abs(objective.statistics).max(-1))
    for halvings in range(MOST_HALVINGS):
        trial = _settle(objective, points + step / 2**halvings, active & (halvings == 0))
        values = objective.value(trial)
        good = waiting & (values >= heights - noise) & np.isfinite(trial).all(-1)
        moved[good], reached[good] = trial[good], values[good]
        waiting &= ~good
        if not waiting.any():
            break
    return moved, reached


def _settle(objective: Objective, points: Floats, active: Bools) -> Floats:
    """Put the points exactly on their active constraints, and back inside any curved one."""
    for _ in range(6 if objective.curved else int(active.any())):
        room = objective.evaluate("constraints", points)
        held = (active | (room < 0)) & np.isfinite(room)
        if not held.any():
            break
        normals = np.nan_to_num(objective.normals(points)) * held[..., None]
        points = points - _apply(np.linalg.pinv(normals).astype(float), np.where(held, room, 0))
    return points.clip(objective.low, objective.high)


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


def polish(formulas: Formulas, statistics: Numbers, point: Numbers, numbers: Precise) -> Numbers:
    """Carry a maximum found in floats to full precision, on the constraints that hold it."""
    size, sums = len(point), list(statistics)
    held = np.array([abs(room) < ROUNDING for room in formulas["constraints"](list(point))], bool)
    pull, refined = numbers.array(np.zeros(held.sum())), point
    for _ in range(numbers.context.prec // 30 + 2):
        at = list(refined)
        derivatives = numbers.array(formulas["derivatives"](at, sums))
        normals = numbers.array(formulas["normals"](at)).reshape(-1, size)[held]
        room = numbers.array(formulas["constraints"](at))[held]
        residual = np.concatenate([derivatives[:size] + pull @ normals, room])
        hessian = derivatives[size:].reshape(size, size)
        system = np.block([[hessian, normals.T], [normals, np.zeros((len(room),) * 2)]])
        system, largest = system.astype(float), max(abs(residual))
        if not np.isfinite(system).all() or not 0 < largest < np.inf:
            break
        scale = np.sqrt(abs(system).max(-1))
        scale[scale == 0] = 1
        balanced = system / scale / scale[:, None]
        solution = np.linalg.lstsq(balanced, (residual / largest).astype(float) / scale)[0] / scale
        change = numbers.array(solution) * largest
        refined, pull = refined - change[:size], pull - change[size:]
    return refined if max(abs(refined - point)) <= 1e-6 * (1 + max(abs(point))) else point
