"""What is decided before fitting: which rows and columns take part, and what to say about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns, Variable
from engine.errors import InputError
from engine.families.mixture import is_worded
from engine.mixture.dataset import (
    SLICE,
    SPREADS,
    Dataset,
    as_columns,
    standardized,
    with_rounding_floors,
)
from engine.mixture.notes import Wording
from engine.mixture.redundancy import derived_columns, idle_columns
from engine.mixture.starts import distinct_rows
from engine.numerals import counted
from engine.work import Work

MERGED_ROWS = 20_000
FOR_NUMBERS = ("gaussian", "t", "skew", "factor")


@dataclass(frozen=True)
class Screened:
    """`data` holds the table's `columns` without the rows `set_aside`. It has at least `distinct`
    different rows, and exactly so if they are few."""

    data: Dataset
    columns: tuple[int, ...]
    left_out: tuple[int, ...]
    set_aside: tuple[int, ...]
    distinct: int
    wording: Wording
    notes: tuple[str, ...]


def screening(
    values: Floats | Columns,
    weights: Floats | None,
    wording: Wording,
    set_aside: Sequence[int],
    family: str = "gaussian",
) -> Work[Screened]:
    """The table as `family` will fit it, or as the automatic choice will."""
    table = as_columns(values, weights)
    values = table.values
    notes = wording.outliers(values, set_aside)

    everything = range(values.shape[1])
    data = yield from standardized(table, None, everything, set_aside)
    measured = [_is_measured(variable, family) for variable in table.variables]
    reasons = yield from idle_columns(data, wording, measured)
    if family == "auto":
        numbers = [
            j for j in everything if table.variables[j].type == "number" and j not in reasons
        ]
        reasons |= derived_columns(data, wording, numbers)
    if family in FOR_NUMBERS and not all(map(is_worded, table.variables)):
        for index in filter(lambda index: is_worded(table.variables[index]), everything):
            reasons[index] = f"Left out {wording.column(index)}: it holds words, not numbers."
    if len(reasons) == data.d:
        raise InputError(
            "The table has 1 distinct row: no column varies, so nothing can be fitted."
        )
    columns = tuple(index for index in everything if index not in reasons)
    if reasons:
        del data
        data = yield from standardized(table, None, columns, set_aside)
    notes += [reasons[index] for index in sorted(reasons)]
    if data.complete_rows < data.n:
        notes.append(
            f"{counted(data.n - data.complete_rows, 'row has', 'rows have')} missing cells. "
            "Each is fitted and labelled by the cells it has."
        )
    if table.survey_weights:
        notes.append(
            f"The weights are survey weights, so the {data.n:,} rows count as a sample of "
            f"{data.total_weight:,.0f}."
        )
    elif data.total_weight < data.n / 4:
        data = replace(data, rows_a_weight=data.n / data.total_weight)
        notes.append(
            "The weights are too small to be counts, so BIC, ICL and AIC take them as relative, "
            "with an average of one."
        )
    data, distinct = yield from _merged(with_rounding_floors(data))
    if len(data.weights) and data.floors.min() < 1e-5 and not _tied_by_rounding(data):
        # Chance favours the heavier rows, so theirs is the number of copies that matters.
        typical = np.sort(data.weights[:: 1 + data.n // 4096])
        data = replace(data, copies=max(1.0, typical[len(typical) * 9 // 10] * data.rows_a_weight))
    if len(data.weights) >= 20 and all(measured):
        second, most = np.partition(data.weights, -2)[-2:]
        if most * data.rows_a_weight >= 10 and most >= 5 * second:
            data = replace(data, heap=int(data.weights.argmax()))
            if table.bounds is None:  # Otherwise they are likely to be one interval.
                notes.append(_heap_note(data, [wording.column(index) for index in columns]))
    left_out = tuple(sorted(reasons))
    return Screened(data, columns, left_out, tuple(set_aside), distinct, wording, tuple(notes))


def _tied_by_rounding(data: Dataset) -> bool:
    """Whether the most repeated rows mostly have others one rounding step away. A few far rows
    make the step look fine beside the column's spread, though the rest crowd on a few values."""
    steps = 1.5 * np.sqrt(12 * data.floors)[:, None]
    rows = data.columns[:, :MERGED_ROWS]
    heaviest = rows[:, np.argsort(-data.weights[:MERGED_ROWS], kind="stable")[:9]]
    beside = [(abs(rows - row[:, None]) < steps).all(axis=0).sum() > 1 for row in heaviest.T]
    return bool(np.mean(beside) > 0.5)


def _heap_note(data: Dataset, names: list[str]) -> str:
    row = data.columns[:, data.weights.argmax()] * data.units + data.centres
    row[np.abs(row) < 1e-12 * data.units] = 0.0
    cells = ", ".join(f"{name}={value:.7g}" for name, value in zip(names[:4], row, strict=False))
    rows = data.weights.max() * data.rows_a_weight
    return f"The table has {rows:,.0f} identical rows ({cells}{', …' * (len(names) > 4)})."


def refusing_huge(values: Floats, wording: Wording) -> Work[None]:
    step, limit = max(1, 16 * SLICE // values.shape[1]), np.float64(SPREADS[1])
    for first in range(0, len(values), step):
        huge = np.abs(values[first : first + step]) > limit
        if huge.any():
            row, column = np.argwhere(huge)[0]
            raise InputError(
                f"Row {wording.row(first + row)}, {wording.column(column)}: "
                f"{values[first + row, column]:g} is too large (the limit is {limit:g})."
            )
        yield


def _is_measured(variable: Variable, family: str) -> bool:
    """Whether the column is fitted as a number, so that it must not follow from the others."""
    if family in ("auto", "mixed"):
        return variable.type in ("number", "count")
    return family in FOR_NUMBERS and not is_worded(variable)


def _merged(data: Dataset) -> Work[tuple[Dataset, int]]:
    """Equal rows as one weighted row, in sorted order, if the table is small or has few kinds.

    A small table's fit then depends neither on the order of its rows nor on whether repeats are
    written out or weighted.
    """
    step = MERGED_ROWS
    if data.n > step:
        spread_out = data.columns[:, :: data.n // 2000]
        distinct = len(distinct_rows(spread_out, np.ones(spread_out.shape[1]))[1])
        if distinct > 1000:
            return data, distinct
    rows, weights = np.empty(0, np.int64), np.empty(0)
    for first in range(0, data.n, step):
        piece = np.arange(first, min(first + step, data.n))
        more = data.weights[piece] if len(data.weights) else np.ones(len(piece))
        rows = np.append(rows, piece)
        kept, weights = distinct_rows(_identities(data, rows), np.append(weights, more))
        rows = rows[kept]
        if len(weights) > step:
            return data, len(weights)
        yield
    missing = np.isnan(data.columns.take(rows, axis=1))
    if missing.any():
        order = np.lexsort(missing)
        rows, weights = rows[order], weights[order]
    merged = replace(
        data,
        columns=data.columns.take(rows, axis=1),
        weights=weights,
        complete_rows=int(np.count_nonzero(~missing.any(axis=0))),
        source_rows=rows if data.source_rows is None else data.source_rows[rows],
    )
    return merged, len(weights)


def _identities(data: Dataset, rows: Ints) -> Floats:
    """The rows' cells, and beneath them the ends of any intervals."""
    cells, bounds = data.columns.take(rows, axis=1), data.source.bounds
    if bounds is None:
        return cells
    ends = bounds[:, rows if data.source_rows is None else data.source_rows[rows]]
    return np.vstack([cells, *ends[:, :, data.source_columns].mT])
