"""Rows of totals, means and the like, known by their labels or by their arithmetic."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from engine.arrays import Bools, Floats
from engine.data.cells import folded, is_word, read_number
from engine.data.grid import Row
from engine.data.table import Column, Table, packed
from engine.work import Steps

# Tables with sums among their rows are made by hand, and so are small.
MOST_ROWS = 5_000
CHECKED_COLUMNS = 4
LAST_ROWS = 3

_SURE = re.compile(
    r"(?:grand |sub-?)?total[es]?|totaal|summe|somme|suma|gesamt(?:ergebnis)?|(?:arith\w* )?mean|"
    r"average|avg|mittelwert|moyenne|promedio|gemiddelde|m[eé]dian[ae]?|varian(?:ce|z)|"
    r"st(?:andar)?d?\.? ?(?:dev|err|abw)\w*\.?|[eé]cart.type|(?:min|max)imum"
)
_DOUBTFUL = re.compile(r"sum|s\.?[de]\.?|sem|std|min|max|count|n|%?cv%?|media|range|iqr")
_TOTAL = re.compile(r"(?i)total\b|summe\b|ergebnis")
_STATISTICS: tuple[Callable[[Floats], Floats], ...] = (
    lambda rows: np.nansum(rows, axis=0),
    lambda rows: np.nanmean(rows, axis=0),
    lambda rows: np.nanstd(rows, axis=0, ddof=1),
    lambda rows: np.nanstd(rows, axis=0),
)
_NAMED: dict[str, Callable[[Floats], Floats]] = {
    "min": lambda rows: np.nanmin(rows, axis=0),
    "max": lambda rows: np.nanmax(rows, axis=0),
    "total": _STATISTICS[0],
    **dict.fromkeys(("count", "n"), lambda rows: np.isfinite(rows).sum(axis=0)),
}


def summary_label(row: Row) -> str:
    """The row's first word, tidied, if it names a statistic."""
    return _label_of(re.sub(r"\(.*\)", "", folded(next(filter(is_word, row), "")[:60])))


def is_sure_summary(label: str) -> bool:
    return _SURE.fullmatch(label) is not None


def without_summaries(table: Table) -> Steps[tuple[Table, list[int]]]:
    """The table less the rows whose numbers sum up the others, and those rows' numbers."""
    measured = [column for column in table.columns if column.kind == "number"][:CHECKED_COLUMNS]
    if not measured or not LAST_ROWS < table.row_count <= MOST_ROWS:
        return table, []
    texts = [list(column.cells()) for column in table.columns[:2] if column.kind == "text"]
    labels: dict[int, str] = {}
    for cells in texts:
        labels |= _labels_in(cells)
        yield 1.0
    parsed = []
    for column in measured:
        parsed.append((yield from _with_rounding(column)))
    values, rounding = np.transpose(parsed, (2, 1, 0))
    found = np.zeros(table.row_count, bool)
    for label in set(labels.values()):
        rows = sorted(row for row in labels if labels[row] == label)
        found[rows] = yield from _all_agree(label, rows, list(labels), values, rounding)
    named = bool(texts and all(texts[0][:-LAST_ROWS]))
    for row in range(table.row_count - LAST_ROWS, table.row_count):
        apart = table.row_numbers[row] > table.row_numbers[row - 1] + 1
        stands_out = apart or (named and not texts[0][row])
        above = values[:row][~found[:row]]
        found[row] |= _beyond_chance(above, values[row], rounding[row], stands_out)
    return _without(table, found), table.row_numbers[found].tolist()


def _labels_in(cells: Sequence[str]) -> dict[int, str]:
    """By row. A doubtful label, such as N, counts only once and at the very end."""
    known = {cell: "total" if _TOTAL.search(cell) else _label_of(cell[:60]) for cell in set(cells)}
    return {
        row: label
        for row, cell in enumerate(cells)
        if (label := known[cell])
        and (is_sure_summary(label) or (row >= len(cells) - LAST_ROWS and cells.count(cell) == 1))
    }


def _all_agree(
    label: str, rows: Sequence[int], labelled: Sequence[int], values: Floats, rounding: Floats
) -> Steps[bool]:
    """Whether each of these rows sums up those since the one before it, or else the whole table.
    One that does not shows the label to be a name like any other."""
    plain = np.ones(len(values), bool)
    plain[list(labelled)] = False
    statistics = [_NAMED[label]] if label in _NAMED else _STATISTICS
    for before, row in pairwise([0, *rows]):
        groups = (values[before:row][plain[before:row]], values[plain])
        if not any(_agrees(s, g, values[row], rounding[row]) for g in groups for s in statistics):
            return False
        yield 1.0
    return True


def _label_of(cell: str) -> str:
    label = cell.strip().casefold().rstrip(":")
    return label if _SURE.fullmatch(label) or _DOUBTFUL.fullmatch(label) else ""


def _with_rounding(column: Column) -> Steps[list[tuple[float, float]]]:
    """Each cell's value, and half a unit in its last written place."""
    found, mark = [], column.notation.mark
    for row, number in enumerate(map(read_number, column.cells())):
        if number is None or not abs(value := number.value(mark)) < 1e100:
            found.append((math.nan, math.nan))
        else:
            digits = re.sub(r"\D", "", number.digits).lstrip("0")[:13]
            found.append((value, abs(value) / int(digits) / 2 if digits else 0.5))
        if row % 500 == 0:
            yield 1.0
    return found


def _agrees(
    statistic: Callable[[Floats], Floats], rows: Floats, values: Floats, rounding: Floats
) -> bool:
    given = np.isfinite(values)
    rows = rows[:, given]
    if not given.any() or np.isfinite(rows).sum(axis=0).min() < 2:
        return False
    return bool((np.abs(statistic(rows) - values[given]) <= 1.001 * rounding[given]).all())


def _beyond_chance(above: Floats, values: Floats, rounding: Floats, stands_out: bool) -> bool:
    """Whether a row without a label is a statistic of those above, too exactly to be luck."""
    agreeing = [s for s in _STATISTICS if _agrees(s, above, values, rounding)]
    if not agreeing or len(above) < 4:
        return False
    given = np.isfinite(values)
    above = above[:, given]
    if _STATISTICS[0] in agreeing and (abs(values[given]) > 2.5 * np.nanmax(abs(above), 0)).any():
        return True
    chances = rounding[given] / np.maximum(np.nanstd(above, axis=0), rounding[given] + 1e-300)
    return bool(chances.prod() < (1e-2 if stands_out else 1e-5))


def _without(table: Table, rows: Bools) -> Table:
    if not rows.any():
        return table
    columns = tuple(
        replace(column, blocks=packed(np.array(list(column.cells()), object)[~rows]))
        for column in table.columns
    )
    return replace(table, columns=columns, row_numbers=table.row_numbers[~rows])
