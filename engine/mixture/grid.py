"""The search over K and structure. Cells start from each other, and effort goes to the leaders."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from engine.arrays import Floats
from engine.families.interface import Kernel
from engine.mixture import choice, fits, starts
from engine.mixture.cells import Cell
from engine.mixture.notes import NESTING
from engine.mixture.race import HEAT_STEPS, ROUGH, SOUND
from engine.mixture.records import Search, Settings
from engine.mixture.samples import Sample, first_look
from engine.mixture.screening import Screened
from engine.work import Work
from engine.work.threads import together

WAVES = 4
LEADERS = 4
WITHIN_REACH = 10.0  # Of the best BIC, besides a share of the rows.
ACCURACY = 2e-3  # A cell's BIC is good to this share of its distance from the best.


class Grid:
    def __init__(self, table: Screened, kernel: Kernel, settings: Settings) -> None:
        self.kernel = kernel
        self.table, self.settings, self.data = table, settings, table.data
        self.ks = tuple(k for k in settings.ks if k <= table.distinct)
        if not self.ks:
            raise starts.too_few_rows(table.distinct, settings.ks[0])
        self.rows = self.data.sample_size
        self.cells: dict[tuple[int, str], Cell] = {}
        self.entries: dict[tuple[int, str], choice.Entry] = {}
        self.progress = 0.0
        self._shown = Search(self.ks, settings.structures)
        self._stale = False

    def snapshot(self) -> Search:
        if self._stale:
            self._stale = False
            order = product(self.ks, self.settings.structures)
            entries = [self.entries[key] for key in order if key in self.entries]
            best = choice.winner(entries, self.rows)
            found = tuple(choice.judged(entry, best, self.rows) for entry in entries)
            self._shown = replace(self._shown, fits=found, best=best.fit)
        if self._shown.progress != self.progress:
            self._shown = replace(self._shown, progress=self.progress)
        return self._shown

    def fill(self) -> Work[None]:
        settings, auto = self.settings, self.settings.start == "auto"
        rng = np.random.default_rng(settings.seed)
        sample = yield from first_look(self.kernel, self.ks[-1], rng)
        keys = dict.fromkeys(self._key(*pair) for pair in product(self.ks, settings.structures))
        feasible = [(k, code) for k, code in keys if k * self.kernel.rows_needed(code) < self.rows]
        for key in feasible or keys:
            self.cells[key] = Cell(self.kernel, sample, *key, settings)
        for k in sorted({k for k, _ in self.cells}):
            level = [cell for cell in self.cells.values() if cell.k == k]
            if not auto:
                yield from self._from_named_starts(level)
            elif len(self.cells) == 1:
                yield from level[0].explore()
            else:
                pilots = [self.cells.get(self._key(k, code)) for code in self.kernel.pilots]
                leading = list(dict.fromkeys(filter(None, pilots))) or level[-1:]
                yield from self._each(leading, [self._pilot(cell) for cell in leading])
                rest = [cell for cell in level if cell not in leading]
                yield from self._each(rest, [self._borrow(cell, leading) for cell in rest])
            if len(self.cells) > 1:
                yield from self._publish(level)
            self.progress = 0.75 * sum(j for j in self.ks if j <= k) / sum(self.ks)
        known = {cell: cell.merit[1] for cell in self.cells.values()}
        for wave in range(WAVES if auto else 0):
            yield from self._refine(known)
            self.progress = 1 - 0.25 / 2 ** (wave + 1)
        yield from self._conclude()

    def _key(self, k: int, code: str) -> tuple[int, str]:
        return k, self.kernel.equivalent(code, k)

    def _each(self, cells: list[Cell], works: list[Work[None]]) -> Work[list[None]]:
        return together(works, 30 * sum(self.kernel.step_seconds(c.k, c.structure) for c in cells))

    def _ranking(self) -> list[Cell]:
        found = [cell for cell in self.cells.values() if math.isfinite(cell.merit[1])]
        return sorted(found, key=lambda cell: (-cell.merit[0], cell.bic))

    def _from_named_starts(self, level: list[Cell]) -> Work[None]:
        settings, beginnings = self.settings, []
        rng = np.random.default_rng(settings.seed)
        for _ in range(settings.restarts):
            start = starts.named(self.kernel, level[0].structure, level[0].k, settings.start, rng)
            beginnings.append((yield from start))
        yield from self._each(level, [cell.follow(beginnings) for cell in level])

    def _pilot(self, cell: Cell) -> Work[None]:
        fewer = self.cells.get(self._key(cell.k - 1, cell.structure))
        if fewer and cell.race.steps < HEAT_STEPS:
            yield from cell.race.start(1, 1, [fewer.one_more()])
        elif fewer:
            splits = yield from fewer.race.splits(2)
            yield from cell.race.start(4, 2, splits)
        else:
            yield from cell.race.explore(1)
        yield from cell.promote(10 * ROUGH)

    def _borrow(self, cell: Cell, sources: list[Cell]) -> Work[None]:
        entrants = [source.run.point for source in sources]
        if fewer := self.cells.get(self._key(cell.k - 1, cell.structure)):
            entrants.append(fewer.one_more())
        yield from cell.race.enter(entrants[: 1 if cell.k == 1 else None], 1)
        yield from cell.promote(10 * ROUGH)

    def _reach(self, best: Cell) -> float:
        return best.bic + WITHIN_REACH + 0.1 * min(self.rows, 1000)

    def _refine(self, known: dict[Cell, float]) -> Work[None]:
        """Explore the leaders in full, and pass on what they find."""
        ranking = self._ranking()
        reach = self._reach(ranking[0])
        leaders = [c for c in ranking[:LEADERS] if not c.explored and c.bic <= reach]
        before = {cell: cell.merit for cell in self.cells.values()}
        yield from self._each(leaders, [cell.explore() for cell in leaders])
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
        reach = self._reach(ranking[0])
        for source in ranking[:LEADERS]:
            risen = source.merit[1] > known[source] + 0.5
            first_lead = source is ranking[0] and not source.passed_on
            if not (risen or first_lead) or source.bic > reach:
                continue
            known[source], source.passed_on = source.merit[1], True
            offers = yield from self._offers(source)
            takers = [cell for cell, _, _ in offers]
            yield from self._each(takers, [cell.take(new, rows) for cell, new, rows in offers])

    def _offers(self, source: Cell) -> Work[list[tuple[Cell, list[Floats], Sample]]]:
        point, k, race = source.run.point.copy(), source.k, source.closest
        peers = [cell for cell in self._ranking() if cell.k == k > 1 and cell is not source]
        offers = [
            (cell, [point], race.sample if place < LEADERS else cell.race.sample)
            for place, cell in enumerate(peers)
        ]
        if more := self.cells.get(self._key(k + 1, source.structure)):
            offers.append((more, (yield from race.splits(3)), race.sample))
        # Two components may stand for one cluster whose shape their structure does not allow.
        codes = (source.structure, *self.kernel.pilots[:1])
        keys = dict.fromkeys(self._key(k - 1, code) for code in codes)
        if k > 2 and (fewer := [self.cells[key] for key in keys if key in self.cells]):
            merged = race.merges(3)
            offers += [(cell, merged, race.sample) for cell in fewer]
        return offers

    def _publish(self, cells: list[Cell]) -> Work[None]:
        best = self._ranking()[0].bic
        works = []
        for cell in cells:
            behind = abs(cell.bic - best) if cell.merit[0] == SOUND else 100.0
            works.append(self._enter(cell, max(ACCURACY * behind / 2 / self.rows, ROUGH / 10)))
        yield from self._each(cells, works)

    def _conclude(self) -> Work[None]:
        """Take the winner to the full tolerance; if that unmasks it, the next."""
        done: set[Cell] = set()
        while True:
            best = self.snapshot().best
            cell = (
                self.cells[self._key(best.components, best.structure)]
                if best
                else self._ranking()[0]
            )
            if cell in done:
                return
            done.add(cell)
            yield from self._enter(cell, 0.0, final=True)

    def _enter(self, cell: Cell, tolerance: float, final: bool = False) -> Work[None]:
        yield from cell.polish(tolerance)
        optima = (yield from cell.counting_optima()) if final else []
        remarks = [NESTING] * cell.settled
        fit, order = yield from fits.describing(cell.run, self.table, optima, remarks)
        lucks = cell.run.luck()[order]
        weakest = int(lucks.argmax() if lucks.any() else fit.mixture.weights.argmin())
        for code in self.settings.structures:
            if self._key(cell.k, code) == (cell.k, cell.structure):
                own = fit if code == fit.structure else replace(fit, structure=code)
                self.entries[cell.k, code] = choice.Entry(own, 2 * float(lucks.sum()), weakest)
        self._stale = True
