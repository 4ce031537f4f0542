"""Tables that list each value once, with how often it was seen."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats
from engine.columns import Columns
from engine.data.cells import CELL_BREAK
from engine.data.identifiers import BY_NAME, is_smooth, name_words
from engine.data.notations import numbers_in
from engine.data.numbers import readable_numbers
from engine.data.table import Column, Table, packed, unused_name

MOST_ROWS, MOST_COLUMNS = 4096, 20

_FREQUENCY = re.compile(r"n|f|counts?|freq\w*|(?:number|no|n) of .*|number|anzahl|häufigkeit")


class Frequencies(NamedTuple):
    """Names of columns."""

    counts: str
    values: list[str]


def may_be_grid(column: Column) -> bool:
    """Evenly spaced values look like a counter."""
    by_values = column.identifies not in ("", BY_NAME)
    return by_values and column.type != "text" and bool(column.heading)


def with_bins(table: Table) -> Table:
    """With a column of bins, if two columns give their ends and a third follows."""
    columns = list(table.columns)
    for place in range(min(3, len(columns) - 2)) if 3 < table.row_count <= MOST_ROWS else ():
        ends = columns[place : place + 2]
        lower, upper = map(_numbers, ends)
        gaps, widths = lower[1:] - upper[:-1], upper - lower
        adjoining = np.allclose(gaps, gaps[0]) and 0 <= gaps[0] <= min(1, widths[1] / 2)
        if adjoining and (widths[1:-1] > 0).all() and not (_numbers(columns[place + 2]) % 1).any():
            cells = [
                f"<{b:.12g}"
                if np.isnan(a)
                else f">{a:.12g}"
                if np.isnan(b)
                else f"{a:.12g} to {b:.12g}"
                for a, b in zip(lower, upper, strict=True)
            ]
            name = unused_name(" to ".join(end.name for end in ends), {*table.names})
            columns.insert(place + 2, Column(name, name, "number", packed(np.array(cells))))
            return replace(table, columns=tuple(columns))
    return table


def find_frequencies(columns: Sequence[Column], rows: int) -> Frequencies | None:
    if not (2 <= len(columns) <= MOST_COLUMNS and 3 < rows <= MOST_ROWS):
        return None
    bins = [column for column in columns if _is_binned(column)]
    named = [column for column in columns if _FREQUENCY.fullmatch(name_words(column.name))]
    for column in named or _beside_values(columns, bins):
        counts = _numbers(column)
        given = counts[np.isfinite(counts)]
        if 2 * len(given) < rows or (given < 0).any() or (given % 1).any() or may_be_grid(column):
            continue
        counts = np.nan_to_num(counts)
        others = [c for c in columns if c is not column and not _follows_from(c, counts)]
        if len(bins) == 1 and len({*bins[0].cells()}) == rows:
            return Frequencies(column.name, [bins[0].name])
        distinct = len({*zip(*(other.cells() for other in others), strict=True)}) == rows
        if distinct and _are_counted(others, counts, bool(named)):
            return Frequencies(column.name, [other.name for other in others])
    return None


def _beside_values(columns: Sequence[Column], bins: Sequence[Column]) -> Sequence[Column]:
    """Without a name to go by, the counts follow the values, or else stand just before bins."""
    if not bins:
        return columns[1:] if len(columns) == 2 else ()
    place = columns.index(bins[0])
    return columns[place + 1 :] or columns[place - 1 : place]


def are_counts(weights: Floats, columns: Columns) -> bool:
    """As against survey weights. Counts of rows are whole and thin out to a few, or else they
    belong to a grid with each point listed once."""
    if not (weights % 1).any() and weights[weights > 0].min() <= 3:
        return True
    binned = columns.bounds is not None and (columns.bounds[0] < columns.bounds[1]).all()
    if not binned and math.prod(map(_grid_size, columns.values.T)) > 10 * len(weights):
        return False
    return len(np.unique(columns.values, axis=0)) == len(weights)


def _are_counted(columns: Sequence[Column], counts: Floats, named: bool) -> bool:
    """Whether these are values on a grid, or patterns of answers."""
    if len(columns) > 1 or columns[0].type == "category":
        return named and all(map(_is_discrete, columns))
    values = _numbers(columns[0])
    if not (size := _grid_size(values)) < 2 * len(counts):
        return False
    smooth = is_smooth(counts[values.argsort()])
    # 1, 2, 3… may just as well number the plots in which something was counted.
    if values.min() in (0, 1) and size == np.ptp(values) + 1:
        return (smooth and len(counts) <= 30) or (named and (smooth or values.min() == 0))
    return named or smooth


def _is_discrete(column: Column) -> bool:
    if column.type in ("rating", "category") or _is_binned(column):
        return True
    values = _numbers(column)
    return _grid_size(values) < 2 * len(np.unique(values)) <= len(values)


def _follows_from(column: Column, counts: Floats) -> bool:
    """A percentage or a running total."""
    values = _numbers(column)
    with np.errstate(all="ignore"):
        if np.corrcoef(values, counts)[0, 1] > 0.999 and values.argmax() not in (
            0,
            len(values) - 1,
        ):
            return True
        return bool(np.corrcoef(np.diff(values), counts[1:])[0, 1] > 0.99)


def _is_binned(column: Column) -> bool:
    cells = column.blocks[0].split(CELL_BREAK)[:50]
    return 2 * sum(len(numbers_in(cell)) == 2 for cell in cells) > len(cells)


def _grid_size(values: Floats) -> float:
    """How many points an even grid needs to hold these values."""
    levels = np.unique(values[np.isfinite(values)])
    with np.errstate(over="ignore"):
        return (
            float(np.rint(np.ptp(levels) / np.diff(levels).min())) + 1
            if levels[1:].size
            else math.inf
        )


def _numbers(column: Column) -> Floats:
    return readable_numbers(column.blocks, replace(column.notation, grouped=True))
