"""The best mixture for a table, over families, numbers of components and variants."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from engine.arrays import Floats, Ints
from engine.columns import Columns
from engine.errors import InputError
from engine.families.dataset import UNWEIGHTED
from engine.families.gaussian.structures import STRUCTURES
from engine.families.mixture import Mixture
from engine.families.registry import family_named
from engine.mixture.contest import contest
from engine.mixture.dataset import MAX_COMPONENTS, as_columns
from engine.mixture.notes import Wording
from engine.mixture.outliers import gross_outliers, outliers_and_rare_rows
from engine.mixture.records import START_METHODS, Fit, Search, Settings
from engine.mixture.screening import refusing_huge, screening
from engine.mixture.standings import Standings
from engine.mixture.strays import has_light_tails, strays
from engine.mixture.verdict import judging
from engine.work import T, Work, finish, reporting
from engine.work.threads import serial_blas

DEFAULTS = Settings()


def search(
    values: Floats | Columns,
    settings: Settings = DEFAULTS,
    weights: Floats | None = None,
    names: Sequence[str] | None = None,
    row_numbers: Sequence[int] | Ints | None = None,
    like: Mixture | None = None,
    brief: bool = False,
) -> Generator[Search, None, Search]:
    """Snapshots of the search, at least every 0.1 s; the last is `done`, and is also returned.

    `names` (one a column) and `row_numbers` (one a row; 1, 2, … by default) serve the notes and
    messages. Numbers of components above the number of distinct rows are skipped, and refused
    if there is no other. Label the rows with `rows.labels(best, values)`. A search `like` a
    mixture is of its family, with its background, transforms and limits. A `brief` one, for
    simulations, gives no verdict, and spares fits with too many components the full effort.
    """
    columns = as_columns(values, weights, row_numbers)
    settings = replace(settings, family=like.family) if like else settings
    settings, wording = _checked(settings, columns), Wording(names or columns.names, row_numbers)
    values, weights = columns.values, UNWEIGHTED if columns.weights is None else columns.weights
    shown = Search(settings.ks, settings.structures)

    def quietly(work: Work[T]) -> Generator[Search, None, T]:
        return reporting(work, lambda: shown)

    def without(outlying: list[int], rare: Sequence[int] = ()) -> Generator[Search, None, Search]:
        table = yield from quietly(screening(columns, None, wording, outlying, settings.family))
        standings = Standings(table, settings, rare)
        found = yield from reporting(contest(standings, like, brief), standings.snapshot)
        if brief:
            return found
        return (yield from reporting(judging(found, table, settings), standings.snapshot))

    with serial_blas:
        yield from quietly(refusing_huge(values, wording))
        if settings.keep_outliers or settings.family not in ("auto", "gaussian"):
            shown = yield from without([])
        elif settings.family == "auto":
            shown = yield from without(*(yield from quietly(outliers_and_rare_rows(columns))))
        else:
            outlying = (yield from quietly(gross_outliers(values, weights))).tolist()
            shown = yield from without(outlying)
            if more := (yield from quietly(strays(values, weights, shown))):
                second = yield from without(sorted(outlying + more))
                assert second.best
                if (yield from quietly(has_light_tails(values, weights, second.best))):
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


def _checked(settings: Settings, columns: Columns) -> Settings:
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
    structures = settings.structures
    if structures != STRUCTURES:
        family = family_named("gaussian" if settings.family == "auto" else settings.family)
        structures = tuple(dict.fromkeys(family.variant(code, columns) for code in structures))
    elif settings.family != "auto":
        family_named(settings.family)
    return replace(settings, ks=tuple(sorted(set(map(int, settings.ks)))), structures=structures)
