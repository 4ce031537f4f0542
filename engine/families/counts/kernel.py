"""Counts in the look-up kernel."""

import math
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.columns import Columns
from engine.errors import InputError
from engine.families.counts import compiled
from engine.families.discrete import codes
from engine.families.discrete.coordinates import leading, scores
from engine.families.mixture import Mixture
from engine.families.product.part import PartKernel, PartRows

NAMES = ("rates", "dispersions", "extra zeros")
WIDEST_INTERVAL = 20_000  # Values. Each needs a slot.


class CountsKernel(PartKernel):
    plugs = compiled.PLUGS

    def __init__(self, d: int, dispersed: bool) -> None:
        self._d, self._dispersed = d, dispersed
        self.neutral, self.lows = np.repeat([1.0, 0.0, 0.0], d), np.zeros(3 * d)
        self.pilots = ("shared",) if dispersed else ("plain",)

    def encode(self, table: Columns) -> PartRows:
        each = [_slots(table.columns([j])) for j in range(self._d)]
        places, lines = [own for own, _ in each], [own for _, own in each]
        sizes = [own.shape[1] for own in lines]
        found, layout = codes.joined(places, sizes)
        constants = np.concatenate([np.hstack(lines), np.cumsum([0, *sizes])], axis=None)
        return PartRows(len(found), sum(sizes), found, layout=layout, constants=constants)

    def coordinates(self, table: Columns) -> Floats:
        return leading(np.array([scores(np.log1p(cells.clip(0))) for cells in table.values.T]))

    def settings(self, variant: str, prior_weight: float) -> Floats:
        return np.array(
            [prior_weight, self._dispersed, "own" not in variant, "zeros" in variant], float
        )

    def pack(self, mixture: Mixture) -> Floats:
        return np.hstack(
            [mixture.arrays.get(name, np.zeros(mixture.means.shape)) for name in NAMES]
        )

    def unpack(self, parameters: Floats) -> dict[str, Floats]:
        found = zip(NAMES, np.split(parameters, 3, axis=1), strict=True)
        return {name: array.copy() for name, array in found if array.any()}

    def seconds(self, rows: PartRows, variant: str) -> tuple[float, float]:
        slots = (3e-8 if self._dispersed else 3e-9) * rows.statistics + 1e-7 * self._d
        return 1e-9 * (len(rows.codes) + 0.4 * rows.codes.size), slots

    def is_bold(self, variant: str) -> bool:
        return self._dispersed

    def equivalent(self, variant: str, k: int) -> str:
        return variant.replace("own", "shared") if k == 1 else variant


def _places(column: Columns) -> tuple[Any, Floats, Floats]:
    """Each cell's slot; the slots' values, from 0; and the ends of the intervals that follow."""
    cells, spans = column.values[:, 0], np.empty((0, 2))
    if column.bounds is None and cells.max(initial=0) < 4 * len(cells):  # Not so with a gap.
        whole = cells.astype(np.intp)
        present = np.bincount(whole, minlength=1) > 0
        present[0] = True
        return (present.cumsum() - 1)[whole], np.flatnonzero(present).astype(np.float64), spans
    lower, upper = (cells, cells) if column.bounds is None else column.bounds[:, :, 0]
    exact, ranged = lower == upper, lower < upper
    values, which = np.union1d(cells[exact], [0.0]), np.empty(0, int)
    if ranged.any():
        ends = np.array([np.ceil(lower[ranged]).clip(0), np.floor(upper[ranged])])
        far = 30 * max(values[-1], ends[np.isfinite(ends)].max()) + 100  # Where an open end stops.
        ends[1] = np.where(
            np.isinf(ends[1]), np.minimum(far, ends[0] + WIDEST_INTERVAL - 1), ends[1]
        )
        if not 0 <= (ends[1] - ends[0]).min() <= (ends[1] - ends[0]).max() < WIDEST_INTERVAL:
            raise InputError(
                f"Each interval of {column.names[0]} must hold from 1 to {WIDEST_INTERVAL:,} whole "
                "numbers, to be fitted as a count."
            )
        spans, which = np.unique(ends.T, axis=0, return_inverse=True)
        values = np.unique(np.concatenate([values, *(np.arange(a, b + 1) for a, b in spans)]))
    places = np.where(exact, values.searchsorted(cells), len(values) + len(spans))
    places[ranged] = len(values) + which.ravel()
    return places, values, spans


def _slots(column: Columns) -> tuple[Any, Floats]:
    """Each cell's slot, and the lines about the slots that the compiled functions read."""
    places, values, spans = _places(column)
    size = len(values) + len(spans)
    lines = np.zeros((compiled.LINES, size))
    lines[compiled.VALUE] = np.append(values, np.full(len(spans), -1))
    lines[compiled.LOG_FACTORIAL, : len(values)] = [math.lgamma(x + 1) for x in values.tolist()]
    lines[compiled.FIRST] = values.searchsorted(np.append(values, spans[:, 0]))
    lines[compiled.LAST] = values.searchsorted(np.append(values, spans[:, 1])) + 1
    counts = np.bincount(places, column.weights, size + 1)[:size]
    lines[compiled.OVERALL] = counts / max(counts.sum(), 1e-300)
    return places, lines
