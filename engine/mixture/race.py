"""The search for one K and structure: varied starts raced against each other, then moves."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.arrays import Floats
from engine.families.interface import Run
from engine.families.proposals import Moves
from engine.mixture import starts
from engine.mixture.moves import crossings, proposals_of, splits, sure_swaps
from engine.mixture.samples import Sample
from engine.work import Work
from engine.work.threads import together

STARTS = 12
FINALISTS = 4
HEAT_STEPS = 12
FINAL_STEPS = 200
ROUGH = 1e-5  # Tolerance a row while comparing optima.
MOVES_TRIED = 5
SHAKES = 4
COSTLY = 3e-4  # Seconds a step, above which poor runs are dropped sooner.
INVALID, STARVED, COLLAPSED, SOUND = range(4)


def merit(run: Run, allow_collapse: bool) -> tuple[int, float]:
    """A rank and a score; larger is better."""
    if not run.valid:
        return INVALID, -math.inf
    rank = SOUND if allow_collapse or not any(run.floored.tolist()) else COLLAPSED
    return STARVED if run.is_starved else rank, run.score


class Race:
    """Runs of one model on one sample.

    `best` is the best run so far. `optima` holds the finished runs from independent starts, and
    any other that led for a time.
    """

    def __init__(
        self,
        sample: Sample,
        k: int,
        structure: str,
        rng: np.random.Generator,
        allow_collapse: bool,
    ) -> None:
        self.sample, self.data, self.k, self.structure = sample, sample.data, k, structure
        self.kernel, self.proposals = sample.kernel, proposals_of(sample.kernel, structure)
        self.rng, self.allow_collapse = rng, allow_collapse
        self.steps = FINAL_STEPS
        self.optima: list[Run] = []
        self.best: Run
        self.merit = (INVALID - 1, -math.inf)
        # What one component more would gain, and one fewer would lose, as last seen by `climb`.
        self.split_gain = self.merge_loss = 0.0
        self._seconds = self.kernel.step_seconds(k, structure)

    def rank(self, run: Run) -> tuple[int, float]:
        return merit(run, self.allow_collapse)

    def rival(self, structure: str | None = None) -> "Race":
        """A race that knows nothing of this one's runs."""
        model = (self.k, structure or self.structure)
        return Race(self.sample, *model, self.rng, self.allow_collapse)

    def follow(self, rival: "Race") -> None:
        self.best, self.merit = rival.best, rival.merit
        self.split_gain, self.merge_loss = rival.split_gain, rival.merge_loss

    @property
    def chance_gain(self) -> float:
        """About what a component gains by fitting nothing but chance."""
        return self.proposals.chance_gain(self.best) / self.data.rows_a_weight

    @property
    def firm(self) -> bool:
        """Whether the weakest component is worth far more than another would be."""
        return self.merge_loss > 3 * max(self.split_gain, self.chance_gain)

    def explore(self, rounds: int) -> Work[None]:
        """Search afresh, and cross the result with the best, until the best is often found."""
        self.steps = FINAL_STEPS
        for later in range(rounds):
            rival, share = self.rival(), 1 if later or rounds == 1 else 2  # Most tables are easy.
            yield from rival.start(STARTS // share, FINALISTS // share)
            yield from rival.improve()
            self.optima += rival.optima
            former = self.best if self.merit[0] > INVALID else None
            if rival.merit > self.merit:
                self.follow(rival)
            if self.k == 1 or self.firm or self.distinct_optima()[0][1] >= FINALISTS:
                return
            if former:
                other = former if self.best is rival.best else rival.best
                if (yield from self.enter(crossings(self.proposals, self.best, other), 3)):
                    yield from self.shake()

    def start(self, count: int, finalists: int, others: Sequence[Floats] = ()) -> Work[None]:
        count = count if self.k > 1 else 1
        entrants = yield from starts.varied(self.kernel, self.proposals, self.k, count, self.rng)
        yield from self.enter([*others, *entrants], finalists, independent=True)

    def improve(self) -> Work[None]:
        """Climb and shake by turns, until shaking finds nothing worth another climb."""
        for _ in range(5 if self.k > 1 else 0):
            yield from self.climb()
            ample = self.best.rows_held.min() > 30 * (self.data.d + 1)
            if self.firm and (ample or not self.sample.whole):
                return
            before = self.merit
            while (yield from self.shake()):
                pass
            if not self._gained(before, 2.0):
                return

    def enter(
        self, entrants: Sequence[Floats], finalists: int, independent: bool = False
    ) -> Work[bool]:
        """Give each start a short run and finish the best few. True if they found better."""
        before, runs = self.merit, [self.kernel.run(start, self.structure) for start in entrants]
        heat = min(HEAT_STEPS, self.steps // 4)
        stages = [(heat // 3, 2 * finalists)] * (self._seconds > COSTLY) + [(heat, finalists)]
        for steps, kept in stages:
            if len(runs) > kept:
                yield from self._each([run.pursue(ROUGH, steps) for run in runs])
                runs.sort(key=self.rank, reverse=True)
                runs = runs[:kept] + [run for run in runs[kept:] if independent and run.converged]
        if self._seconds > COSTLY and runs:  # Then the rest know what they have to beat.
            self._record((yield from self._finish(runs.pop(0))), independent)
        for run in (yield from self._each([self._finish(run) for run in runs])):
            self._record(run, independent)
        return self._gained(before)

    def distinct_optima(self) -> list[tuple[Run, int]]:
        """The best run and those beneath it, each with the number that ended alike."""
        found = [(self.best, 0)]
        for run in sorted(self.optima, key=lambda run: -run.likelihood):
            if abs(run.likelihood - found[-1][0].likelihood) <= self._margin():
                found[-1] = found[-1][0], found[-1][1] + 1
            elif -math.inf < run.likelihood < self.best.likelihood:
                found.append((run, 1))
        return found

    def moves(self) -> Moves:
        return self.proposals.moves(self.best, self.sample.crowds)

    def splits(self, count: int) -> Work[list[Floats]]:
        """The most promising starts with one component more."""
        moves = self.moves()
        found = yield from splits(moves)
        return [self.proposals.applied(move, moves.components) for move in found[:count]]

    def merges(self, count: int) -> list[Floats]:
        """The most promising starts with one component fewer."""
        moves = self.moves()
        return [self.proposals.applied(move, moves.components) for move in moves.merges()[:count]]

    def needs_all(self) -> bool:
        return -self.moves().merges()[0].gain > 3 * self.chance_gain

    def climb(self) -> Work[None]:
        """Merge here and split there, until no such move helps."""
        for _ in range(10 + 2 * self.k if self.k > 1 else 0):
            moves = self.moves()
            cuts, merges = (yield from splits(moves)), moves.merges()
            applied = partial(self.proposals.applied, components=moves.components)
            self.split_gain = cuts[0].gain if cuts else 0.0
            self.merge_loss = -merges[0].gain
            sure = sure_swaps(merges, cuts)
            if sure and (yield from self.enter([applied(sure)], 1)):
                continue
            if self.firm:
                return
            swaps = [
                merge + split
                for merge in merges[:MOVES_TRIED]
                for split in cuts[:MOVES_TRIED]
                if split.old[0] not in merge.old
            ]
            swaps = sorted(swaps, key=lambda move: -move.gain)[:MOVES_TRIED]
            for merge in merges[:2]:
                if len(merge.new):
                    swaps += yield from moves.split(merge.old, merge.new[0])
            if not (yield from self.enter([applied(move) for move in swaps], 3)):
                return

    def shake(self) -> Work[bool]:
        """Loosen the best fit's grip on single rows: a few steps under random weights (Wood 2001),
        with covariances drawn towards the pooled one. True if that led somewhere better."""
        data, rows = self.data, np.arange(self.data.n)
        runs = []
        for _ in range(SHAKES):
            shaken = data.subset(rows, self.rng.gamma(data.row_weights * data.rows_a_weight) + 1e-9)
            runs.append(self.kernel.over(shaken).run(self.best.point, self.structure))
        yield from self._each([run.pursue(ROUGH, 6) for run in runs])
        priors = data.d / data.n * 3.0 ** np.arange(-1, SHAKES - 1)
        loosened = list(map(self.proposals.loosened, [run.point for run in runs], priors))
        small = self.best.rows_held < 10 * (data.d + 1)
        tightened = self.proposals.tightened(self.best.point, small)
        return (yield from self.enter(loosened + tightened, 2))

    def _each(self, works: Sequence[Work[Run]]) -> Work[list[Run]]:
        return together(works, len(works) * HEAT_STEPS * self._seconds)

    def _finish(self, run: Run) -> Work[Run]:
        """Run to the end, or until what is left to gain is far short of the lead."""
        tolerance = math.inf
        yield from run.pursue(ROUGH, min(HEAT_STEPS, self.steps))
        while run.valid and self.merit[0] == SOUND:
            closer = (self.merit[1] - run.likelihood - run.log_prior) / 30 / self.data.total_weight
            if closer < ROUGH:
                break
            if closer > tolerance / 2:
                return run
            tolerance = closer
            yield from run.pursue(tolerance, self.steps)
        return (yield from run.pursue(ROUGH, self.steps))

    def _record(self, run: Run, independent: bool) -> None:
        led, rank = self.merit, self.rank(run)
        if rank > self.merit:
            self.best, self.merit = run, rank
        if independent or self._gained(led):
            self.optima.append(run)

    def _gained(self, before: tuple[int, float], least: float = 0.05) -> bool:
        return self.merit > (before[0], before[1] + self._margin(least))

    def _margin(self, least: float = 0.05) -> float:
        return max(3 * ROUGH * self.data.total_weight, least / self.data.rows_a_weight)
