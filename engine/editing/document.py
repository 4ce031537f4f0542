"""Everything that one moment of clustering holds."""

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, require_shape
from engine.data.scenes import Scene
from engine.data.selection import Observations, Selection
from engine.data.table import Table
from engine.editing.run_history import RunHistory
from engine.errors import require
from engine.families.mixture import Locks
from engine.mixture.records import Fit, Intervals, Search, Settings
from engine.plots.display import number
from engine.plots.palette import Palette, Style


@dataclass(frozen=True, eq=False)
class OpenTable:
    """Once `edited`, the observations differ from the table; row numbers still tie them to it."""

    table: Table
    selection: Selection
    observations: Observations
    description: str = ""
    scene: Scene | None = None
    true_means: Floats | None = None
    edited: bool = False

    @property
    def total(self) -> float:
        """The number of rows, or their weight."""
        weights = self.observations.weights
        return len(self.observations.values) if weights is None else float(weights.sum())

    def validate(self) -> None:
        rows, d = self.observations.values.shape
        require(d == len(self.selection.columns), "the values are not the chosen columns'")
        require(set(self.selection.columns) <= set(self.table.names), "a fitted column is missing")
        require(self.edited or rows == self.table.row_count, "the values are not the table's rows")
        if self.true_means is not None:
            require_shape((None, d), true_means=self.true_means)


@dataclass(frozen=True, eq=False)
class Tally:
    """What labelling the rows showed: how many went to each group, and to the background.
    `crossing` counts known labels (down) by groups."""

    sizes: Floats
    crossing: Floats | None
    agreement: float | None
    notes: tuple[str, ...]
    background: float = 0.0


@dataclass(frozen=True, eq=False)
class Document:
    """`fit` is one of the search's, or the end of `history`, or follows a drag. If `regrouped`,
    the user has joined its components into groups, or parted them.

    `styles` are its groups'; later fits take theirs from `palette`. The `tally` arrives last, so a
    document without one is still being worked on, or was stopped.
    """

    data: OpenTable
    settings: Settings
    search: Search | None = None
    fit: Fit | None = None
    history: RunHistory | None = None
    by_hand: bool = False
    locked: tuple[int, ...] = ()
    styles: tuple[Style, ...] = ()
    palette: Palette | None = None
    tally: Tally | None = None
    intervals: Intervals | None = None
    regrouped: bool = False

    @property
    def progress(self) -> float | None:
        return self.search.progress if self.search and not self.search.done else None

    @property
    def group_names(self) -> tuple[str, ...]:
        return tuple(style.name or f"Group {number(k)}" for k, style in enumerate(self.styles))

    @property
    def renamed(self) -> bool:
        return any(style.name for style in self.styles)

    @property
    def locks(self) -> Locks:
        held = self.components_of(*self.locked)
        return Locks(means=held, covariances=held)

    def components_of(self, *groups: int) -> tuple[int, ...]:
        group_of = self.fit.mixture.group_of if self.fit else np.empty(0)
        return tuple(np.flatnonzero(np.isin(group_of, groups)).tolist())

    def with_palette(self, ordered: bool = False) -> "Document":
        """Later fits will take their names and colours from this one."""
        assert self.fit
        ordered |= bool(self.palette and self.palette.ordered)
        return replace(self, palette=Palette(self.fit.mixture, self.styles, ordered))

    def at(self, position: int) -> "Document":
        """As it stood at this position of its history."""
        fit, history = self.fit, self.history
        if not fit or not history or position >= history.last:
            return self
        iteration = history.iteration(position)
        likelihood = float(history.log_likelihoods[iteration])
        # The criteria weigh the likelihood by one factor, which differs from 1 for tiny weights.
        deviance = (fit.aic - 2 * fit.df) * (likelihood / (fit.log_likelihood or 1.0) - 1)
        earlier = replace(
            fit,
            mixture=history.mixture(iteration),
            log_likelihood=likelihood,
            bic=fit.bic + deviance,
            aic=fit.aic + deviance,
            converged=False,
            iterations=iteration,
            collapsed=(),
        )
        return replace(self, fit=earlier, tally=None, intervals=None)

    def validate(self) -> None:
        observations, fit, search = self.data.observations, self.fit, self.search
        n, d = observations.values.shape
        for each in filter(None, [fit, *((*search.fits, search.best) if search else ())]):
            fitting = max(each.columns) < d and max(each.set_aside, default=0) < n
            require(fitting, "a fit does not match its table")
        if not fit:
            require(not (self.history or self.tally or self.intervals), "results have no fit")
            return
        require(len(self.styles) == fit.k, "the colours are not the groups'")
        require(all(0 <= group < fit.k for group in self.locked), "a lock is on no group")
        if history := self.history:
            require_shape(fit.mixture.means.shape, start=history.start.mixture.means)
            same = history.start.mixture.groups == fit.mixture.groups
            require(
                same and 0 <= fit.iterations < len(history.log_likelihoods),
                "a run is not its fit's",
            )
        if tally := self.tally:
            require_shape((fit.k,), sizes=tally.sizes)
            if tally.crossing is not None:
                require_shape((len(observations.known_names), fit.k), crossing=tally.crossing)
        if ends := self.intervals:
            require_shape((2, fit.k), shares=ends.weights)
            require_shape((2, fit.k, fit.mixture.d), means=ends.means, deviations=ends.deviations)
