"""Any typed model at known parameters. `model_truth` adds what exact blocks allow."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.information import standard_errors
from engine.em.limit import Limits, limits
from engine.em.loop import Runs, quietly
from engine.errors import InputError
from engine.numerals import plain, read_number, significant
from engine.studies.accuracy.plans import PlanError, reading
from engine.studies.accuracy.records import Outlook, Plan
from engine.studies.accuracy.truth import SINGLE_RUNS, Effort, Estimates, Truth, stacked
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.numeric.statements import StatementProblem
from engine.work import Work

NOISE = 4 * np.finfo(float).eps
# A limit that is neared sublinearly is known to only half a float's digits.
NEAR_BOUNDARY = 1e-6
LARGE_SAMPLE = 20_000
# A row that is fitted by itself costs about as much as so many numbers of a batch.
ROW_COST = 20
TOLERANCE = 1e-5
NOTE = "Each sample is fitted from the truth, unless the number of iterations is set."


class TypedTruth(Truth):
    """`most_steps` of plain EM are followed on the model's own data."""

    most_steps = 500

    def __init__(self, model: NumericModel, texts: Sequence[str]) -> None:
        self.model, self.texts, self.own_n = model, tuple(texts), float(model.data.size)
        self.fields = self.names = model.parameters
        self.point = read_point(model, texts)
        # Where a row hides much, as with two integrals, the samples are smaller.
        problem = model.problem()
        self._row_work = problem.row_work if isinstance(problem, StatementProblem) else 0.0
        most, fewest = self._affordable(100_000, 2e6), max(10, 5 * len(self.point))
        self.effort = Effort(2, most, fewest, self._affordable(1000, 1e4), 30, 5)

    def _affordable(self, rows: int, work: float) -> int:
        """So many rows, or as many as a step can take in so many microseconds."""
        return max(200, int(float(plain(min(rows, work / max(self._row_work, 1e-9)), 1))))

    def width(self, n: int) -> int:
        return round(ROW_COST * max(self._row_work, 1)) * n

    def looking_ahead(self, iterations: int | None) -> Work[Outlook]:
        """From the observed information of one large sample, at its own estimate."""
        with reading("truth"):
            problem = self._drawn(self._affordable(LARGE_SAMPLE, 3e4), 1, np.random.default_rng(0))
        (error,) = (yield from self.estimating(problem, None)).errors
        unlimited = self.point
        if iterations is not None:
            unlimited = (
                unlimited + (yield from self.estimating(problem, iterations)).errors[0] - error
            )
        information = problem.observed_information(self.point + error) / problem.data.size
        deviations = standard_errors(information)
        margins = margins_for(self.point, np.fmin(deviations, problem.units))
        identified = np.ones(len(error), bool)  # Where there is no bound, sampling will tell.
        found = self.point, unlimited, self.point, deviations, identified, margins
        return Outlook(*found, notes=(*self.origin, NOTE))

    def simulating(
        self, n: int, sets: int, iterations: int | None, random: np.random.Generator
    ) -> Work[Estimates]:
        parts = []
        for size in self._batches(sets):
            try:
                problem = self._drawn(n, size, random)
                parts.append((yield from self.estimating(problem, iterations, intervals=True)))
            except InputError:  # So small a sample can lack what the model needs.
                lost, no = np.full((size, len(self.point)), np.nan), np.zeros(size, bool)
                parts.append(Estimates(lost, lost, no, no, np.ones(size)))
        return Estimates.joined(parts)

    def estimating(
        self, problem: ModelProblem, iterations: int | None, intervals: bool = False
    ) -> Work[Estimates]:
        """EM on each of the problem's data sets. Standard errors are found only for `intervals`."""
        if iterations is None:
            found = yield from self._limits(problem)
        else:
            runs = Runs(problem, starts(problem), persistent=True)
            yield from runs.plain(iterations)
            points = np.where(runs.degenerate[:, None], np.nan, runs.points)
            found = Limits(points, np.zeros(len(points), bool))
        sound = np.isfinite(found.points).all(-1) & ~problem.has_collapsed(found.points)
        points, swapped = self._labelled(np.where(sound[:, None], found.points, np.nan))
        deviations = np.full(points.shape, np.nan)
        if intervals:
            yield
            deviations = standard_errors(problem.observed_information(points))
            deviations[self._on_boundary(problem, points)] = np.nan
        unsettled = found.unsettled & sound
        return Estimates(points - self.point, deviations, unsettled, swapped, np.ones(len(points)))

    def iterating(self, n: int, random: np.random.Generator) -> Work[Floats]:
        sets, steps = self._iterated(n)
        errors = []
        for size in self._batches(sets):
            problem = self._drawn(n, size, random)
            iterates, ends = yield from _running(problem, 1e-4 / np.sqrt(n), steps)
            labelled = self._labelled(iterates.reshape(-1, len(self.point)))[0]
            errors += list(
                (labelled.reshape(iterates.shape) - self._labelled(ends)[0]).swapaxes(0, 1)
            )
        return stacked(errors)

    def converging(self, plan: Plan) -> Work[Floats]:
        iterates, end = yield from _running(self.model.problem(), 1e-10, self.most_steps)
        return abs(iterates - end).max((1, 2))

    def _iterated(self, n: int) -> tuple[int, int]:
        """How many data sets of size n, and how many steps on each, show the iteration error."""
        return SINGLE_RUNS, self.most_steps

    def _batches(self, sets: int) -> list[int]:
        """How many of so many data sets each problem holds."""
        return [1] * sets

    def _drawn(self, n: int, sets: int, random: np.random.Generator) -> ModelProblem:
        return self.model.problem().simulated(self.point, n, random)

    def _limits(self, problem: ModelProblem) -> Work[Limits]:
        return limits(problem, self.point[None], TOLERANCE, plain_steps=0, rounds=3)

    def _labelled(self, points: Floats) -> tuple[Floats, Bools]:
        """Each point under the truth's labels, and whether that changed it."""
        return points, np.zeros(len(points), bool)

    @quietly
    def _on_boundary(self, problem: ModelProblem, points: Floats) -> Bools:
        own = problem.room(self.point)
        touching = problem.room(points) <= NEAR_BOUNDARY * own + NOISE * (own < NOISE)
        return np.asarray(touching.any(-1))


