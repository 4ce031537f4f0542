"""Counts in the look-up kernel."""

import math
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.columns import Columns
from engine.errors import InputError
from engine.families.counts import compiled
from engine.families.discrete import codes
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
        # An interval lies where its first value does.
        values = [own[compiled.VALUE, own[compiled.FIRST].astype(int)] for own in lines]
        coordinates = np.array(
            [codes.scores(np.log1p(own), at) for own, at in zip(values, places, strict=True)]
        )
        constants = np.concatenate([np.hstack(lines), np.cumsum([0, *sizes])], axis=None)
        return PartRows(coordinates, sum(sizes), found, layout=layout, constants=constants)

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


def _slots(column: Columns) -> tuple[Any, Floats]:
    """Each cell's slot, and the lines about the slots that the compiled functions read."""
    cells = column.values[:, 0]
    lower, upper = (cells, cells) if column.bounds is None else column.bounds[:, :, 0]
    exact, ranged = lower == upper, lower < upper
    values, spans, which = np.union1d(cells[exact], [0.0]), np.empty((0, 2)), np.empty(0, int)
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
    size = len(values) + len(spans)
    places = np.where(exact, values.searchsorted(cells), size)
    places[ranged] = len(values) + which.ravel()
    lines = np.zeros((compiled.LINES, size))
    lines[compiled.VALUE] = np.append(values, np.full(len(spans), -1))
    lines[compiled.LOG_FACTORIAL, : len(values)] = [math.lgamma(x + 1) for x in values.tolist()]
    lines[compiled.FIRST] = values.searchsorted(np.append(values, spans[:, 0]))
    lines[compiled.LAST] = values.searchsorted(np.append(values, spans[:, 1])) + 1
    counts = np.bincount(places, column.weights, size + 1)[:size]
    lines[compiled.OVERALL] = counts / max(counts.sum(), 1e-300)
    return places, lines
