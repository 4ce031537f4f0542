"""The rows to draw. Making a cloud costs nothing; its properties are worked out on first use."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.columns import Columns, Scale
from engine.plots.charts import Axis
from engine.plots.projections import Projection, principal
from engine.plots.scales import LINEAR, LOG, WHOLE

T = TypeVar("T")
SAMPLE_ROWS = 50_000
PIECE_ROWS = 1 << 15
# Counts up to this are drawn as levels, each with a bar of its own.
MOST_COUNT_LEVELS = 25
JITTER = 0.3
# A logarithmic axis must spread the rows over this many times as much of its length.
LEAST_SPREAD_GAIN = 1.3


class Cloud:
    """The `columns` of `table` (all by default).

    `values` are where the rows are drawn. They differ from the table's in columns of a few levels,
    which are jittered, and with `log_axes` in those that such an axis shows better.
    """

    def __init__(
        self,
        table: Columns,
        columns: Sequence[int] | None = None,
        set_aside: Sequence[int] = (),
        log_axes: bool = False,
    ) -> None:
        self._whole, self.weights, self.log_axes = table, table.weights, log_axes
        self._columns = list(range(len(table.variables)) if columns is None else columns)
        self.variables = tuple(table.variables[column] for column in self._columns)
        self.names = tuple(variable.column or variable.name for variable in self.variables)
        self.set_aside = np.array(set_aside, dtype=np.int64)
        self.n, self.d = len(table.values), len(self.names)
        self._memory: dict[str, tuple[Hashable, Any]] = {}

    @property
    def axes(self) -> Hashable:
        """Equal for clouds in which a zoom means the same."""
        return self.names, self.log_axes

    @cached_property
    def table(self) -> Columns:
        everything = self._columns == list(range(len(self._whole.variables)))
        return self._whole if everything else self._whole.columns(self._columns)

    @cached_property
    def levels(self) -> dict[int, Floats]:
        """The values of each column that has only a few."""
        found = {}
        for column, variable in enumerate(self.variables):
            if variable.levels:
                found[column] = np.array(variable.levels, float)
            elif variable.type == "count" and variable.scale == LINEAR:
                counts = self.table.values[self.kept, column]
                low, high = np.fmin.reduce(counts), np.fmax.reduce(counts)
                if high - low <= MOST_COUNT_LEVELS:
                    found[column] = np.arange(round(low), high + 0.5)
        return found

    @cached_property
    def warps(self) -> dict[int, Scale]:
        """The scale of each column that is drawn on another than it was fitted on."""
        scales = {
            column: _roomiest(self.table.values[self.sample, column])
            for column, variable in enumerate(self.variables)
            if self.log_axes and variable.scale == LINEAR and column not in self.levels
        }
        return {column: scale for column, scale in scales.items() if scale != LINEAR}

    def shown(self, values: Floats) -> Floats:
        """Where these values (..., d) of the table's columns are drawn; NaN if nowhere."""
        drawn = values.astype(float) if self.warps else values
        for column, scale in self.warps.items():
            placed = scale.fitted(values[..., column])
            drawn[..., column] = np.where(np.isinf(placed), np.nan, placed)
        return drawn

    def axis(self, column: int) -> Axis:
        """The column's axis in the table's own units, without a span."""
        variable = self.variables[column]
        if variable.levels:
            names = variable.level_names or [f"{level:g}" for level in variable.levels]
            return Axis(self.names[column], ticks=tuple(zip(variable.levels, names, strict=True)))
        scale = self.warps.get(column, variable.scale)
        whole = variable.type == "count" and scale == LINEAR
        return Axis(self.names[column], scale=WHOLE if whole else scale)

    @cached_property
    def values(self) -> Floats:
        values, rng = self.shown(self.table.values), np.random.default_rng(0)
        values = values.astype(float) if self.levels else values
        for column, levels in self.levels.items():
            reach = JITTER * (np.diff(levels).min() if len(levels) > 1 else 1.0)
            values[:, column] += rng.uniform(-reach, reach, self.n)
        return values

    @cached_property
    def kept(self) -> Bools:
        kept = np.ones(self.n, dtype=bool)
        kept[self.set_aside] = False
        return kept

    @cached_property
    def sample(self) -> Ints:
        """The kept rows, or a fixed random choice of them where there are very many."""
        rows = np.flatnonzero(self.kept)
        if len(rows) <= SAMPLE_ROWS:
            return rows
        return np.sort(np.random.default_rng(0).choice(rows, SAMPLE_ROWS, replace=False))

    @cached_property
    def extent(self) -> Floats:
        """(2, d): each column's least and greatest value among the kept rows."""
        return self.span(lambda values: values)

    @cached_property
    def centres(self) -> Floats:
        return np.ma.masked_invalid(self.values[self.sample]).mean(axis=0).filled(0.0)

    @cached_property
    def units(self) -> Floats:
        """Each column's standard deviation, or 1 if it has none."""
        deviations = np.ma.masked_invalid(self.values[self.sample]).std(axis=0).filled(0.0)
        return np.where(deviations > 0, deviations, 1.0)

    @cached_property
    def principal(self) -> tuple[Projection, Floats]:
        rows = self.sample
        return principal(self.values[rows], None if self.weights is None else self.weights[rows])

    def pieces(self) -> Iterator[tuple[int, Floats]]:
        """Each run of rows with its first's index: short enough for the cache and the GIL."""
        for first in range(0, self.n, PIECE_ROWS):
            yield first, self.values[first : first + PIECE_ROWS]

    def span(self, measure: Callable[[Floats], Floats]) -> Floats:
        """The least and the greatest of each column that `measure` makes of the kept rows."""
        ends = []
        for first, piece in self.pieces():
            columns = np.compress(self.kept[first : first + PIECE_ROWS], measure(piece).T, axis=1)
            ends.append([end.reduce(columns, axis=1, initial=np.nan) for end in (np.fmin, np.fmax)])
        lows, highs = np.transpose(ends, (1, 0, 2))
        return np.nan_to_num([np.fmin.reduce(lows), np.fmax.reduce(highs)])

    def remember(self, topic: str, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gave last time for this topic, if the key is still the same."""
        known = self._memory.get(topic)
        if known is None or known[0] != key:
            known = self._memory[topic] = (key, make())
        return known[1]


def _roomiest(values: Floats) -> Scale:
    """A logarithmic scale, if the values fill their axis more evenly on it."""
    values = values[np.isfinite(values)]
    if not len(values) or not np.ptp(values):
        return LINEAR

    def filling(scale: Scale) -> float:
        """The effective number of bins in use: the exponential of their entropy."""
        shares = np.histogram(scale.fitted(values), 30)[0] / len(values)
        return float(np.exp(-shares @ np.log(shares + 1e-300)))

    # The linear part of an arcsinh axis holds the noise around zero, or else the least values.
    near_zero = np.abs(values[values < 0] if values.min() < 0 else values[values > 0])
    cofactor = np.quantile(near_zero, 0.95 if values.min() < 0 else 0.05)
    best = LOG if values.min() > 0 else Scale("arcsinh", float(cofactor))
    return best if filling(best) > LEAST_SPREAD_GAIN * filling(LINEAR) else LINEAR
