"""One seen variable of a fitted model, as its pictures need it."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.em.loop import quietly
from engine.numerals import percent
from engine.plots.palette import shade

if TYPE_CHECKING:
    from engine.symbolic.fit.rows import RowFit

# A fitted distribution is averaged over the covariates of this many rows.
AVERAGED_ROWS = 60
LIFETIME_LAWS = {"Exponential", "Weibull"}


class Response:
    """`rows` are those where it is not missing, and `low`, `high`, `weights`, the exact `cells` of
    every column and any binomial `trials` are theirs.

    `names`, `colours` and `legends` are its components'; a lone one has no name.
    """

    def __init__(self, fit: "RowFit", variable: int, series: Sequence[str]) -> None:
        self.fit, self.variable, self.column = fit, variable, fit.responses[variable]
        sheet, laws = fit.sheet, fit.laws(variable)
        self.heading, self.named = fit.headings[self.column], fit.variables[variable]
        self.rows = np.flatnonzero(~np.isnan(sheet.low[self.column]))
        self.low, self.high = sheet.low[self.column, self.rows], sheet.high[self.column, self.rows]
        self.cells, self.weights = fit.exact[:, self.rows], sheet.weights[self.rows]
        self.trials = fit.trials(variable, self.cells)
        self.laws, self.is_whole = laws.keys() - {"PointMass"}, all(laws.values())
        self.given = fit.given(variable)
        self.is_exact = bool((self.low == self.high).all())
        self.names, self._members = fit.classes(variable)
        self.colours = [shade(series, slot) for slot in range(len(self.names))]
        self.legends = [
            name and f"{name} ({percent(share)})"
            for name, share in zip(self.names, fit.shares @ self._members, strict=True)
        ]

    @cached_property
    def likeliest(self) -> Ints:
        """Each row's component."""
        return (self._members.T @ self.fit.posterior[:, self.rows]).argmax(0)

    @cached_property
    def typical(self) -> Floats:
        """One row's cells (columns, 1), each at its column's mean."""
        cells = self.cells
        weights = np.isfinite(cells) * self.weights
        totals = (np.where(weights, cells, 0) * weights).sum(1, keepdims=True)
        return totals / np.maximum(weights.sum(1, keepdims=True), 1e-300)

    @cached_property
    def predictors(self) -> list[int]:
        """The columns that move its mean."""
        return [column for column, moves in self._effects.items() if moves[0]]

    @property
    def has_own_errors(self) -> bool:
        """Whether a column sets its spread, and none its mean."""
        spreading = any(moves[1] for moves in self._effects.values())
        return spreading and not (self.predictors or self.is_whole)

    @cached_property
    def _effects(self) -> dict[int, Bools]:
        """Whether each column that is no index changes the mean, and the spread."""
        fit, found = self.fit, dict[int, Any]()
        for column in (column for column in self.given if column not in fit.finite_columns):
            values = self.cells[column]
            if len(values := values[np.isfinite(values)]):
                # A column of equal errors still sets the spread, but there is no line along it.
                probes = np.quantile(values, [0, 0.4, 1]) * (
                    1 if np.ptp(values) else np.arange(1, 4)
                )
                cells = self.varied(column, probes)
                moments = np.nan_to_num(fit.moments(self.variable, cells))
                found[column] = ~np.isclose(moments, moments[..., :1], 1e-13, 0).reshape(2, -1).all(
                    1
                )
                found[column][0] &= np.ptp(values) > 0
        return found

    @cached_property
    def threshold(self) -> float | None:
        """If all that is seen is on which side of one value it lies, that value."""
        ends = np.where(np.isinf(self.low), self.high, self.low)
        one_sided = np.isinf(self.high - self.low).all()
        return (
            float(ends.max()) if one_sided and np.allclose(ends, ends[0], 1e-12, 1e-300) else None
        )

    @cached_property
    def bins(self) -> Floats | None:
        """(2, count), if its cells are intervals that do not overlap."""
        if self.is_whole or (self.low == self.high).any():
            return None
        ends = np.unique([self.low, self.high], axis=1)
        apart = (ends[0, 1:] >= ends[1, :-1]).all()
        return ends if apart and np.isfinite(ends).all(0).any() else None

    @property
    def is_lifetime(self) -> bool:
        censored = np.isinf(self.high).any() and not np.isinf(self.low).any() and self.bins is None
        censored &= not self.is_whole and self.low.min() >= 0
        return bool(self.laws & LIFETIME_LAWS or censored)

    def varied(self, column: int, values: Floats) -> Floats:
        """The typical row, once with each of these values in a column."""
        cells = np.repeat(self.typical, len(values), axis=1)
        cells[column] = values
        return cells

    @quietly
    def moments(self, cells: Floats, rows: Ints | None = None) -> Floats:
        """(2, components, rows): each component's mean and spread in rows with these cells."""
        weights = self._members * (self.fit.shares[:, None] + 1e-300)
        moments = self.fit.moments(self.variable, cells, rows)
        return np.stack(
            [own[own > 0] @ moments[:, own > 0] / own.sum() for own in weights.T], axis=1
        )

    @quietly
    def conditional(self, cells: Floats, low: Floats, high: Floats) -> Floats:
        """(components, rows): the chance or density of `low` to `high`, given these cells."""
        known = np.full(cells.shape, np.nan)
        known[self.given] = cells[self.given]
        lower, upper = np.where(np.isnan(known), self.fit.seen_ranges(cells), known)
        seen, own = self.fit.joint(lower, upper).sum(0), self.column
        lower[own], upper[own] = np.fmax(low, lower[own]), np.fmin(high, upper[own])
        possible = lower[own] <= upper[own]
        return self._members.T @ self.fit.joint(lower, upper) * possible / seen

    def marginal(self, low: Floats, high: Floats) -> Floats:
        """(components, values): the same, averaged over the rows."""
        cells = self.cells
        order = np.lexsort(cells[self.given]) if self.given else np.arange(len(self.rows))
        ordered, running = cells[self.given][:, order], np.cumsum(self.weights[order])
        last = np.flatnonzero(np.append((np.diff(ordered) != 0).any(0), True))
        shares = np.diff(running[last], prepend=0) / running[-1]
        if len(last) > AVERAGED_ROWS:
            shares = np.full(AVERAGED_ROWS, 1 / AVERAGED_ROWS)
            last = running.searchsorted((np.cumsum(shares) - shares / 2) * running[-1])
        repeated = np.repeat(cells[:, order[last]], len(low), axis=1)
        each = self.conditional(repeated, np.tile(low, len(last)), np.tile(high, len(last)))
        return shares @ each.reshape(-1, len(last), len(low))
