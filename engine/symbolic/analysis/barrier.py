"""Newton's method on the log-likelihood itself, by a logarithmic barrier (Boyd & Vandenberghe 11).

It needs nothing of EM. Each parameter's range is mapped onto (0, 1), and the barrier keeps every
point strictly inside. As its weight falls, points approach the maximum, be that in the interior,
on the boundary, at an end where a formula is 0/0, or at infinity.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.em.loop import quietly
from engine.em.problem import Numbers
from engine.symbolic.numeric.arithmetic import Precise
from engine.symbolic.numeric.columns import columns, stack
from engine.symbolic.numeric.exact import ExactProblem

LENGTHS = (1, 0.98, 0.7, *(0.4**power for power in range(1, 18)))


class UnitBox:
    """θ = origin + width·u + above·u/(1 - u) - below·(1 - u)/u, for u between 0 and 1."""

    def __init__(self, problem: ExactProblem) -> None:
        model = problem.model
        rows = list(map(_coefficients, model.low, model.high, model.inside, problem.units))
        self.origin, self.width, self.above, self.below = problem.arithmetic.array(rows).T

    def point(self, u: Numbers) -> Numbers:
        return self.origin + self.width * u + self.above * u / (1 - u) - self.below * (1 - u) / u

    def derivatives(self, u: Numbers) -> tuple[Numbers, Numbers]:
        up, down = self.above / (1 - u) ** 2, self.below / u**2
        return self.width + up + down, 2 * up / (1 - u) - 2 * down / u

    def place(self, points: Floats) -> Floats:
        """The inverse of `point`, by bisection."""
        u = np.full(points.shape, 0.5)
        for halvings in range(2, 50):
            u += np.where(self.point(u) < points, 1, -1) / 2**halvings
        return u


def _coefficients(low: Any, high: Any, inside: Fraction, unit: float) -> tuple[Any, ...]:
    if low is None:
        return (inside, 0, unit / 4, unit / 4) if high is None else (high, 0, 0, high - inside)
    return (low, 0, inside - low, 0) if high is None else (low, high - low, 0, 0)


@dataclass(frozen=True)
class Ascent:
    """Places in the unit box, one a row: at the end, and when the barrier was far heavier."""

    places: Numbers
    earlier: Numbers


class Barrier:
    """The log-likelihood for each observation, plus a weight times the logs of the constraints."""

    def __init__(self, problem: ExactProblem) -> None:
        self.problem, self.box, self.size = problem, UnitBox(problem), float(problem.data.size)
        # Towards infinity the barrier must outweigh any joint constraint that grows on the way.
        heavy = 1 + 2 * len(problem.formulas.joint(columns(problem.start)))
        self._low, self._high = (np.where(np.isinf(end), heavy, 1) for end in problem.model.bounds)

    @quietly
    def joint_room(self, u: Numbers) -> Numbers:
        constraints = self.problem.formulas.joint(columns(self.box.point(u)))
        return stack([room for room, _, _ in constraints], u.dtype, u.shape[:-1])

    @quietly
    def value(self, u: Numbers, weights: Floats) -> Numbers:
        """Minus infinity outside the valid range."""
        inside = np.array(((u > 0) & (u < 1)).all(-1))
        inside[inside] = (self.joint_room(u[inside]) > 0).all(-1)
        values, log = np.full(len(u), -np.inf, u.dtype), self.problem.arithmetic.log
        if len(u := u[inside]):
            walls = (self._low * log(u) + self._high * log(1 - u)).sum(-1)
            walls = walls + log(self.joint_room(u)).sum(-1)
            height = self.problem.log_likelihood(self.box.point(u)) / self.size
            values[inside] = height + weights[inside] * walls
        return np.where(values < np.inf, values, -np.inf)

    @quietly
    def ascend(self, u: Numbers, first: float, last: float, most_steps: int) -> Ascent:
        """Each row follows its own maximum, as the weight falls from `first` to `last`."""
        u, earlier, live = u.copy(), u.copy(), np.arange(len(u))
        weights, previous = np.full((2, len(u)), first)
        for _ in range(most_steps):
            weight = weights[live]
            # With the previous weight in the Hessian, one step lands near the new maximum.
            step, gain = self._newton_step(u[live], weight, previous[live])
            u[live], moved = self._line_search(u[live], step, weight)
            centred = ~moved | (gain < weight / 100)
            early = live[centred & (weight >= 1e4 * last)]
            earlier[early] = u[early]
            lighter = np.maximum(weight * np.minimum(0.01, weight**0.4), last)
            weights[live], previous[live] = np.where(centred, lighter, weight), weight
            live = live[~centred | (weight > last)]
            if not len(live):
                break
        return Ascent(u, earlier)

    def _newton_step(self, u: Numbers, weight: Floats, previous: Floats) -> tuple[Numbers, Floats]:
        problem, points, diagonal = self.problem, self.box.point(u), np.eye(u.shape[1], dtype=int)
        gradient = problem.score(points) / self.size
        curvature = problem.observed_information(points) / self.size
        for room, slopes, bends in problem.formulas.joint(columns(points)):
            pull = stack(slopes, u.dtype, (len(u),)) / room[:, None]
            bend = (stack(bends, u.dtype, (len(u),)) / room[:, None]).reshape(curvature.shape)
            gradient = gradient + weight[:, None] * pull
            curvature = curvature + previous[:, None, None] * (_outer(pull) - bend)
        stretch, bend = self.box.derivatives(u)
        walls = previous[:, None] * (self._low / u**2 + self._high / (1 - u) ** 2)
        curvature = curvature * _outer(stretch) + (walls - gradient * bend)[..., None] * diagonal
        gradient = gradient * stretch + weight[:, None] * (self._low / u - self._high / (1 - u))
        step = _solved(curvature, gradient, problem.arithmetic)
        return step, (step * gradient).sum(-1).astype(float)

    def _line_search(self, u: Numbers, step: Numbers, weight: Floats) -> tuple[Numbers, Any]:
        before = self.value(u, weight)
        floor = before - 8 * self.problem.arithmetic.epsilon * (1 + abs(before))
        room = np.where(step < 0, u, 1 - u).astype(float)
        # Far enough past a wall of the box that the shorter lengths end just inside it.
        reach = np.minimum(1, (room / abs(step).astype(float)).min(-1))
        moved, waiting = u.copy(), np.arange(len(u))
        for length in LENGTHS:
            trial = u[waiting] + step[waiting] * (length * reach[waiting, None])
            good = self.value(trial, weight[waiting]) > floor[waiting]
            moved[waiting[good]], waiting = trial[good], waiting[~good]
            if not len(waiting):
                break
        return moved, (moved != u).any(-1)


def _outer(rows: Numbers) -> Numbers:
    return rows[:, :, None] * rows[:, None, :]


def _solved(curvature: Numbers, gradient: Numbers, numbers: Any) -> Numbers:
    """Newton's step, with each curvature made positive so that it leads uphill."""
    usable = (abs(curvature) < np.inf).all((1, 2)) & (abs(gradient) < np.inf).all(-1)
    curvature[~usable], gradient[~usable] = np.eye(gradient.shape[1], dtype=int), 0
    diagonal = abs(curvature.diagonal(0, 1, 2))
    scale = 1 / numbers.sqrt(np.where(diagonal > 0, diagonal, 1))
    balanced = curvature * _outer(scale)
    if isinstance(numbers, Precise):
        pairs = [numbers.context.eigsy(numbers.context.matrix(m.tolist())) for m in balanced]
        sizes = np.array([list(values) for values, _ in pairs], object)
        axes = np.array([vectors.tolist() for _, vectors in pairs], object)
    else:
        sizes, axes = np.linalg.eigh(balanced)
    along = ((gradient * scale)[:, None, :] @ axes)[:, 0] / np.maximum(abs(sizes), numbers.epsilon)
    return scale * (axes @ along[..., None])[..., 0]
