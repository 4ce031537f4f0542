"""A model written as statements, at known parameters. Its data sets are fitted one at a time."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Floats
from engine.em.information import standard_errors
from engine.em.limit import limits
from engine.em.loop import Runs
from engine.errors import InputError
from engine.studies.accuracy.model_truth import margins_for, read_point, running
from engine.studies.accuracy.plans import reading
from engine.studies.accuracy.records import Outlook, Plan
from engine.studies.accuracy.truth import SINGLE_RUNS, Effort, Estimates, Truth, stacked
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.statements import StatementProblem, StatementProgram
from engine.work import Work

LARGE_SAMPLE = 20_000
# A row costs about as much to fit as so many numbers of a table.
ROW_COST = 20
TOLERANCE = 1e-5
MOST_STEPS = 500
NOTE = "Each sample is fitted from the truth, unless the number of iterations is set."


class StatementTruth(Truth):
    def __init__(self, model: NumericModel, texts: Sequence[str]) -> None:
        assert isinstance(model, StatementProgram)
        self.model, self.texts, self.own_n = model, tuple(texts), float(model.data.size)
        self.fields = self.names = model.parameters
        self.point = read_point(model, texts)
        self.effort = Effort(2, 100_000, max(10, 5 * len(self.point)), 1000, 30, 5)

    def width(self, n: int) -> int:
        return ROW_COST * n

    def looking_ahead(self, iterations: int | None) -> Work[Outlook]:
        """From the observed information of one large sample, at its own estimate."""
        with reading("truth"):
            problem = self._drawn(LARGE_SAMPLE, np.random.default_rng(0))
        limit, _ = yield from self._fitting(problem, None)
        unlimited = self.point
        if iterations is not None:
            unlimited = self.point + (yield from self._fitting(problem, iterations))[0] - limit
        rows = float(problem.data.size)
        deviations = standard_errors(problem.observed_information(limit) / rows)
        margins = margins_for(self.point, np.fmin(deviations, problem.units))
        identified = np.ones(len(limit), bool)  # Where there is no bound, sampling will tell.
        return Outlook(
            self.point,
            unlimited,
            self.point,
            deviations,
            identified,
            margins,
            notes=(*self.origin, NOTE),
        )

    def simulating(
        self, n: int, sets: int, iterations: int | None, random: np.random.Generator
    ) -> Work[Estimates]:
        points, deviations = np.full((2, sets, len(self.point)), np.nan)
        unsettled, swapped = np.zeros((2, sets), bool)
        for index in range(sets):
            try:
                problem = self._drawn(n, random)
            except InputError:  # So small a sample can lack what the model needs.
                continue
            points[index], unsettled[index] = yield from self._fitting(problem, iterations)
            deviations[index] = standard_errors(problem.observed_information(points[index]))
        return Estimates(points - self.point, deviations, unsettled, swapped, np.ones(sets))

    def iterating(self, n: int, random: np.random.Generator) -> Work[Floats]:
        runs = []
        for _ in range(SINGLE_RUNS):
            problem = self._drawn(n, random)
            iterates, end = yield from running(problem, 1e-4 / np.sqrt(n), MOST_STEPS)
            runs.append((iterates - end)[:, 0])
        return stacked(runs)

    def converging(self, plan: Plan) -> Work[Floats]:
        iterates, end = yield from running(self.model.problem(), 1e-10, MOST_STEPS)
        return abs(iterates - end).max((1, 2))

    def _drawn(self, n: int, random: np.random.Generator) -> StatementProblem:
        return self.model.problem().simulated(self.point, n, random)

    def _fitting(
        self, problem: StatementProblem, iterations: int | None
    ) -> Work[tuple[Floats, bool]]:
        """The estimate, NaN if it degenerates, and whether EM was still creeping."""
        if iterations is None:
            found = yield from limits(problem, self.point[None], TOLERANCE, plain_steps=0, rounds=3)
            point, unsettled = found.points[0], bool(found.unsettled[0])
        else:
            runs = Runs(problem, problem.start[None], persistent=True)
            yield from runs.plain(iterations)
            point, unsettled = np.where(runs.degenerate, np.nan, runs.points[0]), False
        return np.where(problem.has_collapsed(point), np.nan, point), unsettled
