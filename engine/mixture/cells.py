"""One K and variant of a search: from its race on a sample to a run on all rows."""

import math
from functools import cached_property

import numpy as np

from engine.arrays import Floats
from engine.families.interface import Kernel, Run
from engine.mixture import criteria, parameters
from engine.mixture.race import FINAL_STEPS, HEAT_STEPS, ROUGH, Race, merit
from engine.mixture.records import Optimum, Settings
from engine.mixture.samples import Sample, closer_look
from engine.work import Work
from engine.work.threads import together

BUDGET = 0.1  # Estimated seconds for a run on all rows, until the cell is among the leaders.
BETWEEN = 16  # Times the first sample: a stop on the way to a far larger table.
RARE = 0.02  # A component's weight.
NESTING_GAIN = 0.05  # A row. More than this is no mere refinement of a cluster's shape.


def affordable_steps(kernel: Kernel, k: int, structure: str, seconds: float) -> int:
    return max(4, int(seconds / kernel.step_seconds(k, structure)))


class Cell:
    """One K and variant. `run` is its best on all rows, once it has been `promote`d.

    `closest` is the race on the most rows, which may see what the first sample is too small for.
    """

    def __init__(
        self, kernel: Kernel, sample: Sample, k: int, structure: str, settings: Settings
    ) -> None:
        self.kernel, self.data = kernel, kernel.data
        self.k, self.structure, self.settings = k, structure, settings
        self.rng = np.random.default_rng([settings.seed, k, *structure.encode()])
        self.fixed_k = len(settings.ks) == 1
        self.race = Race(sample, k, structure, self.rng, allow_collapse=self.fixed_k)
        self.closest = self.race
        steps = affordable_steps(sample.kernel, k, structure, BUDGET / 3)
        self.race.steps = min(FINAL_STEPS, steps)
        self.steps = affordable_steps(kernel, k, structure, BUDGET)
        self.run: Run
        self.merit = (-math.inf, -math.inf)
        self.optima: list[tuple[Run, int]] = []
        self.explored = self.settled = self.passed_on = False
        self._promoted: Run | None = None

    @cached_property
    def df(self) -> int:
        return parameters.count(self.kernel.unpack(self.run.point), self.structure)

    @property
    def bic(self) -> float:
        """Of the run's score rather than its likelihood, and without the kernel's shift."""
        evidence = self.merit[1] * self.data.rows_a_weight
        return criteria.bic(evidence, self.df, self.data.sample_size)

    def one_more(self) -> Floats:
        """A start with one component more, at little cost."""
        race = self.race
        return race.proposals.one_more(self.run if self.kernel.proposals() else race.best)

    def follow(self, beginnings: list[Floats]) -> Work[None]:
        """Plain runs from these starts, with no race and no moves."""
        settings, runs = self.settings, []
        for start in beginnings:
            run = self.kernel.run(start, self.structure, accelerate=settings.accelerate)
            runs.append(run.pursue(max(settings.tolerance, ROUGH / 10), settings.max_iterations))
        self.steps = settings.max_iterations
        finished = yield from together(runs)
        self.optima = [(run, 1) for run in finished]
        for run in finished:
            self._offer(run)

    def explore(self, rounds: int = 0) -> Work[None]:
        """The full effort for this cell, or so many rounds of it."""
        self.explored, race = True, self.race
        self.steps = max(self.steps, FINAL_STEPS)
        rounds = rounds or 2 + self.fixed_k + (self.k >= 10)  # Neighbouring K are worth a round.
        yield from race.explore(rounds * self.settings.restarts)
        self.optima = [(run, 1) for run in race.optima]
        if race.data is self.data:
            yield from self.promote(ROUGH)
        else:
            # Optima that a sample cannot tell apart are compared on all rows.
            self._promoted, self.optima = race.best, []
            for place, (run, count) in enumerate(race.distinct_optima()):
                if place < 3 and run.likelihood >= race.best.likelihood - race.chance_gain:
                    yield from self._try_on_all_rows(run, count)
                else:
                    self.optima.append((run, count))
            race = self.closest = yield from self._look_closer()
        if self.fixed_k and race.split_gain > 0.75 * race.chance_gain:
            yield from self._prefer_separate_clusters(race)

    def promote(self, tolerance: float) -> Work[None]:
        """Carry the race's best over to all rows, if it is new."""
        run = self.race.best
        if run is not self._promoted:
            self._promoted = run
            if run.data is not self.data:
                if self.data.n > 8 * BETWEEN * run.data.n:
                    between = self.data.sample(BETWEEN * run.data.n, self.rng)
                    run = self.kernel.over(between).run(run.point, self.structure)
                    yield from run.pursue(tolerance, 4 * self.steps)
                run = self.kernel.run(run.point, self.structure)
            yield from run.pursue(tolerance, max(min(self.steps, FINAL_STEPS), run.steps))
            self._offer(run)

    def take(self, entrants: list[Floats], sample: Sample) -> Work[None]:
        """Try starts that another cell found, on the rows where it found them."""
        if sample is self.race.sample:
            if (yield from self.race.enter(entrants, 1)):
                yield from self.promote(10 * ROUGH)
            return
        race = yield from self._race_on(sample)
        if (yield from race.enter(entrants, 1)):
            self.closest = race
            yield from self._try_on_all_rows(race.best, 1)

    def settle(self, separate: Floats) -> Work[None]:
        """Rest on these separate clusters, whatever else was found."""
        self.run = yield from self.kernel.run(separate, self.structure).pursue(ROUGH, self.steps)
        self.merit = merit(self.run, self.fixed_k)
        self.explored = self.settled = True

    def polish(self, tolerance: float) -> Work[None]:
        """Go on with the cell's run; with a `tolerance` of 0, as far as the settings ask."""
        settings, run = self.settings, self.run
        if run.accelerate != settings.accelerate or (
            run.steps > settings.max_iterations and settings.start == "auto"
        ):
            self.run = self.kernel.run(run.point, self.structure, accelerate=settings.accelerate)
        steps = min(settings.max_iterations, self.steps) if tolerance else settings.max_iterations
        yield from self.run.pursue(max(tolerance, settings.tolerance), steps)
        self.merit = merit(self.run, self.fixed_k)

    def counting_optima(self) -> Work[list[Optimum]]:
        """The distinct optima, from the cell's own down. Those left on a sample are placed by
        their distance from the best there."""
        own, found = self.run.likelihood, []
        for run, count in self.optima:
            if run is not self.run and self.settings.start == "auto":
                steps = affordable_steps(run.kernel, self.k, self.structure, BUDGET / 20)
                yield from run.pursue(ROUGH / 30, run.steps + min(steps, FINAL_STEPS))
            offset = 0.0 if run.data is self.data else own - self.race.best.likelihood
            found.append((run.likelihood + offset, count))
        margin = 3 * ROUGH * self.data.total_weight
        optima = [(own, 0)]
        for likelihood, count in sorted(found, reverse=True):
            if abs(likelihood - optima[-1][0]) <= margin:
                optima[-1] = optima[-1][0], optima[-1][1] + count
            elif -math.inf < likelihood < own:
                optima.append((likelihood, count))
        return [Optimum(value + self.kernel.shift, max(count, 1)) for value, count in optima]

    def _offer(self, run: Run) -> None:
        if (rank := merit(run, self.fixed_k)) > self.merit:
            self.run, self.merit = run, rank

    def _try_on_all_rows(self, found: Run, count: int) -> Work[None]:
        run = self.kernel.run(found.point, self.structure)
        self._offer((yield from run.pursue(ROUGH, FINAL_STEPS)))
        self.optima.append((run, count))

    def _look_closer(self) -> Work[Race]:
        if self.k == 1 and self.fixed_k:
            return self.race
        sample = yield from closer_look(self.run, self.rng)
        race = yield from self._race_on(sample)
        first = race.best
        yield from race.climb()
        while True:
            rare = race.kernel.unpack(race.best.point).weights < RARE
            if not (yield from race.enter(race.proposals.tightened(race.best.point, rare), 1)):
                break
        if race.best is not first:
            yield from self._try_on_all_rows(race.best, 1)
        return race

    def _race_on(self, sample: Sample) -> Work[Race]:
        race = Race(sample, self.k, self.structure, self.rng, self.fixed_k)
        race.steps = min(FINAL_STEPS, max(self.steps, HEAT_STEPS))
        yield from race.enter([self.run.point], 1)
        return race

    def _prefer_separate_clusters(self, race: Race) -> Work[None]:
        """Peaked clusters tempt a fit to spend two components on one of them, core and halo,
        and to cover two others with one. If K clusters stand clearly apart, they come first."""
        separating = race.proposals.separating_variant
        if not (variant := separating(self.run)):
            return
        alike, apart = self.race.rival(variant), race.rival()
        yield from alike.explore(1)
        yield from apart.enter([alike.best.point], 1)
        if separating(apart.best) or not apart.needs_all():
            return
        run = yield from self.kernel.run(apart.best.point, self.structure).pursue(ROUGH, 50)
        rank = merit(run, self.fixed_k)
        loss = self.merit[1] - rank[1]
        if loss <= 0:
            self._offer(run)
        elif rank[0] >= self.merit[0] and loss < NESTING_GAIN * self.data.total_weight:
            yield from self.settle(run.point)
