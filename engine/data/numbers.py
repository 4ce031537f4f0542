"""A column's cells as floats, and as the ends of intervals."""

import math
import re
import struct
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from typing import Literal

import msgspec
import numpy as np

from engine.arrays import Floats
from engine.data.cells import (
    CELL_BREAK,
    Notation,
    Number,
    is_date,
    is_missing,
    read_interval,
    read_number,
    undiluted,
)
from engine.data.notations import OTHER
from engine.data.table import BLOCK_ROWS, Column, Table
from engine.errors import InputError
from engine.numerals import shortened
from engine.work import Steps

Fault = Literal["word", "ambiguous", "sign", "log", "weight", "count"]
# What (40.9) and 3- mean.
Brackets = Literal["negative", "positive"]
Ends = tuple[float, float]

# Squares of larger numbers overflow in sums.
LARGEST = 1e150
BLOCKS_AT_ONCE = 8
MOST_SPELLINGS = 2**16  # Of cells that are not plain numbers, to be remembered.

# JSON's numbers are the plain ones, and msgspec reads them exactly, four times as fast as float().
_decode = msgspec.json.Decoder(list[float]).decode
_NOT_PLAIN = {
    mark: re.compile(rf"\0(?!-?(?:0|[1-9][0-9]*+)(?:[{mark}][0-9]++)?\0)([^\0]*+)(?=\0)")
    for mark in ".,"
}
_STAND_IN = "-7e21"  # A rare number. Any cell that comes out as this is then read on its own.
_NANS = {"": "nan", "NA": "nan"}
# As surveys and loggers write them: 99, 998, -999.9, -9, -88.
_CODE = re.compile(r"-?9+[789](?:\.9+)?|-9(?:\.9+)?|-([78])\1+")


class CellError(InputError):
    """A cell that cannot be used. `row` is its index in the table; `fault` tells what mends it."""

    def __init__(self, table: Table, name: str, row: int, fault: Fault, problem: str) -> None:
        self.column, self.row, self.fault = name, row, fault
        self.cell = table.column(name).cell(row).strip()
        subject = f"“{shortened(self.cell, 40)}”" if self.cell else "an empty cell"
        file, number = table.origin(row)
        place = f"Row {number}, column “{name}” of {file}"
        super().__init__(f"{place}: {subject} {problem}")


class _Unreadable(Exception):
    """Carries a Fault and the end of the sentence that explains it."""


def column_numbers(
    table: Table,
    column: Column,
    notation: Notation,
    missing: Collection[str] = (),
    brackets: Brackets | None = None,
) -> Steps[tuple[Floats, Floats]]:
    """Each cell's lower and upper end: one and the same array if no cell is an interval. NaN is a
    gap, and `missing` adds spellings of one."""
    lower = upper = np.empty(table.row_count)
    reader = _BlockReader(notation, partial(_ends, notation, brackets))
    for index in range(0, len(column.blocks), BLOCKS_AT_ONCE):
        rows = slice(index * BLOCK_ROWS, (index + BLOCKS_AT_ONCE) * BLOCK_ROWS)
        block = CELL_BREAK.join(column.blocks[index : index + BLOCKS_AT_ONCE])
        if any(word in block for word in missing):
            cells = block.split(CELL_BREAK)
            block = CELL_BREAK.join("" if cell.strip() in missing else cell for cell in cells)
        try:
            low, high = reader.read(block)
        except _Unreadable as fault:
            row = rows.start + block.split(CELL_BREAK).index(reader.last_cell)
            raise CellError(table, column.name, row, *fault.args) from None
        if upper is lower and high is not low and (low < high).any():
            upper = lower.copy()
        lower[rows], upper[rows] = low, high
        yield rows.start / table.row_count
    return lower, upper


def readable_numbers(blocks: Sequence[str], notation: Notation) -> Floats:
    """For judging a column: NaN for whatever is not one number."""
    ends = map(_BlockReader(notation, partial(_ends_or_gap, notation)).read, blocks)
    parts = [low if high is low else np.where(low == high, low, np.nan) for low, high in ends]
    return np.concatenate([np.empty(0), *parts])


def missing_codes(values: Floats) -> list[float]:
    """Numbers such as -999 that lie beyond the others by more than their whole range, or are
    negative where nothing else is."""
    codes: list[float] = []
    others = values
    while len(others) and (
        found := [end for end in _extremes(others) if _CODE.fullmatch(f"{end:.12g}")]
    ):
        codes += found
        others = others[~np.isin(others, found)]
    if not codes or not len(others):
        return []
    least, most = _extremes(others)
    if not least < most:
        return []
    reach = most - least
    lowest = 0 if least >= 0 else least - reach
    return sorted({code for code in codes if not lowest <= code <= most + reach})


def _extremes(values: Floats) -> Ends:
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


