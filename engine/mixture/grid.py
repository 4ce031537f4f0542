"""One kernel's search over K and variant. Cells start from each other; leaders get the effort."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.families.gaussian.family import GAUSSIAN
from engine.mixture import choice, criteria, fits, starts
from engine.mixture.candidates import Candidate
from engine.mixture.cells import RARE, Cell, affordable_steps
from engine.mixture.notes import NESTING
from engine.mixture.projection import Guide
from engine.mixture.race import HEAT_STEPS, ROUGH, SOUND
from engine.mixture.records import Fit, Settings
from engine.mixture.samples import Sample, first_look
from engine.mixture.screening import Screened
from engine.work import Work
from engine.work.threads import together

WAVES = 4
SLOW = 4  # Times a plain Gaussian step: too slow for a round of starts and moves.
CHEAP, DEAR = 1e-4, 3e-3  # Seconds a step.
LEADERS = 4
LUCKIEST = 20.0  # In BIC.
WITHIN_REACH = 10.0  # Of the best BIC, besides a share of the rows.


class Grid:
    """The cells of one kernel, by K and variant. `entries` holds their fits as they are found."""

    def __init__(
        self, table: Screened, candidate: Candidate, settings: Settings, brief: bool = False
    ) -> None:
        self.table, self.candidate, self.kernel = table, candidate, candidate.kernel
        self.settings, self.rows = settings, table.data.sample_size
        self.variants = list(candidate.scouts)  # And any others, as they are tried.
        self.cells: dict[tuple[int, str], Cell] = {}
        self.entries: dict[tuple[int, str], choice.Entry] = {}
        self.changes, self._brief = 0, brief
        self._samples: dict[int, Sample] = {}

    def is_feasible(self, k: int, code: str) -> bool:
        code = self.kernel.equivalent(code, k)
        return k * self.kernel.rows_needed(code) + self.kernel.shared_rows_needed(code) < self.rows

    def is_hopeless(self, k: int, code: str) -> bool:
        """Whether a variant is dear to fit at this K, and has fallen ever further behind."""
        sample = next(iter(self._samples.values()), None)
        if not sample or sample.kernel.step_seconds(k, code) < DEAR:
            return False
        own = [self.cells.get(self._key(j, code)) for j in range(self.settings.ks[0], k)]
        bics = [cell.bic for cell in own if cell][-3:]
        return len(bics) == 3 and self._reach(self._best_bic()) < bics[0] < bics[1] < bics[2]

    def has(self, k: int) -> bool:
        return any(key[0] == k for key in self.cells)

    def ordered_entries(self) -> list[choice.Entry]:
        keys = sorted(self.entries, key=lambda key: (key[0], self.variants.index(key[1])))
        return [self.entries[key] for key in keys]

    def best(self, k: int | None = None) -> choice.Entry | None:
        entries = [e for e in self.ordered_entries() if k in (None, e.fit.components)]
        return choice.winner(entries, self.rows) if entries else None

    @property
    def best_k(self) -> int:
        """The components of the best fit; 0 if there is none."""
        best = self.best()
        return best.fit.components if best else 0

    def cell_of(self, fit: Fit) -> Cell:
        return self.cells[self._key(fit.components, fit.structure)]

    def fill(self, k: int, codes: Sequence[str], alone: bool = False) -> Work[None]:
        """These variants at one K. The kernel's pilots search, and the others start from them. A
        cell that is `alone` in the whole search gets the full effort at once."""
        named = self.settings.start != "auto"
        level = yield from self._added(k, codes, several=not (alone or named))
        if named:
            yield from self._from_named_starts(level)
        elif alone:
            yield from level[0].explore()
        else:
            pilots = [self.cells.get(self._key(k, code)) for code in self.kernel.pilots]
            leading = list(dict.fromkeys(filter(None, pilots))) or level[-1:]
            best = self._best_bic()
            yield from self._each(leading, [self._pilot(cell, best) for cell in leading])
            yield from self._borrow([cell for cell in level if cell not in leading], leading)
        if alone:
            yield from self._enter(level, [level[0].polish(0.0)])
        elif level and level[0].race.sample.stand_in:  # Steps are dear, and the lead will change.
            level = [cell for cell in level if math.isfinite(cell.bic)]
            yield from self._enter(level, [cell.step_on(-math.inf) for cell in level])
        else:
            yield from self._publish(level)

    def catch_up(self) -> Work[None]:
        """After the last `fill` of a large table, the accuracy that each cell lacks."""
        best, large = self._best_bic(), [c for c in self.cells.values() if c.race.sample.stand_in]
        yield from self._publish([cell for cell in large if not cell.is_out_of_reach(best)])

    def exhaust(self, k: int) -> Work[None]:
        """The full effort for every cell at this K, however far behind it is, unless the table is
        large."""
        for cell in [cell for cell in self.cells.values() if cell.k == k and not cell.explored]:
            if cell.race.sample.stand_in:
                yield from cell.explore(1, self._best_bic() + WITHIN_REACH)
                yield from self._publish([cell])
            else:
                yield from cell.explore()
                yield from self._enter([cell], [cell.polish(ROUGH / 1000)])

    def scout(self, k: int, codes: Sequence[str], guides: Sequence[Guide] = ()) -> Work[None]:
        """A quick look at one K. The first variant starts from the `guides`, and from this kernel's
        best fits at K - 1 and K + 1. The other variants start from it."""
        first_visit, known = not self.has(k), self.best(k)
        level = yield from self._added(k, [code for code in codes if self.is_feasible(k, code)])
        if not level:
            return
        lead, *rest = level
        race = lead.race
        entrants = [race.kernel.start(guide(race.data), lead.structure) for guide in guides]
        if known:
            entrants.append(self.cell_of(known.fit).run.point)
        if k > 1 and (more := self.best(k + 1)):
            entrants += self.cell_of(more.fit).race.merges(2)
        if first_visit and (fewer := self.best(k - 1)):
            entrants += yield from self.cell_of(fewer.fit).race.splits(1 if guides else 2)
        if entrants and (k == 1 or guides or not first_visit):
            yield from race.enter(entrants[: 1 if k == 1 else None], 1)
        else:
            yield from race.start(4, 2, entrants)
        yield from lead.promote(self._best_bic())
        yield from self._borrow(rest, [lead], nested=False)
        yield from self._publish(level)

    def take(self, k: int, guide: Guide) -> Work[None]:
        """Offer the best fit at this K another start."""
        if best := self.best(k):
            cell = self.cell_of(best.fit)
            before, race = cell.merit, cell.race
            start = race.kernel.start(guide(race.data), cell.structure)
            yield from cell.take([start], race.sample, self._best_bic())
            yield from self._publish([cell] * (cell.merit != before))

    def widen(self, k: int) -> Work[None]:
        """From the best variant at this K to its neighbours, for as long as one is better."""
        seen = set()
        while (best := self.best(k)) and (source := self.cell_of(best.fit)) not in seen:
            seen.add(source)
            codes = self.candidate.neighbours(best.fit.structure)
            level = yield from self._added(k, [code for code in codes if self.is_feasible(k, code)])
            yield from self._borrow(level, [source], nested=False)
            yield from self._publish(level)

    def probe(self) -> Work[None]:
        """Where steps are cheap, starts and moves for the freest variant at each K next to the
        best. It can see a small narrow group that the other variants cannot."""
        while self.kernel.pilots and self.settings.start == "auto":
            code, k = self.kernel.pilots[0], self.best_k
            near = [self.cells.get(self._key(j, code)) for j in (k + 1, k - 1) if j > 2]
            cell = next((cell for cell in near if cell and not cell.explored), None)
            if not cell or self.kernel.step_seconds(cell.k, code) > CHEAP:
                return
            yield from cell.explore(rounds=2)
            yield from self._publish([cell])

    def merge_down(self) -> Work[None]:
        """A fit may have found a component that the one with K - 1 missed. It offers its merges
        wherever its likelihood, with that one's parameters, would plainly lead."""
        for (k, code), cell in sorted(self.cells.items(), reverse=True):
            fewer, best = self.cells.get(self._key(k - 1, code)), self._best_bic()
            if k <= 2 or not fewer or cell.merged_down or not math.isfinite(cell.bic + fewer.bic):
                continue
            gain = 2 * (cell.merit[1] - fewer.merit[1]) * self.table.data.rows_a_weight
            if fewer.bic - gain < best - criteria.STRONG:
                cell.merged_down, before = True, fewer.merit
                yield from fewer.take(cell.race.merges(2), fewer.race.sample, best)
                yield from self._publish([fewer] * (fewer.merit != before))

    def deepen(self) -> Work[None]:
        """One round of starts and moves for the best fit. Its neighbours try what that finds."""
        best = self.best()
        if not best or (cell := self.cell_of(best.fit)).explored or self.settings.start != "auto":
            return
        usual = GAUSSIAN.kernel(cell.race.data).step_seconds(cell.k, "VVV")
        if cell.race.kernel.step_seconds(cell.k, cell.structure) > max(SLOW * usual, CHEAP):
            return
        before = {other: other.merit for other in self.cells.values()}
        yield from cell.explore(rounds=1)
        if cell.merit[1] > before[cell][1] + 0.5:
            yield from self._share(cell)
        yield from self._publish([other for other in before if other.merit != before[other]])

    def refine(self) -> Work[None]:
        """The full effort for the leading cells."""
        known = {cell: cell.merit[1] for cell in self.cells.values()}
        for _ in range(WAVES if self.settings.start == "auto" and self._ranking() else 0):
            yield from self._wave(known)

    def conclude(self, cell: Cell) -> Work[None]:
        """Take a cell to the full tolerance. On a flat ridge that can take thousands of steps, so
        a scouted candidate settles for a looser one after its share of time."""
        tolerance = 0.0
        if not self.candidate.thorough:
            cell.steps = cell.run.steps + affordable_steps(self.kernel, cell.k, cell.structure, 0.2)
            yield from cell.polish(self.settings.tolerance)
            tolerance = self.settings.tolerance if cell.run.converged else ROUGH / 10
            cell.steps = self.settings.max_iterations
        yield from self._enter([cell], [cell.polish(tolerance)], final=True)

    def _added(self, k: int, codes: Sequence[str], several: bool = True) -> Work[list[Cell]]:
        # A K beyond those asked for needs a larger sample, which then serves up to twice that K.
        top = self.settings.ks[-1]
        top <<= max(0, math.ceil(math.log2(k / top)))
        if top not in self._samples:
            rng = np.random.default_rng(self.settings.seed)
            self._samples[top] = yield from first_look(self.kernel, top, rng, several)
        self.variants += [code for code in dict.fromkeys(codes) if code not in self.variants]
        keys = dict.fromkeys(self._key(k, code) for code in codes)
        new = [key for key in keys if key not in self.cells]
        for key in new:
            self.cells[key] = Cell(self.kernel, self._samples[top], *key, self.settings)
        return [self.cells[key] for key in new]

    def _key(self, k: int, code: str) -> tuple[int, str]:
        return k, self.kernel.equivalent(code, k)

    def _each(self, cells: list[Cell], works: list[Work[None]]) -> Work[list[None]]:
        return together(works, 30 * sum(self.kernel.step_seconds(c.k, c.structure) for c in cells))

    def _ranking(self) -> list[Cell]:
        found = [cell for cell in self.cells.values() if math.isfinite(cell.merit[1])]
        return sorted(found, key=lambda cell: (-cell.merit[0], cell.bic))

    def _best_bic(self) -> float:
        return next((cell.bic for cell in self._ranking()), math.inf)

    def _from_named_starts(self, level: list[Cell]) -> Work[None]:
        settings, beginnings = self.settings, []
        rng = np.random.default_rng(settings.seed)
        for _ in range(settings.restarts):
            start = starts.named(self.kernel, level[0].structure, level[0].k, settings.start, rng)
            beginnings.append((yield from start))
        yield from self._each(level, [cell.follow(beginnings) for cell in level])

    def _pilot(self, cell: Cell, best_bic: float) -> Work[None]:
        fewer = self.cells.get(self._key(cell.k - 1, cell.structure))
        if fewer and cell.race.steps < HEAT_STEPS:
            yield from cell.race.start(1, 1, [fewer.one_more()])
        elif fewer:
            splits = yield from fewer.race.splits(2)
            yield from cell.race.start(4, 2, splits)
        else:
            yield from cell.race.explore(1)
        yield from cell.promote(best_bic)

    def _borrow(self, cells: list[Cell], sources: list[Cell], nested: bool = True) -> Work[None]:
        """Each starts from the sources' fits, and if `nested` from its own at K - 1."""
        best = self._best_bic()

        def borrowing(cell: Cell) -> Work[None]:
            entrants = [source.run.point for source in sources]
            if nested and (fewer := self.cells.get(self._key(cell.k - 1, cell.structure))):
                entrants.append(fewer.one_more())
            yield from cell.race.enter(entrants[: 1 if cell.k == 1 else None], 1)
            yield from cell.promote(best)

        yield from self._each(cells, list(map(borrowing, cells)))

    def _reach(self, best_bic: float) -> float:
        return best_bic + WITHIN_REACH + 0.1 * min(self.rows, 1000)

    def _wave(self, known: dict[Cell, float]) -> Work[None]:
        """Explore the leaders in full, and pass on what they find."""
        ranking = self._ranking()
        reach = self._reach(ranking[0].bic)
        leaders = [c for c in ranking[:LEADERS] if not c.explored and c.bic <= reach]
        if self._brief:  # A component that fits only chance seldom finds much more of it.
            first = ranking[0]
            leaders = [c for c in leaders if c.k <= first.k or c.bic < first.bic + LUCKIEST]
        before = {cell: cell.merit for cell in self.cells.values()}
        best = ranking[0].bic + WITHIN_REACH
        yield from self._each(leaders, [cell.explore(best_bic=best) for cell in leaders])
        if (first := self._ranking()[0]).explored and not first.settled:
            yield from first.look_closer()
        if settled := next((cell for cell in leaders if cell.settled), None):
            # Otherwise another structure would win by the same nesting.
            cells, separate = list(self.cells.values()), settled.run.point.copy()
            yield from self._each(cells, [cell.settle(separate) for cell in cells])
            yield from self._publish(cells)
            return
        if not any(cell.settled for cell in self.cells.values()):
            yield from self._pass_on(known)
        yield from self._publish([c for c in self.cells.values() if c.merit != before[c]])

    def _pass_on(self, known: dict[Cell, float]) -> Work[None]:
        """The best, and leaders that rose above what was `known`, offer starts to neighbours."""
        ranking = self._ranking()
        reach = self._reach(ranking[0].bic)
        for source in ranking[:LEADERS]:
            risen = source.merit[1] > known[source] + 0.5
            first_lead = source is ranking[0] and not source.passed_on
            if not (risen or first_lead) or source.bic > reach:
                continue
            known[source], source.passed_on = source.merit[1], True
            yield from self._share(source)

    def _share(self, source: Cell) -> Work[None]:
        """Offer the cell's fit as a start to the other variants and the neighbouring K."""
        point, k, best = source.run.point.copy(), source.k, self._best_bic()
        race = source.closest if source.bic < best + WITHIN_REACH else source.race
        peers = [cell for cell in self._ranking() if cell.k == k > 1 and cell is not source]
        rare = self.kernel.unpack(point).weights.min() < RARE  # Only a closer look shows it well.
        offers = [
            (cell, [point], race.sample if rare and place < LEADERS else cell.race.sample)
            for place, cell in enumerate(peers)
        ]
        if more := self.cells.get(self._key(k + 1, source.structure)):
            offers.append((more, (yield from race.splits(3)), race.sample))
        # Two components may stand for one cluster whose shape their structure does not allow.
        codes = (source.structure, *self.kernel.pilots[:1])
        keys = dict.fromkeys(self._key(k - 1, code) for code in codes)
        if k > 2 and (fewer := [self.cells[key] for key in keys if key in self.cells]):
            merged = race.merges(3)
            offers += [(cell, merged, (race if rare else cell.race).sample) for cell in fewer]
        takers = [cell for cell, _, _ in offers]
        yield from self._each(takers, [cell.take(new, rows, best) for cell, new, rows in offers])

    def _publish(self, cells: list[Cell]) -> Work[None]:
        """Enter these cells' fits, each as accurate as its distance from the best calls for."""
        works, cells = [], [cell for cell in cells if math.isfinite(cell.merit[1])]
        best = self._best_bic()
        for cell in cells:
            sound = cell.merit[0] == SOUND
            if sound and cell.is_drafted:
                works.append(cell.step_on(min(best, cell.bic - WITHIN_REACH)))
            else:
                works.append(cell.polish(cell.tolerance(abs(cell.bic - best) if sound else 100.0)))
        yield from self._enter(cells, works)

    def _enter(self, cells: list[Cell], works: list[Work[None]], final: bool = False) -> Work[None]:
        """Each cell's fit after its work. All count as one change, since that costs a snapshot."""
        pairs = zip(cells, works, strict=True)
        yield from self._each(cells, [self._describe(cell, work, final) for cell, work in pairs])
        self.changes += bool(cells)

    def _describe(self, cell: Cell, work: Work[None], final: bool) -> Work[None]:
        yield from work
        optima = (yield from cell.counting_optima()) if final else []
        remarks = [*self.candidate.remarks, *[NESTING] * cell.settled]
        fit, order = yield from fits.describing(
            cell.run, cell.converged, self.table, optima, remarks
        )
        lucks = cell.run.luck()[order]
        weakest = int(lucks.argmax() if lucks.any() else fit.mixture.weights.argmin())
        luck, copies = 2 * float(lucks.sum()), self.table.data.copies
        for code in self.variants:
            if self._key(cell.k, code) == (cell.k, cell.structure):
                own = fit if code == fit.structure else replace(fit, structure=code)
                self.entries[cell.k, code] = choice.Entry(
                    own, luck, weakest, self.candidate.handicap, copies
                )
