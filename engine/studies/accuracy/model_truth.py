"""A typed model at known parameters."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.information import inverse_information, standard_errors
from engine.em.limit import Limits, limits
from engine.em.loop import Runs, quietly
from engine.errors import InputError
from engine.numerals import counted, plain, read_number, significant
from engine.studies.accuracy.outcomes import Outcomes
from engine.studies.accuracy.plans import PlanError, reading
from engine.studies.accuracy.records import LARGEST_N, MOST_ITERATIONS, Outlook, Plan
from engine.studies.accuracy.relabelling import Relabelling, finding_relabelling
from engine.studies.accuracy.truth import Effort, Estimates, Truth
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.numeric.program import Data
from engine.work import Work

MOST_OUTCOMES = 2000
NOISE = 4 * np.finfo(float).eps
# A limit that is neared sublinearly is known to only half a float's digits.
NEAR_BOUNDARY = 1e-6
# A bound this many times that of complete data is rounding error on a flat likelihood.
FLAT = 1e5
CHEAP_WORK = 35.5


class ModelTruth(Truth):
    """`scale` is each parameter's natural unit. `preparing` gives it its `relabelling`."""

    relabelling: Relabelling

    def __init__(self, model: NumericModel, texts: Sequence[str]) -> None:
        self.model, self.texts, self.own_n = model, tuple(texts), float(model.data.size)
        self.fields = self.names = model.parameters
        self.point = point = read_point(model, texts)
        problem = model.exact()
        drawable = all(block.can_be_drawn(point) for block in problem.blocks)
        expected = problem.expected_data(point) if drawable else None
        if not (expected and expected.counts.size and abs(expected.size - 1) < 1e-3):
            message = f"The truth {named(model, point)} gives no distribution to draw from"
            raise PlanError(f"{message}; move it inside the valid range.", "truth")
        countable = (
            all(b.countable for b in problem.blocks) and len(expected.counts) <= MOST_OUTCOMES
        )
        cuts = np.cumsum([len(block.data.counts) for block in model.blocks[:-1]]).tolist()
        self.outcomes = Outcomes(expected, countable, problem.shares, cuts)
        self.scale = _scale(model, expected, point)
        self.identified = _identified(model, point) & ~_idle(model, expected, point, self.scale)
        # Counts cost the same at any n; values that are drawn one by one do not.
        sizes = (LARGEST_N, 5, LARGEST_N) if self.outcomes.countable else (100_000, 5, 1_000)
        self.effort = Effort(1, *sizes, *((10_000, 25) if is_cheap(model) else (1_000, 9)))
        self.most_sets = 100_000 if is_cheap(model) else 5_000

    def width(self, n: int) -> int:
        return int((self.outcomes.chances > 1e-4 / n).sum()) if self.outcomes.countable else n

    def is_enumerable(self, n: int) -> bool:
        return self.outcomes.likely_sets(n) <= self.most_sets

    def simulating(
        self, n: int, sets: int, iterations: int | None, random: np.random.Generator
    ) -> Work[Estimates]:
        data = self.model.exact().sample(self.point, n, random, sets)
        return self.fitting(data, iterations, intervals=True)

    def enumerating(self, n: int, iterations: int | None) -> Work[Estimates]:
        return self.fitting_all(*self.outcomes.every_set(n), iterations, intervals=True)

    def fitting_all(
        self, tallies: np.ndarray, weights: Floats, iterations: int | None, intervals: bool = False
    ) -> Work[Estimates]:
        """For any number of data sets, each a row of counts of the outcomes."""
        parts, most = [], self.batch_size(round(tallies[0].sum()))
        for at in range(0, len(tallies), most):
            data = self.outcomes.data(tallies[at : at + most])
            parts.append((yield from self.fitting(data, iterations, intervals)))
        return replace(Estimates.joined(parts), weights=weights)

    def fitting(
        self, data: Data, iterations: int | None, intervals: bool = False
    ) -> Work[Estimates]:
        """EM from the model's start on a batch. Standard errors are found only for `intervals`."""
        problem = self.model.problem(data)
        points = _starts(problem)
        if iterations is None:
            found = yield from limits(problem, points)
        else:
            runs = Runs(problem, points, persistent=True)
            yield from runs.plain(iterations)
            points = np.where(runs.degenerate[:, None], np.nan, runs.points)
            found = Limits(points, np.zeros(len(points), bool))
        sound = np.isfinite(found.points).all(-1) & ~problem.has_collapsed(found.points)
        points, swapped = self.relabelling.applied(np.where(sound[:, None], found.points, np.nan))
        deviations = np.full(points.shape, np.nan)
        if intervals:
            yield
            deviations = standard_errors(problem.observed_information(points))
            deviations[self._on_boundary(points)] = np.nan
        unsettled = found.unsettled & sound
        return Estimates(points - self.point, deviations, unsettled, swapped, np.ones(len(points)))

    def iterating(self, n: int, random: np.random.Generator) -> Work[Floats]:
        cheap = is_cheap(self.model)
        sets = int(np.clip((4000 if cheap else 500) // self.width(n), 4, 400))
        problem = self.model.problem(self.model.exact().sample(self.point, n, random, sets))
        steps = MOST_ITERATIONS if cheap else MOST_ITERATIONS // 4
        iterates, ends = yield from running(problem, 1e-4 / np.sqrt(n), steps)
        labelled = self.relabelling.applied(iterates.reshape(-1, len(self.point)))[0]
        return labelled.reshape(iterates.shape) - self.relabelling.applied(ends)[0]

    def converging(self, plan: Plan) -> Work[Floats]:
        iterates, end = yield from running(self.model.problem(), 1e-10, MOST_ITERATIONS)
        return abs(iterates - end).max((1, 2))

    def looking_ahead(self, iterations: int | None) -> Work[Outlook]:
        problem, ideal = self.model.problem(), self.outcomes.data(self.outcomes.chances[None])
        limit = unlimited = self.point + (yield from self.fitting(ideal, None)).errors[0]
        if iterations is not None:
            unlimited = self.point + (yield from self.fitting(ideal, iterations)).errors[0]
        deviations = standard_errors(problem.fisher_information(self.point))
        deviations[
            self._on_boundary(self.point) | ~self.identified | (deviations > FLAT * self.scale)
        ] = np.nan
        margins = margins_for(self.point, self.scale)
        found = Outlook(
            self.point,
            unlimited,
            limit,
            deviations,
            self.identified,
            margins,
            _is_stuck(self.model),
        )
        return replace(found, notes=(*self.origin, *self._notes(found, iterations)))

    def _notes(self, outlook: Outlook, iterations: int | None) -> list[str]:
        model, identified, notes = self.model, self.identified, []
        arrived = abs(outlook.unlimited - self.point) < 1e-3 * self.scale

        def listed(chosen: Bools) -> str:
            return ", ".join(np.array(self.names)[chosen])

        if not identified.all():
            luck = " Errors look small only because this start happens to lead to this truth."
            notes.append(
                f"The data cannot identify {listed(~identified)}: other values fit equally well, "
                "so the estimate depends on EM's start and more data do not help."
                f"{luck if arrived.all() else ''}"
            )
        if self._on_boundary(self.point):
            notes.append("The truth is on the boundary, where the Cramér–Rao bound does not apply.")
        elif (singular := np.isnan(outlook.deviations) & identified).any():
            notes.append(
                f"At this truth the data hold next to no information on {listed(singular)}, so "
                "there is no Cramér–Rao bound and the error falls more slowly than 1/√n, if at all."
            )
        if outlook.stuck:
            notes.append(
                f"EM never moves from its start, {named(model, model.problem().start)}, whatever "
                "the data. The errors shown are those of that start."
            )
        elif np.isnan(outlook.unlimited).any():
            notes.append("Even with endless data, the fit from this start degenerates.")
        elif (~arrived & identified).any():
            reaches = "goes from its start to" if iterations is None else "only gets as far as"
            steps = "" if iterations is None else f" in {counted(iterations, 'iteration')}"
            reached = named(model, outlook.unlimited)
            notes.append(f"Even with endless data, EM {reaches} {reached}{steps}.")
        for twin in self.relabelling.twins[:1]:
            notes.append(
                f"Swapped labels ({named(model, twin)}) fit equally well, so each estimate is "
                "given the labels nearest the truth."
            )
        for rival in self.relabelling.rivals[:1]:
            notes.append(
                f"{named(model, rival)} gives the same data as the truth; estimates that land "
                "there count as errors."
            )
        return notes

    @quietly
    def _on_boundary(self, points: Floats) -> Bools:
        problem = self.model.problem()
        own = problem.room(self.point)
        touching = problem.room(points) <= NEAR_BOUNDARY * own + NOISE * (own < NOISE)
        return np.asarray(touching.any(-1))


def preparing(model: NumericModel, texts: Sequence[str]) -> Work[ModelTruth]:
    """The truth that was typed, or a PlanError."""
    truth = ModelTruth(model, texts)
    yield
    known = truth.point, truth.scale, truth.outcomes, truth.identified.all()
    truth.relabelling = yield from finding_relabelling(model, *known)
    return truth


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


def is_cheap(model: NumericModel) -> bool:
    """Whether an EM step is a handful of arithmetic operations."""
    closed = all(each.method == "closed" for each in model.maximisations)
    return closed and model.problem().work <= CHEAP_WORK


def named(model: NumericModel, point: Floats) -> str:
    """With four digits beyond those that a large offset takes."""
    offsets = np.nan_to_num(abs(point) / model.problem().scale(point))
    trios = zip(model.parameters, point.tolist(), np.log10(offsets.clip(1, 1e12)), strict=True)
    return ", ".join(f"{name} = {plain(value, 4 + int(more))}" for name, value, more in trios)


def _starts(problem: ModelProblem) -> Floats:
    return np.tile(problem.start, (np.size(problem.data.size), 1))


def running(problem: ModelProblem, tolerance: float, steps: int) -> Work[tuple[Floats, Floats]]:
    """Plain EM's iterates (steps, sets, parameters) from the model's start, and their limits."""
    runs = Runs(problem, _starts(problem), tolerance)
    iterates = [runs.points]
    for _ in runs.plain(steps):
        iterates.append(runs.points)
        yield
    return np.array(iterates), (yield from limits(problem, runs.points, plain_steps=0)).points


def _is_stuck(model: NumericModel) -> bool:
    """Whether the start stays put on data that come from well inside the valid range."""
    problem, inside = model.exact(), np.array(model.inside, float)
    samples = problem.sample(inside, 20, np.random.default_rng(0), 16)
    batch = problem.on(samples)
    return bool((batch.update(_starts(batch)) == problem.start).all())


@quietly
def _scale(model: NumericModel, expected: Data, point: Floats) -> Floats:
    """The spread of an estimate from one complete observation, where it has one."""
    spread = model.problem(expected).complete_information(point).diagonal() ** -0.5
    low, high = model.bounds
    spread = np.minimum(spread, high - low)
    return np.where(np.isfinite(spread) & (spread > 0), spread, np.where(point, abs(point), 1))


def _identified(model: NumericModel, point: Floats) -> Bools:
    """Judged at points scattered near the truth, which may itself be a special one."""
    problem, inside = model.problem(), np.array(model.inside, float)
    random = np.random.default_rng(0)
    identified = np.zeros(len(point), bool)
    for jitter in (0.5, 0.3, 0.1, 0.01, 0):
        nearby = (0.9 * point + 0.1 * inside) * (1 + jitter * random.uniform(-1, 1, len(point)))
        if problem.is_valid(nearby):
            identified |= inverse_information(problem.fisher_information(nearby))[1]
        if identified.all():
            break
    return identified


def _idle(model: NumericModel, expected: Data, point: Floats, scale: Floats) -> Bools:
    """The parameters that have no effect at this truth, as the weight of equal components."""
    problem, steps = model.problem(expected), np.diag(scale / 10)
    height = problem.log_likelihood(point)
    drops = abs(problem.log_likelihood(point + np.array([steps, -steps])) - height)
    return np.asarray((drops <= 8 * NOISE * abs(height)).any(0))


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
