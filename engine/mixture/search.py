"""The best mixture for a table, over numbers of components and covariance structures."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from engine.arrays import Floats, Ints
from engine.columns import Columns
from engine.errors import InputError
from engine.families.dataset import UNWEIGHTED
from engine.families.gaussian.structures import STRUCTURES
from engine.families.interface import Family
from engine.families.registry import family_named
from engine.mixture.dataset import MAX_COMPONENTS, as_columns
from engine.mixture.grid import Grid
from engine.mixture.notes import Wording
from engine.mixture.outliers import gross_outliers
from engine.mixture.records import START_METHODS, Fit, Search, Settings
from engine.mixture.screening import refusing_huge, screening
from engine.mixture.strays import has_light_tails, strays
from engine.work import T, Work, finish, reporting
from engine.work.threads import serial_blas

DEFAULTS = Settings()


def search(
    values: Floats | Columns,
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
    columns = as_columns(values, weights, row_numbers)
    family = family_named("gaussian" if settings.family == "auto" else settings.family)
    settings, wording = (
        _checked(settings, family, columns),
        Wording(names or columns.names, row_numbers),
    )
    values, weights = columns.values, UNWEIGHTED if columns.weights is None else columns.weights
    shown = Search(settings.ks, settings.structures)

    def quietly(work: Work[T]) -> Generator[Search, None, T]:
        return reporting(work, lambda: shown)

    def without(outlying: list[int]) -> Generator[Search, None, Search]:
        table = yield from quietly(screening(columns, None, wording, sorted(outlying)))
        grid = Grid(table, family.kernel(table.data), settings)
        yield from reporting(grid.fill(), grid.snapshot)
        return grid.snapshot()

    with serial_blas:
        yield from quietly(refusing_huge(values, wording))
        screened = not settings.keep_outliers and family.name == "gaussian"
        outlying = (
            (yield from quietly(gross_outliers(values, weights))).tolist() if screened else []
        )
        shown = yield from without(outlying)
        if screened and (more := (yield from quietly(strays(values, weights, shown)))):
            second = yield from without(outlying + more)
            if second.best and (yield from quietly(has_light_tails(values, weights, second.best))):
                shown = second
    last = replace(shown, progress=1.0, done=True)
    yield last
    return last


def best_fit(
    values: Floats | Columns,
    settings: Settings = DEFAULTS,
    weights: Floats | None = None,
    names: Sequence[str] | None = None,
    row_numbers: Sequence[int] | Ints | None = None,
) -> Fit:
    """The winner of `search`."""
    best = finish(search(values, settings, weights, names, row_numbers)).best
    assert best is not None
    return best


def _checked(settings: Settings, family: Family, columns: Columns) -> Settings:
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
    structures = tuple(family.variants(columns))
    if settings.structures != STRUCTURES:
        structures = tuple(dict.fromkeys(family.variant(s, columns) for s in settings.structures))
    return replace(settings, ks=tuple(sorted(set(map(int, settings.ks)))), structures=structures)
