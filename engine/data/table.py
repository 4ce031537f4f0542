"""A table as the user wrote it: every cell is kept as text, so results go out with them intact."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Ints
from engine.data.cells import Mark, Notation, folded
from engine.errors import InputError

# Numbers that identify rows, such as 007 or a sample number, are of the kind "row number".
Kind = Literal["number", "text", "date", "row number"]

# Cells are packed BLOCK_ROWS to a string: a string a cell would take six times the memory.
BLOCK_ROWS = 512
CELL_BREAK = "\0"


@dataclass(frozen=True)
class Column:
    name: str  # unique in its table, never empty
    heading: str  # as written in the file
    kind: Kind
    blocks: tuple[str, ...]
    notation: Notation

    def cell(self, row: int) -> str:
        block, place = divmod(row, BLOCK_ROWS)
        return self.blocks[block].split(CELL_BREAK)[place]

    def cells(self) -> Iterator[str]:
        for block in self.blocks:
            yield from block.split(CELL_BREAK)


@dataclass(frozen=True, eq=False)
class Table:
    """Rows are indexed from 0; `row_numbers[i]` is the number row i has in the user's file."""

    name: str
    columns: tuple[Column, ...]
    row_numbers: Ints
    notes: tuple[str, ...] = ()  # what reading skipped or assumed
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    separator: str = ","
    has_header: bool = True

    @property
    def row_count(self) -> int:
        return len(self.row_numbers)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def decimal_mark(self) -> Mark:
        marks = {column.notation.mark for column in self.columns if column.kind == "number"}
        return "," if marks == {","} else "."

    def row(self, row: int) -> tuple[str, ...]:
        return tuple(column.cell(row) for column in self.columns)

    def column(self, name: str) -> Column:
        return self.columns[find_name(name, self.names, f"{self.name} has no column")]


def find_name(name: str, names: Sequence[str], complaint: str) -> int:
    """The place of `name`, whose case and spacing may differ if only one name is like it."""
    if name in names:
        return names.index(name)
    alike = [place for place, other in enumerate(names) if folded(other) == folded(name)]
    if len(alike) == 1:
        return alike[0]
    close = difflib.get_close_matches(name, names, 1)
    advice = f"Did you mean “{close[0]}”?" if close else f"It has {listed(names)}."
    raise InputError(f"{complaint} “{name}”. {advice}")


def listed(items: Iterable[object], limit: int = 12) -> str:
    """The items in a sentence: "a, b and c"."""
    whole = items if isinstance(items, np.ndarray) else list(items)
    words = [str(item) for item in whole[:limit]]
    if len(whole) > limit:
        words[-1] = f"{len(whole) - limit + 1:,} more"
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def rows_named(numbers: Ints) -> str:
    return f"row{'s' * (len(numbers) > 1)} {listed(numbers)}"


def unused_name(name: str, taken: set[str]) -> str:
    candidate, count = name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name}_{count}"
    return candidate


def table_from_arrays(name: str, arrays: Mapping[str, NDArray]) -> Table:
    """A table of generated or hand-drawn points. Float arrays become number columns, exactly
    and with NaN as an empty cell; all others become text columns."""
    columns = tuple(
        Column(
            title,
            title,
            "number" if cells.dtype.kind == "f" else "text",
            packed(cells),
            Notation(),
        )
        for title, cells in arrays.items()
    )
    return Table(name, columns, np.arange(1, len(next(iter(arrays.values()))) + 1))


def packed(cells: NDArray) -> tuple[str, ...]:
    blocks = (cells[first : first + BLOCK_ROWS] for first in range(0, len(cells), BLOCK_ROWS))
    texts = (CELL_BREAK.join(map(str, block.tolist())) for block in blocks)
    return tuple(text.replace("nan", "") if cells.dtype.kind == "f" else text for text in texts)
