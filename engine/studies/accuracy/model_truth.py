"""A model of exact blocks at known parameters: outcomes can be listed, and data sets batched."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.information import inverse_information, standard_errors
from engine.em.limit import Limits, limits
from engine.em.loop import quietly
from engine.numerals import counted, percent
from engine.studies.accuracy.outcomes import Outcomes
from engine.studies.accuracy.plans import PlanError
from engine.studies.accuracy.records import LARGEST_N, MOST_ITERATIONS, Outlook
from engine.studies.accuracy.relabelling import Relabelling, finding_relabelling
from engine.studies.accuracy.truth import Effort, Estimates
from engine.studies.accuracy.typed_truth import (
    NOISE,
    TypedTruth,
    margins_for,
    named,
    starts,
)
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.numeric.program import Data
from engine.work import Work

MOST_OUTCOMES = 2000
# A bound this many times that of complete data is rounding error on a flat likelihood.
FLAT = 1e5
CHEAP_WORK = 35.5


class ModelTruth(TypedTruth):
    """`scale` is each parameter's natural unit. `preparing` gives it its `relabelling`."""

    relabelling: Relabelling
    most_steps = MOST_ITERATIONS

    def __init__(self, model: NumericModel, texts: Sequence[str]) -> None:
        super().__init__(model, texts)
        point, problem = self.point, model.exact()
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
        """EM from the model's start on a batch."""
        return self.estimating(self.model.problem(data), iterations, intervals)

    def _iterated(self, n: int) -> tuple[int, int]:
        cheap = is_cheap(self.model)
        sets = int(np.clip((4000 if cheap else 500) // self.width(n), 4, 400))
        return sets, MOST_ITERATIONS if cheap else MOST_ITERATIONS // 4

    def _batches(self, sets: int) -> list[int]:
        return [sets]

    def _drawn(self, n: int, sets: int, random: np.random.Generator) -> ModelProblem:
        return self.model.problem(self.model.exact().sample(self.point, n, random, sets))

    def _limits(self, problem: ModelProblem) -> Work[Limits]:
        return limits(problem, starts(problem))

    def _labelled(self, points: Floats) -> tuple[Floats, Bools]:
        return self.relabelling.applied(points)

    def looking_ahead(self, iterations: int | None) -> Work[Outlook]:
        problem, ideal = self.model.problem(), self.outcomes.data(self.outcomes.chances[None])
        limit = unlimited = self.point + (yield from self.fitting(ideal, None)).errors[0]
        if iterations is not None:
            unlimited = self.point + (yield from self.fitting(ideal, iterations)).errors[0]
        deviations = standard_errors(problem.fisher_information(self.point))
        deviations[
            self._on_boundary(problem, self.point)
            | ~self.identified
            | (deviations > FLAT * self.scale)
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

        if len(shares := self.outcomes.shares) > 1:
            parts = ", ".join(map(percent, shares.tolist()))
            notes.append(f"n is the total of the samples, which keep their shares of it: {parts}.")
        if any(block.is_truncated for block in model.blocks):
            notes.append("n counts only the objects that are seen.")
        if not identified.all():
            luck = " Errors look small only because this start happens to lead to this truth."
            notes.append(
                f"The data cannot identify {listed(~identified)}: other values fit equally well, "
                "so the estimate depends on EM's start and more data do not help."
                f"{luck if arrived.all() else ''}"
            )
        if self._on_boundary(model.problem(), self.point):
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


def preparing(model: NumericModel, texts: Sequence[str]) -> Work[TypedTruth]:
    """The truth that was typed, or a PlanError."""
    if not model.is_exact:
        return TypedTruth(model, texts)
    truth = ModelTruth(model, texts)
    yield
    known = truth.point, truth.scale, truth.outcomes, truth.identified.all()
    truth.relabelling = yield from finding_relabelling(model, *known)
    return truth


def is_cheap(model: NumericModel) -> bool:
    """Whether an EM step is a handful of arithmetic operations."""
    closed = all(each.method == "closed" for each in model.maximisations)
    return closed and model.problem().work <= CHEAP_WORK


def _is_stuck(model: NumericModel) -> bool:
    """Whether the start stays put on data that come from well inside the valid range."""
    problem, inside = model.exact(), np.array(model.inside, float)
    samples = problem.sample(inside, 20, np.random.default_rng(0), 16)
    batch = problem.on(samples)
    return bool((batch.update(starts(batch)) == problem.start).all())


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
