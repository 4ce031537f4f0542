"""The search across candidates: where the effort goes, and how far K grows."""

import math
from dataclasses import replace

from engine.families.mixture import Mixture
from engine.mixture.candidates import candidates
from engine.mixture.cells import Cell
from engine.mixture.grid import Grid
from engine.mixture.joining import joining
from engine.mixture.records import Search
from engine.mixture.scouting import PATIENCE, climbing, guide_from, is_costly, scouting, visiting
from engine.mixture.standings import Standings
from engine.work import Work

MOST_GROWN = 100  # Components, unless more were asked for.
WITHIN_REACH = 10.0  # Of the best BIC, besides a share of the rows.


def contest(standings: Standings, like: Mixture | None, brief: bool) -> Work[Search]:
    """Try each candidate, give the leaders more effort, and make groups of the winner."""
    table, settings = standings.table, standings.settings
    for candidate in candidates(table.data, settings, like):
        if (yield from _is_settled(standings)):
            break
        standings.grids.append(grid := Grid(table, candidate, settings, brief))
        yield from (_filling if candidate.thorough else scouting)(standings, grid)
        if (yield from _lacks_groups(standings)):
            yield from _growing(standings)
        standings.advance(0.8, 1 / 3)
    yield from _refining(standings)
    grid, cell = yield from _concluding(standings)
    search = standings.snapshot()
    assert search.best
    if settings.family == "auto":
        fewer = (fit.bic for fit in search.fits if fit.sound and fit.components < cell.k)
        lead, exact = min(fewer, default=math.inf) - search.best.bic, grid.candidate.exact
        best = yield from joining(search.best, cell.run, standings.ks[0], exact, lead)
        fits = tuple(best if fit is search.best else fit for fit in search.fits)
        search = replace(search, best=best, fits=fits)
    return search


def _filling(standings: Standings, grid: Grid) -> Work[None]:
    """Every variant at every K, unless the table is too short for it or it is hopeless."""
    ks = standings.ks
    levels = {k: [code for code in grid.variants if grid.is_feasible(k, code)] for k in ks}
    if not any(levels.values()):
        levels = {k: list(grid.variants) for k in ks}
    models = {(k, grid.kernel.equivalent(code, k)) for k in ks for code in levels[k]}
    for k, feasible in levels.items():
        codes = [code for code in feasible if not grid.is_hopeless(k, code)]
        if codes:
            yield from grid.fill(k, codes, alone=len(models) == 1)
        if grid.candidate.exhaustive and grid.settings.start == "auto":
            yield from grid.exhaust(k)
        standings.advance(0.5 * sum(j for j in ks if j <= k) / sum(ks))
    yield from grid.catch_up()


def _is_settled(standings: Standings) -> Work[bool]:
    """Whether, at a fixed K, the first candidate has given up some likelihood to keep its clusters
    apart. Another would then win only by nesting them again."""
    if len(standings.grids) != 1 or len(standings.ks) > 1:
        return False
    first = standings.grids[0]
    if first.candidate.thorough:
        yield from first.refine()
    return any(cell.settled for cell in first.cells.values())


def _lacks_groups(standings: Standings) -> Work[bool]:
    """Whether more components would find more groups, and not merely mend a wrong shape."""
    if not (standings.settings.grow and standings.has_leader):
        return False
    k = standings.leading()[1].fit.components
    return k + PATIENCE > standings.ks[-1] and len(set((yield from standings.heaps()))) > k / 2


def _growing(standings: Standings) -> Work[None]:
    """More components, for as long as the best fit has nearly the most that were tried."""
    most = min(MOST_GROWN, standings.table.distinct) if standings.settings.grow else 0
    while True:
        leader, best = standings.leading()
        k = best.fit.components
        if standings.ks[-1] >= min(k + PATIENCE, most):
            break
        standings.ks.append(standings.ks[-1] + 1)
        yield from visiting(standings, leader, standings.ks[-1], briefly=True)
    for grid in standings.grids if k > standings.settings.ks[-1] else ():
        if not grid.has(k) and not is_costly(standings, grid):
            yield from visiting(standings, grid, k)


def _refining(standings: Standings) -> Work[None]:
    asked = standings.settings.ks
    done: set[tuple[Grid, int]] = set()
    while True:
        yield from _growing(standings)
        grid, k = next((pair for pair in _contenders(standings) if pair not in done), (None, 0))
        if grid is None:
            return
        if grid.candidate.thorough and k <= asked[-1]:
            if len(grid.cells) > 1:
                yield from grid.refine()
            done |= {(grid, k) for k in asked}
        else:
            yield from grid.merge_down()
            yield from climbing(standings, grid)
            yield from grid.deepen()
            yield from _sharing(standings)
            done |= {(grid, k), (grid, grid.best_k)}
        standings.advance(1.0, 1 / 3)


def _contenders(standings: Standings) -> list[tuple[Grid, int]]:
    """The leader, then any candidate that more effort might make it, each with its best K."""
    leader, best = standings.leading()
    reach = best.score + WITHIN_REACH + 0.02 * min(standings.rows, 1000)
    scores = {grid: own.score for grid in standings.grids if (own := grid.best())}
    close = [
        (grid, grid.best_k)
        for grid in sorted(scores, key=scores.__getitem__)
        if grid is not leader and scores[grid] < reach and not is_costly(standings, grid)
        # Another unusual family with the same K would give the same groups.
        if grid.best_k != best.fit.components or grid is standings.grids[0]
    ]
    return [(leader, best.fit.components), *close]


def _sharing(standings: Standings) -> Work[None]:
    """The leader may owe its place to a better optimum, so the first candidate tries that."""
    (leader, best), first = standings.leading(), standings.grids[0]
    if leader is not first:
        guide = guide_from(leader.cell_of(best.fit))
        yield from first.take(best.fit.components, guide)
        yield from first.scout(
            best.fit.components, first.candidate.akin(best.fit.structure), [guide]
        )


def _concluding(standings: Standings) -> Work[tuple[Grid, Cell]]:
    """Take the winner to the full tolerance; if that unmasks it, the next."""
    done: set[Cell] = set()
    while True:
        grid, best = standings.leading()
        if (cell := grid.cell_of(best.fit)) in done:
            return grid, cell
        done.add(cell)
        yield from grid.conclude(cell)
