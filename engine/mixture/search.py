"""The best mixture for a table, over numbers of components and covariance structures."""

from collections.abc import Generator, Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.mixture import fits
from engine.mixture.dataset import MAX_COMPONENTS
from engine.mixture.race import Race
from engine.mixture.records import START_METHODS, Fit, Optimum, Search, Settings
from engine.mixture.runs import Run
from engine.mixture.screening import Screened, screening
from engine.mixture.starts import starting, too_few_rows
from engine.mixture.structures import simplest_equivalent, structure_code
from engine.mixture.work import Work, finish, reporting, together

DEFAULTS = Settings()
RACE_ROWS = 10_000


def search(
    values: Floats,
    settings: Settings = DEFAULTS,
    weights: Floats | None = None,
    names: Sequence[str] | None = None,
    row_numbers: Sequence[int] | Ints | None = None,
) -> Generator[Search, None, Search]:
    """Snapshots of the search, at least every 0.1 s; the last is `done`, and is also returned.

    `names` (one a column) and `row_numbers` (one a row; 1, 2, … by default) serve the notes and
    messages. Numbers of components above the number of distinct rows are skipped, and refused
    if there is no other. Label the rows with `rows.labels(best, values)`.
    """
    settings = _checked(settings)
    empty = Search(settings.ks, settings.structures)
    screen = screening(values, weights, names, row_numbers, settings.keep_outliers)
    table = yield from reporting(screen, lambda: empty)
    grid = _Grid(table, settings)
    yield from reporting(grid.fill(), grid.snapshot)
    last = replace(grid.snapshot(), progress=1.0, done=True)
    yield last
    return last


def best_fit(
    values: Floats,
    settings: Settings = DEFAULTS,
    weights: Floats | None = None,
    names: Sequence[str] | None = None,
    row_numbers: Sequence[int] | Ints | None = None,
) -> Fit:
    """The winner of `search`."""
    best = finish(search(values, settings, weights, names, row_numbers)).best
    assert best is not None
    return best


def _checked(settings: Settings) -> Settings:
    if not settings.ks or not settings.structures:
        raise InputError("Choose at least one number of components and one structure.")
    for k in (min(settings.ks), max(settings.ks)):
        if not 1 <= k <= MAX_COMPONENTS:
            raise InputError(f"K={k} is out of range: choose from 1 to {MAX_COMPONENTS}.")
    if settings.start not in START_METHODS:
        known = ", ".join(START_METHODS)
        raise InputError(f"{settings.start!r} is not a start. Choose from {known}.")
    if settings.seed < 0:
        raise InputError(f"The seed must be zero or more, not {settings.seed}.")
    structures = tuple(dict.fromkeys(map(structure_code, settings.structures)))
    return replace(settings, ks=tuple(sorted(set(map(int, settings.ks)))), structures=structures)


class _Grid:
    def __init__(self, table: Screened, settings: Settings) -> None:
        self.table, self.settings = table, settings
        self.ks = tuple(k for k in settings.ks if k <= table.distinct)
        if not self.ks:
            raise too_few_rows(table.distinct, settings.ks[0])
        self.fits: dict[tuple[int, str], Fit] = {}
        self.cells: dict[tuple[int, str], list[str]] = {}
        for k in self.ks:
            for code in settings.structures:
                key = (k, simplest_equivalent(code, k, table.data.d))
                self.cells.setdefault(key, []).append(code)

    def snapshot(self) -> Search:
        found = tuple(fit for _, fit in sorted(self.fits.copy().items()))
        best = min(found, key=lambda fit: (not fit.sound, fit.bic), default=None)
        progress = len(found) / len(self.ks) / len(self.settings.structures)
        return Search(self.ks, self.settings.structures, found, best, progress)

    def fill(self) -> Work[None]:
        yield from together([self.fit(k, codes) for (k, _), codes in self.cells.items()])

    def fit(self, k: int, codes: list[str]) -> Work[None]:
        settings, data = self.settings, self.table.data
        rng = np.random.default_rng([settings.seed, k])
        race = Race(data.sample(RACE_ROWS, rng), k, codes[0], rng, len(self.ks) == 1)
        if settings.start == "auto":
            yield from race.explore(settings.restarts)
        else:
            for _ in range(settings.restarts):
                yield from race.enter([(yield from starting(data, k, settings.start, rng))], 1)
        run = Run(data, race.best.packed, codes[0], accelerate=settings.accelerate)
        yield from run.pursue(settings.tolerance, settings.max_iterations)
        optima = [Optimum(run.likelihood + data.shift, 1)]
        fit = yield from fits.describing(run, self.table, optima)
        for code in codes:
            self.fits[k, code] = replace(fit, structure=code)
