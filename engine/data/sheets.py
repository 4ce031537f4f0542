"""A file's cells, before anything is known of their meaning."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, compress, zip_longest

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools, Ints
from engine.data.cells import CELL_BREAK, is_missing, is_value, masked
from engine.data.table import BLOCK_ROWS, repacked
from engine.errors import InputError
from engine.work import Steps

MAX_COLUMNS = 5_000
MAX_ROWS = 50_000_000
# Empty cells that may be added, beyond ten for each one written, to make rows equally long.
MAX_PADDING = 10_000_000
BATCH_ROWS = BLOCK_ROWS
# Where a table starts and ends shows in its first columns.
EXAMINED_COLUMNS = 64
SPACES = " "
EMPTY, MISSING, VALUE, WORD = range(4)

Row = Sequence[str]

_RANGE = re.compile(r"([A-Z]{1,3})?([0-9]{1,9}):([A-Z]{1,3})?([0-9]{1,9})?")


@dataclass(frozen=True)
class Packed:
    """BATCH_ROWS rows. Those that are `filled` (None for all) have one length, and are packed
    column by column."""

    columns: list[str]
    filled: list[bool] | None

    def __iter__(self) -> Iterator[Row]:
        rows = zip(*(text.split(CELL_BREAK) for text in self.columns), strict=True)
        return (next(rows) if own else () for own in self.filled) if self.filled else rows


@dataclass(frozen=True)
class Grid:
    """A file's rows, empty ones included, BATCH_ROWS at a time, and roughly how many there are."""

    batches: Iterator[list[Row] | Packed]
    size: int
    separator: str
    left: int = 0  # the empty columns of a workbook before the rows begin


class Sheet:
    """The rows that are not empty, indexed from 0 and packed column by column.

    `numbers` are their numbers in the file and `lengths` their counts of cells. `shapes` says of
    each cell in the first columns whether it is EMPTY, MISSING, a VALUE or a WORD.
    """

    def __init__(
        self,
        grid: Grid,
        blocks: list[list[str]],
        numbers: list[Ints],
        lengths: list[Ints],
        shapes: list[NDArray[np.uint8]],
    ) -> None:
        self.separator, self.left = grid.separator, grid.left
        self.numbers, self.lengths = np.concatenate(numbers), np.concatenate(lengths)
        self.width = max(map(len, blocks))
        self._blocks, self._starts = blocks, [0, *accumulate(map(len, numbers))]
        self.shapes = np.zeros((len(self), min(self.width, EXAMINED_COLUMNS)), np.uint8, "F")
        for start, stop, part in zip(self._starts, self._starts[1:], shapes, strict=False):
            self.shapes[start:stop, : part.shape[1]] = part
        self._opened: dict[int, list[Row]] = {}

    def __len__(self) -> int:
        return len(self.numbers)

    def row(self, row: int) -> Row:
        """Its examined cells."""
        index = bisect_right(self._starts, row) - 1
        if index not in self._opened:
            if len(self._opened) > 16:
                self._opened.clear()
            examined = self._blocks[index][:EXAMINED_COLUMNS]
            self._opened[index] = [text.split(CELL_BREAK) for text in examined]
        below = row - self._starts[index]
        return tuple([column[below] for column in self._opened[index][: self.lengths[row]]])

    def cell(self, row: int, place: int) -> str:
        index = bisect_right(self._starts, row) - 1
        block, below = self._blocks[index], row - self._starts[index]
        return block[place].split(CELL_BREAK, below + 1)[below] if place < len(block) else ""

    def whole_row(self, row: int) -> list[str]:
        return [self.cell(row, place) for place in range(self.lengths[row])]

    def hashed(self, start: int, stop: int) -> Ints:
        """Those of these rows that begin with #."""
        found = [
            first + below
            for block, first in zip(self._blocks, self._starts, strict=False)
            if "#" in block[0] and start - BATCH_ROWS < first < stop
            for below, cell in enumerate(block[0].split(CELL_BREAK))
            if cell.startswith("#") and start <= first + below < stop
        ]
        return np.array(found, np.int64)

    def columns(self, kept: Bools, places: range) -> Iterator[tuple[str, ...]]:
        """The blocks of each of these columns, over the rows kept."""
        parts = []
        for block, start, stop in zip(self._blocks, self._starts, self._starts[1:], strict=False):
            if count := int(np.count_nonzero(kept[start:stop])):
                parts.append((block, count, kept[start:stop].tolist() * (count < stop - start)))
        for place in places:
            yield repacked((_piece(place, *part), part[1]) for part in parts)


