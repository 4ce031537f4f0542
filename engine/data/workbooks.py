"""Sheets of xlsx, xls and ods files as rows of cells."""

import datetime
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from engine.data.grid import BATCH_ROWS, Grid, Row
from engine.errors import InputError

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Workbook:
    def __init__(self, content: bytes, name: str) -> None:
        self._name = name
        with self._reading():
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [s for s in self._book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.sheets = tuple(sheet.name for sheet in sheets)
        self.visible = tuple(s.name for s in sheets if s.visible == SheetVisibleEnum.Visible)

    def grid(self, sheet_name: str) -> Grid:
        with self._reading():
            sheet = self._book.get_sheet_by_name(sheet_name, load_merged_cells=False)
        if sheet.start is None:
            return Grid(iter([]), 1, "\t")
        return Grid(self._batches(sheet), sheet.total_height + 1, "\t")

    def _batches(self, sheet: CalamineSheet) -> Iterator[list[Row]]:
        with self._reading():
            rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
            while batch := list(map(_texts, islice(rows, BATCH_ROWS))):
                yield batch

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except CalamineError as error:
            raise InputError(
                f"{self._name} cannot be read as an xlsx, xls or ods workbook: {error}."
            ) from error


def _texts(row: Sequence[object]) -> Row:
    # One stray cell far below a table makes a million empty rows.
    return [] if row.count("") == len(row) else list(map(_text, row))


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, str) and cell.isspace():
        return ""
    if isinstance(cell, str | int | datetime.date | datetime.time | datetime.timedelta):
        return str(cell).replace("\0", "")
    return str(getattr(cell, "value", cell))
