"""Rows of totals, means and the like. A row is one only if its label and its arithmetic say so."""

import re
import warnings
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from engine.arrays import Bools, Floats
from engine.data.cells import CELL_BREAK, read_number
from engine.data.numbers import readable_numbers
from engine.data.table import BLOCK_ROWS, Column, Table
from engine.work import Steps

Statistic = Callable[[Floats], Floats]

# Subtotals are put in by hand, so a longer table is searched only at its ends.
SEARCHED_BLOCKS = 10
CHECKED_COLUMNS = 6
LAST_ROWS = 12


def _sum(rows: Floats) -> Floats:
    return np.nansum(rows, axis=0)


def _mean(rows: Floats) -> Floats:
    return np.nanmean(rows, axis=0)


def _count(rows: Floats) -> Floats:
    return np.isfinite(rows).sum(axis=0)


def _deviation(rows: Floats) -> Floats:
    return np.nanstd(rows, axis=0, ddof=1)


_STATISTICS: dict[str, tuple[Statistic, ...]] = {
    r".*(?:tota[al]\w*|ergebnis)\b.*|su(?:m|mme|ma)|somme|gesamt|all|overall": (_sum, _mean),
    r"(?:\w+ )?(?:mean|average|avg)\b.*|mittelwert|moyenne|promedio|gemiddelde|media": (_mean,),
    r"m[eé]dian[ae]?": (lambda rows: np.nanmedian(rows, axis=0),),
    r"s\.?d\.?|std|st\w*\.? ?(?:dev|abw)\w*\.?|[eé]cart.type": (
        _deviation,
        lambda rows: np.nanstd(rows, axis=0),
    ),
    r"s\.?e\.?m?|st\w*\.? ?err\w*\.?": (lambda rows: _deviation(rows) / np.sqrt(_count(rows)),),
    r"var(?:iance|ianz)?": (lambda rows: _deviation(rows) ** 2,),
    r"%?cv ?%?": (lambda rows: 100 * _deviation(rows) / _mean(rows),),
    r"min(?:imum)?": (lambda rows: np.nanmin(rows, axis=0),),
    r"max(?:imum)?": (lambda rows: np.nanmax(rows, axis=0),),
    r"count|n": (_count,),
}
_LABEL = re.compile(f"(?:{'|'.join(f'({label})' for label in _STATISTICS)})(?: ?\\(.*\\))?:?")


def finding_summaries(table: Table) -> Steps[tuple[list[int], tuple[str, ...]]]:
    """The rows that sum up the others, and a note if the last row only claims to."""
    count = table.row_count
    labels = _labels(table)
    unnamed = [row for row in range(max(4, count - 3), count) if _is_unnamed(table, row)]
    measured = [c for c in table.columns if c.type not in ("text", "date") and not c.identifies]
    if not (labels or unnamed) or not (measured := measured[:CHECKED_COLUMNS]):
        return [], ()
    parsed = []
    for column in measured:
        parsed.append(readable_numbers(column.blocks, column.notation))
        yield 1.0
    values, plain = np.column_stack(parsed), np.ones(count, bool)
    plain[[*labels, *unnamed]] = False
    found: list[int] = []
    for label in set(labels.values()):
        rows = sorted(row for row in labels if labels[row] == label)
        # One that does not agree shows the label to be a name like any other.
        for before, row in pairwise([0, *rows]):
            groups = (values[before:row][plain[before:row]], values[plain])
            if not _agrees(list(_STATISTICS.values())[label], groups, measured, values, row):
                break
            yield 1.0
        else:
            found += rows
    found += [row for row in unnamed if _is_unlabelled_summary(values, plain, measured, row)]
    found = _with_followers(table, found, labels)
    doubted = labels.get(count - 1) == 0 and count - 1 not in found
    note = (
        f"Row {table.row_numbers[-1]} is labelled as a total but is not the sum of the rows above, "
        "so it is kept."
    )
    return (found if len(found) < count else []), (note,) * doubted


def _labels(table: Table) -> dict[int, int]:
    """By row, the place in _STATISTICS of what its first or second cell calls it."""
    labels: dict[int, int] = {}
    for column in table.columns[1::-1]:
        last = len(column.blocks) - 1
        for index in range(last + 1) if last < SEARCHED_BLOCKS else (0, last - 1, last):
            cells = column.blocks[index].split(CELL_BREAK)
            words = {cell for cell in set(cells) if len(cell) < 60 and not cell[-1:].isdigit()}
            known = {cell: _LABEL.fullmatch(cell.strip().casefold()) for cell in words}
            for row, cell in enumerate(cells, index * BLOCK_ROWS) if any(known.values()) else ():
                if match := known.get(cell):
                    labels[row] = (match.lastindex or 1) - 1
    first = table.columns[0]
    return {
        row: label
        for row, label in labels.items()
        if first.type in ("text", "category", "date") or not read_number(first.cell(row))
    }


def _is_unnamed(table: Table, row: int) -> bool:
    """A blank among the rows' names, or an empty row above, marks a row as a label does."""
    first = table.columns[0]
    named = first.type == "text" or bool(first.identifies)
    apart = table.row_numbers[row] - table.row_numbers[row - 1] > np.diff(table.row_numbers[:2])[0]
    return not first.cell(row).strip() if named else bool(apart)


def _agrees(
    statistics: Sequence[Statistic],
    groups: Sequence[Floats],
    columns: Sequence[Column],
    values: Floats,
    row: int,
) -> bool:
    """Whether most of the row's numbers are one statistic of one of the groups, as rounded."""
    given = np.isfinite(values[row])
    slack = 1.001 * _rounding(columns, values, row)
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return any(
            2 * (np.abs(statistic(group) - values[row]) <= slack).sum() > given.sum()
            for group in groups
            if len(group) > 1
            for statistic in statistics
        )


def _rounding(columns: Sequence[Column], values: Floats, row: int) -> Floats:
    """Half a unit in the last written place of each of the row's numbers."""
    numbers = (read_number(column.cell(row)) for column in columns)
    digits = [re.sub(r"\D", "", n.digits).lstrip("0")[:13] if n else "" for n in numbers]
    whole = np.array([float(part or "nan") for part in digits])
    return np.nan_to_num(np.abs(values[row]) / whole / 2, nan=0.5)


def _is_unlabelled_summary(
    values: Floats, plain: Bools, columns: Sequence[Column], row: int
) -> bool:
    """Without a word for it, every number must agree, too exactly to be luck."""
    given = np.isfinite(values[row]) & (_count(values[plain]) > 3)
    if not given.any():
        return False
    above, own = values[plain][:, given], values[row, given]
    slack = 1.001 * _rounding(columns, values, row)[given]
    with np.errstate(all="ignore"):
        if (np.abs(_sum(above) - own) <= slack).all():
            return bool((np.abs(own) > np.nanmax(np.abs(above), axis=0)).any())
        agrees = any((np.abs(of(above) - own) <= slack).all() for of in (_mean, _deviation))
        return agrees and bool(np.minimum(1, slack / _deviation(above)).prod() < 1e-2)


def _with_followers(table: Table, found: list[int], labels: dict[int, int]) -> list[int]:
    """With the other statistics in a block of them that closes the table."""
    count, numbers = table.row_count, table.row_numbers
    for first in sorted(row for row in found if row >= count - LAST_ROWS and row):
        rest = range(first, count)
        own_paragraph = numbers[first] > numbers[first - 1] + 1
        own_paragraph &= numbers[-1] - numbers[first] == len(rest) - 1
        if own_paragraph or all(row in labels for row in rest):
            return sorted({*found, *rest})
    return sorted(found)
