"""The M-step of a model in the statement notation, and what its formulas call. Scripts copy it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from engine.symbolic.numeric.latent import Completed, Formula

# Each is a term, a formula to add up over it, and where its results go among the sums.
Parts = Sequence[tuple[int, Formula, Sequence[int]]]
MOST_TRIALS = 200


@dataclass(frozen=True)
class Update:
    """How some parameters are found from the completed data, with the others held.

    `solve` turns the `size` sums into the values ("closed"), or into Q's gradient at 0 and its
    Hessian ("linear"), or into Q with those two ("numerical"). Without `solve`, the sums are
    themselves those three. `walls` gives each constraint's value and gradient.
    """

    method: str
    unknowns: Sequence[int]
    low: Sequence[float]
    high: Sequence[float]
    parts: Parts
    size: int
    solve: Any = None
    walls: Any = None


def added_up(parts: Parts, size: int, completed: Completed, t: Any) -> Any:
    """Of shape (size, points)."""
    sums = np.zeros((size, t.shape[1]))
    for term, formula, places in parts:
        sums[places] += completed.total(term, formula, t)
    return sums


def stacked(values: Sequence[Any], count: int) -> Any:
    """A formula's results, of shape (points, results)."""
    rows = np.empty((len(values), count, 1))
    for row, value in zip(rows, values, strict=True):
        row[:] = value
    return rows[..., 0].T


