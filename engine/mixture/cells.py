"""One K and variant of a search: from its race on a sample to a run on all rows."""

import math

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
ACCURACY = 2e-3  # A cell's BIC is good to this share of its distance from the best.
HORIZON = 100  # Steps. A run on all rows that would need more to catch up is given up.
CYCLE = 3  # Steps from one leap to the next.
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
        self.merit, self.bic, self._df = (-math.inf, -math.inf), math.inf, 0
        self.optima: list[tuple[Run, int]] = []
        self.explored = self.settled = self.passed_on = self.merged_down = False
        self.converged = self._looked_closer = False
        self._promoted: Run | None = None
        self._draft: Run | None = None  # The run on the stand-in, that `run` started from.
        self._pace = math.inf  # In BIC a step, when `run` was given up.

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

    def explore(self, rounds: int = 0, best_bic: float = math.inf) -> Work[None]:
        """The full effort for this cell, or so many rounds of it. Of a large table's cells, only
        one that is then the best gets a closer look, unless K is fixed."""
        self.explored, race = True, self.race
        self.steps = max(self.steps, FINAL_STEPS)
        rounds = rounds or 2 + self.fixed_k + (self.k >= 10)  # Neighbouring K are worth a round.
        yield from race.explore(rounds * self.settings.restarts)
        self._promoted, self.optima = race.best, [(run, 1) for run in race.optima]
        if race.data is self.data:
            self._offer((yield from race.best.pursue(ROUGH, max(FINAL_STEPS, race.best.steps))))
        else:
            # Optima that a sample cannot tell apart are compared on all rows.
            self.optima = []
            for place, (run, count) in enumerate(race.distinct_optima()):
                if place < 3 and run.likelihood >= race.best.likelihood - race.chance_gain:
                    yield from self._try_on_all_rows(run, count, best_bic)
                else:
                    self.optima.append((run, count))
            if self.fixed_k or self.bic <= best_bic:
                yield from self.look_closer()
        if self.fixed_k and self.closest.split_gain > 0.75 * self.closest.chance_gain:
            yield from self._prefer_separate_clusters(self.closest)

    def look_closer(self) -> Work[None]:
        """Moves on a larger sample, which may show what the first is too small for."""
        if self._looked_closer or self.race.data is self.data or (self.k == 1 and self.fixed_k):
            return
        self._looked_closer = True
        race = self.closest = yield from self._race_on((yield from closer_look(self.run, self.rng)))
        first = race.best
        yield from race.climb()
        while True:
            rare = race.kernel.unpack(race.best.point).weights < RARE
            if not (yield from race.enter(race.proposals.tightened(race.best.point, rare), 1)):
                break
        if race.best is not first:
            yield from self._try_on_all_rows(race.best, 1, self.bic)

    def promote(self, best_bic: float) -> Work[None]:
        """Carry the race's best over to all rows, if it is new. In a large table it first gets as
        far on the stand-in as its distance from the best calls for."""
        run, stand_in = self.race.best, self.race.sample.stand_in
        if run is self._promoted:
            return
        self._promoted, steps = run, min(self.steps, FINAL_STEPS)
        if stand_in:
            draft = stand_in.run(run.point, self.structure)
            steps = min(affordable_steps(stand_in, self.k, self.structure, BUDGET), FINAL_STEPS)
            yield from draft.pursue(10 * ROUGH, steps)
            yield from draft.pursue(self.tolerance(self._bic_of(draft) - best_bic), steps)
            run = self.kernel.run(draft.point, self.structure, accelerate=False)
            if self._offer((yield from run.pursue(0.0, 0))):
                self._draft = draft
            return
        if run.data is not self.data:
            run = self.kernel.run(run.point, self.structure)
        self._offer((yield from run.pursue(10 * ROUGH, max(steps, run.steps))))

    def tolerance(self, behind: float) -> float:
        """What suits a fit so far behind the best in BIC."""
        return max(ACCURACY * behind / 2 / self.data.sample_size, ROUGH / 10)

    @property
    def is_drafted(self) -> bool:
        return self._draft is not None

    def is_out_of_reach(self, best_bic: float) -> bool:
        """Whether the cell's run has given up, and would again."""
        return self._pace < (self.bic - best_bic) / HORIZON

    def step_on(self, best_bic: float) -> Work[None]:
        """`polish` for a fit that `is_drafted`. The run on the stand-in has made the slow part of
        the way, so one small step shows that little is left."""
        draft = self._draft
        assert draft
        run, steps = self.run, min(self.steps, FINAL_STEPS, self.settings.max_iterations)
        pace = yield from self._chase(run, ROUGH / 10, steps, best_bic, 1)
        self._rest_on(run)
        self._draft, self._pace = draft, pace
        self.converged = run.converged or (draft.converged and math.isfinite(pace))

    def take(self, entrants: list[Floats], sample: Sample, best_bic: float) -> Work[None]:
        """Try starts that another cell found, on the rows where it found them."""
        if sample is self.race.sample:
            if (yield from self.race.enter(entrants, 1)):
                yield from self.promote(best_bic)
            return
        race = yield from self._race_on(sample)
        if (yield from race.enter(entrants, 1)):
            self.closest = race
            yield from self._try_on_all_rows(race.best, 1, best_bic)

    def settle(self, separate: Floats) -> Work[None]:
        """Rest on these separate clusters, whatever else was found."""
        run = self.kernel.run(separate, self.structure)
        self._rest_on((yield from run.pursue(ROUGH, self.steps)))
        self.explored = self.settled = True

    def polish(self, tolerance: float) -> Work[None]:
        """Go on with the cell's run; with a `tolerance` of 0, as far as the settings ask."""
        settings, run = self.settings, self.run
        if run.accelerate != settings.accelerate or (
            run.steps > settings.max_iterations and settings.start == "auto"
        ):
            run = self.kernel.run(run.point, self.structure, accelerate=settings.accelerate)
        steps = min(settings.max_iterations, self.steps) if tolerance else settings.max_iterations
        self._rest_on((yield from run.pursue(max(tolerance, settings.tolerance), steps)))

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

    def _rest_on(self, run: Run) -> None:
        self.run, self.merit = run, merit(run, self.fixed_k)
        self.bic, self.converged = self._bic_of(run), run.converged
        self._draft, self._pace = None, math.inf

    def _bic_of(self, run: Run) -> float:
        """Of its score rather than its likelihood, and without the kernel's shift."""
        if not run.valid:
            return math.inf
        self._df = self._df or parameters.count(self.kernel.unpack(run.point), self.structure)
        return criteria.bic(run.score * self.data.rows_a_weight, self._df, self.data.sample_size)

    def _offer(self, run: Run) -> bool:
        if better := merit(run, self.fixed_k) > self.merit:
            self._rest_on(run)
        return better

    def _try_on_all_rows(self, found: Run, count: int, best_bic: float) -> Work[None]:
        if found.data is self.race.data and (stand_in := self.race.sample.stand_in):
            found = yield from stand_in.run(found.point, self.structure).pursue(ROUGH, FINAL_STEPS)
        run = self.kernel.run(found.point, self.structure)
        if self.fixed_k or math.isinf(best_bic):
            yield from run.pursue(ROUGH, FINAL_STEPS)
        else:
            yield from self._chase(run, ROUGH, FINAL_STEPS, best_bic, CYCLE)
        self._offer(run)
        self.optima.append((run, count))

    def _chase(
        self, run: Run, tolerance: float, steps: int, best_bic: float, stride: int
    ) -> Work[float]:
        """Pursue the run, but give up if at the pace of its last `stride` steps it is too far
        behind the best. Returns that pace, in BIC a step; otherwise infinity."""
        before = self._bic_of((yield from run.pursue(tolerance, 0)))
        while run.valid and not run.converged and run.steps < steps:
            done = run.steps
            after = self._bic_of((yield from run.pursue(tolerance, min(done + stride, steps))))
            if run.steps == done:  # A step has failed.
                break
            # A leap that fails leaves the run where it was.
            if 0 < (pace := abs(before - after) / stride) < (after - best_bic) / HORIZON:
                return pace
            before = after
        return math.inf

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
