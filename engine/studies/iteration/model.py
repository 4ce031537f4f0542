"""A typed model as an algorithm."""

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any, Self, get_args

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.driver import STEP_LIMIT, Trace, run_em
from engine.em.limit import is_uphill, newton
from engine.em.problem import Numbers
from engine.errors import InputError
from engine.numerals import significant
from engine.studies.iteration.algorithm import (
    HIGH_BITS,
    LOG_POSTERIOR,
    SPARE_BITS,
    Algorithm,
    Limit,
    Precision,
    RunSettings,
    Stepper,
    Surfaces,
    around,
)
from engine.symbolic.numeric.arithmetic import (
    EXACT,
    FLOAT32,
    FLOAT64,
    Arithmetic,
    NotRationalError,
    precise,
)
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.problem import ModelProblem

# Numerator and denominator together; the length of a fraction can multiply at every step.
LONGEST_FRACTION_BITS = 128
MOST_FRACTION_STEPS = 1000
# An exact E-step raises fractions to the power of each value, and adds one a row.
MOST_EXACT_POWERS = 5000
# Rows times parameters for which a limit in high precision takes about a second.
MOST_POLISHED = 1500
# The same, for which a step in high precision takes a fifth of a second.
MOST_IN_HIGH_PRECISION = 5000
# Data count as far from zero beyond so many times their range.
FAR = 100
# A picture reaches this many standard errors of the complete data from the run's end.
ERRORS_SHOWN = 6
# Parameters this many times apart in size cannot share an axis.
UNLIKE = 20
NEWTON_STEPS = 60
NEWTON_BITS = 400


class ModelAlgorithm(Algorithm):
    step_limit = patience = STEP_LIMIT

    def __init__(self, model: NumericModel) -> None:
        self.model = model
        self.parameters, self.statistics = model.parameters, model.statistics
        self.offered = range(len(model.parameters))
        self.units = np.ones(len(self.offered))
        self._vectors = [name.partition("[")[0] * ("[" in name) for name in model.parameters]
        self.low, self.high = model.bounds
        rows = model.data.counts.size + model.data.censored_counts.size
        self._floats, self._size = model.problem(), rows * len(self.parameters)
        self.scales = self._floats.units
        self.axes = self._telling_axes()
        with np.errstate(all="ignore"):
            errors = self._floats.complete_information(self._floats.start).diagonal() ** -0.5
        self._spreads = np.where(errors > 0, ERRORS_SHOWN * errors, np.nan)
        self.cost = 5e-8 * rows if model.is_exact else 5e-7 * self._floats.work
        if model.has_prior:
            self.objective = LOG_POSTERIOR
        if model.is_exact:
            small = self._size <= MOST_IN_HIGH_PRECISION
            self.precisions = get_args(Precision) if small else ("float64", "float32")

    def stepper(self, precision: Precision) -> Stepper:
        problem = self.model.problem(arithmetic=_arithmetic(precision))
        return _Underflowing(problem) if problem.arithmetic.dtype == object else problem

    def start(self, settings: RunSettings) -> Numbers:
        exact = list(self.exact_start(settings).values())
        if settings.moved:
            self._check(exact)
        return _arithmetic(settings.precision).array(exact)

    def tracing(self, settings: RunSettings, most_steps: int) -> Iterator[Trace]:
        """Data far from zero are centred, or their offset would use up the digits of floats."""
        start = self.start(settings)
        centred = _centred(self.model, start) if settings.precision == "float64" else None
        if centred is None:
            return super().tracing(settings, most_steps)
        problem, shift = centred
        goal = settings.steps, settings.accelerate, settings.tolerance, most_steps
        traces = run_em(problem, start - shift, *goal)
        return (replace(trace, iterates=trace.iterates + shift) for trace in traces)

    def log_likelihoods(self, trace: Trace) -> Floats:
        """What the run climbed, without any prior."""
        if not self.model.has_prior:
            return trace.log_likelihoods
        return trace.log_likelihoods - list(map(self._floats.log_prior, trace.iterates))

    def fractions(self, settings: RunSettings) -> list[tuple[Fraction, ...]]:
        rows: list[tuple[Fraction, ...]] = []
        if not self.model.rational or np.abs(self.model.data.values).sum() > MOST_EXACT_POWERS:
            return rows
        problem = self.model.exact(arithmetic=EXACT)
        point = EXACT.array(list(self.exact_start(settings).values()))
        most = 1 if settings.accelerate else MOST_FRACTION_STEPS
        try:
            while len(rows) < most and all(map(is_short, point)):
                counts = problem.e_step(point)
                rows.append((*point, *counts))
                point = problem.m_step(counts, point)
        except NotRationalError:
            pass  # The steps from here on are irrational, and the table shows them as decimals.
        return rows

    def sharpened(self, limit: Limit, precision: Precision) -> Generator[None, None, Limit]:
        in_floats = precision in ("float32", "float64")
        if not self.model.is_exact or (in_floats and self._size > MOST_POLISHED):
            return limit
        problem = self.model.problem(arithmetic=precise(NEWTON_BITS))
        rough, bits = problem.arithmetic.array([limit.point]), 90 if in_floats else HIGH_BITS + 20
        found = yield from newton(problem, rough, 2.0**-bits, NEWTON_STEPS)
        error = max(found.errors[0], 2.0**-bits) * problem.scale(found.points).max()
        sharp = Limit(found.points[0], -math.log2(error) - SPARE_BITS)
        # From far off, Newton's method may find a fixed point that EM has already climbed past.
        climbed = sharp.bits > limit.bits and is_uphill(problem, rough, found.points, 1e-12)[0]
        return sharp if climbed else limit

    def reach(self, point: Floats) -> Floats:
        width = self.high - self.low
        rough = np.where(np.isfinite(width), width / 7, np.where(point == 0, 1, abs(point) / 2))
        # A location's size says nothing, since it depends on where the data's zero is.
        free = np.isinf(self.low) & np.isinf(self.high) & np.isfinite(self._spreads)
        return np.where(free, self._spreads, np.fmin(rough, self._spreads))

    def surfaces(self, current: Floats) -> Surfaces:
        floats = self._floats
        return lambda points: (floats.log_likelihood(points), floats.lower_bound(points, current))

    def heights(self, near: Floats) -> Callable[[Floats], Floats]:
        return self._floats.log_likelihood

    def siblings(self, index: int) -> tuple[str, dict[int, str]]:
        """The other entries of its vector or matrix; for a lone number, others of like size."""
        vectors, sizes = self._vectors, np.maximum(abs(self._floats.start), self.scales)
        alike = (sizes < UNLIKE * sizes[index]) & (sizes[index] < UNLIKE * sizes)
        members = [
            each
            for each in self.offered
            if vectors[each] == vectors[index] and (vectors[index] or alike[each])
        ]
        names = {each: self.parameters[each] for each in around(members, index)}
        return (vectors[index] or "Value") if len(names) > 1 else names[index], names

    def exact_start(self, settings: RunSettings) -> dict[int, Fraction]:
        return dict(enumerate(self.model.start)) | settings.moved

    def _telling_axes(self) -> tuple[int, ...]:
        """The first two entries of a vector, if possible of one that is not of probabilities."""
        vectors = self._vectors
        pairs = [i for i in self.offered[1:] if vectors[i] and vectors[i] == vectors[i - 1]]
        second = min(pairs, key=lambda i: np.isfinite(self.high[i]), default=1)
        return tuple(self.offered[second - 1 : second + 1])

    def _check(self, start: list[Fraction]) -> None:
        model = self.model
        for name, value, low, high in zip(
            model.parameters, start, model.low, model.high, strict=True
        ):
            if low is not None and value < low:
                raise InputError(f"The start of {name} must be at least {significant(float(low))}.")
            if high is not None and value > high:
                raise InputError(f"The start of {name} must be at most {significant(float(high))}.")
        point = FLOAT64.array(start)
        if not self._floats.is_valid(point):
            raise InputError("That start is outside the valid range: a probability is negative.")
        if not np.isfinite(self._floats.log_likelihood(point)):
            raise InputError("At that start the data are impossible. Move it off the boundary.")


