"""A run's own limit, to more places than the run has, and the accurate bits measured from it."""

import math

import numpy as np

from engine.arrays import Floats
from engine.em.driver import Trace, run_em
from engine.em.loop import epsilon
from engine.em.problem import Numbers
from engine.studies.iteration.algorithm import SPARE_BITS, Algorithm, Limit, Precision
from engine.work import Work

FLOAT_ERROR = 1e-14
PLAIN_STEPS = 300
LEAPS = 300


def latest(algorithm: Algorithm, trace: Trace) -> Limit:
    """The last iterate as a stand-in for the limit, good for as far as its error is known."""
    point = trace.iterates[-1].astype(float)
    rounding = 8 * max(epsilon(trace.iterates), epsilon(point)) * abs(point)
    scale = algorithm.stepper("float64").scale(point)
    error = np.maximum(max(trace.remaining_error, FLOAT_ERROR) * scale, rounding) / algorithm.units
    return Limit(point, -math.log2(error.max()) - SPARE_BITS)


def limit_of(algorithm: Algorithm, trace: Trace, precision: Precision) -> Work[Limit]:
    """Carry a finished run on to where it is heading."""
    if trace.stop == "degenerate":
        return Limit(trace.iterates[-1].astype(float), -math.inf)
    own = latest(algorithm, trace)
    if trace.iterates.dtype == object and trace.remaining_error < FLOAT_ERROR:
        return (yield from algorithm.sharpened(Limit(trace.iterates[-1], own.bits), precision))
    stepper = algorithm.stepper("float64")
    tolerance = min(max(trace.remaining_error / 1000, FLOAT_ERROR), 1e-9)
    # Far from the limit a leap could cross into another maximum's basin, so plain steps go first.
    stages = [(False, PLAIN_STEPS)] if trace.remaining_error > 1e-3 else []
    for accelerate, most in [*stages, (True, LEAPS)]:
        start, most = trace.iterates[-1].astype(float), min(most, algorithm.patience // 4)
        for further in run_em(stepper, start, None, accelerate, tolerance, most):
            trace = further
            yield None
    if trace.stop == "degenerate":
        return Limit(trace.iterates[-1], -math.inf)
    surest = max(latest(algorithm, trace), own, key=lambda limit: limit.bits)
    return (yield from algorithm.sharpened(surest, precision))


def accurate_bits(iterates: Numbers, limit: Limit, units: Floats) -> Floats:
    """−log₂ of each row's largest error; infinite where that is finer than the limit is known."""
    if iterates.dtype == object:
        errors = (iterates - limit.point).astype(float)
    else:
        # The limit as a sum of two floats, which holds twice the bits.
        head = limit.point.astype(float)
        errors = (iterates - head) - (limit.point - head).astype(float)
    with np.errstate(divide="ignore"):
        bits = -np.log2(abs(errors / units).max(axis=1))
    return np.where(bits > limit.bits, math.inf, bits)
