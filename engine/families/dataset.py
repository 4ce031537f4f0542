"""A table's rows, made ready for any family's kernel."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns, Variable

UNWEIGHTED = np.empty(0)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Standardised `columns` (d, n): value = centre + unit · cell. Safe to share among threads.

    Rows that say nothing (no weight, or no cell) are absent, and equal rows may be merged. The
    first `complete_rows` have no gaps, and the rest are grouped by their gaps, so the order is not
    the `source`'s. `table` has the same rows as typed columns in the table's units.
    """

    columns: Floats
    weights: Floats  # Empty if all are one.
    complete_rows: int
    centres: Floats
    units: Floats
    floors: Floats  # The least variances that a component may have, standardised.
    total_weight: float
    shift: float  # The log-likelihood in the table's units, less that of the standardised rows.
    source: Columns
    source_columns: tuple[int, ...]
    source_rows: Ints | None = None  # None for all, in order.
    rows_a_weight: float = 1.0  # The evidence in a unit of weight: 1 if the weights are counts.
    copies: float = 1.0  # How often a typical row is repeated, other than by rounding.
    heap: int | None = None  # A row that is repeated far more often than the others.
    rounding: Floats | float = 0.0  # The variance that rounding alone gives each column.

    @property
    def d(self) -> int:
        return self.columns.shape[0]

    @property
    def n(self) -> int:
        return self.columns.shape[1]

    @property
    def row_weights(self) -> Floats:
        return self.weights if len(self.weights) else np.ones(self.n)

    @property
    def sample_size(self) -> float:
        """The n of BIC."""
        return self.total_weight * self.rows_a_weight

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(self.source.variables[column] for column in self.source_columns)

    @cached_property
    def table(self) -> Columns:
        rows = self.source if self.source_rows is None else self.source.rows(self.source_rows)
        table = rows.columns(list(self.source_columns))
        values = table.values.astype(np.float64, copy=False)
        return replace(table, values=values, weights=self.weights if len(self.weights) else None)

    @cached_property
    def correlations(self) -> Floats:
        """(d, d), if there are no gaps."""
        weighted = self.columns * self.weights if len(self.weights) else self.columns
        return weighted @ self.columns.T / self.total_weight

    @cached_property
    def sketch(self) -> Columns:
        """The first few rows of `table`, for questions about the variables."""
        return self.subset(np.arange(min(self.n, 256)), self.weights[:256]).table

    @cached_property
    def kernels(self) -> dict[Any, Any]:
        """Kernels over these rows, kept for reuse."""
        return {}

    def subset(self, rows: Ints, weights: Floats) -> "Dataset":
        """These rows (ascending) with new weights. Their likelihoods have no `shift`."""
        return Dataset(
            self.columns.take(rows, axis=1),
            weights,
            int(rows.searchsorted(self.complete_rows)),
            self.centres,
            self.units,
            self.floors,
            float(weights.sum()),
            0.0,
            self.source,
            self.source_columns,
            rows if self.source_rows is None else self.source_rows[rows],
            self.rows_a_weight,
            self.copies,
            rounding=self.rounding,
        )

    def sample(self, size: int, rng: np.random.Generator) -> "Dataset":
        """At most about `size` rows that stand for all, with the same total weight."""
        if self.n <= size:
            return self
        share = min(self.rows_a_weight, size / self.total_weight)
        drawn_from = replace(self, rows_a_weight=share, copies=max(1, self.copies * share))
        return drawn_from.subset(*self.draw(size, rng))

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """One row from each of `size` equally heavy stretches, and the weights they stand for."""
        spots = (np.arange(size) + rng.random(size)) / size
        if len(self.weights):
            cumulative = self.weights.cumsum()
            drawn = cumulative.searchsorted(spots * cumulative[-1])
        else:
            drawn = (spots * self.n).astype(np.int64)
        rows, counts = np.unique(drawn, return_counts=True)
        return rows, counts.astype(np.float64) * (self.total_weight / size)
