"""The search across candidates: where the effort goes, how far K grows, and which fit wins."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.families.continuous.forms import form
from engine.families.dataset import Dataset
from engine.families.mixture import Mixture
from engine.mixture import choice, criteria, rows, starts, verdict
from engine.mixture.candidates import candidates
from engine.mixture.cells import Cell
from engine.mixture.grid import Grid
from engine.mixture.humps import hump_bic
from engine.mixture.joining import joining, separate_heaps
from engine.mixture.projection import Guide, projected_groups
from engine.mixture.records import Fit, Search, Settings
from engine.mixture.screening import Screened
from engine.numerals import counted
from engine.work import Work

MOST_GROWN = 100  # Components, unless more were asked for.
PATIENCE = 2  # Values of K tried beyond a candidate's best.
WITHIN_REACH = 10.0  # Of the best BIC, besides a share of the rows.
PROMISING = 0.5  # In BIC for each parameter: what a better variant might save.
FEW = 4  # Components. With more, a candidate goes on in its best variant alone.
WIDE = 10  # Columns.
COSTLY = 5  # Times the first candidate's step.
EQUAL_SPREADS = "A cut-off depends much on the spreads, so equal ones need stronger evidence."


class Contest:
    """`rare` are the table's rows that lie far out together, and so need a group of their own."""

    def __init__(
        self,
        table: Screened,
        settings: Settings,
        rare: Sequence[int] = (),
        like: Mixture | None = None,
    ) -> None:
        ks = tuple(k for k in settings.ks if k <= table.distinct)
        if not ks:
            raise starts.too_few_rows(table.distinct, settings.ks[0])
        self.table, self.ks, self.rows = table, list(ks), table.data.sample_size
        self.settings, self.rare = settings, list(rare) if len(ks) > 1 else []
        self.like = like
        self.grids: list[Grid] = []
        self.progress, self._changes = 0.0, 0
        self._shown = Search(ks, settings.structures)
        self._leader: tuple[Grid, choice.Entry] | None = None
        self._heaps: dict[choice.Entry, Ints] = {}
        self._vetoes: dict[choice.Entry, str] = {}

    def snapshot(self) -> Search:
        if (changes := sum(grid.changes for grid in self.grids)) != self._changes:
            self._changes = changes
            owners = {entry: grid for grid in self.grids for entry in grid.ordered_entries()}
            best = self._winner(list(owners))
            reasons = {}
            if self.settings.family == "auto" and (freer := _with_own_spreads(best, owners)):
                reasons, best = {best: EQUAL_SPREADS}, freer
            found = tuple(
                choice.judged(
                    entry, best, self.rows, reasons.get(entry) or self._vetoes.get(entry, "")
                )
                for entry in owners
            )
            self._leader = owners[best], best
            structures = tuple(self.grids[0].variants)
            self._shown = Search(tuple(self.ks), structures, found, best.fit)
        if self._shown.progress != self.progress:
            self._shown = replace(self._shown, progress=self.progress)
        return self._shown

    def run(self) -> Work[Search]:
        for candidate in candidates(self.table.data, self.settings, self.like):
            if self.grids and len(self.ks) == 1 and (yield from self._is_settled()):
                break
            self.grids.append(grid := Grid(self.table, candidate, self.settings))
            yield from (self._filling if candidate.thorough else self._scouting)(grid)
            if candidate.factors:
                yield from self._trading_factors(grid)
            if not candidate.thorough and self._is_promising(grid):
                yield from self._climbing(grid)
            if self.snapshot().best and (yield from self._has_only_separate_heaps()):
                yield from self._growing()
            self._advance((0.8 + 2 * self.progress) / 3)
        refined: set[tuple[Grid, int]] = set()
        while True:
            yield from self._growing()
            waiting = [pair for pair in self._within_reach() if pair not in refined]
            if not waiting:
                break
            grid, k = waiting[0]
            thorough = grid.candidate.thorough and k <= self.settings.ks[-1]
            if thorough:
                yield from grid.refine() if len(grid.cells) > 1 else ()
            else:
                yield from self._climbing(grid)
                yield from grid.deepen()
                yield from self._sharing()
            refined |= {(grid, k) for k in (self.settings.ks if thorough else (k, _best_k(grid)))}
            self._advance((1 + 2 * self.progress) / 3)
        cell = yield from self._concluding()
        search = self.snapshot()
        assert search.best
        best = search.best
        if self.settings.family == "auto" or (self.like and self.like.groups):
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
        """From as many components as the leader has separate heaps of rows, up and down in K for
        as long as that helps."""
        k, guides, most = self.ks[0], [], self.ks[-1]
        if self.snapshot().best:
            leader, best = self._leading()
            cell, most = leader.cell_of(best.fit), best.fit.components
            count = len(set(heaps := (yield from self._separate_heaps())))
            k = min(self.ks, key=lambda k: abs(k - count))
            guides = [_guide(cell, heaps)] if k == count < most else []
        costly = self._is_costly(grid)
        yield from self._scouting_at(grid, k, guides, only_best=costly)
        if costly and self._leading()[0] is not grid:
            return
        first = self.ks.index(k)
        for k in self.ks[first + 1 :]:
            ahead = not self.snapshot().best or self._leading()[0] is grid
            patience = PATIENCE if k <= most else int(ahead or bool(grid.candidate.factors))
            if grid.best() and k > _best_k(grid) + patience:
                break
            yield from self._scouting_at(grid, k, only_best=k > max(self.ks[first] + 1, FEW))
        for k in reversed(self.ks[:first]):
            if grid.best() and _best_k(grid) > k + 1:
                break
            yield from self._scouting_at(grid, k, only_best=True)

    def _scouting_at(
        self, grid: Grid, k: int, guides: Sequence[Guide] = (), only_best: bool = False
    ) -> Work[None]:
        """The candidate's scouts, after its own best variant and that of the best fit at this K."""
        scouts = grid.candidate.scouts
        codes = [
            code for code in scouts if not grid.candidate.thorough or code in grid.kernel.pilots
        ]
        codes = codes or list(scouts)
        if known := {
            entry: own for own in self.grids if own is not grid and (entry := own.best(k))
        }:
            entry = choice.winner(list(known), self.rows)
            guides = [*guides, _guide(known[entry].cell_of(entry.fit))]
            if grid.candidate.offers(entry.fit.structure):
                codes.insert(0, entry.fit.structure)
        if best := grid.best():
            codes.insert(
                0 if only_best or best.fit.components > 1 else len(codes), best.fit.structure
            )
        yield from grid.scout(k, codes[: 1 if only_best else None], guides)

    def _trading_factors(self, grid: Grid) -> Work[None]:
        """One component explains K groups by K - 1 further factors. So find how many factors one
        component wants, and then try one fewer for each component more."""
        if self.table.data.d < WIDE or not self._is_promising(grid):
            return
        alone = grid if 1 in self.ks else Grid(self.table, grid.candidate, self.settings)
        yield from self._scouting_at(alone, 1)
        yield from alone.widen(1)
        single = alone.best(1)
        wanted = form(single.fit.structure).factors if single else 0
        for k in self.ks if wanted else ():
            if k > max(wanted + 1, self.ks[0]):
                return
            if k > 1:
                guide = yield from projected_groups(self.table.data, wanted, k, self.settings.seed)
                yield from grid.scout(k, [f"EEF{max(wanted - k + 1, 1)}"], [guide])

    def _growing(self) -> Work[None]:
        """More components, for as long as the best fit has nearly the most that were tried."""
        most = min(MOST_GROWN, self.table.distinct) if self.settings.grow else 0
        while True:
            grid, best = self._leading()
            k = self.ks[-1] + 1
            if k > min(best.fit.components + PATIENCE, most):
                break
            self.ks.append(k)
            yield from self._scouting_at(grid, k, only_best=True)
        for grid in self.grids if best.fit.components > self.settings.ks[-1] else ():
            if not grid.has(best.fit.components) and not self._is_costly(grid):
                yield from self._scouting_at(grid, best.fit.components)

    def _is_settled(self) -> Work[bool]:
        """Whether the first candidate has given up some likelihood to keep K clusters apart, in
        which case another would only win by nesting them again."""
        first = self.grids[0]
        if first.candidate.thorough and len(self.grids) == 1:
            yield from first.refine()
        return any(cell.settled for cell in first.cells.values())

    def _is_costly(self, grid: Grid) -> bool:
        """Such a candidate gets one try, unless that makes it the leader."""
        own, usual = (
            g.kernel.step_seconds(1, (*g.kernel.pilots, *g.variants)[0])
            for g in (grid, self.grids[0])
        )
        return bool(self.snapshot().best) and own > COSTLY * max(usual, 1e-5)

    def _is_promising(self, grid: Grid) -> bool:
        own = grid.best()
        if self._is_costly(grid):
            return self._leading()[0] is grid
        return bool(own and own.score < self._leading()[1].score + PROMISING * own.fit.df)

    def _separate_heaps(self) -> Work[Ints]:
        grid, best = self._leading()
        if best not in self._heaps:
            self._heaps[best] = yield from separate_heaps(grid.cell_of(best.fit).run)
        return self._heaps[best]

    def _has_only_separate_heaps(self) -> Work[bool]:
        """Then more components would find more groups, and not merely mend a wrong shape."""
        k = self._leading()[1].fit.components
        if not self.settings.grow or k + PATIENCE <= self.ks[-1]:
            return False
        return len(set((yield from self._separate_heaps()))) > k / 2

    def _within_reach(self) -> list[tuple[Grid, int]]:
        """The leader, and any candidate that more effort might make it, each with its best K."""
        leader, best = self._leading()
        found = [(leader, best.fit.components)]
        others = [(own, grid) for grid in self.grids if grid is not leader and (own := grid.best())]
        for own, grid in sorted(others, key=lambda pair: pair[0].score):
            behind = own.score - best.score
            # The first candidate has had the least attention of those that can win a tie.
            same = own.fit.components == best.fit.components and grid is not self.grids[0]
            if behind < WITHIN_REACH + 0.02 * min(self.rows, 1000) and not (
                same or self._is_costly(grid)
            ):
                found.append((grid, own.fit.components))
        return found

    def _climbing(self, grid: Grid) -> Work[None]:
        """To a neighbouring variant, or a neighbouring K, until neither is better."""
        seen = None
        while (best := grid.best()) is not seen and best:
            seen, k = best, best.fit.components
            for neighbour in (k - 1, k + 1):
                if neighbour in self.ks and _best_k(grid) == k:
                    yield from self._scouting_at(grid, neighbour, only_best=True)
            if grid.best() is seen:
                yield from grid.widen(k)

    def _sharing(self) -> Work[None]:
        """The leader may owe its place to a better optimum, so the first candidate tries that."""
        (grid, best), first = self._leading(), self.grids[0]
        if grid is not first:
            guide = _guide(grid.cell_of(best.fit))
            yield from first.take(best.fit.components, guide)
            if first.candidate.offers(best.fit.structure):
                yield from first.scout(best.fit.components, [best.fit.structure], [guide])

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
        while any(entry.fit.sound for entry in allowed):
            best = choice.winner(allowed, self.rows)
            if best not in self._vetoes:
                self._vetoes[best] = self._veto(best.fit)
            if not self._vetoes[best]:
                return best
            allowed = [entry for entry in allowed if entry is not best]
        return choice.winner(entries, self.rows)

    @cached_property
    def _hump_bic(self) -> float:
        return hump_bic(self.table.data)

    def _has_empty_group(self, fit: Fit) -> bool:
        sample = self.table.data.sample(4096, np.random.default_rng(0))
        labels = rows.memberships(fit.mixture, sample.table).labels
        shares = np.bincount(labels + 1, sample.row_weights, fit.k + 1)[1:] / sample.total_weight
        return bool((shares < fit.mixture.weights / 2).any())

    def _veto(self, fit: Fit) -> str:
        if fit.mixture.noise and self.grids[0].candidate.exact and self._hump_bic < fit.bic:
            return "Its background is no noise: the rows form one even hump."
        if fit.mixture.noise and self._has_empty_group(fit):
            return "Its background takes most of the rows of one of its groups."
        if not self.rare:
            return ""
        # A long tail or a background can explain a rare group cheaply, and would hide it.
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


def _with_own_spreads(best: choice.Entry, owners: dict[choice.Entry, Grid]) -> choice.Entry | None:
    """In place of two groups of one spread in a single column, if it is nearly as good."""
    grid = owners[best]
    if best.fit.mixture.means.shape != (2, 1) or not best.fit.structure.startswith("E"):
        return None
    own = grid.kernel.equivalent("VVV" + best.fit.structure[3:], 2)
    for (k, code), entry in grid.entries.items():
        if (k, grid.kernel.equivalent(code, k)) == (2, own) and entry.fit.sound:
            return entry if entry.score < best.score + criteria.STRONG else None
    return None


def _best_k(grid: Grid) -> int:
    best = grid.best()
    return best.fit.components if best else 0


def _guide(cell: Cell, labels: Ints | None = None) -> Guide:
    """The cell's counts, added up over the components that have equal `labels`."""

    def counts(rows: Dataset) -> Floats:
        found = cell.kernel.over(rows).report(cell.run.point)[:-1]
        return found if labels is None else (np.unique(labels)[:, None] == labels) @ found

    return counts
