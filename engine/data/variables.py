"""One column read as a typed variable."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.columns import Variable
from engine.data.cells import Notation, states_error
from engine.data.levels import MAX_LEVELS, in_order, meaning, reading_levels
from engine.data.numbers import Brackets, CellError, column_numbers, missing_codes
from engine.data.table import Column, Table, listed
from engine.errors import InputError
from engine.numerals import counted, plain
from engine.work import Steps

CODE_NOTE = "It is counted as missing."


@dataclass(frozen=True, eq=False)
class Reading:
    """`bounds` is (2, rows), or None if no cell is an interval."""

    variable: Variable
    values: Floats
    bounds: Floats | None = None
    notes: tuple[str, ...] = ()


def reading_words(
    table: Table, column: Column, variable: Variable, missing: Collection[str]
) -> Steps[Reading]:
    """Levels that `variable` has already are kept, and any other word is a gap."""
    places, met = yield from reading_levels(column, table.row_count, missing)
    if not variable.levels:
        names = tuple(in_order(met))
        variable = replace(variable, levels=tuple(range(1, len(names) + 1)), level_names=names)
    codes = dict(zip(map(meaning, variable.level_names), variable.levels, strict=True))
    values = np.array([*(codes.get(meaning(name), np.nan) for name in met), np.nan])[places]
    variable = replace(variable, levels=tuple(map(float, variable.levels)))
    return Reading(
        variable, values, None, _unknown(column, [n for n in met if meaning(n) not in codes])
    )


def reading_numbers(
    table: Table,
    column: Column,
    variable: Variable,
    notation: Notation,
    missing: Collection[str],
    brackets: Brackets | None,
    keep_codes: bool,
) -> Steps[Reading]:
    spellings = {*missing, *column.missing}
    lower, upper = yield from column_numbers(table, column, notation, spellings, brackets)
    notes = [] if keep_codes else _blank_codes(column, lower, upper)
    if states_error(column.blocks[0]):
        notes.append(f"The errors written beside the values of “{column.name}” are not used.")
    values, bounds = lower, None
    if upper is not lower:
        bounds = _adjoining(np.stack([lower, upper]))
        values = lower if notation.dilution else _inside(bounds)
        values = np.where(np.isinf(values), upper / (notation.dilution or 1), values)
        bounds = _open_series(bounds) if notation.dilution else bounds
        variable = replace(variable, type="number", levels=(), level_names=())
        notes.append(_interval_note(column, bounds))
    if variable.scale.kind == "log" and (values <= 0).any():
        problem = (
            "has no logarithm. Fit this column without the log transform, or correct the cell."
        )
        raise CellError(table, column.name, int(np.argmax(values <= 0)), "log", problem)
    if variable.type == "count" and (uncounted := (values < 0) | (values % 1 > 0)).any():
        if column.type != "count":
            problem = "is not a count. Correct it, or read the column as numbers."
            raise CellError(table, column.name, int(np.argmax(uncounted)), "count", problem)
        variable = replace(variable, type="number")
    if variable.type in ("rating", "category"):
        variable = variable if variable.levels else _with_levels(variable, column, values)
        unknown = np.isfinite(values) & ~np.isin(values, variable.levels)
        notes += _unknown(column, list(map(plain, np.unique(values[unknown]))))
        values[unknown] = np.nan
    fitted = variable.scale.fitted
    return Reading(variable, fitted(values), None if bounds is None else fitted(bounds), (*notes,))


def _blank_codes(column: Column, lower: Floats, upper: Floats) -> list[str]:
    """Make gaps of far, repeated codes such as -999. One that stands alone may be a value."""
    notes = []
    for code in missing_codes(lower if upper is lower else lower[lower == upper]):
        rows = np.flatnonzero((lower == code) & (upper == code))
        found = f"Column “{column.name}” holds {code:g}"
        if len(rows) > 1:
            lower[rows] = upper[rows] = np.nan
            notes.append(f"{found} in {len(rows):,} rows, far from its other values. {CODE_NOTE}")
        else:
            notes.append(f"{found} once, far from its other values. It is kept as a number.")
    return notes


def _adjoining(bounds: Floats) -> Floats:
    """Bins such as 10-19 and 20-29 hold rounded values, and so meet at 19.5."""
    closed = np.isfinite(bounds).all(axis=0)
    lower, upper = (np.unique(ends[closed]) for ends in bounds)
    if len(lower) != len(upper) or len(lower) < 3 or not (bounds[0] < bounds[1])[closed].all():
        return bounds
    gaps = lower[1:] - upper[:-1]
    if not (0 < gaps[0] <= 1 and np.allclose(gaps, gaps[0])):
        return bounds
    # An open bin ends where its neighbour begins: <10 at 9.5, and both 30+ and >29 at 29.5.
    widened = bounds + np.array([[-0.5], [0.5]]) * gaps[0]
    widened[1, np.isneginf(bounds[0]) & (bounds[1] == lower[0])] -= gaps[0]
    widened[0, np.isposinf(bounds[1]) & (bounds[0] == upper[-1])] += gaps[0]
    return widened


def _open_series(bounds: Floats) -> Floats:
    """Unless some are written as beyond it, a series' first and last steps may hold those too."""
    lower, upper = bounds
    if len(np.unique(lower[np.isfinite(lower)])) > 5:
        first, last = lower == np.nanmin(lower), upper == np.nanmax(upper)
        lower[first], upper[last] = -np.inf, np.inf
    return bounds


def _inside(bounds: Floats) -> Floats:
    """A point in each interval. A little beyond an open one's end, but positive if that is."""
    lower, upper = bounds
    ends = bounds[np.isfinite(bounds)]
    step = float(ends.std()) / 4 or 1.0
    below = np.where(upper > 0, np.maximum(upper - step, upper / 2), upper - step)
    return np.where(
        np.isinf(lower), below, np.where(np.isinf(upper), lower + step, (lower + upper) / 2)
    )


def _interval_note(column: Column, bounds: Floats) -> str:
    rows = np.flatnonzero(bounds[0] < bounds[1])
    example = column.cell(int(rows[0])).strip()
    values = counted(len(rows), "value")
    return f"Column “{column.name}” has {values} known only as a range, such as {example}."


def _with_levels(variable: Variable, column: Column, values: Floats) -> Variable:
    levels = np.unique(values[np.isfinite(values)]).tolist()
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"Column “{column.name}” has more than {MAX_LEVELS:,} different values, too many for "
            f"a {variable.type}. Read it as numbers."
        )
    written = (plain(level, 15) for level in levels)
    names = tuple(column.value_labels.get(code, code) for code in written)
    return replace(variable, levels=tuple(levels), level_names=names)


def _unknown(column: Column, names: list[str]) -> tuple[str, ...]:
    note = f"The model has not met {listed(names)} in “{column.name}”, so that counts as missing."
    return (note,) * bool(names)
