"""One cell of the search: from its race on a sample to a run on all rows."""

import math

import numpy as np

from engine.arrays import Floats
from engine.mixture.dataset import Dataset
from engine.mixture.race import FINAL_STEPS, ROUGH, ROUNDS, Race
from engine.mixture.records import Optimum, Settings
from engine.mixture.runs import Run
from engine.mixture.samples import Sample, closer_look
from engine.mixture.soundness import is_nested, merit
from engine.mixture.work import Work, together

OPTIMA_POLISHED = 6
NESTING_GAIN = 0.05  # A row. More than this is no mere refinement of a cluster's shape.
NESTING_NOTE = (
    "A slightly likelier fit was passed over: it spends two components on one peaked cluster and "
    "merges two others. More components would fit the clusters' shapes better."
)


class Cell:
    """One K and structure. `run` is its best on all rows, once it has been `promote`d."""

    def __init__(
        self, data: Dataset, sample: Sample, k: int, structure: str, settings: Settings
    ) -> None:
        self.data, self.k, self.structure, self.settings = data, k, structure, settings
        self.rng = np.random.default_rng([settings.seed, k, *structure.encode()])
        self.fixed_k = len(settings.ks) == 1
        self.race = Race(sample, k, structure, self.rng, allow_collapse=self.fixed_k)
        self.run: Run
        self.merit = (-math.inf, -math.inf)
        self.optima: list[tuple[Run, int]] = []
        self.remarks: list[str] = []
        self.explored = self.settled = False
        self._promoted: Run | None = None

    def follow(self, beginnings: list[Floats]) -> Work[None]:
        """Plain runs from these starts, with no race and no moves."""
        settings, runs = self.settings, []
        for start in beginnings:
            run = Run(self.data, start, self.structure, accelerate=settings.accelerate)
            runs.append(run.pursue(max(settings.tolerance, ROUGH / 10), settings.max_iterations))
        finished = yield from together(runs)
        self.optima = _distinct([(run, 1) for run in finished])
        for run in finished:
            self._offer(run)

    def explore(self) -> Work[None]:
        """The full effort for this cell."""
        self.explored, race = True, self.race
        yield from race.explore(ROUNDS * self.settings.restarts)
        self.optima = _distinct([(run, 1) for run in race.optima], race.best)
        if race.data is self.data:
            yield from self.promote(ROUGH)
        else:
            # Optima that a sample cannot tell apart are compared on all rows.
            bar, self._promoted = race.best.likelihood - race.price, race.best
            close = [(run, count) for run, count in self.optima[:3] if run.likelihood >= bar]
            self.optima = []
            for run, count in close:
                yield from self._try_on_all_rows(run, count)
            race = yield from self._look_closer()
        if self.fixed_k and race.split_gain > race.price / 4 and is_nested(self.run.packed):
            yield from self._prefer_separate_clusters(race)

    def promote(self, tolerance: float) -> Work[None]:
        """Carry the race's best over to all rows, if it is new."""
        run = self.race.best
        if run is not self._promoted:
            self._promoted = run
            if run.data is not self.data:
                run = Run(self.data, run.packed, self.structure)
            yield from run.pursue(tolerance, max(FINAL_STEPS, run.steps))
            self._offer(run)

    def polish(self, tolerance: float) -> Work[None]:
        settings, run = self.settings, self.run
        if run.accelerate != settings.accelerate or (
            run.steps > settings.max_iterations and settings.start == "auto"
        ):
            self.run = Run(self.data, run.packed, self.structure, accelerate=settings.accelerate)
        yield from self.run.pursue(max(tolerance, settings.tolerance), settings.max_iterations)
        self.merit = merit(self.run, self.fixed_k)

    def counting_optima(self) -> Work[list[Optimum]]:
        """The distinct optima, from the cell's own down."""
        others = [pair for pair in self.optima if pair[0].valid]
        for run, _ in others[:OPTIMA_POLISHED]:
            if run is not self.run and self.settings.start == "auto":
                yield from run.pursue(ROUGH / 30, run.steps + FINAL_STEPS)
        return [
            Optimum(run.likelihood + self.data.shift, max(count, 1))
            for run, count in _distinct(others, self.run)
        ]

    def _offer(self, run: Run) -> None:
        if (rank := merit(run, self.fixed_k)) > self.merit:
            self.run, self.merit = run, rank

    def _try_on_all_rows(self, found: Run, count: int) -> Work[None]:
        run = Run(self.data, found.packed, self.structure)
        self._offer((yield from run.pursue(ROUGH, FINAL_STEPS)))
        self.optima.append((run, count))

    def _look_closer(self) -> Work[Race]:
        if self.k == 1 or not self.run.valid:
            return self.race
        sample = yield from closer_look(self.data, self.run.packed, self.rng)
        race = Race(sample, self.k, self.structure, self.rng, self.fixed_k)
        yield from race.enter([self.run.packed], 1)
        first = race.best
        yield from race.climb(thorough=self.race.merge_loss < self.race.price)
        if race.best is not first:
            yield from self._try_on_all_rows(race.best, 1)
        return race

    def _prefer_separate_clusters(self, race: Race) -> Work[None]:
        """Peaked clusters tempt a fit to spend two components on one of them, core and halo,
        and to cover two others with one. If K clusters stand clearly apart, they come first."""
        alike, apart = self.race.rival("EEE"), race.rival()
        yield from alike.explore(1)
        yield from apart.enter([alike.best.packed], 1)
        if not apart.best.valid or is_nested(apart.best.packed) or not apart.needs_all():
            return
        run = yield from Run(self.data, apart.best.packed, self.structure).pursue(ROUGH, 50)
        rank = merit(run, self.fixed_k)
        loss = self.merit[1] - rank[1]
        if rank[0] >= self.merit[0] and loss < NESTING_GAIN * self.data.total_weight:
            self.run, self.merit, self.settled = run, rank, True
            self.remarks += [NESTING_NOTE] * (loss > 0)


def _distinct(counted: list[tuple[Run, int]], top: Run | None = None) -> list[tuple[Run, int]]:
    """Runs that ended alike as one, with their counts added, best first and none above `top`."""
    found: list[tuple[Run, int]] = []
    if top:
        found.append((top, 0))
    for run, count in sorted(counted, key=lambda pair: -pair[0].likelihood):
        margin = 3 * ROUGH * run.data.total_weight
        if found and abs(found[-1][0].likelihood - run.likelihood) <= margin:
            found[-1] = found[-1][0], found[-1][1] + count
        elif run.valid and not (top and run.likelihood > top.likelihood):
            found.append((run, count))
    return found
