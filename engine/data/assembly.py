"""Rows of cells gathered into a table's columns."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from engine.arrays import Ints
from engine.data.cells import Notation, read_number
from engine.data.kinds import describe
from engine.data.layout import HEAD_ROWS, Grid, Layout, Numbered, Row, find_layout, footer_length
from engine.data.steps import Steps
from engine.data.table import BLOCK_ROWS, CELL_BREAK, Column, Table, listed, unused_name
from engine.errors import InputError

MAX_COLUMNS = 5_000
MAX_ROWS = 50_000_000
FOOTER_ROWS = 30


def assemble(grid: Grid, name: str, has_header: bool | None) -> Steps[Table]:
    rows = _filled_rows(grid.rows)
    head = []
    for number, row in islice(rows, HEAD_ROWS):
        if len(row) > MAX_COLUMNS and any(row[MAX_COLUMNS:]):
            raise InputError(
                f"Row {number} of {name} is past the limit of {MAX_COLUMNS:,} columns."
            )
        head.append((number, row[:MAX_COLUMNS]))
    if not head:
        raise InputError(f"{name} is empty.")
    layout = find_layout(head, has_header)
    if layout.first >= len(head):
        raise InputError(f"{name} has column names but no rows of data.")

    body = _Body(name, layout, grid.separator)
    rows = chain(head[layout.first :], rows)
    # The last rows wait, because they may turn out to be totals or footnotes.
    waiting = list(islice(rows, FOOTER_ROWS))
    while batch := list(islice(rows, BLOCK_ROWS)):
        waiting += batch
        body.add(waiting[:-FOOTER_ROWS])
        del waiting[:-FOOTER_ROWS]
        yield min(1.0, batch[-1][0] / grid.size)
    end = len(waiting) - footer_length(waiting, layout)
    body.add(waiting[:end])
    row_numbers, columns = body.close()

    above = [number for number, _ in head[: layout.first] if number != layout.header_number]
    notes = _notes(layout, [*above, *body.skipped, *(number for number, _ in waiting[end:])])
    described = yield from describe(columns, len(row_numbers), grid.separator)
    separator = ";" if grid.separator == ";" else ","
    has_header = layout.header is not None
    return Table(name, described, row_numbers, notes, separator=separator, has_header=has_header)


def _filled_rows(rows: Iterator[Row]) -> Iterator[Numbered]:
    return (
        (number, row)
        for number, row in enumerate(rows, 1)
        if row and (row[0].strip() or "".join(row).strip())
    )


def _notes(layout: Layout, skipped: Sequence[int]) -> tuple[str, ...]:
    notes = []
    if layout.header is None:
        notes.append("No row of column names was found, so the columns are numbered.")
    if len(skipped) == 1:
        notes.append(f"Row {skipped[0]} was skipped as a title, units, a total or a remark.")
    elif skipped:
        notes.append(f"Rows {listed(skipped)} were skipped as titles, units, totals or remarks.")
    return tuple(notes)


class _Body:
    """Collects data rows and packs them into blocks, column by column."""

    def __init__(self, name: str, layout: Layout, separator: str) -> None:
        self._name, self._layout, self._separator = name, layout, separator
        self._rows: list[Numbered] = []
        self._numbers: list[Ints] = []
        self._blocks: list[list[str]] = [[] for _ in range(layout.width)]
        self.skipped: list[int] = []

    def add(self, rows: Sequence[Numbered]) -> None:
        width, header = self._layout.width, self._layout.header
        for entry in rows:
            number, row = entry
            if len(row) == width and row != header and row[0][:1] != "#":
                self._rows.append(entry)
            elif row == header or self._is_comment(row):
                self.skipped.append(number)
            else:
                self._rows.append((number, self._fitted(number, row)))
        while len(self._rows) >= BLOCK_ROWS:
            self._pack()

    def close(self) -> tuple[Ints, list[Column]]:
        if self._rows:
            self._pack()
        if not self._numbers:
            raise InputError(f"{self._name} has column names but no rows of data.")
        headings = self._layout.header or [""] * self._layout.width
        kept = [
            (heading, blocks)
            for heading, blocks in zip(headings, self._blocks, strict=True)
            if heading.strip() or any(block.strip(CELL_BREAK + " ") for block in blocks)
        ]
        columns: list[Column] = []
        taken: set[str] = set()
        for place, (heading, blocks) in enumerate(kept, 1):
            unnamed = "row" if place == 1 and self._layout.header else f"column {place}"
            name = unused_name(" ".join(heading.split()) or unnamed, taken)
            taken.add(name)
            columns.append(Column(name, heading, "text", tuple(blocks), Notation()))
        return np.concatenate(self._numbers), columns

    def _pack(self) -> None:
        numbers, rows = zip(*self._rows[:BLOCK_ROWS], strict=True)
        del self._rows[:BLOCK_ROWS]
        if len(self._numbers) * BLOCK_ROWS + len(rows) > MAX_ROWS:
            raise InputError(f"{self._name} is past the limit of {MAX_ROWS:,} rows.")
        self._numbers.append(np.array(numbers))
        for blocks, cells in zip(self._blocks, zip(*rows, strict=True), strict=True):
            blocks.append(CELL_BREAK.join(cells))

    def _is_comment(self, row: Row) -> bool:
        """Neither an identifier such as #12 nor a spreadsheet's #N/A is a comment."""
        if row[0] == "#" or row[0].startswith(("# ", "##")):
            return len(row) != self._layout.width or not any(map(read_number, row))
        return row[0].startswith("#") and len(row) == 1 < self._layout.width

    def _fitted(self, number: int, row: Row) -> Row:
        """`row` at the table's width, unless its cells may have slipped into other columns."""
        width = self._layout.width
        if len(row) >= width:
            sound = not "".join(row[width:]).strip()
        else:
            # Editors strip tabs from the ends of lines, and people leave out empty remarks.
            sound = self._separator == "\t" or len(row) > max(self._layout.numeric, default=0)
        if not sound:
            expected = "the header has" if self._layout.header else "the other rows have"
            raise InputError(
                f"Row {number} of {self._name} has {len(row)} "
                f"{'cell' if len(row) == 1 else 'cells'} where {expected} {width}. "
                + (
                    "Put quotes around cells that contain the separator, and name every column."
                    if len(row) > width
                    else "Mark each missing value with NA or an empty cell."
                )
            )
        return (row + [""] * width)[:width]
