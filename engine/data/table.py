"""A table as the user wrote it: every cell is kept as text, so results go out with them intact."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from engine.arrays import Ints, require_shape
from engine.columns import VariableType
from engine.data.cells import CELL_BREAK, Mark, Notation, folded
from engine.errors import InputError, require

ColumnType = Literal[VariableType, "text", "date"]

# Cells are packed BLOCK_ROWS to a string: a string a cell would take six times the memory.
BLOCK_ROWS = 512


@dataclass(frozen=True)
class Column:
    name: str  # unique in its table, never empty
    heading: str  # as written in the file
    type: ColumnType
    blocks: tuple[str, ...]
    notation: Notation = field(default_factory=Notation)
    identifies: str = ""  # why it seems to name the rows and not to measure them, if it does
    value_labels: dict[str, str] = field(default_factory=dict)  # by cell, as the file declares
    missing: tuple[str, ...] = ()  # cells that the file declares to be missing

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
    tables: tuple[str, ...] = ()  # all that its sheet holds, if there are several
    place: int = 0  # among `tables`
    cells: str = ""  # where it stands in its sheet, such as B3:F60
    files: tuple[str, ...] = ()  # if it joins several; its first two columns then give the origin

    @property
    def row_count(self) -> int:
        return len(self.row_numbers)

    def validate(self) -> None:
        require_shape((None,), row_numbers=self.row_numbers)
        whole, rest = divmod(self.row_count, BLOCK_ROWS)
        breaks = [BLOCK_ROWS - 1] * whole + [rest - 1] * bool(rest)
        for column in self.columns:
            found = [block.count(CELL_BREAK) for block in column.blocks]
            require(found == breaks, "a column does not have one cell a row")
        require(self.row_count > 0 and self.row_numbers.dtype.kind == "i", "a table has no rows")
        require(bool((np.diff(self.row_numbers) > 0).all()), "rows are out of order")
        require(len({*self.names}) == len(self.names) > 2 * bool(self.files), "columns are amiss")
        require(self.separator in (",", ";"), "the separator is unknown")

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def decimal_mark(self) -> Mark:
        marks = {column.notation.mark for column in self.columns if column.type == "number"}
        return "," if marks == {","} else "."

    def row(self, row: int) -> tuple[str, ...]:
        return tuple(column.cell(row) for column in self.columns)

    def origin(self, row: int) -> tuple[str, str]:
        """The file that a row comes from, and its number there."""
        if self.files and (name := self.columns[0].cell(row)):
            return name, self.columns[1].cell(row)
        return self.name, str(self.row_numbers[row])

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
    and with NaN as an empty cell; all others become categories."""
    columns = tuple(
        Column(title, title, "number" if cells.dtype.kind == "f" else "category", packed(cells))
        for title, cells in arrays.items()
    )
    return Table(name, columns, np.arange(1, len(next(iter(arrays.values()))) + 1))


def packed(cells: NDArray) -> tuple[str, ...]:
    blocks = (cells[first : first + BLOCK_ROWS] for first in range(0, len(cells), BLOCK_ROWS))
    if cells.dtype.kind != "f":
        return tuple(CELL_BREAK.join(map(str, block.tolist())) for block in blocks)
    texts = (msgspec.json.encode(block.tolist()).decode()[1:-1] for block in blocks)
    return tuple(text.replace("null", "").replace(",", CELL_BREAK) for text in texts)


def repacked(pieces: Iterable[tuple[str, int]]) -> tuple[str, ...]:
    """Blocks from packed cells, each piece with its count. It splits as few cells as it can."""
    blocks: list[str] = []
    held: list[str] = []
    room = BLOCK_ROWS
    for text, count in pieces:
        if count > room:
            count -= room
            if room < count:
                cut = len(text) - len(text.split(CELL_BREAK, room)[-1]) - 1
            else:
                cut = len(text.rsplit(CELL_BREAK, count)[0])
            blocks.append(CELL_BREAK.join([*held, text[:cut]]))
            text, held, room = text[cut + 1 :], [], BLOCK_ROWS
        held.append(text)
        if not (room := room - count):
            blocks.append(CELL_BREAK.join(held))
            held, room = [], BLOCK_ROWS
    return (*blocks, CELL_BREAK.join(held)) if held else tuple(blocks)
