"""A table as the data of a model: its cells, written as a model file would write them."""

import math
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.data.cells import is_missing
from engine.data.numbers import column_numbers, missing_codes
from engine.data.selection import Selection
from engine.data.table import Column, Table
from engine.errors import InputError
from engine.symbolic.spec import CategorySpec, DataSpec, ModelSpec, TableSpec, in_formulas
from engine.work import finish

# A bound that the value may equal, which matters for a count.
INCLUSIVE = re.compile(r"\s*(?:[<>]=|[≤≥])|.*(?:\+|or more|and over)\s*$", re.IGNORECASE)
AS_FOUND = Selection(())


def with_data(spec: ModelSpec, table: Table, selection: Selection = AS_FOUND) -> ModelSpec:
    """The model on that table in place of its own data. `selection` settles doubtful cells.

    A mixture takes the selection's first column and its weights, or without one the table's two.
    """
    if spec.statements:
        weights = selection.weight or spec.table.weights
        return replace(spec, table=table_spec(table, weights, names_in(spec), selection))
    if spec.cells:
        return replace(spec, observed=_counted(spec, table))
    names = [*selection.columns[:1], *filter(None, [selection.weight])] or table.names
    if len(names) > 2:
        raise InputError(
            f"For a mixture, {table.name} must have a column of values, and at most one "
            "more, of counts."
        )
    values, *counts = (_cells(table, table.column(name), selection=selection) for name in names)
    rows = [
        row
        for row in zip(values, counts[0] if counts else ["1"] * len(values), strict=True)
        if row[0]
    ]
    exact = [row for row in rows if not row[0].startswith(">")]
    censored = [(value[1:], count) for value, count in rows if value.startswith(">")]
    parts = (tuple(row[place] for row in part) for part in (exact, censored) for place in (0, 1))
    return replace(spec, data=DataSpec(*parts))


def _counted(spec: ModelSpec, table: Table) -> tuple[CategorySpec, ...]:
    names = [category.name for category in spec.observed if category.is_seen]
    labels, *others = ([cell.strip() for cell in column.cells()] for column in table.columns)
    if table.row_count == 1 and set(names) <= set(table.names):
        counts = {name: _cells(table, table.column(name))[0] for name in names}
    elif len(others) == 1 and sorted(labels) == sorted(names):
        counts = dict(zip(labels, _cells(table, table.columns[1]), strict=True))
    elif not others and set(labels) <= set(names):
        counts = {name: str(labels.count(name)) for name in names}
    else:
        raise InputError(
            f"{table.name} must list the categories ({', '.join(names)}): one for each object, "
            "each with its count beside it, or as headings over one row of counts."
        )
    return tuple(replace(row, count=counts.get(row.name, row.count)) for row in spec.observed)


def names_in(spec: ModelSpec) -> frozenset[str]:
    """Every name in the model that could be a column's."""
    texts = [text for row in spec.statements for text in (*row.distributions, row.first)]
    named = {text for row in spec.statements for text in (row.name, row.by, row.per)}
    return frozenset({*re.findall(r"\w+", " ".join(texts)), *named, spec.table.weights})


def table_spec(
    table: Table,
    weights: str = "",
    used: Collection[str] = (),
    selection: Selection = AS_FOUND,
) -> TableSpec:
    """A column that is not `used` keeps its text if it has a fault, which so stops nothing."""
    columns = (
        _cells(table, column, column.name in used or in_formulas(column.name) in used, selection)
        for column in table.columns
    )
    return TableSpec(table.names, tuple(columns), weights)


def _cells(
    table: Table, column: Column, used: bool = True, selection: Selection = AS_FOUND
) -> tuple[str, ...]:
    cells = [cell.strip() for cell in column.cells()]
    missing = {*column.missing, *selection.missing}
    words = column.type in ("text", "date", "category") and any(
        not is_missing(cell) and not re.fullmatch(r"[-+<>.,0-9 to]+", cell)
        for cell in set(cells) - missing
    )
    try:
        # A label such as 007 is not the number 7.
        if not words and (used or not column.identifies):
            low, high = _ends(table, column, missing, selection)
            return tuple(map(_cell, low.tolist(), high.tolist(), cells))
    except InputError:
        if used:
            raise
    gaps = {cell for cell in set(cells) if is_missing(cell)} | missing
    return tuple("" if cell in gaps else cell for cell in cells)


def _ends(
    table: Table, column: Column, missing: set[str], selection: Selection
) -> tuple[Floats, Floats]:
    notation = column.notation
    if selection.decimal_mark and not notation.proven:
        notation = replace(notation, mark=selection.decimal_mark, grouped=True)
    low, high = finish(column_numbers(table, column, notation, missing, selection.brackets))
    # As in clustering, a far and repeated code such as -999 is a gap.
    for code in [] if selection.keep_codes else missing_codes(low[low == high]):
        if np.count_nonzero(coded := (low == code) & (high == code)) > 1:
            low[coded] = high[coded] = np.nan
    return low, high


def _cell(low: float, high: float, typed: str) -> str:
    if math.isnan(low):
        return ""
    first = repr(low).removesuffix(".0")
    if low == high:
        return first
    last = repr(high).removesuffix(".0")
    if math.isfinite(high - low):
        return f"{first} to {last}"
    equal = "=" * bool(INCLUSIVE.match(typed))
    return f">{equal}{first}" if math.isfinite(low) else f"<{equal}{last}"
