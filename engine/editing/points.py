"""Rows painted, erased or moved, and the user's table with those changes."""

from dataclasses import replace

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.data.selection import Observations, observing
from engine.data.table import BLOCK_ROWS, CELL_BREAK, Column, Table
from engine.editing.document import Subject
from engine.work import Steps


def with_rows(subject: Subject, values: Floats) -> Observations:
    """New rows at the end, numbered on from the table's, of typical weight and no known label."""
    old, count = subject.observations, len(values)
    first = max(subject.table.row_numbers[-1], old.row_numbers[-1]) + 1
    weights = old.weights
    if weights is not None:
        weights = np.append(
            weights, np.full(count, np.quantile(weights[weights > 0], 0.5, method="lower"))
        )
    return replace(
        old,
        values=np.vstack([old.values, values]),
        weights=weights,
        known=None if old.known is None else np.append(old.known, np.full(count, -1)),
        row_numbers=np.append(old.row_numbers, first + np.arange(count)),
    )


def only_rows(old: Observations, kept: Bools) -> Observations:
    return replace(
        old,
        values=old.values[kept],
        weights=None if old.weights is None else old.weights[kept],
        known=None if old.known is None else old.known[kept],
        row_numbers=old.row_numbers[kept],
    )


def table_rows(subject: Subject) -> Ints:
    """Where each observation stands in `edited_table`: painted ones follow the table's own."""
    table, numbers = subject.table, subject.observations.row_numbers
    rows = table.row_numbers.searchsorted(numbers)
    painted = rows == table.row_count
    rows[painted] += np.arange(np.count_nonzero(painted))
    return rows


def edited_table(subject: Subject) -> Steps[Table]:
    """The table with moved cells rewritten and painted rows added. Erased rows keep their place,
    so that results still line up with the user's file."""
    table, selection, now = subject.table, subject.selection, subject.observations
    original = yield from observing(table, selection)
    rows = table_rows(subject)
    own = rows < table.row_count
    before = np.full_like(now.values, np.nan)
    before[own] = original.values[rows[own]]
    changes: dict[str, dict[int, float]] = {}
    for place, name in enumerate(selection.columns):
        values = now.values[:, place]
        changed = ~np.isnan(values) & (values != before[:, place])
        numbers = 10 ** values[changed] if name in selection.log else values[changed]
        changes[name] = dict(zip(rows[changed].tolist(), numbers.tolist(), strict=True))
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
