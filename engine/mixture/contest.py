"""The search across candidates: where the effort goes, how far K grows, and which fit wins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.errors import InputError
from engine.mixture import choice, rows, starts, verdict
from engine.mixture.candidates import candidates
from engine.mixture.cells import Cell
from engine.mixture.grid import Grid
from engine.mixture.joining import joining
from engine.mixture.records import Fit, Search, Settings
from engine.mixture.screening import Screened
from engine.numerals import counted
from engine.work import Work

MOST_GROWN = 100  # Components, unless more were asked for.
PATIENCE = 2  # Values of K tried beyond a candidate's best.
WITHIN_REACH = 10.0  # Of the best BIC, besides a share of the rows.


class Contest:
    """`rare` are the table's rows that lie far out together, and so need a group of their own."""

    def __init__(
        self,
        table: Screened,
        settings: Settings,
        rare: Sequence[int] = (),
    ) -> None:
        ks = tuple(k for k in settings.ks if k <= table.distinct)
        if not ks:
            raise starts.too_few_rows(table.distinct, settings.ks[0])
        self.table, self.ks, self.rows = table, list(ks), table.data.sample_size
        self.settings, self.rare = settings, list(rare) if len(ks) > 1 else []
        self.grids: list[Grid] = []
        self.progress, self._changes = 0.0, 0
        self._shown = Search(ks, settings.structures)
        self._leader: tuple[Grid, choice.Entry] | None = None
        self._vetoes: dict[choice.Entry, str] = {}

    def snapshot(self) -> Search:
        if (changes := sum(grid.changes for grid in self.grids)) != self._changes:
            self._changes = changes
            owners = {entry: grid for grid in self.grids for entry in grid.ordered_entries()}
            best = self._winner(list(owners))
            found = tuple(
                choice.judged(entry, best, self.rows, self._vetoes.get(entry, ""))
                for entry in owners
            )
            self._leader = owners[best], best
            structures = tuple(self.grids[0].variants)
            self._shown = Search(tuple(self.ks), structures, found, best.fit)
        if self._shown.progress != self.progress:
            self._shown = replace(self._shown, progress=self.progress)
        return self._shown

    def run(self) -> Work[Search]:
        for candidate in candidates(self.table.data, self.settings, self._leading_counts):
            self.grids.append(grid := Grid(self.table, candidate, self.settings))
            yield from (self._filling if candidate.thorough else self._scouting)(grid)
            self._advance((0.8 + 2 * self.progress) / 3)
        refined: set[tuple[Grid, int]] = set()
        while True:
            yield from self._growing()
            waiting = [pair for pair in self._within_reach() if pair not in refined]
            if not waiting:
                break
            yield from self._refining(*waiting[0])
            grid, thorough = waiting[0][0], waiting[0][0].candidate.thorough
            refined |= {(grid, k) for k in self.ks} if thorough else {waiting[0]}
            self._advance((1 + 2 * self.progress) / 3)
        cell = yield from self._concluding()
        search = self.snapshot()
        assert search.best
        best = search.best
        if self.settings.family == "auto":
            exact = self._leading()[0].candidate.exact
            best = yield from joining(best, cell.run, min(self.ks), exact)
            found = tuple(best if fit is search.best else fit for fit in search.fits)
            search = replace(search, best=best, fits=found)
        return (yield from verdict.judging(search, self.table, self.settings))

    def _advance(self, progress: float) -> None:
        self.progress = max(self.progress, progress)

    def _leading(self) -> tuple[Grid, choice.Entry]:
        self.snapshot()
        if not self._leader:
            raise InputError("No mixture could be fitted to this table.")
        return self._leader

    def _leading_counts(self) -> Floats:
        grid, best = self._leading()
        return grid.kernel.report(grid.cell_of(best.fit).run.point)[:-1]

    def _filling(self, grid: Grid) -> Work[None]:
        """Every variant at every K, unless the table is too short for it."""
        levels = {k: [code for code in grid.variants if grid.is_feasible(k, code)] for k in self.ks}
        if not any(levels.values()):
            levels = {k: list(grid.variants) for k in self.ks}
        models = {(k, grid.kernel.equivalent(code, k)) for k in levels for code in levels[k]}
        for k, codes in levels.items():
            if codes:
                yield from grid.fill(k, codes, alone=len(models) == 1)
            if grid.candidate.exhaustive and self.settings.start == "auto":
                yield from grid.exhaust(k)
            self._advance(0.5 * sum(j for j in self.ks if j <= k) / sum(self.ks))

    def _scouting(self, grid: Grid) -> Work[None]:
        """Upwards in K, until that has stopped helping."""
        for k in self.ks:
            yield from self._scouting_at(grid, k)
            if (best := grid.best()) and k >= best.fit.components + PATIENCE:
                return

    def _scouting_at(self, grid: Grid, k: int) -> Work[None]:
        known = {entry: other for other in self.grids if (entry := other.best(k))}
        guides, codes = [], list(grid.candidate.scouts)
        if grid.candidate.thorough and len(codes) > 3:
            codes = [code for code in codes if code in grid.kernel.pilots]
        if known:
            entry = choice.winner(list(known), self.rows)
            guides.append(known[entry].cell_of(entry.fit))
            if entry.fit.structure in (*grid.variants, *grid.candidate.neighbours(codes[0])):
                codes.insert(0, entry.fit.structure)
        if fewer := grid.best(k - 1):
            codes.insert(bool(known) and k == 2, fewer.fit.structure)
        codes = [code for code in codes if grid.is_feasible(k, code)]
        yield from grid.scout(k, codes, guides)

    def _growing(self) -> Work[None]:
        """More components, for as long as the best fit has nearly the most that were tried."""
        most = min(MOST_GROWN, self.table.distinct) if self.settings.grow else 0
        asked = len(self.ks)
        while True:
            grid, best = self._leading()
            k = self.ks[-1] + 1
            if k > min(best.fit.components + PATIENCE, most):
                break
            self.ks.append(k)
            yield from self._scouting_at(grid, k)
        for grid in self.grids if len(self.ks) > asked else ():
            k = self._leading()[1].fit.components
            while k in self.ks and not grid.has(k):
                yield from self._scouting_at(grid, k)
                if (own := grid.best()) and own.fit.components == k:
                    k -= 1

    def _within_reach(self) -> list[tuple[Grid, int]]:
        """The candidates that more effort might still make the winner, each with its best K."""
        leader, best = self._leading()
        reach = best.score + WITHIN_REACH + 0.02 * min(self.rows, 1000)
        others = [(own, grid) for grid in self.grids if grid is not leader and (own := grid.best())]
        others.sort(key=lambda pair: pair[0].score)
        close = [(grid, own.fit.components) for own, grid in others if own.score < reach]
        return [(leader, best.fit.components), *close]

    def _refining(self, grid: Grid, k: int) -> Work[None]:
        for neighbour in (k, k - 1, k + 1):
            if neighbour in self.ks:
                if not grid.has(neighbour):
                    yield from self._scouting_at(grid, neighbour)
                yield from grid.widen(neighbour)
        if len(grid.cells) > 1 or not grid.candidate.thorough:
            yield from grid.refine()

    def _concluding(self) -> Work[Cell]:
        """Take the winner to the full tolerance; if that unmasks it, the next."""
        done: set[Cell] = set()
        while True:
            grid, best = self._leading()
            if (cell := grid.cell_of(best.fit)) in done:
                return cell
            done.add(cell)
            yield from grid.conclude(cell)

    def _winner(self, entries: list[choice.Entry]) -> choice.Entry:
        allowed = entries
        while self.rare and any(entry.fit.sound for entry in allowed):
            best = choice.winner(allowed, self.rows)
            if best not in self._vetoes:
                self._vetoes[best] = self._veto(best.fit)
            if not self._vetoes[best]:
                return best
            allowed = [entry for entry in allowed if entry is not best]
        return choice.winner(entries, self.rows)

    def _veto(self, fit: Fit) -> str:
        """A long tail or a background can explain a rare group cheaply, and would hide it."""
        source = self.table.data.source
        far = source.rows(np.array(self.rare)).columns(list(fit.columns))
        share = (len(self.rare) if far.weights is None else far.weights.sum()) / (
            self.table.data.total_weight
        )
        found = rows.memberships(fit.mixture, far).responsibilities
        if found[:, fit.mixture.weights < 3 * share].sum() > len(self.rare) / 2:
            return ""
        return (
            f"It has no group for the {counted(len(self.rare), 'row')} that lie far out together."
        )