class _Underflowing:
    """High precision with float64's range, or a collapsing component's exponents would explode."""

    def __init__(self, problem: ModelProblem) -> None:
        self._problem = problem
        self.log_likelihood, self.e_step = problem.log_likelihood, problem.e_step
        self.is_valid, self.classify = problem.is_valid, problem.classify
        self.scale = problem.scale

    def select(self, runs: Bools) -> Self:
        return self

    def update(self, point: Numbers) -> Numbers:
        following = self._problem.update(point)
        following[following.astype(float) == 0] = self._problem.arithmetic.number(0)
        return following


def _centred(model: NumericModel, start: Floats) -> tuple[ModelProblem, Floats] | None:
    """The problem on centred data, and how far that shifts each parameter.

    None if the data are near zero, or if the model does not simply move with them.
    """
    data, (low, high) = model.data, model.bounds
    values, located = np.concatenate([data.values, data.censored]), list(model.locations)
    if not (located and values.size and 0 < FAR * np.ptp(values) < abs(values).min()):
        return None
    problem, centre, shift = model.problem(), np.median(values), np.zeros(len(start))
    shift[located] = centre
    centred = model.problem(
        replace(data, values=data.values - centre, censored=data.censored - centre)
    )
    points = np.stack([start, following := problem.update(start), problem.update(following)])
    same = np.allclose(centred.log_likelihood(points - shift), problem.log_likelihood(points), 1e-9)
    return (centred, shift) if same and np.isinf([low[located], high[located]]).all() else None


def _arithmetic(precision: Precision) -> Arithmetic:
    return {"float64": FLOAT64, "float32": FLOAT32}.get(precision) or precise(HIGH_BITS)


def is_short(value: Any) -> bool:
    """Whether this is a fraction that is worth writing out."""
    if not isinstance(value, Fraction | int):
        return False
    return value.numerator.bit_length() + value.denominator.bit_length() <= LONGEST_FRACTION_BITS
