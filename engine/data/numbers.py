"""A column's cells as floats, and as the ends of intervals."""

import math
import re
import struct
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Literal

import msgspec
import numpy as np

from engine.arrays import Floats
from engine.data.cells import (
    CELL_BREAK,
    MISSING,
    Notation,
    Number,
    is_date,
    is_missing,
    read_interval,
    read_number,
    undiluted,
)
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

# JSON's numbers are the plain ones, and msgspec reads them exactly, four times as fast as float().
_decode = msgspec.json.Decoder(list[float | None]).decode
_NULLS = {form: "null" for word in MISSING for form in (word, word.upper(), word.title())}
_NULLS["NaN"] = "null"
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
    ends = _cell_reader(notation, brackets)
    for index, block in enumerate(column.blocks):
        rows = slice(index * BLOCK_ROWS, (index + 1) * BLOCK_ROWS)
        if any(word in block for word in missing):
            cells = block.split(CELL_BREAK)
            block = CELL_BREAK.join("" if cell.strip() in missing else cell for cell in cells)
        if not _fill(lower[rows], block, notation):
            found: list[Ends] = []
            try:
                found.extend(map(ends, block.split(CELL_BREAK)))
            except _Unreadable as fault:
                raise CellError(table, column.name, rows.start + len(found), *fault.args) from None
            low, high = np.array(found).T
            if upper is lower and (low < high).any():
                upper = lower.copy()
            lower[rows], upper[rows] = low, high
        elif upper is not lower:
            upper[rows] = lower[rows]
        if index % 8 == 7:
            yield rows.start / table.row_count
    return lower, upper


def readable_numbers(blocks: Sequence[str], notation: Notation) -> Floats:
    """For judging a column: NaN for whatever is not one number."""
    parts, ends = [np.empty(0)], None
    for block in blocks:
        parts.append(part := np.empty(block.count(CELL_BREAK) + 1))
        if not _fill(part, block, notation):
            ends = ends or _cell_reader(notation, "positive", strict=False)
            low, high = np.array(list(map(ends, block.split(CELL_BREAK)))).T
            part[:] = np.where(low == high, low, np.nan)
    return np.concatenate(parts)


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


def _fill(part: Floats, block: str, notation: Notation) -> bool:
    return not notation.dilution and (
        _fill_plain(part, block, notation) or _fill_regular(part, block, notation)
    )


def _fill_plain(part: Floats, block: str, notation: Notation) -> bool:
    """Read a whole block at once if it holds only plain numbers and gaps."""
    if notation.unit or ("," if notation.mark == "." else ".") in block:
        return False
    try:
        values = _as_json(block)
    except msgspec.DecodeError:
        values = []
        cells = block.split(CELL_BREAK)
        with suppress(msgspec.DecodeError):
            values = _as_json(CELL_BREAK.join(map(_NULLS.get, cells, cells)))
    if len(values) != len(part):
        return False
    try:
        struct.pack_into(f"{len(part)}d", part.data, 0, *values)  # NumPy takes four times as long.
    except struct.error:
        part[:] = values  # with gaps
    return not (np.abs(part) > LARGEST).any()


def _as_json(block: str) -> list[float | None]:
    return _decode(f"[{block.replace(',', '.').replace(CELL_BREAK, ',')}]")


def _fill_regular(part: Floats, block: str, notation: Notation) -> bool:
    """The same, more slowly, for padding, plus signs, units and grouped thousands."""
    if not _regular_block(notation).fullmatch(block + CELL_BREAK):
        return False
    if notation.unit:
        block = re.sub(rf"(?<=[0-9]) ?{re.escape(notation.unit)}(?= *(?:\0|$))", "", block)
    block = block.replace(" ", "").replace("," if notation.mark == "." else ".", "")
    cells = block.replace(",", ".").replace("−", "-").split(CELL_BREAK)
    part[:] = list(map(float, map(_NANS.get, cells, cells)))
    return not (np.abs(part) > LARGEST).any()


@lru_cache(maxsize=64)
def _regular_block(notation: Notation) -> re.Pattern[str]:
    mark, other = (r"\.", ",") if notation.mark == "." else (",", r"\.")
    number = rf"(?:[0-9]++(?:{mark}[0-9]++)?|{mark}[0-9]++)(?:[eE][+-]?[0-9]++)?"
    if notation.grouped:
        number += rf"|[1-9][0-9]{{0,2}}(?:{other}[0-9]{{3}})++(?:{mark}[0-9]++)?"
    ending = f" ?{re.escape(notation.unit)}" if notation.unit else ""
    return re.compile(rf"(?: *+(?:[-+−]?(?:{number}){ending}|NA|NaN|) *+\0)*+")


def _cell_reader(
    notation: Notation, brackets: Brackets | None, strict: bool = True
) -> Callable[[str], Ends]:
    return lru_cache(maxsize=2**16)(partial(_ends if strict else _ends_or_gap, notation, brackets))


def _ends_or_gap(notation: Notation, brackets: Brackets | None, cell: str) -> Ends:
    try:
        return _ends(notation, brackets, cell)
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
