"""The user's table, with the rows that were painted, erased or moved."""

from dataclasses import replace

import numpy as np

from engine.arrays import Ints
from engine.data.cells import CELL_BREAK
from engine.data.selection import observing
from engine.data.table import BLOCK_ROWS, Column, Table
from engine.editing.document import OpenTable
from engine.work import Steps


def table_rows(data: OpenTable) -> Ints:
    """Where each observation stands in `edited_table`: painted ones follow the table's own."""
    table, numbers = data.table, data.observations.row_numbers
    rows = table.row_numbers.searchsorted(numbers)
    painted = rows == table.row_count
    rows[painted] += np.arange(np.count_nonzero(painted))
    return rows


def edited_table(data: OpenTable) -> Steps[Table]:
    """The table with moved cells rewritten and painted rows added. Erased rows keep their place,
    so that results still line up with the user's file."""
    table, selection, now = data.table, data.selection, data.observations
    original = yield from observing(table, selection)
    rows = table_rows(data)
    own = rows < table.row_count
    before = np.full_like(now.values, np.nan)
    before[own] = original.values[rows[own]]
    changes: dict[str, dict[int, float]] = {}
    for place, name in enumerate(selection.columns):
        values = now.values[:, place]
        changed = ~np.isnan(values) & (values != before[:, place])
        originals = selection.scale(name).original(values[changed])
        changes[name] = dict(zip(rows[changed].tolist(), originals.tolist(), strict=True))
    if selection.weight and now.weights is not None:
        weights = now.weights[~own].tolist()
        changes[selection.weight] = dict(zip(rows[~own].tolist(), weights, strict=True))
    numbers, columns = np.append(table.row_numbers, now.row_numbers[~own]), []
    for column in table.columns:
        mark = selection.decimal_mark or table.decimal_mark
        columns.append(_rewritten(column, len(numbers), changes.get(column.name, {}), mark))
        yield len(columns) / len(table.columns)
    return replace(table, columns=tuple(columns), row_numbers=numbers)


def _rewritten(column: Column, length: int, changes: dict[int, float], mark: str) -> Column:
    count = -(-length // BLOCK_ROWS)
    blocks = [*column.blocks, *[""] * (count - len(column.blocks))]
    touched = {row // BLOCK_ROWS for row in changes} | set(range(len(column.blocks) - 1, count))
    for index in touched:
        cells, first = blocks[index].split(CELL_BREAK), index * BLOCK_ROWS
        cells += [""] * (min(BLOCK_ROWS, length - first) - len(cells))
        blocks[index] = CELL_BREAK.join(
            repr(changes[row]).replace(".", mark) if row in changes else cell
            for row, cell in enumerate(cells, first)
        )
    return replace(column, blocks=tuple(blocks))
