"""All the fits of a search so far, and which of them leads."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from engine.arrays import Ints
from engine.errors import InputError
from engine.mixture import choice, criteria, rows, starts
from engine.mixture.grid import Grid
from engine.mixture.humps import hump_bic, stretched_log_likelihood
from engine.mixture.joining import separate_heaps
from engine.mixture.records import Fit, Search, Settings
from engine.mixture.screening import Screened
from engine.numerals import counted
from engine.work import Work

EQUAL_SPREADS = "A cut-off depends much on the spreads, so equal ones need stronger evidence."


class Standings:
    """One grid for each candidate, over the numbers of components in `ks`, which may grow.

    `rare` are the table's rows that lie far out together, and so need a group of their own.
    """

    def __init__(self, table: Screened, settings: Settings, rare: Sequence[int] = ()) -> None:
        self.ks = [k for k in settings.ks if k <= table.distinct]
        if not self.ks:
            raise starts.too_few_rows(table.distinct, settings.ks[0])
        self.table, self.settings, self.rows = table, settings, table.data.sample_size
        self.grids: list[Grid] = []
        self._rare = list(rare) if len(self.ks) > 1 else []
        self._progress, self._changes = 0.0, 0
        self._shown = Search(tuple(self.ks), settings.structures)
        self._leader: tuple[Grid, choice.Entry] | None = None
        self._heaps: dict[choice.Entry, Ints] = {}
        self._vetoes: dict[choice.Entry, str] = {}

    def snapshot(self) -> Search:
        if (changes := sum(grid.changes for grid in self.grids)) != self._changes:
            self._changes = changes
            owners = {entry: grid for grid in self.grids for entry in grid.ordered_entries()}
            best, reasons = self._winner(list(owners)), self._vetoes
            if self.settings.family == "auto" and (freer := _with_own_spreads(best, owners[best])):
                reasons, best = reasons | {best: EQUAL_SPREADS}, freer
            fits = tuple(
                choice.judged(own, best, self.rows, reasons.get(own, "")) for own in owners
            )
            self._leader = owners[best], best
            self._shown = Search(tuple(self.ks), tuple(self.grids[0].variants), fits, best.fit)
        if self._shown.progress != self._progress:
            self._shown = replace(self._shown, progress=self._progress)
        return self._shown

    def advance(self, goal: float, share: float = 1.0) -> None:
        """Move the progress this share of the way to `goal`."""
        self._progress += share * max(goal - self._progress, 0)

    @property
    def has_leader(self) -> bool:
        return self.snapshot().best is not None

    def leading(self) -> tuple[Grid, choice.Entry]:
        self.snapshot()
        if not self._leader:
            raise InputError("No mixture could be fitted to this table.")
        return self._leader

    def leads(self, grid: Grid) -> bool:
        return not self.has_leader or self.leading()[0] is grid

    def heaps(self) -> Work[Ints]:
        """Labels for the leader's components, which those with no gap between them share."""
        grid, best = self.leading()
        if best not in self._heaps:
            self._heaps[best] = yield from separate_heaps(grid.cell_of(best.fit).run)
        return self._heaps[best]

    def _winner(self, entries: list[choice.Entry]) -> choice.Entry:
        allowed = entries
        while any(entry.fit.sound for entry in allowed):
            best = choice.winner(allowed, self.rows)
            if best not in self._vetoes:
                self._vetoes[best] = self._veto(best.fit)
            if not self._vetoes[best]:
                return best
            allowed = [entry for entry in allowed if entry is not best]
        return choice.winner(entries, self.rows)

    def _veto(self, fit: Fit) -> str:
        if fit.mixture.noise and self.grids[0].candidate.exact and self._hump_bic < fit.bic:
            return "Its background only stands in for one broad group."
        if fit.mixture.noise and self._has_empty_group(fit):
            return "Its background takes most of the rows of one of its groups."
        if self._rare and self._hides_rare_group(fit):
            far = counted(len(self._rare), "row")
            return f"It has no group for the {far} that lie far out together."
        if self._only_stretches(fit):
            return "One elongated group fits the rows as well."
        return ""

    def _only_stretches(self, fit: Fit) -> bool:
        """With few rows, round components in a line cost less than correlations do."""
        data, spared = self.table.data, fit.components - 1
        chosen = self.settings.family == "auto" and self.ks[0] == 1 and not self._rare
        if not (spared and chosen and self.grids[0].candidate.exact) or data.complete_rows < data.n:
            return False
        evidence = stretched_log_likelihood(data, fit.mixture) * data.rows_a_weight
        return criteria.bic(evidence, fit.df - spared, self.rows) < fit.bic

    @cached_property
    def _hump_bic(self) -> float:
        return hump_bic(self.table.data)

    def _has_empty_group(self, fit: Fit) -> bool:
        sample = self.table.data.sample(4096, np.random.default_rng(0))
        labels = rows.memberships(fit.mixture, sample.table).labels
        shares = np.bincount(labels + 1, sample.row_weights, fit.k + 1)[1:] / sample.total_weight
        return bool((shares < fit.mixture.weights / 2).any())

    def _hides_rare_group(self, fit: Fit) -> bool:
        """A long tail or a background explains a few far rows cheaply."""
        data = self.table.data
        far = data.source.rows(np.array(self._rare)).columns(list(fit.columns))
        weight = len(self._rare) if far.weights is None else far.weights.sum()
        small = fit.mixture.weights < 3 * weight / data.total_weight
        held = rows.memberships(fit.mixture, far).responsibilities[:, small].sum()
        return bool(held <= len(self._rare) / 2)


def _with_own_spreads(best: choice.Entry, grid: Grid) -> choice.Entry | None:
    """In place of two groups of one spread in a single column, if it is nearly as good."""
    if best.fit.mixture.means.shape != (2, 1) or not best.fit.structure.startswith("E"):
        return None
    own = grid.kernel.equivalent("VVV" + best.fit.structure[3:], 2)
    for (k, code), entry in grid.entries.items():
        if (k, grid.kernel.equivalent(code, k)) == (2, own) and entry.fit.sound:
            return entry if entry.score < best.score + criteria.STRONG else None
    return None
