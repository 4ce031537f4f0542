"""A model in the statement notation with its data, as the EM loop and the studies see it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any, NoReturn, Self

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.driver import Stop
from engine.em.loop import quietly
from engine.errors import InputError
from engine.symbolic.numeric import latent, updates
from engine.symbolic.numeric.arithmetic import FLOAT64, Arithmetic
from engine.symbolic.numeric.latent import Completed, EStep, Sheet
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.numeric.program import Data
from engine.symbolic.numeric.simulating import simulated
from engine.symbolic.numeric.stability import NEUTRAL, on_boundary, spectral_radius

NO_OUTCOMES = "A model written as statements has no table of outcomes."


@dataclass(frozen=True, eq=False)
class StatementProgram(NumericModel):
    """`shown` says which update's sum each of the `statistics` is, and where it stands there.

    `entry_names` has the last probability of each vector too, and `entry_matrix` takes the free
    parameters and a 1 to those entries.
    """

    sheet: Sheet = field(default_factory=lambda: Sheet(*np.zeros((3, 0))))
    shown: tuple[tuple[int, int], ...] = ()
    entry_names: tuple[str, ...] = ()
    entry_matrix: Floats = field(default_factory=lambda: np.zeros((0, 1)))

    def entries(self, point: Floats) -> dict[str, float]:
        values = self.entry_matrix @ np.append(point, 1) + 0.0
        return dict(zip(self.entry_names, values.tolist(), strict=True))

    def problem(
        self, data: Data | None = None, arithmetic: Arithmetic = FLOAT64
    ) -> "StatementProblem":
        if arithmetic is not FLOAT64 or not (data is None or data is self.data):
            raise InputError("A model written as statements runs in float64, on its own data.")
        return StatementProblem(self)


@lru_cache(maxsize=16)
def _loaded(source: str) -> Any:
    names = vars(latent) | vars(updates) | {"falling_root": FLOAT64.falling_root}
    exec(compile(source, "<generated model>", "exec"), names)
    return SimpleNamespace(**names)


class StatementProblem(ModelProblem):
    """Its `log_likelihood` is what EM climbs, so it includes any prior."""

    @quietly
    def __init__(self, model: StatementProgram) -> None:
        self.model, self.data, self.arithmetic = model, model.data, FLOAT64
        self.formulas, self.sheet = _loaded(model.source), model.sheet
        self.expect = EStep(self.formulas.STRUCTURE, self.sheet, self.start)
        # The likelihood of a point and the step from it need the same E-step.
        self._remembered = lru_cache(3)(lambda key: self.expect(np.frombuffer(key)))

    def completed(self, point: Floats) -> Completed:
        return self._remembered(np.asarray(point, float).tobytes())

    def on(self, data: Data, arithmetic: Arithmetic | None = None) -> Self:
        return self

    def on_rows(self, rows: Any) -> "StatementProblem":
        """The model on some rows, which must be whole groups."""
        sheet = self.sheet
        groups = (
            None if sheet.groups is None else np.unique(sheet.groups[rows], return_inverse=True)[1]
        )
        return self._on_sheet(
            Sheet(sheet.low[:, rows], sheet.high[:, rows], sheet.weights[rows], groups)
        )

    @quietly
    def simulated(self, point: Floats, n: int, random: np.random.Generator) -> "StatementProblem":
        """The model on one new data set of about n rows, drawn at that point."""
        return self._on_sheet(simulated(self.formulas.STRUCTURE, self.sheet, point, n, random))

    def _on_sheet(self, part: Sheet) -> "StatementProblem":
        return StatementProblem(replace(self.model, sheet=part, data=Data(part.weights)))  # type: ignore[call-arg, arg-type]

    @cached_property
    def work(self) -> float:
        """The cost of a step, in units of about a microsecond."""
        structure, numerical = (
            self.formulas.STRUCTURE,
            sum(bool(u.slopes) for u in self.formulas.UPDATES),
        )
        with np.errstate(all="ignore"):
            batches = [batch for term in self.completed(self.start).batches for batch in term]
        each = sum(25 + 0.02 * np.size(batch[0]) for batch in batches)
        searched = structure.hidden in ("real", "positive", "unit")
        return (
            each * (1 + 6 * bool(numerical))
            + 400 * numerical
            + 600 * searched
            + 200 * bool(structure.chain)
        )

    @cached_property
    def _location(self) -> Bools:
        low, high = self.model.bounds
        return np.isinf(low) & np.isinf(high)

    @cached_property
    def units(self) -> Floats:
        """The change that shifts one row's complete log-density by about 1, or the start's size."""
        size = np.where(self.start != 0, abs(self.start), 1)
        natural = np.sqrt(self.data.size / abs(self.complete_information(self.start).diagonal()))
        natural = np.where((natural > 0) & (natural < np.inf), natural, size)
        return np.where(
            self._positive,
            np.minimum(size, 1),
            np.minimum(np.subtract(*self.model.bounds[::-1]), natural),
        )

    @quietly
    def _each(
        self, function: Callable[[Floats], Any], points: Floats, shape: tuple[int, ...]
    ) -> Any:
        rows = np.asarray(points, float).reshape(-1, points.shape[-1])
        valid = np.broadcast_to(self.is_valid(rows), len(rows))
        results = [
            function(row) if ok else np.full(shape, np.nan)
            for row, ok in zip(rows, valid, strict=True)
        ]
        return np.array(results, float).reshape(points.shape[:-1] + shape)[()]

    @quietly
    def room(self, points: Floats) -> Floats:
        rooms = self.formulas.ROOM(np.moveaxis(points, -1, 0))
        return np.stack(rooms, -1) if rooms else np.zeros((*points.shape[:-1], 0))

    def is_valid(self, points: Floats) -> Any:
        return (self.room(points) >= -2e-15).all(-1) & np.isfinite(points).all(-1)

    def stepped(self, point: Floats) -> tuple[Floats, list[Floats]]:
        return updates.maximise(self.formulas.UPDATES, self.completed(point), point)

    def update(self, point: Floats) -> Floats:
        return self._each(lambda one: self.stepped(one)[0], point, point.shape[-1:])

    def e_step(self, points: Floats) -> Floats:
        def sums(point: Floats) -> list[float]:
            used = self.stepped(point)[1]
            return [used[update][place] for update, place in self.model.shown]  # type: ignore[attr-defined]

        return self._each(sums, points, (len(self.model.statistics),))

    def log_likelihood(self, points: Floats) -> Any:
        return self._each(lambda point: self.completed(point).log_likelihood, points, ())

    @quietly
    def log_prior(self, point: Floats) -> float:
        structure = self.formulas.STRUCTURE
        return float(
            sum(structure.terms[k].density(point, None, None, None)[0] for k in structure.priors)
        )

    @quietly
    def q(self, points: Floats, current: Floats) -> Any:
        completed, terms = self.completed(current), self.formulas.STRUCTURE.terms
        parts = [(number, terms[number].density, [0]) for number, _, _ in self.formulas.SLOPES]
        return self._each(lambda point: updates.added_up(parts, 1, completed, point)[0], points, ())

    def _slopes(self, point: Floats) -> Floats:
        size = len(point)
        return updates.added_up(self.formulas.SLOPES, size + size**2, self.completed(point), point)

    def score(self, points: Floats) -> Floats:
        """By Fisher's identity, Q's gradient at the point that it was made for."""
        size = points.shape[-1]
        return self._each(lambda point: self._slopes(point)[:size], points, (size,))

    def complete_information(self, points: Floats) -> Floats:
        size = points.shape[-1]
        return self._each(
            lambda point: -self._slopes(point)[size:].reshape(size, size), points, (size, size)
        )

    def observed_information(self, points: Floats) -> Floats:
        """Minus the score's derivative, by central differences."""

        def information(point: Floats) -> Floats:
            steps = 1e-4 * abs(self.complete_information(point).diagonal() / self.data.size) ** -0.5
            low, high = self.model.bounds
            steps = np.fmin(
                np.where(steps < np.inf, steps, 1e-4), 1e-3 * np.minimum(point - low, high - point)
            )
            ahead, behind = point + np.diag(steps), point - np.diag(steps)
            slopes = (self.score(behind) - self.score(ahead)) / (ahead - behind).diagonal()[:, None]
            return (slopes + slopes.T) / 2

        return self._each(information, points, points.shape[-1:] * 2)

    def has_collapsed(self, points: Floats) -> Any:
        """Whether a density has shrunk onto the values that it holds."""
        return ~(
            self._each(lambda point: min(self.widths(point), default=(1, 0))[0], points, ()) > 1e-12
        )

    @quietly
    def widths(self, point: Floats) -> list[tuple[float, float]]:
        """For each density of seen values: its width over the column's spread, and its rows."""
        structure, found = self.formulas.STRUCTURE, []
        for term, batches in zip(structure.terms, self.completed(point).batches, strict=True):
            if term.shape and not term.whole and structure.variables[term.variable].role == "leaf":
                exact = [batch for batch in batches if batch[0].ndim == 2]
                if exact and (size := sum(batch[0].sum() for batch in exact)):
                    _, *given = exact[0]
                    spread = np.ptp(given[2]) or abs(given[2]).max() or 1
                    found.append((np.nanmedian(term.shape(point, *given)[3]) / spread, size))
        return found

    @quietly
    def guesses(self, random: np.random.Generator, count: int) -> Floats:
        """Nudged starts, and M-steps after sharing out the rows at random or by rank."""
        expect, points = self.expect, []
        columns = [
            v.column
            for v in expect.structure.variables
            if v.column is not None and v.role == "leaf"
        ]
        for turn in range(count):
            point = self.start + self.scale(self.start) * random.normal(0, 0.7, len(self.start))
            while not (self.room(point) > 0).all() and not np.allclose(point, self.start):
                point = (point + self.start) / 2
            if len(expect.outers) > 1 and turn % 3:
                ranks = random.random(expect.units)
                if turn % 3 == 1 and columns and expect.groups is None:
                    ranks = (
                        np.argsort(np.argsort(self.sheet.low[random.choice(columns)]))
                        / expect.units
                    )
                centres = random.random((len(expect.outers), 1))
                tilt = np.exp(-(((ranks - centres) / random.uniform(0.1, 0.3)) ** 2)) + 1e-3
                point = updates.maximise(
                    self.formulas.UPDATES, expect(self.start, tilt), self.start
                )[0]
            points.append(point)
        return np.reshape(points, (count, len(self.start)))

    @quietly
    def jacobian(self, point: Floats) -> Floats:
        """The EM map's derivative, by differences large enough to outlast any offset's rounding."""
        scale = self.scale(point)
        steps = np.diag(scale * np.cbrt(1e-15 * max(1, abs(point / scale).max())))
        ahead, behind = (
            np.where(self.is_valid(moved)[:, None], moved, point)
            for moved in (point + steps, point - steps)
        )
        return (self.update(ahead) - self.update(behind)).T / (ahead - behind).diagonal()

    @quietly
    def classify(self, point: Floats) -> Stop:
        if self.has_collapsed(point):
            return "degenerate"
        if spectral_radius(self.jacobian(point)) > 1 + math.sqrt(NEUTRAL):
            return "saddle"
        return "boundary" if on_boundary(self, point) else "converged"

    def _refuse(self, *_: Any) -> NoReturn:
        raise InputError(NO_OUTCOMES)

    expected_data = sample = _expect = _log_likelihood = _information = _refuse  # type: ignore[assignment]
