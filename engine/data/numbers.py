"""A column's cells as floats."""

import math
import re
import struct
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import msgspec
import numpy as np

from engine.arrays import Floats
from engine.data.cells import MISSING, Mark, Notation, is_date, is_missing, read_number
from engine.data.table import BLOCK_ROWS, CELL_BREAK, Table
from engine.errors import InputError
from engine.work import Steps

Fault = Literal["word", "ambiguous", "log", "weight"]

# Squares of larger numbers overflow in sums.
LARGEST = 1e150

# JSON's numbers are the plain ones, and msgspec reads them exactly, four times as fast as float().
_decode = msgspec.json.Decoder(list[float | None]).decode
_NULLS = {form: "null" for word in MISSING for form in (word, word.upper(), word.title())}
_NULLS["NaN"] = "null"
_NANS = {"": "nan", "NA": "nan"}


class CellError(InputError):
    """A cell that cannot be used. `row` is its index in the table; `fault` tells what mends it."""

    def __init__(self, table: Table, name: str, row: int, fault: Fault, problem: str) -> None:
        self.column, self.row, self.fault = name, row, fault
        self.cell = table.column(name).cell(row).strip()
        shown = self.cell if len(self.cell) <= 40 else self.cell[:40] + "…"
        subject = f"“{shown}”" if shown else "an empty cell"
        place = f"Row {table.row_numbers[row]}, column “{name}” of {table.name}"
        super().__init__(f"{place}: {subject} {problem}")


class _Unreadable(Exception):
    """Carries a Fault and the end of the sentence that explains it."""


def column_numbers(
    table: Table, name: str, mark: Mark | None = None, missing: Collection[str] = ()
) -> Steps[Floats]:
    """NaN is a gap. `mark` settles cells such as 1,234; `missing` adds spellings of a gap."""
    column = table.column(name)
    notation = replace(column.notation, mark=mark, grouped=True) if mark else column.notation
    values = np.empty(table.row_count)
    for index, block in enumerate(column.blocks):
        first = index * BLOCK_ROWS
        part = values[first : first + BLOCK_ROWS]
        if any(word in block for word in missing):
            cells = block.split(CELL_BREAK)
            block = CELL_BREAK.join("" if cell.strip() in missing else cell for cell in cells)
        if not (_fill_plain(part, block, notation) or _fill_regular(part, block, notation)):
            for row, cell in enumerate(block.split(CELL_BREAK)):
                try:
                    part[row] = _value(cell, notation)
                except _Unreadable as fault:
                    raise CellError(table, column.name, first + row, *fault.args) from None
        if index % 8 == 7:
            yield first / table.row_count
    return values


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


def _value(cell: str, notation: Notation) -> float:
    if is_missing(cell):
        return math.nan
    number = read_number(cell)
    # Beside 50%, a bare 0.5 may mean either 0.5% or 50%.
    if number is None or number.unit not in (notation.unit, "%" if notation.unit == "%" else ""):
        expected = f"a number in {notation.unit}" if notation.unit else "a number"
        if is_date(cell):
            expected += " (a spreadsheet may have turned it into a date)"
        raise _Unreadable(
            "word", f"is not {expected}. Correct it, count it as missing, or leave the column out."
        )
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
    return value
