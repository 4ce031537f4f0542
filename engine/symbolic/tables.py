"""A table as the data of a model: its cells, written as a model file would write them."""

import math
import re
from dataclasses import replace

from engine.data.cells import is_missing
from engine.data.numbers import column_numbers
from engine.data.table import Column, Table
from engine.errors import InputError
from engine.symbolic.spec import CategorySpec, DataSpec, ModelSpec, TableSpec, in_formulas
from engine.work import finish

# A bound that the value may equal, which matters for a count.
INCLUSIVE = re.compile(r"\s*(?:[<>]=|[≤≥])|.*(?:\+|or more|and over)\s*$", re.IGNORECASE)


def with_data(spec: ModelSpec, table: Table) -> ModelSpec:
    """The model on that table in place of its own data."""
    if spec.statements:
        return replace(spec, table=table_spec(table, spec.table.weights, _words(spec)))
    if spec.cells:
        return replace(spec, observed=_counted(spec, table))
    if len(table.columns) > 2:
        raise InputError(
            f"For a mixture, {table.name} must have a column of values, and at most one "
            "more, of counts."
        )
    values, *counts = (_cells(table, column) for column in table.columns)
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
    names = [category.name for category in spec.observed]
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
    return tuple(replace(category, count=counts[category.name]) for category in spec.observed)


def _words(spec: ModelSpec) -> set[str]:
    """Every name in the model that could be a column's."""
    texts = [text for row in spec.statements for text in (*row.distributions, row.first)]
    named = {text for row in spec.statements for text in (row.name, row.by, row.per)}
    return {*re.findall(r"\w+", " ".join(texts)), *named, spec.table.weights}


def table_spec(table: Table, weights: str = "", used: set[str] | None = None) -> TableSpec:
    """A column that is not `used` keeps its text, so that a fault in it stops nothing."""
    columns = (
        _cells(table, column, used is None or bool({column.name, in_formulas(column.name)} & used))
        for column in table.columns
    )
    return TableSpec(table.names, tuple(columns), weights)


def _cells(table: Table, column: Column, used: bool = True) -> tuple[str, ...]:
    cells = [cell.strip() for cell in column.cells()]
    words = column.type in ("text", "date", "category") and any(
        not is_missing(cell) and not re.fullmatch(r"[-+<>.,0-9 to]+", cell) for cell in set(cells)
    )
    try:
        if not words:
            low, high = finish(column_numbers(table, column, column.notation, column.missing))
            return tuple(map(_cell, low.tolist(), high.tolist(), cells))
    except InputError:
        if used:
            raise
    return tuple("" if is_missing(cell) or cell in column.missing else cell for cell in cells)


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
