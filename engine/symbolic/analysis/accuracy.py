"""Accurate bits against iterations, measured on a run and carried on by the map's derivative."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats
from engine.em.driver import Trace, run_em
from engine.em.loop import quietly
from engine.em.problem import Numbers
from engine.symbolic.analysis.rest import Rest
from engine.symbolic.numeric.exact import ExactProblem
from engine.symbolic.numeric.problem import ModelProblem
from engine.work import finish

# Below this relative error, the rounding in a run of floats starts to show.
CLEAN = 2.0**-26
# Below this relative error, as a share of 1 - rate, the map is as good as linear.
LINEAR = 0.02
# With more rounding than this, the run is repeated in high precision.
ROUGH = 2.0**-42
MOST_FINE_TERMS = 30_000
FURTHER = 2
FAST = 1e-3
MOST_FINE_STEPS = 120
FURTHEST = 2**60


@dataclass(frozen=True)
class ErrorCurve:
    """`measured[k]` is -log2 of the largest error after k steps; `later` gives it for larger k."""

    measured: Floats
    later: Callable[[int], float] | None = None

    def bits(self, steps: int) -> float | None:
        if steps < len(self.measured):
            return float(self.measured[steps])
        return self.later(steps) if self.later else None

    def iterations(self, bits: float) -> int | None:
        """The least k with error ≤ 2^-bits. An error of exactly that, up to rounding, counts."""
        wanted = bits - 1e-9
        if (enough := np.flatnonzero(self.measured >= wanted)).size:
            return int(enough[0])
        return self.later and least_steps(self.later, wanted, len(self.measured))


def least_steps(bits_after: Callable[[int], float], wanted: float, first: int = 0) -> int | None:
    """The least k from `first` on with enough bits, if they never fall."""
    reach = 1
    while bits_after(first + reach) < wanted:
        reach *= 2
        if reach > FURTHEST:
            return None
    return first + bisect_left(range(first, first + reach), wanted, key=bits_after)


@quietly
def progress(problem: ModelProblem, trace: Trace, limit: Rest, bits: int) -> ErrorCurve:
    """Good for up to `bits` bits."""
    rate, fine = limit.moduli[-1], problem.finest(max(200, bits + 100))
    scale = problem.scale(limit.point)
    linear, clean = LINEAR * (1 - rate), CLEAN
    # Beside a large offset, floats show only the first few bits of the error.
    rounding = problem.arithmetic.epsilon * abs(limit.point / scale).max()
    # A run that has stopped well short of its limit was held up by rounding too.
    short = trace.converged and abs((trace.iterates[-1] - limit.point) / scale).max() > 16 * CLEAN
    if (rounding > ROUGH or short) and fine is not problem:
        errors = _fine_errors(fine, limit, scale)
    else:
        points, clean = trace.iterates, max(CLEAN, rounding * 2**8)
        if not trace.converged and 0 < rate < 1:
            left = abs((points[-1] - limit.point) / scale).max()
            more = 1.2 * math.log(linear / left) / math.log(rate) if left else 0
            if 0 < more < FURTHER * len(points):
                further = finish(run_em(problem, points[-1], math.ceil(more) + 10))
                points = np.vstack([points, further.iterates[1:]])
        errors = points - limit.point
    relative = abs(errors / scale).max(-1)
    last = int(np.flatnonzero(relative > clean).max(initial=0))
    measured = -np.log2(abs(errors[: last + 2]).max(-1))
    arrived = last + 1 < len(errors)
    if not relative.any():
        return ErrorCurve(measured, lambda steps: math.inf)
    if arrived and rate < FAST and fine is not problem:
        return _finely(fine, limit.fine + errors[last], measured[:-1], bits)
    if not arrived and not relative[-1] < linear:
        return ErrorCurve(measured)
    return ErrorCurve(
        measured, _linearly(limit.slope, errors[len(measured) - 1], len(measured) - 1)
    )


def _fine_errors(fine: ModelProblem, limit: Rest, scale: Floats) -> Floats:
    """The run in high precision, as far as floats would have shown it without the offset."""
    point = fine.start
    errors = [(point - limit.fine).astype(float)]
    assert isinstance(fine, ExactProblem)
    while (
        len(errors) * (fine.terms + fine.work / 10) < MOST_FINE_TERMS
        and abs(errors[-1] / scale).max() > CLEAN
    ):
        point = fine.update(point)
        errors.append((point - limit.fine).astype(float))
    return np.array(errors)


def _finely(problem: ModelProblem, point: Numbers, measured: Floats, bits: int) -> ErrorCurve:
    """Faster than linear, the derivative says nothing: the steps themselves are taken."""
    numbers = problem.arithmetic
    points = [problem.start if len(measured) == 1 else numbers.array(point)]
    for _ in range(MOST_FINE_STEPS):
        points.append(problem.update(points[-1]))
        if max(abs(points[-1] - points[-2])) <= numbers.number(2) ** -(bits + 60):
            break
    errors = [max(abs(point - points[-1])) for point in points[1:-1]]
    floor = numbers.number(2) ** -(bits + 50)
    later = [-float(numbers.log(e)) / math.log(2) if e > floor else math.inf for e in errors]
    return ErrorCurve(
        np.append(measured, later), (lambda steps: math.inf) if math.inf in later else None
    )


def _linearly(slope: Floats, error: Floats, step: int) -> Callable[[int], float] | None:
    """Near the limit each step multiplies the error by the derivative."""
    if not np.isfinite(slope).all():
        return None
    factors, modes = np.linalg.eig(slope)
    parts = modes * (np.linalg.pinv(modes) @ error)
    # A run that has arrived has no part in the directions that do not attract.
    kept = (abs(factors) < 1 - 1e-9) & (abs(factors) > 0) & (abs(parts).max(0) > 0)
    if not kept.any():
        return lambda steps: math.inf
    factors, parts = factors[kept], parts[:, kept]
    slowest = abs(factors).max()

    def bits_after(steps: int) -> float:
        left = abs(parts @ (factors / slowest) ** float(steps - step)).max()
        return -math.log2(left or math.ulp(0)) - (steps - step) * math.log2(slowest)

    return bits_after
