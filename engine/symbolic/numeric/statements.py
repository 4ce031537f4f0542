"""A model in the statement notation with its data, as the EM loop and the studies see it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from engine.arrays import Bools, Floats
from engine.em.driver import Stop
from engine.em.information import inverse_information
from engine.em.loop import quietly
from engine.errors import InputError
from engine.symbolic.numeric import latent, posteriors, sheets, simulating, updates
from engine.symbolic.numeric.arithmetic import FLOAT64, Arithmetic
from engine.symbolic.numeric.conditional import ROUGH_RULES, RULES
from engine.symbolic.numeric.expectation import EStep
from engine.symbolic.numeric.latent import Completed, Sheet
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.posteriors import RowPosteriors
from engine.symbolic.numeric.problem import ModelProblem
from engine.symbolic.numeric.program import Data
from engine.symbolic.numeric.sheets import Truncation
from engine.symbolic.numeric.stability import NEUTRAL, on_boundary, spectral_radius
from engine.symbolic.numeric.starting import tilts

# Points are worked on together while their arrays hold no more than this.
LARGEST_BATCH = 2**16
SEARCHED_ROWS = 1500
FEW_ROWS = 10
# A step is quick if it takes no more microseconds than this.
QUICK_WORK = 2000
REMEMBERED_HEIGHTS = 2000


@dataclass(frozen=True, eq=False)
class StatementProgram(NumericModel):
    """`shown` says which update's sum each of the `statistics` is, and where it stands there.

    `entry_names` has the last probability of each vector too, and `entry_matrix` takes the free
    parameters and a 1 to those entries. It `maximises_at_once` if no step is conditional.
    """

    sheet: Sheet = field(default_factory=lambda: Sheet(*np.zeros((3, 0))))
    truncation: Truncation = field(default_factory=Truncation)
    maximises_at_once: bool = True
    shown: tuple[tuple[int, int], ...] = ()
    entry_names: tuple[str, ...] = ()
    entry_matrix: Floats = field(default_factory=lambda: np.zeros((0, 1)))

    @quietly
    def entries(self, point: Floats) -> dict[str, float]:
        values = updates.times(self.entry_matrix, np.append(point, 1)).sum(1) + 0.0
        return dict(zip(self.entry_names, values.tolist(), strict=True))

    def problem(
        self, data: Data | None = None, arithmetic: Arithmetic = FLOAT64
    ) -> "StatementProblem":
        if arithmetic is not FLOAT64 or not (data is None or data is self.data):
            raise InputError("A model written as statements runs in float64, on its own data.")
        return StatementProblem(self)


@lru_cache(maxsize=16)
def _loaded(source: str) -> Any:
    names = vars(latent) | vars(updates)
    exec(compile(source, "<generated model>", "exec"), names)
    return SimpleNamespace(**names)


class StatementProblem(RowPosteriors, ModelProblem):
    """Its `log_likelihood` is what EM climbs, so it includes any prior.

    `sheet` has the table's rows, and `fitted` the same with equal ones merged. A `rough` problem
    has quicker quadratures, which are good enough to search with.
    """

    @quietly
    def __init__(self, model: StatementProgram, rough: bool = False) -> None:
        self.model: StatementProgram = model
        self.data, self.arithmetic = model.data, FLOAT64
        self.formulas, self.sheet = _loaded(model.source), model.sheet
        self.structure, self.truncation = self.formulas.STRUCTURE, model.truncation
        self.fitted = self.seen = sheets.seen_rows(self.sheet)
        if self.structure.chain is None:
            self.fitted = sheets.merged(self.seen)
        fitted = sheets.with_unseen(self.fitted, self.truncation)
        rules = ROUGH_RULES if rough else RULES
        self._e_step = EStep(self.structure, fitted, self.start, rules=rules)
        # The likelihood of a point and the step from it need the same E-step.
        self._last: tuple[bytes, Completed] | None = None
        self._heights: dict[bytes, float] = {}
        self._information: tuple[Any, Floats] = None, np.zeros(0)

    def _completed(self, points: Floats) -> Completed:
        key, last = points.tobytes(), self._last
        if last is None or last[0] != key:
            self._last = last = key, self._e_step(points)
            if len(self._heights) > REMEMBERED_HEIGHTS:
                self._heights = {}
            self._heights.update(zip(map(bytes, points), last[1].log_likelihood, strict=True))
        return last[1]

    def _on_rows(self, rows: Sheet, rough: bool = False) -> "StatementProblem":
        sheet = sheets.with_unseen(rows, self.truncation)
        return StatementProblem(replace(self.model, sheet=sheet, data=Data(rows.weights)), rough)

    @cached_property
    def smaller(self) -> "StatementProblem":
        """For a search: a rough problem, on part of the rows if they are many."""
        sheet = sheets.thinned(self.fitted, SEARCHED_ROWS, self.structure.chain is not None)
        same = sheet is self.fitted and not self._quadratures
        return self if same else self._on_rows(sheet, rough=True)

    @quietly
    def simulated(self, point: Floats, n: int, random: np.random.Generator) -> "StatementProblem":
        """The model on one new data set of about n rows, drawn at that point."""
        given = self.structure, self.seen, self.truncation
        return self._on_rows(simulating.simulated(*given, point, n, random))

    @cached_property
    def _quadratures(self) -> int:
        return sum(stage.method == "quadrature" for stage in self.structure.stages)

    @cached_property
    @quietly
    def _sizes(self) -> list[int]:
        """Of each batch of the completed data, for one point."""
        batches = self._completed(self.start[None]).completion.batches
        return [batch.weights.size for own in batches for batch in own]

    @cached_property
    def _batch_size(self) -> int:
        return max(1, LARGEST_BATCH // max(*self._sizes, sum(self._sizes) // 16, 1))

    @cached_property
    def _costs(self) -> tuple[float, float]:
        """In about microseconds: of the calls that a batch makes, and of each point's arrays."""
        own, integrals, size = self.formulas.UPDATES, self._quadratures, sum(self._sizes)
        climbs = [update for update in own if update.method == "numerical"]
        by_row = sum(len(update.unknowns) + 1 for update in climbs if not update.solve)
        vague = sum(part.low.shape[1] for part in self._e_step.layout.vague if part)
        calls = 40 * (len(self._sizes) + len(own)) + 120 * 5**integrals
        calls += 400 * (len(climbs) + (self.structure.chain is not None))
        calls += 300 * len(self.structure.configurations) * bool(vague)
        each = size * (0.012 + 0.02 * (by_row + integrals) + 0.03 * bool(vague))
        return calls, each + 0.3 * vague * 50**integrals

    def work_for(self, count: int) -> float:
        """The cost of a step from so many points."""
        calls, each = self._costs
        return calls * math.ceil(count / self._batch_size) + each * count

    @property
    def row_work(self) -> float:
        """What each row adds to a step."""
        return self._costs[1] / len(self.fitted.weights)

    @cached_property
    def work(self) -> float:
        return self.work_for(1)

    @property
    def has_classes(self) -> bool:
        """Whether some row leaves a finite variable open, as a mixture does."""
        return self._e_step.layout.finest_class >= 0

    @cached_property
    def _location(self) -> Bools:
        low, high = self.model.bounds
        return np.isinf(low) & np.isinf(high)

    @cached_property
    @quietly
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
    def _each(self, function: Callable[[Floats], Any], points: Floats, *shape: int) -> Any:
        """A function of a few valid points at a time, for any array of points."""
        rows = np.array(points, float).reshape(-1, points.shape[-1])
        results, valid = np.full((len(rows), *shape), np.nan), np.flatnonzero(self.is_valid(rows))
        size = self._batch_size if len(valid) > 1 else 1
        for first in range(0, len(valid), size):
            chosen = valid[first : first + size]
            results[chosen] = function(rows[chosen])
        return results.reshape(points.shape[:-1] + shape)[()]

    @quietly
    def room(self, points: Floats) -> Floats:
        rooms = self.formulas.ROOM(points.T)
        return np.array(rooms).T if rooms else np.zeros((*points.shape[:-1], 0))

    def is_valid(self, points: Floats) -> Any:
        return (self.room(points) >= -2e-15).all(-1) & np.isfinite(points).all(-1)

    def _stepped(self, points: Floats) -> tuple[Floats, list[Floats]]:
        return updates.maximise(self.formulas.UPDATES, self._completed(points), points)

    @quietly
    def stepped(self, point: Floats) -> tuple[Floats, list[Floats]]:
        """The next point, and the sums that each update used."""
        following, used = self._stepped(np.array([point], float))
        return following[0], [sums[:, 0] for sums in used]

    def update(self, point: Floats) -> Floats:
        return self._each(lambda some: self._stepped(some)[0], point, point.shape[-1])

    def e_step(self, points: Floats) -> Floats:
        def sums(some: Floats) -> Floats:
            used = self._stepped(some)[1]
            shown = [used[update][place] for update, place in self.model.shown]
            return np.reshape(shown, (len(shown), len(some))).T

        return self._each(sums, points, len(self.model.statistics))

    def log_likelihood(self, points: Floats) -> Any:
        def heights(some: Floats) -> Any:
            known = list(map(self._heights.get, map(bytes, some)))
            return self._completed(some).log_likelihood if None in known else known

        return self._each(heights, points)

    @quietly
    def log_prior(self, point: Floats) -> float:
        terms = (self.structure.terms[number] for number in self.structure.priors)
        return float(sum(term.density(point, None, None, None)[0] for term in terms))

    @quietly
    def q(self, points: Floats, current: Floats) -> Any:
        terms, now = self.structure.terms, np.asarray(current, float)
        parts = [(number, terms[number].density, [0]) for number, _, _ in self.formulas.GRADIENT]

        def heights(some: Floats) -> Floats:
            completed = self._completed(np.tile(now, (len(some), 1)))
            return updates.added_up(parts, 1, completed, some.T[..., None])[0]

        return self._each(heights, points)

    def _slopes(self, parts: updates.Parts, size: int, points: Floats) -> Floats:
        """Derivatives of Q, each at the point that Q was made for."""

        def sums(some: Floats) -> Floats:
            return updates.added_up(parts, size, self._completed(some), some.T[..., None]).T

        return self._each(sums, points, size)

    def score(self, points: Floats) -> Floats:
        """By Fisher's identity."""
        return self._slopes(self.formulas.GRADIENT, points.shape[-1], points)

    def complete_information(self, points: Floats) -> Floats:
        size = math.comb(points.shape[-1] + 1, 2)
        return -updates.symmetric(self._slopes(self.formulas.HESSIAN, size, points))

    def observed_information(self, points: Floats) -> Floats:
        """Minus the score's derivative, by central differences."""
        key = points.shape, points.tobytes()
        if (known := self._information)[0] != key:
            self._information = known = key, self.differenced_information(points, -1)
        return known[1].copy()

    @quietly
    def differenced_information(
        self, points: Floats, behind: float, axes: Floats | None = None
    ) -> Floats:
        """With `behind` 0 the differences are one-sided, which is rougher and twice as quick.

        It is along the rows of `axes`, if they are given.
        """

        # On a wall one parameter's entries are infinite, and a product would spread that.
        def along(rows: Floats) -> Floats:
            return rows if axes is None else rows @ axes.T

        ways = np.eye(points.shape[-1]) if axes is None else axes
        curvature = along(along(self.complete_information(points)).mT).diagonal(0, -2, -1)
        steps, centre = 3e-5 * abs(curvature / self.data.size) ** -0.5, points[..., None, :]
        steps = np.where(steps < np.inf, steps, 1e-4)[..., None]
        # No step may use up more than a thousandth of the way to a wall.
        used = abs(self.room(centre + steps * ways) / self.room(centre) - 1)
        offsets = ways * steps / np.fmax.reduce(1000 * used, -1, initial=1, keepdims=True)
        first, last = centre + behind * offsets, centre + offsets
        if behind:
            slopes = np.subtract(*self.score(np.array([first, last])))
        else:
            slopes = self.score(centre) - self.score(last)
        taken = ((last - first) * ways).sum(-1) / (ways**2).sum(-1)
        slopes = along(slopes) / taken[..., None]
        return (slopes + slopes.mT) / 2

    def has_collapsed(self, points: Floats) -> Any:
        """Whether a density has shrunk onto the values that it holds."""
        widths, sizes = np.moveaxis(self.all_widths(points), -2, 0)
        # A curve through as many rows as it has parameters leaves a width that is only rounding.
        least = np.where((sizes < FEW_ROWS) & self.has_classes, 1e-6, 1e-12)
        return ~((widths > least).all(-1) & self.is_valid(points))

    def widths(self, point: Floats) -> list[tuple[float, float]]:
        return [(width, size) for width, size in self.all_widths(point).T.tolist() if size]

    def all_widths(self, points: Floats) -> Floats:
        """(..., 2, densities of seen values): the width over the column's spread, and the rows."""
        numbers = posteriors.densities(self._e_step)

        def own(some: Floats) -> Floats:
            return posteriors.widths(self._e_step, numbers, self._completed(some), some)

        if not numbers:
            return np.ones((*points.shape[:-1], 2, 0))
        return self._each(own, points, 2, len(numbers))

    @quietly
    def guesses(self, random: np.random.Generator, count: int) -> Floats:
        """Nudged starts, and for a mixture M-steps after sharing out the rows in several ways."""
        start = self.start
        points = start + self.scale(start) * random.normal(0, 0.7, (count, len(start)))
        for _ in range(30):
            inside = (self.room(points) > 0).all(-1, keepdims=True)
            points = np.where(inside, points, (points + start) / 2)

        def shared_out(some: Floats) -> Floats:
            completed = self._e_step(some, tilts(self._e_step.layout, random, len(some)))
            return updates.maximise(self.formulas.UPDATES, completed, some)[0]

        if self.has_classes:
            chosen = np.arange(count) % 4 > 0
            points[chosen] = self._each(shared_out, np.tile(start, (chosen.sum(), 1)), len(start))
        return np.where(self.is_valid(points)[:, None], points, start)

    @quietly
    def jacobian(self, point: Floats) -> Floats:
        """The EM map's derivative, by differences large enough to outlast any offset's rounding."""
        scale = self.scale(point)
        if self.model.maximises_at_once and self.work > QUICK_WORK:
            # It is the fraction of missing information, and the standard errors need that anyway.
            inverse, regular = inverse_information(self.complete_information(point))
            level = regular & (abs(inverse @ self.score(point)) < 1e-7 * scale)
            if level.all() and not on_boundary(self, point):
                return np.eye(len(point)) - inverse @ self.observed_information(point)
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
