"""Generated formulas take and give one number or array for each quantity: its column."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from engine.em.problem import Numbers

Columns = Sequence[Any]


def columns(rows: Numbers) -> Columns:
    """The last axis taken apart. One row gives scalars, which are far quicker than 0-d arrays."""
    if rows.ndim == 1:
        return [rows[index] for index in range(len(rows))]
    return [rows[..., index] for index in range(rows.shape[-1])]


def stack(entries: Columns, dtype: Any, shape: tuple[int, ...] = ()) -> Numbers:
    """The reverse of `columns`, with the entries broadcast against each other and `shape`."""
    shapes = {entry.shape for entry in entries if isinstance(entry, np.ndarray)}
    if not shapes and not shape:
        return np.array(entries, dtype)
    rows = np.empty((*np.broadcast_shapes(shape, *shapes), len(entries)), dtype)
    for index, entry in enumerate(entries):
        rows[..., index] = entry
    return rows


def total(terms: Sequence[Any]) -> Any:
    return reduce(add, terms)
