"""The quick search of one candidate, which starts from what the others have found."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Floats, Ints
from engine.families.continuous.forms import form
from engine.families.dataset import Dataset
from engine.mixture import choice
from engine.mixture.cells import Cell
from engine.mixture.grid import Grid
from engine.mixture.projection import Guide, projected_groups
from engine.mixture.standings import Standings
from engine.work import Work

PATIENCE = 2  # Values of K tried beyond a candidate's best.
PROMISING = 0.5  # In BIC for each parameter: what a better variant might save.
FEW = 4  # Components. With more, a candidate goes on in its best variant alone.
WIDE = 10  # Columns.
COSTLY = 5  # Times the first candidate's step.


def scouting(standings: Standings, grid: Grid) -> Work[None]:
    """A costly candidate gets one try, unless that makes it the leader."""
    yield from _walking(standings, grid)
    if is_costly(standings, grid) and not standings.leads(grid):
        return
    if grid.candidate.factors and grid.table.data.d >= WIDE and _is_promising(standings, grid):
        walked = grid.best_k
        yield from _trading_factors(standings, grid)
        if grid.best_k == 1 < walked:  # So far only one component has had its variants tried.
            yield from grid.widen(walked)
    if grid.best():
        yield from grid.scout(
            grid.best_k, grid.candidate.akin(standings.leading()[1].fit.structure)
        )
    if _is_promising(standings, grid):
        yield from climbing(standings, grid)
    if grid is standings.grids[0]:
        yield from grid.probe()


def visiting(
    standings: Standings, grid: Grid, k: int, guides: Sequence[Guide] = (), briefly: bool = False
) -> Work[None]:
    """One K: the candidate's best variant, that of the others' best fit there, and its scouts.
    `briefly`, only the first of these."""
    codes = list(grid.candidate.scouts)
    if grid.candidate.thorough:
        codes = [code for code in codes if code in grid.kernel.pilots] or codes
    others = [other for other in standings.grids if other is not grid]
    if known := {entry: other for other in others if (entry := other.best(k))}:
        entry = choice.winner(list(known), standings.rows)
        guides = [*guides, guide_from(known[entry].cell_of(entry.fit))]
        codes[:0] = grid.candidate.akin(entry.fit.structure)
    if best := grid.best():
        # The variant that suits one component says little about several.
        codes.insert(0 if briefly or grid.best_k > 1 else len(codes), best.fit.structure)
    yield from grid.scout(k, codes[: 1 if briefly else None], guides)


def climbing(standings: Standings, grid: Grid) -> Work[None]:
    """To a neighbouring K, or a neighbouring variant, until neither is better."""
    seen = None
    while (best := grid.best()) is not seen and best:
        seen, k = best, best.fit.components
        for neighbour in (k - 1, k + 1):
            if neighbour in standings.ks and grid.best_k == k:
                yield from visiting(standings, grid, neighbour, briefly=True)
        if grid.best() is seen:
            yield from grid.widen(k)


def is_costly(standings: Standings, grid: Grid) -> bool:
    own, usual = (
        each.kernel.step_seconds(1, (*each.kernel.pilots, *each.variants)[0])
        for each in (grid, standings.grids[0])
    )
    return standings.has_leader and own > COSTLY * max(usual, 1e-5)


def guide_from(cell: Cell, labels: Ints | None = None) -> Guide:
    """The cell's counts, added up over the components that have equal `labels`."""

    def counts(rows: Dataset) -> Floats:
        found = cell.kernel.over(rows).report(cell.run.point)[:-1]
        return found if labels is None else (np.unique(labels)[:, None] == labels) @ found

    return counts


def _walking(standings: Standings, grid: Grid) -> Work[None]:
    """From as many components as the leader has separate heaps of rows, up and down in K for as
    long as that helps."""
    ks, guides = standings.ks, []
    first, most = ks[0], ks[-1]
    if standings.has_leader:
        leader, best = standings.leading()
        count, most = len(set(heaps := (yield from standings.heaps()))), best.fit.components
        first = min(ks, key=lambda k: abs(k - count))
        if first == count < most:
            guides = [guide_from(leader.cell_of(best.fit), heaps)]
    costly = is_costly(standings, grid)
    yield from visiting(standings, grid, first, guides, briefly=costly)
    if costly and not standings.leads(grid):
        return
    for k in [k for k in ks if k > first]:
        # A freer shape seldom needs more components than the leader has.
        patience = PATIENCE if k <= most else standings.leads(grid) or grid.candidate.factors
        if grid.best() and k > grid.best_k + patience:
            break
        yield from visiting(standings, grid, k, briefly=k > max(first + 1, FEW))
    for k in [k for k in reversed(ks) if k < first]:
        if grid.best_k > k + 1:
            break
        yield from visiting(standings, grid, k, briefly=True)


def _trading_factors(standings: Standings, grid: Grid) -> Work[None]:
    """One component explains K groups by K - 1 further factors. So find how many factors one
    component wants, and then try one fewer for each component more."""
    alone = grid if 1 in standings.ks else Grid(grid.table, grid.candidate, grid.settings)
    yield from visiting(standings, alone, 1)
    yield from alone.widen(1)
    single = alone.best(1)
    wanted = form(single.fit.structure).factors if single else 0
    for k in standings.ks if wanted else ():
        if 1 < k <= max(wanted + 1, standings.ks[0]):
            data, seed = grid.table.data, grid.settings.seed
            guide = yield from projected_groups(data, wanted, k, seed, grid.candidate.logs)
            yield from grid.scout(k, [f"EEF{max(wanted - k + 1, 1)}"], [guide])


def _is_promising(standings: Standings, grid: Grid) -> bool:
    own = grid.best()
    return bool(own and own.score < standings.leading()[1].score + PROMISING * own.fit.df)
