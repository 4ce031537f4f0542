"""A table made ready for the kernel, once, and the way between its units and the user's."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns
from engine.errors import InputError
from engine.families.dataset import UNWEIGHTED, Dataset
from engine.families.mixture import plain_variables
from engine.mixture.compiled.columns import standardize
from engine.mixture.records import Fit
from engine.work import Work, finish

MAX_COLUMNS = 300
MAX_COMPONENTS = 500
SPREADS = (1e-100, 1e100)  # Beyond these, products of variances leave the range of floats.
TINIEST_VARIANCE = 1e-26  # As a share of the column's; rounding error lies not far below.
SLICE = 1 << 16  # Cells copied at a time: they fit the cache.


def prepare(
    values: Floats | Columns, weights: Floats | None = None, fit: Fit | None = None
) -> Dataset:
    """Make a table ready for any number of runs.

    Every column and row is used as it is; with a `fit`, only those that the fit used.
    """
    return finish(preparing(values, weights, fit))


def preparing(
    values: Floats | Columns, weights: Floats | None = None, fit: Fit | None = None
) -> Work[Dataset]:
    """`prepare` as a generator."""
    table = as_columns(values, weights)
    if fit is None:
        data = yield from standardized(table, None, range(len(table.variables)))
    else:
        data = yield from standardized(table, None, fit.columns, fit.set_aside)
    return with_rounding_floors(data)


def as_columns(
    values: Any, weights: Any = None, row_numbers: Sequence[int] | Ints | None = None
) -> Columns:
    """An array as columns of plain numbers, or typed columns as they are; both are checked."""
    if isinstance(values, Columns):
        table = replace(values, values=as_table(values.values))
    else:
        values = as_table(values)
        table = Columns(plain_variables(values.shape[1]), values)
    if (weights := table.weights if weights is None else weights) is None or not len(weights):
        return table
    weights = as_weights(weights, len(table.values), row_numbers)
    if table.survey_weights:  # They then add up to the effective sample size (Kish 1965).
        weights /= weights.max()
        weights *= weights.sum() / (weights @ weights)
    return replace(table, weights=weights)


def as_table(values: Any) -> Floats:
    """Rows by columns; a flat sequence is one column. Float arrays are not copied."""
    table = np.asarray(values)
    if table.dtype.kind != "f":
        try:
            table = table.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"The table must hold numbers only: {error}.") from None
    if table.ndim == 1:
        table = table[:, None]
    if table.ndim != 2 or not table.size:
        raise InputError(f"The table needs rows and columns, but its shape is {table.shape}.")
    if table.shape[1] > MAX_COLUMNS:
        raise InputError(
            f"The table has {table.shape[1]:,} columns; at most {MAX_COLUMNS} can be fitted."
        )
    return table


def as_weights(weights: Any, n: int, row_numbers: Sequence[int] | Ints | None = None) -> Floats:
    if weights is None:
        return UNWEIGHTED
    given = np.array(weights, dtype=np.float64)
    if given.shape != (n,):
        raise InputError(f"{n:,} rows need {n:,} weights, not an array of shape {given.shape}.")
    if not 0 <= given.min() <= given.max() < math.inf:
        row = int(np.argmin(np.isfinite(given) & (given >= 0)))
        number = row + 1 if row_numbers is None else row_numbers[row]
        found = "missing" if math.isnan(given[row]) else f"{given[row]:g}"
        raise InputError(f"The weight of row {number} is {found}; weights must be zero or more.")
    if not given.any():
        raise InputError("Every row's weight is zero, so there is nothing to fit.")
    return given


def standardized(
    values: Floats | Columns,
    weights: Floats | None,
    chosen: Sequence[int],
    set_aside: Sequence[int] = (),
) -> Work[Dataset]:
    """The chosen columns without the rows set aside, with only the floors that floats need."""
    table = as_columns(values, weights)
    values, weights = table.values, UNWEIGHTED if table.weights is None else table.weights
    used = None
    if len(set_aside) or (len(weights) and not weights.all()):
        used = weights > 0 if len(weights) else np.ones(len(values), dtype=bool)
        used[list(set_aside)] = False
        weights = weights[used] if len(weights) else weights
    columns = yield from transposed(values, chosen, used)
    summaries = []
    for index, column in zip(chosen, columns, strict=True):
        summaries.append(standardize(column, weights))
        deviation = summaries[-1][1]
        if not (deviation == 0 or SPREADS[0] < deviation < SPREADS[1]):
            raise InputError(f"Column {index + 1} is infinite, or too large or small to square.")
        yield
    centres, deviations, observed, gappy = zip(*summaries, strict=True)
    units = [deviation or 1.0 for deviation in deviations]
    data = Dataset(
        columns,
        weights,
        columns.shape[1],
        np.array(centres),
        np.array(units),
        np.full(len(units), TINIEST_VARIANCE),
        observed[0],
        -sum(count * math.log(unit) for count, unit in zip(observed, units, strict=True)),
        table,
        tuple(chosen),
        None if used is None else np.flatnonzero(used),
    )
    return (yield from _grouped_by_gaps(data)) if any(gappy) else data


def transposed(values: Floats, chosen: Sequence[int], used: Any = None) -> Work[Floats]:
    """A float64 copy (d, n) of the chosen columns, in the rows that are `used` (None for all)."""
    columns = np.empty((len(chosen), len(values) if used is None else np.count_nonzero(used)))
    picked = slice(None) if list(chosen) == list(range(values.shape[1])) else list(chosen)
    step, done = max(1, SLICE // values.shape[1]), 0
    for count, first in enumerate(range(0, len(values), step), 1):
        piece = values[first : first + step, picked]
        if used is not None:
            piece = piece[used[first : first + step]]
        columns[:, done : done + len(piece)] = piece.T
        done += len(piece)
        if count % 8 == 0:
            yield
    return columns


def _grouped_by_gaps(data: Dataset) -> Work[Dataset]:
    complete, gappy, step = [], [], 16 * SLICE // data.d + SLICE
    # Sixteen bits sort in linear time. Patterns that share a key cost speed, not accuracy.
    codes = np.array([1 << j if j < 16 else j * 40503 % 65536 for j in range(data.d)], np.uint16)
    for first in range(0, data.n, step):
        missing = np.isnan(data.columns[:, first : first + step])
        some = missing.any(axis=0)
        rows = np.flatnonzero(some & ~missing.all(axis=0))
        keys = np.bitwise_xor.reduce(missing.take(rows, axis=1) * codes[:, None])
        complete.append(first + np.flatnonzero(~some))
        gappy.append(first + rows[np.argsort(keys, kind="stable")])
        yield
    pieces = complete + gappy
    ends = np.cumsum([len(piece) for piece in pieces])
    if not (n := int(ends[-1])):
        raise InputError("Every cell is empty, so there is nothing to fit.")
    ordered = np.empty(n)

    def ordering(source: Floats) -> Work[None]:
        for piece, end in zip(pieces, ends, strict=True):
            ordered[end - len(piece) : end] = source[piece]
            yield

    columns = data.columns.reshape(-1)[: data.d * n].reshape(data.d, n)
    for source, target in zip(data.columns, columns, strict=True):  # In place, to save memory.
        yield from ordering(source)
        target[:] = ordered
    if len(data.weights):
        yield from ordering(data.weights)
        data = replace(data, weights=ordered)
    total = float(data.weights.sum()) if len(data.weights) else float(n)
    rows = np.concatenate(pieces)
    return replace(
        data,
        columns=columns,
        complete_rows=sum(map(len, complete)),
        total_weight=total,
        source_rows=rows if data.source_rows is None else data.source_rows[rows],
    )


def rounding_steps(columns: Floats) -> Floats:
    """Each column's smallest difference between values, from a few thousand rows."""
    rows = columns[:, :: max(1, columns.shape[1] // 4096)]
    differences = np.diff(np.sort(rows, axis=1), axis=1)
    steps = np.min(differences, axis=1, where=differences > 0, initial=math.inf)
    return np.where(np.isfinite(steps), steps, 0.0)


def with_rounding_floors(data: Dataset) -> Dataset:
    """Rounding to a step h alone gives a variance of h²/12, so a narrower component is no finding.

    The floor stays well below the column's own variance, even where one value is nearly all.
    """
    rounding = rounding_steps(data.columns) ** 2 / 12
    return replace(data, floors=rounding.clip(TINIEST_VARIANCE, 0.1), rounding=rounding)