def _piece(place: int, block: list[str], count: int, only: list[bool]) -> str:
    if place >= len(block):
        return CELL_BREAK * (count - 1)
    return CELL_BREAK.join(compress(block[place].split(CELL_BREAK), only)) if only else block[place]


def loading(grid: Grid, name: str) -> Steps[Sheet | None]:
    """None if it has no cells."""
    blocks, numbers, lengths, shapes = [], [], [], []
    first, titled, spare = 1, True, MAX_PADDING
    for batch in grid.batches:
        count = BATCH_ROWS if isinstance(batch, Packed) else len(batch)
        numbered = np.arange(first, first := first + count)
        if first > MAX_ROWS + BATCH_ROWS:
            raise InputError(f"{name} is past the limit of {MAX_ROWS:,} rows.")
        if isinstance(batch, Packed):
            block, widths = batch.columns, [len(batch.columns)]
            numbered = numbered[batch.filled] if batch.filled else numbered
        else:
            if not all(map(any, batch)):
                filled = list(map(any, batch))
                batch, numbered = list(compress(batch, filled)), numbered[filled]
            if max(map(len, batch), default=0) > MAX_COLUMNS:
                batch = _within_limit(batch, numbered, name)
            widths = list(map(len, batch))
            if (spare := spare + 10 * sum(widths) - len(batch) * max(widths, default=0)) < 0:
                raise InputError(
                    f"Row {numbered[np.argmax(widths)]} of {name} has {max(widths):,} cells, far "
                    "more than the rows around it, and so have other rows."
                )
            block = list(map(CELL_BREAK.join, zip_longest(*batch, fillvalue="")))
        if block:
            blocks.append(block)
            numbers.append(numbered)
            lengths.append(np.full(len(numbered), widths))
            regular = count == BATCH_ROWS and len(set(widths)) == 1 and len(blocks) > 1
            if regular and _is_plain(block, titled):
                shapes.append(_shapes([text.partition(CELL_BREAK)[0] for text in block]))
            else:
                shapes.append(_shapes(block))
                late = shapes[-1][BATCH_ROWS // 2 :]
                titled = bool((((late != EMPTY).sum(axis=1) == 1) & (late[:, 0] == WORD)).any())
        yield min(1.0, first / grid.size)
    return Sheet(grid, blocks, numbers, lengths, shapes) if blocks else None


def _within_limit(batch: list[Row], numbers: Ints, name: str) -> list[Row]:
    for number, row in zip(numbers, batch, strict=True):
        if any(row[MAX_COLUMNS:]):
            limit = f"the limit of {MAX_COLUMNS:,} columns"
            raise InputError(f"Row {number} of {name} is past {limit}.")
    return [row[:MAX_COLUMNS] for row in batch]


def _is_plain(block: list[str], titled: bool) -> bool:
    """Whether a column of nothing but numbers shows all these rows to be data, so that the first
    can stand for the rest. Once rows like titles have been seen, that column must have no gaps."""
    return "#" not in block[0] and any(
        not text.encode(errors="replace").translate(None, b"0123456789+-.,eENA\0")
        and text[:1].strip("\0N")
        and text[-1] != CELL_BREAK
        and not (titled and CELL_BREAK * 2 in f"{text}\0")
        for text in block[EXAMINED_COLUMNS - 1 :: -1]
    )


def _shapes(block: Row) -> NDArray[np.uint8]:
    cells = masked(CELL_BREAK.join(block[:EXAMINED_COLUMNS])).split(CELL_BREAK)
    shapes = np.frombuffer(bytes(map(_shape, cells)), np.uint8)
    return shapes.reshape(min(len(block), EXAMINED_COLUMNS), -1).T


@lru_cache(maxsize=4096)
def _shape(cell: str) -> int:
    if not cell.strip():
        return EMPTY
    return MISSING if is_missing(cell) else VALUE if is_value(cell) else WORD


def cell_at(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def column_letters(place: int) -> str:
    """A spreadsheet's name for the column at this place, from 0."""
    before, last = divmod(place, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


def column_place(letters: str) -> int:
    return sum(26**power * (ord(letter) - 64) for power, letter in enumerate(letters[::-1])) - 1


def read_range(text: str) -> tuple[range, range]:
    """The row numbers and column places of B3:F60, B3:F or 3:60."""
    if not (ends := _RANGE.fullmatch(text.strip().upper())):
        raise InputError(f"“{text[:40]}” is not a range of cells, such as B3:F60 or 3:60.")
    rows = range(int(ends[2]), int(ends[4] or MAX_ROWS) + 1)
    return rows, range(column_place(ends[1] or "A"), column_place(ends[3] or "ZZZ") + 1)
