"""Rows of cells gathered into a table's columns."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress
from operator import itemgetter

import numpy as np

from engine.arrays import Ints
from engine.data.cells import Notation, read_number
from engine.data.grid import HEAD_ROWS, Grid, Row
from engine.data.kinds import describe
from engine.data.layout import Layout, find_layout, footer_length
from engine.data.summaries import without_summaries
from engine.data.table import BLOCK_ROWS, CELL_BREAK, Column, Table, listed, unused_name
from engine.errors import InputError
from engine.work import Steps

MAX_COLUMNS = 5_000
MAX_ROWS = 50_000_000
FOOTER_ROWS = 80


def assemble(grid: Grid, name: str, has_header: bool | None) -> Steps[Table]:
    numbers: list[int] = []
    rows: list[Row] = []
    body = None
    for more_numbers, more_rows in _filled_batches(grid.batches):
        numbers += more_numbers
        rows += more_rows
        if body or len(rows) >= HEAD_ROWS:
            body = body or _Body(name, grid.separator, has_header, numbers, rows)
            # The last rows wait, because they may turn out to be totals or footnotes.
            body.take(len(rows) - FOOTER_ROWS)
        yield min(1.0, numbers[-1] / grid.size) if numbers else 0.0
    body = body or _Body(name, grid.separator, has_header, numbers, rows)
    row_numbers, columns = body.close()
    has_header = body.layout.header is not None
    described = yield from describe(columns, len(row_numbers), grid.separator, has_header)
    separator = ";" if grid.separator == ";" else ","
    table = Table(name, described, row_numbers, separator=separator, has_header=has_header)
    table, summaries = yield from without_summaries(table)
    return replace(table, notes=_notes(table, grid, sorted(body.skipped + summaries)))


def _filled_batches(batches: Iterator[list[Row]]) -> Iterator[tuple[Iterable[int], Iterable[Row]]]:
    """The rows that are not empty, with their numbers in the file."""
    first = 1
    for batch in batches:
        filled = list(map(any, batch))
        yield compress(range(first, first + len(batch)), filled), compress(batch, filled)
        first += len(batch)


def _notes(table: Table, grid: Grid, skipped: Sequence[int]) -> tuple[str, ...]:
    notes = []
    if not table.has_header:
        notes.append("No row of column names was found, so the columns are numbered.")
        first = "".join(column.blocks[0] for column in table.columns[:2]).replace(CELL_BREAK, "")
        if grid.separator == "," and len(table.columns) == 2 and first.isdigit():
            notes.append(
                "Each row is read as two whole numbers. If it is one number with a decimal comma, "
                "put the column's name above."
            )
    if len(skipped) == 1:
        notes.append(f"Row {skipped[0]} was skipped as a title, units, a total or a remark.")
    elif skipped:
        notes.append(f"Rows {listed(skipped)} were skipped as titles, units, totals or remarks.")
    return tuple(notes)


class _Body:
    """Takes rows, with their numbers, from the front of two lists that the caller keeps filling,
    and packs those that are data into blocks, column by column."""

    def __init__(
        self,
        name: str,
        separator: str,
        has_header: bool | None,
        numbers: list[int],
        rows: list[Row],
    ) -> None:
        self._name, self._separator = name, separator
        self._waiting_numbers, self._waiting = numbers, rows
        self.layout = self._find_layout(has_header)
        first = self.layout.first
        self.skipped = [number for number in numbers[:first] if number != self.layout.header_number]
        del numbers[:first], rows[:first]
        # Row after row. Holding on to the rows themselves would wake the garbage collector.
        self._cells: list[str] = []
        self._numbers = array("q")
        self._blocks: list[list[str]] = [[] for _ in range(self.layout.width)]

    def take(self, count: int) -> None:
        count = max(0, count)
        numbers, rows = self._waiting_numbers[:count], self._waiting[:count]
        del self._waiting_numbers[:count], self._waiting[:count]
        if self._is_regular(rows):
            self._numbers.extend(numbers)
            self._cells += chain.from_iterable(rows)
        else:
            for number, row in zip(numbers, rows, strict=True):
                if row == self.layout.header or self._is_comment(row):
                    self.skipped.append(number)
                elif "".join(row).strip():
                    self._numbers.append(number)
                    self._cells += self._fitted(number, row)
        if len(self._numbers) > MAX_ROWS:
            raise InputError(f"{self._name} is past the limit of {MAX_ROWS:,} rows.")
        while len(self._cells) >= BLOCK_ROWS * self.layout.width:
            self._pack()

    def close(self) -> tuple[Ints, list[Column]]:
        tail = list(zip(self._waiting_numbers, self._waiting, strict=True))[-FOOTER_ROWS:]
        self.take(len(self._waiting) - footer_length(tail, self.layout))
        self.skipped += self._waiting_numbers
        if self._cells:
            self._pack()
        if not self._numbers:
            raise InputError(f"{self._name} has column names but no rows of data.")
        headings = self.layout.header or [""] * self.layout.width
        kept = [
            (heading, blocks)
            for heading, blocks in zip(headings, self._blocks, strict=True)
            if heading.strip() or any(block.strip(CELL_BREAK + " ") for block in blocks)
        ]
        columns: list[Column] = []
        taken: set[str] = set()
        for place, (heading, blocks) in enumerate(kept, 1):
            unnamed = "row" if place == 1 and self.layout.header else f"column {place}"
            name = unused_name(" ".join(heading.split()) or unnamed, taken)
            taken.add(name)
            columns.append(Column(name, heading, "text", tuple(blocks), Notation()))
        return np.array(self._numbers), columns

    def _find_layout(self, has_header: bool | None) -> Layout:
        head = list(zip(self._waiting_numbers[:HEAD_ROWS], self._waiting, strict=False))
        if not head:
            raise InputError(f"{self._name} is empty.")
        for number, row in head:
            if any(row[MAX_COLUMNS:]):
                limit = f"the limit of {MAX_COLUMNS:,} columns"
                raise InputError(f"Row {number} of {self._name} is past {limit}.")
        head = [(number, row[:MAX_COLUMNS]) for number, row in head]
        return find_layout(head, self._separator, has_header)

    def _is_regular(self, rows: Sequence[Row]) -> bool:
        return (
            set(map(len, rows)) == {self.layout.width}
            and self.layout.header not in rows
            and "#" not in "".join(map(itemgetter(0), rows))
        )

    def _pack(self) -> None:
        width = self.layout.width
        for place, blocks in enumerate(self._blocks):
            blocks.append(CELL_BREAK.join(self._cells[place : BLOCK_ROWS * width : width]))
        del self._cells[: BLOCK_ROWS * width]

    def _is_comment(self, row: Row) -> bool:
        """Neither an identifier such as #12 nor a spreadsheet's #N/A is a comment."""
        if row[0] == "#" or row[0].startswith(("# ", "##")):
            return len(row) != self.layout.width or not any(map(read_number, row))
        return row[0].startswith("#") and len(row) == 1 < self.layout.width

    def _fitted(self, number: int, row: Row) -> Row:
        """`row` at the table's width, unless its cells may have slipped into other columns."""
        width = self.layout.width
        if len(row) >= width:
            sound = not "".join(row[width:]).strip()
        else:
            # Editors strip tabs from the ends of lines, and people leave out empty remarks.
            sound = self._separator == "\t" or len(row) > max(self.layout.numeric, default=0)
        if not sound:
            expected = "the header has" if self.layout.header else "the other rows have"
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