class _BlockReader:
    """Reads a block's plain numbers at once. Any other cell goes to `ends`, once a spelling."""

    def __init__(self, notation: Notation, ends: Callable[[str], Ends]) -> None:
        self._notation, self._ends = notation, ends
        self._stand_ins: dict[str, str] = {}
        self._known: dict[str, Ends] = {}
        self.last_cell = ""

    def read(self, block: str) -> tuple[Floats, Floats]:
        """Each cell's lower and upper end, which may be one array."""
        lower = self._at_once(block)
        others = np.flatnonzero((lower == float(_STAND_IN)) | (np.abs(lower) > LARGEST))
        if not len(others):
            return lower, lower
        cells = list(map(block.split(CELL_BREAK).__getitem__, others.tolist()))
        for cell in dict.fromkeys(cells):
            if cell not in self._known:
                self.last_cell = cell
                self._known[cell] = self._ends(cell)
        found = np.fromiter(chain.from_iterable(map(self._known.__getitem__, cells)), np.float64)
        if len(self._known) > MOST_SPELLINGS:
            self._known.clear()
            self._stand_ins.clear()
        upper = lower.copy()
        lower[others], upper[others] = found[::2], found[1::2]
        return lower, upper

    def _at_once(self, block: str) -> Floats:
        notation, size = self._notation, block.count(CELL_BREAK) + 1
        if not notation.dilution:
            for attempt in (self._plain, self._regular, self._with_new_spellings):
                if len(values := attempt(block)) == size:
                    # NumPy takes four times as long.
                    return np.frombuffer(bytearray(struct.pack(f"{size}d", *values)))
        return np.full(size, float(_STAND_IN))

    def _plain(self, block: str) -> list[float]:
        if self._stand_ins:
            cells = block.split(CELL_BREAK)
            block = CELL_BREAK.join(map(self._stand_ins.get, cells, cells))
        if not self._notation.unit and OTHER[self._notation.mark] not in block:
            with suppress(msgspec.DecodeError):
                return _decode(f"[{block.replace(',', '.').replace(CELL_BREAK, ',')}]")
        return []

    def _with_new_spellings(self, block: str) -> list[float]:
        others = _NOT_PLAIN[self._notation.mark].findall(f"\0{block}\0")
        self._stand_ins |= dict.fromkeys(others, _STAND_IN)
        return self._plain(block)

    def _regular(self, block: str) -> list[float]:
        """More slowly: padding, plus signs, units and grouped thousands."""
        notation = self._notation
        if not _regular_block(notation).fullmatch(block + CELL_BREAK):
            return []
        if notation.unit:
            block = re.sub(rf"(?<=[0-9]) ?{re.escape(notation.unit)}(?= *(?:\0|$))", "", block)
        block = block.replace(" ", "").replace(OTHER[notation.mark], "")
        cells = block.replace(",", ".").replace("−", "-").split(CELL_BREAK)
        self._stand_ins |= {gap: _STAND_IN for gap in _NANS if gap in cells}
        return list(map(float, map(_NANS.get, cells, cells)))


@lru_cache(maxsize=64)
def _regular_block(notation: Notation) -> re.Pattern[str]:
    mark, other = (r"\.", ",") if notation.mark == "." else (",", r"\.")
    number = rf"(?:[0-9]++(?:{mark}[0-9]++)?|{mark}[0-9]++)(?:[eE][+-]?[0-9]++)?"
    if notation.grouped:
        number += rf"|[1-9][0-9]{{0,2}}(?:{other}[0-9]{{3}})++(?:{mark}[0-9]++)?"
    ending = f" ?{re.escape(notation.unit)}" if notation.unit else ""
    return re.compile(rf"(?: *+(?:[-+−]?(?:{number}){ending}|NA|NaN|) *+\0)*+")


def _ends_or_gap(notation: Notation, cell: str) -> Ends:
    try:
        return _ends(notation, "positive", cell)
    except _Unreadable:
        return math.nan, math.nan


def _ends(notation: Notation, brackets: Brackets | None, cell: str) -> Ends:
    if is_missing(cell):
        return math.nan, math.nan
    text = undiluted(cell) if notation.dilution else cell
    if number := read_number(text):
        value = _value(number, notation, brackets)
        # A titre of 1:40 was positive there, and negative at the next step.
        return value, value * (notation.dilution or 1)
    if not is_date(text) and (interval := read_interval(text)):
        lower = _value(interval.lower, notation, brackets) if interval.lower else -math.inf
        upper = _value(interval.upper, notation, brackets) if interval.upper else math.inf
        if lower <= upper:
            return lower, upper
    hint = " (a spreadsheet may have turned it into a date)" if is_date(cell) else ""
    raise _not_a_number(notation, hint)


def _not_a_number(notation: Notation, hint: str = "") -> _Unreadable:
    expected = f"a number in {notation.unit}" if notation.unit else "a number"
    advice = "Correct it, count it as missing, or leave the column out."
    return _Unreadable("word", f"is not {expected}{hint}. {advice}")


def _value(number: Number, notation: Notation, brackets: Brackets | None) -> float:
    # Beside 50%, a bare 0.5 may mean either 0.5% or 50%.
    if number.unit not in (notation.unit, "%" if notation.unit == "%" else ""):
        raise _not_a_number(notation)
    if number.ambiguous and notation.mark not in number.digits and not notation.grouped:
        small, large = sorted((number.value("."), number.value(",")), key=abs)
        raise _Unreadable(
            "ambiguous",
            f"is ambiguous: it may mean {large:g} or {small:g}. "
            "Say whether the decimal mark is a point or a comma.",
        )
    value = number.value(notation.mark)
    if abs(value) > LARGEST:
        raise _Unreadable(
            "word", f"is beyond the limit of {LARGEST:g}. Correct it or rescale the column."
        )
    if number.doubtful_sign and brackets is None:
        raise _Unreadable(
            "sign",
            f"is ambiguous: it may mean {-value:g} or {value:g}. "
            "Say whether such numbers are positive or negative.",
        )
    return -value if number.doubtful_sign and brackets == "positive" else value