def read_point(model: NumericModel, texts: Sequence[str]) -> Floats:
    point = np.array(read_truth(model, texts), float)
    if not model.problem().is_valid(point):
        message = f"The truth {named(model, point)} is outside the valid range: together these"
        raise PlanError(f"{message} values make a probability or a weight negative.", "truth")
    return point


def read_truth(model: NumericModel, texts: Sequence[str]) -> tuple[Fraction, ...]:
    values = []
    ranges = zip(model.parameters, texts, model.low, model.high, strict=True)
    for index, (name, text, low, high) in enumerate(ranges):
        with reading("truth", index):
            values.append(value := read_number(text, f"The true {name}"))
            if (low is not None and value < low) or (high is not None and value > high):
                least, most = (significant(ends[index]) for ends in model.bounds)
                message = f"The true {name} = {text.strip()} is outside its valid range"
                raise InputError(f"{message}, {least} to {most}.")
    return tuple(values)


def margins_for(point: Floats, scale: Floats) -> Floats:
    """0.05 for a parameter near 1, and the same digit in other magnitudes."""
    powers = np.floor(np.log10(np.maximum(abs(point), scale / 4))).astype(int)
    return np.array([float(f"5e{power - 1 - (power >= 0)}") for power in powers])


def named(model: NumericModel, point: Floats) -> str:
    """With four digits beyond those that a large offset takes."""
    offsets = np.nan_to_num(abs(point) / model.problem().scale(point))
    trios = zip(model.parameters, point.tolist(), np.log10(offsets.clip(1, 1e12)), strict=True)
    return ", ".join(f"{name} = {plain(value, 4 + int(more))}" for name, value, more in trios)


def starts(problem: ModelProblem) -> Floats:
    return np.tile(problem.start, (np.size(problem.data.size), 1))


def _running(problem: ModelProblem, tolerance: float, steps: int) -> Work[tuple[Floats, Floats]]:
    """Plain EM's iterates (steps, sets, parameters) from the model's start, and their limits."""
    runs = Runs(problem, starts(problem), tolerance)
    iterates = [runs.points]
    for _ in runs.plain(steps):
        iterates.append(runs.points)
        yield
    return np.array(iterates), (yield from limits(problem, runs.points, plain_steps=0)).points


def as_typed(model: NumericModel, point: Sequence[float]) -> tuple[str, ...]:
    """Four significant digits, or as many more as it takes to stay valid and as likely."""
    problem = model.problem()
    least = problem.log_likelihood(np.array(point)) - 1e-3 - 1e-6 * model.data.size
    for digits in range(4, 18):
        texts = tuple(plain(float(value), digits) for value in point)
        with suppress(PlanError):
            if not problem.log_likelihood(read_point(model, texts)) < least:
                return texts
    # Only a fraction can stand exactly on a bound such as 1/3.
    return tuple(str(Fraction(value).limit_denominator(10**6)) for value in point)
