"""A run's own limit, to more places than the run has, and the accurate bits measured from it."""

import math
from collections.abc import Generator

import numpy as np

from engine.arrays import Floats
from engine.em.driver import Numbers, Trace, run_em
from engine.studies.iteration.algorithm import Algorithm, Limit, Precision
from engine.symbolic.numeric.arithmetic import precise
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.problem import ModelProblem

# An estimated error can be a few times too small, and bits measured near it would be wrong.
SPARE_BITS = 3
FLOAT_ERROR = 1e-14
PLAIN_STEPS = 300
LEAPS = 300
NEWTON_STEPS = 60
NEWTON_BITS = 400


def latest(trace: Trace) -> Limit:
    """The last iterate as a stand-in for the limit, good for as far as its error is known."""
    point = trace.iterates[-1].astype(float)
    rounding = 1e-6 if trace.iterates.dtype == np.float32 else FLOAT_ERROR
    error = max(trace.remaining_error, rounding) * max(1.0, abs(point).max())
    return Limit(point, -math.log2(error) - SPARE_BITS)


def limit_of(
    algorithm: Algorithm, trace: Trace, precision: Precision
) -> Generator[None, None, Limit]:
    """Carry a finished run on to where it is heading."""
    if trace.stop == "degenerate":
        return Limit(trace.iterates[-1].astype(float), -math.inf)
    if trace.iterates.dtype == object and trace.remaining_error < FLOAT_ERROR:
        return (
            yield from algorithm.sharpened(Limit(trace.iterates[-1], latest(trace).bits), precision)
        )
    stepper, own = algorithm.stepper("float64"), latest(trace)
    tolerance = min(max(trace.remaining_error / 1000, FLOAT_ERROR), 1e-9)
    # Far from the limit a leap could cross into another maximum's basin, so plain steps go first.
    stages = [(False, PLAIN_STEPS)] if trace.remaining_error > 1e-3 else []
    for accelerate, most in [*stages, (True, LEAPS)]:
        start = trace.iterates[-1].astype(float)
        for further in run_em(
            stepper, start, None, accelerate, tolerance, min(most, algorithm.patience // 4)
        ):
            trace = further
            yield None
    if trace.stop == "degenerate":
        return Limit(trace.iterates[-1], -math.inf)
    surest = max(latest(trace), own, key=lambda limit: limit.bits)
    return (yield from algorithm.sharpened(surest, precision))


def polished(model: NumericModel, rough: Limit, bits: int) -> Generator[None, None, Limit]:
    """Newton's method on M(θ) = θ. At a sublinear limit, a double root, it gains a bit a step."""
    numbers = precise(NEWTON_BITS)
    problem = model.problem(arithmetic=numbers)
    low, high = (
        numbers.array([far if end is None else end for end in ends])
        for ends, far in ((model.low, -math.inf), (model.high, math.inf))
    )
    point, size = numbers.array(rough.point), math.inf
    floor = problem.log_likelihood(point)
    for _ in range(NEWTON_STEPS):
        step = _newton_step(problem, point)
        yield None
        if step is None:
            break
        point, size = np.clip(point + step, low, high), float(abs(step).max())
        if size < 2.0**-bits:
            break
    found = Limit(point, -math.log2(max(size, 2.0**-bits)) - SPARE_BITS)
    # From far off, Newton's method may find a fixed point that EM has already climbed past.
    if found.bits > rough.bits and not problem.log_likelihood(point) < floor - 1e-12 * abs(floor):
        return found
    return rough


def _newton_step(problem: ModelProblem, point: Numbers) -> Numbers | None:
    numbers = problem.arithmetic
    sizes = abs(point.astype(float))
    scale = np.where(sizes > 1e-30, sizes, 1.0)
    inward = np.where(numbers.array(problem.model.inside) < point, -scale, scale)
    nudge = numbers.number(2) ** (-NEWTON_BITS // 3)
    points = np.vstack([point, point + nudge * np.diag(numbers.array(inward))])
    moves = (problem.update(points) - points) / numbers.array(scale)
    slopes = ((moves[1:] - moves[0]) / nudge).astype(float).T
    if not np.isfinite(slopes).all():
        return None
    solution = np.linalg.lstsq(slopes, -moves[0].astype(float))[0]
    return numbers.array(solution * inward)


def accurate_bits(iterates: Numbers, limit: Limit) -> Floats:
    """−log₂ of each row's largest error; infinite where that is finer than the limit is known."""
    if iterates.dtype == object:
        errors = (iterates - limit.point).astype(float)
    else:
        # The limit as a sum of two floats, which holds twice the bits.
        head = limit.point.astype(float)
        errors = (iterates - head) - (limit.point - head).astype(float)
    with np.errstate(divide="ignore"):
        bits = -np.log2(abs(errors).max(axis=1))
    return np.where(bits > limit.bits, math.inf, bits)
