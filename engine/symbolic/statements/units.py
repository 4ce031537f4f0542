"""Which rows share a draw, follow one another in a chain, or could not have been seen."""

import math
from collections.abc import Sequence

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.symbolic.numeric.sheets import Truncation
from engine.symbolic.statements.line import Line
from engine.symbolic.statements.sheet import TableColumns, number


def _codes(line: Line, columns: TableColumns) -> Ints:
    assert line.statement is not None
    columns.require(line.statement.per, line.place("per"))
    return columns.groups(line.statement.per)


def _varies(values: Floats | Ints, groups: Ints) -> bool:
    first = values[..., np.unique(groups, return_index=True)[1][groups]]
    return not np.array_equal(values, first, equal_nan=True)


def grouped(
    lines: Sequence[Line], columns: TableColumns, names: Sequence[str], cells: Floats
) -> Ints | None:
    """The groups of each level, coarsest first. It gives each line its `level`.

    `cells` has both ends of the cells of the columns with these `names`.
    """
    shared = [line for line in lines if line.per]
    codes = {line.per: _codes(line, columns) for line in shared}
    levels = sorted(codes, key=lambda name: codes[name].max())
    for line in lines:
        line.level = levels.index(line.per) if line.per else len(levels)
    for line in shared:
        own, coarser = codes[line.per], levels[max(line.level - 1, 0)]
        if _varies(codes[coarser], own):
            line.refuse(
                f"each {line.per} must lie within one {coarser}; groups that cross are beyond the "
                "E-step. If they are nested, give each its own label.",
                "per",
            )
        parents = {lines[index].name: lines[index] for index in line.parents}
        for name in (line.name, *line.uses):
            parent = parents.get(name)
            finer = parent and parent.statement and parent.level > line.level
            if finer or (name in names and _varies(cells[:, names.index(name)], own)):
                line.refuse(
                    f"it is drawn once for each {line.per}, but '{name}' varies within one."
                )
        for parent in parents.values():
            parent.level = min(parent.level, line.level)
    return np.array([codes[name] for name in levels]) if levels else None


def sequences(chain: Line, columns: TableColumns, groups: Ints | None) -> Ints | None:
    """With per, each value of that column has a chain of its own."""
    assert chain.statement is not None
    own = _codes(chain, columns) if chain.statement.per else None
    if groups is not None and (own is None or _varies(groups, own)):
        chain.refuse("a chain cannot run across groups; give it the per of the finest.", "first")
    if (columns.weights != 1).any() and (
        own is None or groups is not None or _varies(columns.weights, own)
    ):
        chain.refuse(
            "with a chain, a weight says how often a whole sequence was seen. So the chain needs "
            "per, one weight within each sequence, and no other line with per.",
            "first",
        )
    return own


def truncation(
    lines: Sequence[Line], columns: TableColumns, names: Sequence[str], cells: Floats
) -> Truncation:
    cuts, modelled = [], {line.column for line in lines if line.statement}
    given = tuple(column for column in range(len(names)) if column not in modelled)
    for line in lines:
        if not (line.statement and line.statement.truncated):
            continue
        if line.per or any(other.is_chain for other in lines):
            line.refuse(
                "a line with per, or a model with a chain, cannot be truncated.", "truncated"
            )
        ends = [
            names.index(text) if text in names else _end(text) for text in line.statement.truncated
        ]
        if len(ends) != 2 or any(end in modelled for end in ends if isinstance(end, int)):
            ends = [math.nan] * 2
        assert line.column is not None
        cuts.append((line.column, (ends[0], ends[1])))
        ((low, high),) = Truncation((line.column,), (cuts[-1][1],)).ranges(cells[0])
        if not (low < high).all():
            cause = "this must be two numbers in order, such as [1, inf]; either may be a column."
            line.refuse(cause, "truncated")
        outside = (cells[1, line.column] < low) | (cells[0, line.column] > high)
        columns.refuse(line.name, outside, "this lies outside the range given by truncated.")
    return Truncation(tuple(column for column, _ in cuts), tuple(ends for _, ends in cuts), given)


def _end(text: str) -> float:
    try:
        return number(text, "each end")
    except InputError:
        return math.nan
