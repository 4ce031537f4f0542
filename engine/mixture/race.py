"""The search for one K and structure: varied starts raced against each other, then moves."""

import math
from collections.abc import Iterable

import numpy as np

from engine.arrays import Floats
from engine.mixture import starts
from engine.mixture.compiled.centres import spread_seeds
from engine.mixture.dataset import Dataset
from engine.mixture.moves import Moves
from engine.mixture.runs import Run
from engine.mixture.soundness import merit
from engine.mixture.work import Work

STARTS = 12
HEAT_STEPS = 12
FINAL_STEPS = 300
ROUGH = 1e-5  # Tolerance a row while comparing optima.
MOVES_TRIED = 5


class Race:
    """Runs of one model on one dataset. `best` is the best that has finished."""

    def __init__(
        self, data: Dataset, k: int, structure: str, rng: np.random.Generator, allow_collapse: bool
    ) -> None:
        self.data, self.k, self.structure, self.rng = data, k, structure, rng
        self.allow_collapse = allow_collapse
        self.finished: list[Run] = []
        self.best: Run
        self.merit = (-3, -math.inf)

    def enter(self, entrants: Iterable[Floats], finalists: int) -> Work[bool]:
        """Give each start a short run and finish the best few. True if they found better."""
        runs = []
        for start in entrants:
            runs.append(
                (yield from Run(self.data, start, self.structure).pursue(ROUGH, HEAT_STEPS))
            )
        if len(runs) > finalists:
            runs.sort(key=lambda run: merit(run, self.allow_collapse), reverse=True)
        improved = False
        for run in runs[:finalists]:
            improved |= self.record((yield from run.pursue(ROUGH, FINAL_STEPS)))
        return improved

    def record(self, run: Run) -> bool:
        """True if the run is better than any before by more than their tolerance."""
        self.finished.append(run)
        (rank, likelihood), (best_rank, best) = merit(run, self.allow_collapse), self.merit
        if (rank, likelihood) > self.merit:
            self.best, self.merit = run, (rank, likelihood)
        return (rank, likelihood) > (best_rank, best + 3 * ROUGH * self.data.total_weight)

    def explore(self, effort: int = 1) -> Work[None]:
        if self.k == 1:
            yield from self.enter((yield from varied_starts(self.data, 1, 1, self.rng)), 1)
            return
        for _ in range(effort):
            entrants = yield from varied_starts(self.data, self.k, STARTS, self.rng)
            yield from self.enter(entrants, 4)
            yield from self.climb()

    def climb(self) -> Work[None]:
        """Merge here and split there, until no such move helps."""
        for _ in range(10 + 2 * self.k):
            if not self.best.valid:
                return
            moves = Moves(self.best, self.rng)
            splits, merges = (yield from moves.splits()), moves.merges()
            swaps = [
                merge + split
                for merge in merges[:MOVES_TRIED]
                for split in splits[:MOVES_TRIED]
                if split.old[0] not in merge.old
            ]
            swaps.sort(key=lambda move: -move.gain)
            if swaps and swaps[0].gain > 0:
                if (yield from self.enter([swaps[0].applied(moves.packed)], 1)):
                    continue
                del swaps[0]
            swaps = swaps[:MOVES_TRIED]
            for merge in merges[:2]:
                if len(merge.new):
                    swaps += yield from moves.split(merge.old, merge.new[0])
            if not (yield from self.enter([move.applied(moves.packed) for move in swaps], 3)):
                return


def varied_starts(
    data: Dataset, k: int, count: int, rng: np.random.Generator
) -> Work[list[Floats]]:
    """Well-spread centres, by turns in standardised and in whitened distance, with their
    nearest rows' covariances or with the whole table's."""
    points, weights = np.nan_to_num(data.columns), data.row_weights
    covariance = (points * weights) @ points.T / data.total_weight + np.diag(data.floors + 1e-9)
    white = np.linalg.solve(np.linalg.cholesky(covariance), points)
    chosen, found = np.empty(k, np.int64), []
    for index in range(count):
        whiten, greedy = index % 3 == 1, index % 4 != 3
        tries = 2 + int(math.log(k)) if greedy else 1
        spread_seeds(white if whiten else points, weights, rng.random((k, tries)), chosen)
        metric = covariance if whiten else np.eye(data.d)
        found.append((yield from starts.around(data, points.T[chosen], metric, data.d + 1)))
    return found