def symmetric(upper: Any) -> Any:
    """Matrices from their entries row by row from the diagonal, along the last axis."""
    size = int(np.sqrt(2 * upper.shape[-1]))
    first, last = np.minimum.outer(*[np.arange(size)] * 2), np.maximum.outer(*[np.arange(size)] * 2)
    return upper[..., first * (2 * size - first - 1) // 2 + last]


def maximise(updates: Sequence[Update], completed: Completed, points: Any) -> tuple[Any, list[Any]]:
    """The next points, NaN where there is none, and the sums that each update used."""
    t, used, count = np.transpose(points)[..., None].copy(), [], len(points)
    failed = ~np.isfinite(completed.log_likelihood)
    for update in updates:
        now, sums = t[update.unknowns, :, 0].T, added_up(update.parts, update.size, completed, t)
        used.append(sums)
        if update.method == "closed":
            found = stacked(update.solve(t, sums[..., None]), count)
            # 0/0 means that no data bear on the parameter, which then keeps its value.
            found = np.clip(np.where(np.isnan(found), now, found), update.low, update.high)
        elif update.method == "linear":
            slopes = stacked(update.solve(t, sums[..., None]), count)
            curvature = -symmetric(slopes[:, now.shape[1] :])
            # Solved for the change, so that what the data leave open keeps its value.
            found = now + newton_step(
                slopes[:, : now.shape[1]] - np.matvec(curvature, now), curvature
            )
        else:
            found = _climb(update, completed, t, sums)
        failed |= ~np.isfinite(sums[: None if update.solve else 1]).all(0)
        t[update.unknowns, :, 0] = found.T
    return np.where(failed[:, None], np.nan, t[..., 0].T), used


def newton_step(gradient: Any, curvature: Any) -> Any:
    """Uphill even where the curvature has the wrong sign, and nowhere along a flat direction."""
    axes, bends = _principal(curvature)
    along = np.vecmat(np.where(np.isfinite(gradient), gradient, 0), axes)
    return np.matvec(axes, np.where(bends > 2e-15 * len(bends.T), along / bends, 0))


def _principal(curvature: Any) -> tuple[Any, Any]:
    """Axes, as columns, and the size of the curvature along each."""
    curvature = np.where(np.isfinite(curvature), curvature, 0)
    diagonal = abs(curvature.diagonal(0, -2, -1))
    unit = np.where(diagonal > 0, diagonal, 1) ** -0.5
    bends, axes = np.linalg.eigh(curvature * unit[..., None] * unit[..., None, :])
    return unit[..., None] * axes, abs(bends)


def _step_within(gradient: Any, curvature: Any, spare: Any, normals: Any) -> Any:
    """The best step that uses no more than the `spare` room at each wall.

    It is the allowed step that is nearest to Newton's, as the curvature measures distance.
    """
    from scipy.optimize import nnls  # Slow to load, and most models never meet a wall.

    axes, bends = _principal(curvature)
    axes = axes / np.sqrt(bends.clip(1e-8))
    step = axes @ (np.where(np.isfinite(gradient), gradient, 0) @ axes)
    lengths = np.linalg.norm(normals @ axes, axis=1).clip(1e-300)
    excess = -(spare + normals @ step) / lengths
    if not 0 < (most := excess.max()) < np.inf:
        return step
    matrix = np.vstack([(normals @ axes).T / lengths, (excess / most).clip(-1e12)])
    active = nnls(matrix, np.eye(len(matrix))[-1])[0] > 0
    # Solved twice on the walls that it meets, since rounding must not take it past them.
    for _ in range(2):
        short = -(spare + normals @ step)[active] / lengths[active]
        step = step + axes @ np.linalg.lstsq(matrix[:-1, active].T, short)[0]
    return step


def _climb(update: Update, completed: Completed, t: Any, sums: Any) -> Any:
    def at(points: Any) -> Any:
        moved = t.copy()
        moved[update.unknowns, :, 0] = points.T
        return moved

    def slopes(points: Any) -> Any:
        if update.solve:
            return stacked(update.solve(at(points), sums[..., None]), len(points))
        return added_up(update.parts, update.size, completed, at(points)).T

    def walls(points: Any) -> Any:
        values = stacked(update.walls(at(points)), len(points))
        return values.reshape(len(points), -1, 1 + points.shape[1])

    now = t[update.unknowns, :, 0].T
    first = slopes(now) if update.solve else sums.T
    return climb(slopes, update.walls and walls, now, first, (update.low, update.high))


def climb(
    slopes: Callable[[Any], Any],
    walls: Any,
    points: Any,
    found: Any,
    ends: tuple[Any, Any],
    margin: float = 0.0,
    trials: int = MOST_TRIALS,
) -> Any:
    """The maximum uphill from each point, by Newton's method within the walls.

    `slopes` gives the height, gradient and Hessian, and has `found` them at the first points.
    A step leaves at least a `margin` of the way to an end.
    """
    size, length = points.shape[1], np.ones(len(points))
    going = np.isfinite(found[:, 0])
    for _ in range(trials):
        height, gradient, curvature = (
            found[:, 0],
            found[:, 1 : size + 1],
            -symmetric(found[:, size + 1 :]),
        )
        step = newton_step(gradient, curvature)
        if walls:
            rooms, normals = np.split(walls(points), [1], -1)
            least = np.maximum(margin * rooms[..., 0], 1e-13 * np.matvec(abs(normals), abs(points)))
            spare = np.maximum(rooms[..., 0] - least, 0)
            for i in np.flatnonzero(going & (spare + np.matvec(normals, step) < 0).any(-1)):
                step[i] = _step_within(gradient[i], curvature[i], spare[i], normals[i])
        reach = (
            [points + (1 - margin) * np.subtract(end, points) for end in ends] if margin else ends
        )
        trial = np.clip(points + step * length[:, None], *reach)
        inside = (walls(trial)[..., 0] >= margin / 2 * rooms[..., 0]).all(-1) if walls else True
        # Newton's method doubles the digits, so the last step is too small to need checking.
        noise = 1e-13 * (1 + abs(height))
        last = going & inside & ~(np.vecdot(gradient, step) > 10 * noise)
        points = np.where(last[:, None], trial, points)
        going = going & ~last & (length > 1e-14)
        if not going.any():
            break
        there = slopes(np.where((going & inside)[:, None], trial, points))
        better = going & inside & (there[:, 0] >= height - noise) & (there[:, 0] < np.inf)
        going &= ~better | (there[:, 0] > height + noise)
        points, found = (
            np.where(better[:, None], trial, points),
            np.where(better[:, None], there, found),
        )
        length = np.where(better, np.minimum(4 * length, 1), length / 3)
    return points


def times(weight: Any, factor: Any) -> Any:
    """0 where the weight is, even if the factor is infinite."""
    if np.isfinite(factor).all():
        return weight * factor
    return np.where(weight == 0, 0.0, weight * factor)


def falling_root(a: Any, b: Any, c: Any) -> Any:
    """Where a·t² + b·t + c passes from positive to negative, free of cancellation."""
    root = np.sqrt(np.maximum(b * b - 4 * a * c, 0))
    return np.where((b > 0) | ((b == 0) & (a != 0)), (-b - root) / (2 * a), 2 * c / (root - b))


def log(value: Any) -> Any:
    return np.log(abs(value))


def within(room: Any) -> Any:
    return np.where(room >= 0, 0.0, -np.inf)


def logistic(value: Any) -> Any:
    return 1 / (1 + np.exp(-value))


def softplus(value: Any) -> Any:
    return np.maximum(value, 0) + np.log1p(np.exp(-abs(value)))


def bounded_loggamma(value: Any) -> Any:
    """Of a parameter on its way to infinity. Further out, rounding would swamp the likelihood."""
    return np.where(value < 1e7, special.gammaln(value), np.nan)


def indicator(value: Any, level: int) -> Any:
    return 1.0 * (value == level)


def log_bessel(value: Any) -> Any:
    return np.log(special.i0e(value)) + abs(value)


def bessel_ratio(value: Any) -> Any:
    return special.i1e(value) / special.i0e(value)


def polygamma(order: int, value: Any) -> Any:
    if not order:
        return special.digamma(value)
    if np.size(value) < 200:
        return special.zeta(2, value)
    # On many values the series is far quicker than SciPy's zeta.
    r = 1 / (value + 8)
    series = r + r * r * (1 / 2 + r * (1 / 6 - r * r * (1 / 30 - r * r * (1 / 42 - r * r / 30))))
    return series + sum(1 / (value + k) ** 2 for k in range(8))


loggamma, atan2 = special.gammaln, np.arctan2
sqrt = np.sqrt
exp, cos, sin, pi, inf = np.exp, np.cos, np.sin, np.pi, np.inf
