"""The kernel of any product of parts."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns
from engine.errors import InputError
from engine.families.dataset import Dataset
from engine.families.interface import Family, Kernel
from engine.families.mixture import NO_LOCKS, Locks, Mixture
from engine.families.product import compiled
from engine.families.product.compiled import LOG_PRIOR, NOISE, WEIGHT
from engine.families.product.part import NO_CELLS, NO_INTEGERS, PartKernel, PartRows
from engine.families.product.sockets import MOST_PARTS
from engine.families.runs import CompiledRun, lock_table

NO_PART = (NO_INTEGERS, NO_INTEGERS, NO_CELLS, NO_CELLS.ravel())
SORTED_ROWS = 8192  # Rows are put in a faster order within stretches of this length.
FIRST_NOISE = 0.02  # The least share of the background at a start.


@cache
def _addresses(plugs: tuple[Callable[[], int], ...]) -> list[int]:
    return [plug() for plug in plugs]


@dataclass(frozen=True, eq=False)
class Product:
    """The parts with their columns, and the way between a point and a mixture."""

    parts: Sequence[PartKernel]
    columns: Sequence[list[int]]
    views: Callable[[Mixture], list[Mixture]]
    background: Callable[[Columns], Floats] | None

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum([2, *(len(part.neutral) for part in self.parts)]).tolist()
        return list(map(slice, ends, ends[1:]))

    @cached_property
    def lows(self) -> Floats:
        return np.concatenate([[0.0, 0.0], *(part.lows for part in self.parts)])

    def pack(self, mixture: Mixture) -> Floats:
        own = [part.pack(view) for part, view in zip(self.parts, self.views(mixture), strict=True)]
        return np.column_stack([mixture.weights, np.full(mixture.k, mixture.noise), *own])

    def encode(self, table: Columns) -> "Encoded":
        rows = [
            part.encode(table.columns(columns))
            for part, columns in zip(self.parts, self.columns, strict=True)
        ]
        return Encoded(self, rows, self.background(table) if self.background else None)


class Encoded:
    """A table's rows in every part, and what the compiled pass needs to read them."""

    def __init__(self, product: Product, rows: list[PartRows], background: Floats | None) -> None:
        self.product, self.rows, self.background = product, rows, background
        self.n = rows[0].n
        self.shifts = sum((own.shifts for own in rows if own.shifts is not None), np.zeros(self.n))
        patterns = [own.patterns for own in rows if own.patterns is not None]
        self.order = np.lexsort([*patterns, np.arange(self.n) // SORTED_ROWS]) if patterns else None
        ends = np.cumsum([compiled.OWN_STATISTICS, *(own.statistics for own in rows)]).tolist()
        self.width = ends[-1]
        plan = zip(product.parts, product.spans, ends, ends[1:], strict=False)
        self.plan = np.array([[*_addresses(p.plugs), s.start, s.stop, *at] for p, s, *at in plan])

    def take(self, rows: Ints) -> "Encoded":
        background = None if self.background is None else self.background[rows]
        return Encoded(self.product, [own.take(rows) for own in self.rows], background)

    def sorted(self, values: Floats) -> Floats:
        """Values by row (last axis), in the pass's order."""
        ordered = values if self.order is None else values.take(self.order, axis=-1)
        return np.require(ordered, np.float64, ["C", "W"])

    @cached_property
    def _sorted_rows(self) -> list[PartRows]:
        return [own if self.order is None else own.take(self.order) for own in self.rows]

    def problem(self, weights: Floats, variant: str, prior_weight: float) -> tuple[Any, ...]:
        """The first four arguments of a pass."""
        parts = [
            (own.codes, own.layout, own.cells, np.append(settings, own.constants))
            for part, own in zip(self.product.parts, self._sorted_rows, strict=True)
            for settings in [part.settings(variant, prior_weight)]
        ]
        parts += [NO_PART] * (MOST_PARTS - len(parts))
        background = np.empty(0)
        if self.background is not None:
            background = self.sorted(self.background - self.shifts) / math.log(2)
        return self.plan, tuple(parts), self.sorted(weights), background

    def report(self, problem: tuple[Any, ...], point: Floats, start: int, stop: int) -> Floats:
        first, last = start, stop
        if self.order is not None:
            first, last = start - start % SORTED_ROWS, min(stop - stop % -SORTED_ROWS, self.n)
        report = np.empty((len(point) + 1, last - first))
        if math.isnan(compiled.sweep(*problem, first, last, point, NO_CELLS, NO_CELLS, report)):
            raise InputError("These are not the parameters of a mixture.")
        if self.order is None:
            return report
        return report.take(self.order[first:last].argsort()[start - first : stop - first], axis=1)


def memberships(product: Product, mixture: Mixture, table: Columns) -> Floats:
    encoded = product.encode(table)
    problem = encoded.problem(np.ones(encoded.n), "", 0.0)
    report = encoded.report(problem, product.pack(mixture), 0, encoded.n)
    report[-1] += encoded.shifts
    return report


class ProductKernel(Kernel):
    """Points are laid out as engine.families.product.compiled describes."""

    def __init__(
        self,
        family: Family,
        data: Dataset,
        product: Product,
        assemble: Callable[[Floats, float, dict[str, Floats]], Mixture],
        prior: bool,
    ) -> None:
        self.family, self.product, self._assemble, self._prior = family, product, assemble, prior
        self.pilots = product.parts[0].pilots
        self._use(data, product.encode(data.table))
        self._first = data, self.encoded, np.full(len(data.source.values), -1)
        self._first[2][_source_rows(data)] = np.arange(data.n)

    def _use(self, data: Dataset, encoded: Encoded) -> None:
        self.data, self.encoded = data, encoded
        self.shift = float(data.row_weights @ encoded.shifts)
        self._problems: dict[str, tuple[Any, ...]] = {}
        self._costs: dict[str, Floats] = {}
        self._coordinates: Floats | None = None

    def over(self, data: Dataset) -> Self:
        """Rows that the first kernel had need not be encoded again."""
        other, (first, encoded, places) = copy(self), self._first
        if data.source is first.source and (rows := places[_source_rows(data)]).min() >= 0:
            other._use(data, encoded.take(rows))
        else:
            other._use(data, self.product.encode(data.table))
        return other

    def problem(self, variant: str) -> tuple[Any, ...]:
        if variant not in self._problems:
            prior_weight = self._prior / self.data.rows_a_weight
            self._problems[variant] = self.encoded.problem(
                self.data.row_weights, variant, prior_weight
            )
        return self._problems[variant]

    @property
    def coordinates(self) -> Floats:
        if self._coordinates is None:
            parts = zip(self.product.parts, self.product.columns, strict=True)
            each = [part.coordinates(self.data.table.columns(own)) for part, own in parts]
            self._coordinates = each[0] if len(each) == 1 else np.vstack(each)
        return self._coordinates

    def pack(self, mixture: Mixture) -> Floats:
        return self.product.pack(mixture)

    def unpack(self, point: Floats) -> Mixture:
        arrays: dict[str, Floats] = {}
        for part, span in zip(self.product.parts, self.product.spans, strict=True):
            arrays |= part.unpack(point[:, span])
        # A share of exactly 0 would say that the mixture has no background.
        noise = max(float(point[0, NOISE]), 1e-300) if self.product.background else 0.0
        return self._assemble(point[:, WEIGHT].copy(), noise, arrays)

    def start(self, counts: Floats, variant: str) -> Floats:
        data, product, k = self.data, self.product, len(counts)
        given = self.encoded.sorted(counts + 1e-12 * data.row_weights)
        point = np.tile(np.concatenate([[1.0, 0.0], *(p.neutral for p in product.parts)]), (k, 1))
        statistics, problem = np.empty((k, self.encoded.width)), self.problem(variant)
        locks, floored = np.zeros((3, k), dtype=bool), np.empty(k, dtype=bool)
        weights = given.sum(axis=1) / data.total_weight
        # A scoring step means something only once the other parameters fit the counts.
        for boldness in (0.0, 1.0)[: 1 + self.is_bold(variant)]:
            compiled.sweep(*problem, 0, data.n, point, given, statistics, NO_CELLS)
            before, point = point, np.empty_like(point)
            compiled.maximize(*problem[:2], before, statistics, boldness, locks, point, floored)
            for part, span in zip(product.parts, product.spans, strict=True):
                part.soften(point[:, span], weights, 1 / data.n)
        noise = min(max(1 - weights.sum(), FIRST_NOISE), 0.9) if product.background else 0.0
        weights = np.maximum(weights, 0.1 / max(data.n, data.sample_size))
        point[:, WEIGHT], point[:, NOISE] = weights * ((1 - noise) / weights.sum()), noise
        return point

    def run(
        self, start: Floats, variant: str, locks: Locks = NO_LOCKS, accelerate: bool = True
    ) -> "ProductRun":
        return ProductRun(self, start, variant, locks, accelerate)

    def report(self, point: Floats, start: int = 0, stop: int | None = None) -> Floats:
        stop = self.data.n if stop is None else min(stop, self.data.n)
        return self.encoded.report(self.problem(""), point, start, stop)

    def seconds(self, k: int, variant: str) -> Floats:
        """The rough cost of a pass, and of the rest of a step."""
        if variant not in self._costs:
            parts = zip(self.product.parts, self.encoded.rows, strict=True)
            each = [part.seconds(rows, variant) for part, rows in parts]
            self._costs[variant] = np.sum([(1e-9 * self.data.n, 5e-7), *each], axis=0)
        return k * self._costs[variant]

    def step_seconds(self, k: int, variant: str) -> float:
        return sum(self.seconds(k, variant).tolist())

    def is_bold(self, variant: str) -> bool:
        return any(part.is_bold(variant) for part in self.product.parts)

    def rows_needed(self, variant: str) -> int:
        return max(part.rows_needed(variant) for part in self.product.parts)

    def shared_rows_needed(self, variant: str) -> int:
        return max(part.shared_rows_needed(variant) for part in self.product.parts)

    def equivalent(self, variant: str, k: int) -> str:
        return self.product.parts[0].equivalent(variant, k)


def _source_rows(data: Dataset) -> Ints:
    return np.arange(data.n) if data.source_rows is None else data.source_rows


class ProductRun(CompiledRun):
    kernel: ProductKernel

    def __init__(
        self, kernel: ProductKernel, start: Floats, variant: str, locks: Locks, accelerate: bool
    ) -> None:
        super().__init__(kernel, start, variant, accelerate, kernel.seconds(len(start), variant)[0])
        self._problem, self._locks = kernel.problem(variant), lock_table(locks, self.k)
        self._statistics = np.zeros((2, self.k, kernel.encoded.width))
        self._boldness = np.full(2, float(kernel.is_bold(variant)))

    def _sweep(self, start: int, stop: int, statistics: Floats) -> float:
        trial = self._points[compiled.TRIAL]
        return compiled.sweep(*self._problem, start, stop, trial, NO_CELLS, statistics, NO_CELLS)

    def _advance(self, goal: tuple[float, int, bool], passes: int, likelihood: float) -> None:
        run = (self._locks, self._points, self._statistics, self._floored, self._boldness)
        lows = self.kernel.product.lows
        compiled.advance(*self._problem, lows, *run, self._state, *goal, passes, likelihood)

    @property
    def following(self) -> Floats:
        """The loop checks a scoring step at its next pass, so here that pass is made at once."""
        following, boldness = super().following.copy(), float(self._boldness[0])
        rows, statistics = (*self._problem, 0, self.data.n), np.empty_like(self._statistics[1])
        least = self.likelihood + self.log_prior - 1e-13 * abs(self.likelihood)
        while boldness:
            likelihood = compiled.sweep(*rows, following, NO_CELLS, statistics, NO_CELLS)
            if likelihood + statistics[0, LOG_PRIOR] >= least:
                break
            boldness = boldness / 4 if boldness >= 4 * compiled.TIMID else 0.0
            step = (self.point, self._statistics[1], boldness, self._locks, following)
            compiled.maximize(*self._problem[:2], *step, np.empty(self.k, dtype=bool))
        return following

    @property
    def log_prior(self) -> float:
        return float(self._statistics[1, 0, LOG_PRIOR])

    @property
    def uncertainty(self) -> float:
        return float(self._statistics[1, 0, compiled.UNCERTAINTY])

    @property
    def counts(self) -> Floats:
        return self._statistics[1, :, WEIGHT]

    def luck(self) -> Floats:
        parts = zip(self.kernel.product.parts, self.kernel.product.spans, strict=True)
        return np.sum([part.luck(self, self.point[:, span]) for part, span in parts], axis=0)
