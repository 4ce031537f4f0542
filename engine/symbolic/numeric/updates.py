"""The M-step of a model in the statement notation, and what its formulas call. Scripts copy it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from engine.symbolic.numeric.latent import Completed, Formula
from engine.symbolic.numeric.portable import Objective, climb, clipped


@dataclass(frozen=True)
class Update:
    """How some parameters are found from the completed data, with the others held.

    Each of the `parts` is a term, a formula to add up over it, and where its results go among the
    sums. `solve` turns the sums into the values ("closed"), or into a matrix and a vector
    ("linear"). For a "numerical" update, the parts give Q and the `slopes` its derivatives.
    """

    method: str
    unknowns: Sequence[int]
    low: Sequence[float]
    high: Sequence[float]
    parts: Sequence[tuple[int, Formula, Sequence[int]]]
    size: int = 1
    solve: Any = None
    slopes: Sequence[tuple[int, Formula, Sequence[int]]] = ()
    walls: Any = None


def added_up(parts: Sequence[Any], size: int, completed: Completed, t: Any) -> Any:
    sums = np.zeros(size)
    for term, formula, places in parts:
        np.add.at(sums, places, completed.total(term, formula, t))
    return sums


def maximise(updates: Sequence[Update], completed: Completed, t: Any) -> tuple[Any, list[Any]]:
    """The next parameters, and the sums that each update used."""
    t, used = np.array(t, float), []
    if not np.isfinite(completed.log_likelihood):
        return t * np.nan, [np.full(update.size, np.nan) for update in updates]
    for update in updates:
        now = t[update.unknowns]
        used.append(sums := added_up(update.parts, update.size, completed, t))
        if not np.isfinite(sums).all():
            t[:] = np.nan
        elif update.method == "closed":
            t[update.unknowns] = list(
                map(clipped, update.solve(sums), now, update.low, update.high)
            )
        elif update.method == "linear":
            matrix, vector = (np.array(part, float) for part in update.solve(sums))
            unit = np.where(matrix.diagonal() > 0, matrix.diagonal(), 1) ** -0.5
            # Solved for the change, so that what the data leave open keeps its value.
            system = matrix * np.outer(unit, unit), unit * (vector - matrix @ now)
            t[update.unknowns] = now + unit * np.linalg.lstsq(*system, rcond=1e-15)[0]
        else:
            # Rounding in Q is that of its terms, which can be far larger than their sum.
            terms = 1000 * (abs(sums) + sum(share.sum() for share in completed.shares))
            t[update.unknowns] = climb(_objective(update, completed, t), terms, list(now))
    return t, used


def _objective(update: Update, completed: Completed, t: Any) -> Objective:
    size = len(update.unknowns)

    def at(point: Any) -> Any:
        moved = t.copy()
        moved[update.unknowns] = point
        return moved

    formulas = {
        "q": lambda point, _: added_up(update.parts, 1, completed, at(point))[0],
        "derivatives": lambda point, _: added_up(
            update.slopes, size + size**2, completed, at(point)
        ),
        "constraints": lambda point: update.walls(at(point))[0],
        "weights": lambda _: [0] * len(update.walls(t)[0]),
        "normals": lambda point: update.walls(at(point))[1],
        "bends": lambda point: update.walls(at(point))[2],
    }
    curved = bool(np.any(update.walls(t)[2]))
    return Objective(formulas, update.low, update.high, list(t[update.unknowns]), curved, 2.0**-52)


def times(weight: Any, factor: Any) -> Any:
    """0 where the weight is, even if the factor is infinite."""
    if np.ndim(factor) == 0 and abs(factor) < np.inf:
        return weight * factor
    return np.where(weight == 0, 0.0, weight * factor)


def log(value: Any) -> Any:
    return np.log(abs(value))


def within(room: Any) -> Any:
    return np.where(room >= 0, 0.0, -np.inf)


def softplus(value: Any) -> Any:
    return np.logaddexp(0, value)


def indicator(value: Any, level: int) -> Any:
    return 1.0 * (value == level)


def log_bessel(value: Any) -> Any:
    return np.log(special.i0e(value)) + abs(value)


def bessel_ratio(value: Any) -> Any:
    return special.i1e(value) / special.i0e(value)


def polygamma(order: int, value: Any) -> Any:
    return special.zeta(2, value) if order else special.digamma(value)


logistic, loggamma = special.expit, special.gammaln
sqrt = np.sqrt
exp, cos, sin, pi, inf = np.exp, np.cos, np.sin, np.pi, np.inf
