"""Where an estimate meets the boundary of the valid range, and the ways left to move along it."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.loop import quietly
from engine.symbolic.numeric.statements import StatementProblem

# A point this near to a wall may be on its way there.
NEAR = 1e-3
# Slopes come from differences, and are known to about this share.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Face:
    """The `free` parameters at `point`. Each row of `axes` is how all move with one of them."""

    point: Floats
    free: tuple[int, ...]
    axes: Floats

    @classmethod
    def whole(cls, point: Floats) -> "Face":
        return cls(point, tuple(range(len(point))), np.eye(len(point)))


def walls(problem: StatementProblem, point: Floats) -> Floats:
    """Each constraint's value and gradient."""
    steps = 1e-6 * problem.scale(point).clip(problem.units)
    rooms = problem.room(point + np.vstack([0 * steps, np.diag(steps)]))
    return np.vstack([rooms[0], (rooms[1:] - rooms[0]) / steps[:, None]]).T


def pressed(problem: StatementProblem, point: Floats, height: float) -> tuple[Bools, Floats]:
    """Which walls the point is pressed against, and the move onto each of those.

    A rate of 1e-9 a second is near its end too, but closer still the likelihood falls.
    """
    rooms, normals = np.split(walls(problem, point), [1], 1)
    chosen = rooms[:, 0] < NEAR * _usual_room(problem)
    moves = -(rooms * normals / (normals**2).sum(1, keepdims=True))
    chosen[chosen] = ~(problem.log_likelihood(point + 0.8 * moves[chosen]) < height - 1e-6)
    return chosen, moves[chosen]


@quietly
def face_at(problem: StatementProblem, point: Floats, gap: float) -> Face | None:
    """What can still vary, a share `gap` inside the walls; on them, scores are 0/0.

    None if nothing can, or if a wall is curved, since its own curvature would then count.
    """
    from scipy.linalg import qr  # Most derivations never need it.

    chosen = pressed(problem, point, float(problem.log_likelihood(point)))[0]
    rooms, normals = np.split(walls(problem, point)[chosen], [1], 1)
    lengths = np.linalg.norm(normals := normals * problem.units, axis=1, keepdims=True)
    if not (chosen.any() and np.isfinite(normals := normals / lengths).all()):
        return None
    short = (gap * _usual_room(problem)[chosen, None] - rooms) / lengths
    point = point + problem.units * np.linalg.lstsq(normals, short, ROUNDING)[0][:, 0]
    triangle, order = qr(normals, mode="r", pivoting=True)
    held, free = np.split(order, [(abs(triangle.diagonal()) > ROUNDING).sum()])
    axes = np.eye(len(point))[free := np.sort(free)]
    axes[:, held] = -np.linalg.lstsq(normals[:, held], normals[:, free])[0].T
    axes = np.where(abs(axes) > ROUNDING, axes, 0) * problem.units
    drift = (problem.room(point + NEAR * axes) - problem.room(point))[:, chosen] / lengths.T
    if not (free.size and problem.is_valid(point) and abs(drift).max() < ROUNDING * NEAR):
        return None
    return Face(point, tuple(free.tolist()), axes / problem.units[free, None])


def _usual_room(problem: StatementProblem) -> Floats:
    return np.minimum(problem.room(np.array(problem.model.inside, float)), 1)
