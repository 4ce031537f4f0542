"""Sheets of xlsx, xls and ods files as rows of cells."""

import datetime
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, islice
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from engine.data.extents import checking_ods, checking_xlsx
from engine.data.sheets import BATCH_ROWS, Grid, Row
from engine.errors import InputError
from engine.work import Steps

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_UNPACKED_BYTES = 2**32
_DAMAGE = (
    CalamineError, zipfile.BadZipFile, zlib.error, ParseError, EOFError, LookupError, RuntimeError,
    ValueError,
)  # fmt: skip


class Workbook:
    """`opening` comes first."""

    def __init__(self, content: bytes, name: str) -> None:
        self._content, self._name = content, name
        self._xlsx: zipfile.ZipFile | None = None

    def opening(self) -> Steps[None]:
        with self._reading():
            if self._content.startswith(SIGNATURES[0]):
                archive = zipfile.ZipFile(io.BytesIO(self._content))
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    limit = f"the limit of {MAX_UNPACKED_BYTES >> 30} GB"
                    raise InputError(f"Unpacked, {self._name} is past {limit}. Save it as CSV.")
                if "content.xml" in archive.namelist():
                    yield from checking_ods(archive, self._name)
                elif "xl/workbook.xml" in archive.namelist():
                    self._xlsx = archive
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(self._content))
        sheets = [s for s in self._book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.sheets = tuple(sheet.name for sheet in sheets)
        self.visible = tuple(s.name for s in sheets if s.visible == SheetVisibleEnum.Visible)

    def grid(self, sheet_name: str) -> Steps[Grid]:
        with self._reading():
            if self._xlsx:
                yield from checking_xlsx(self._xlsx, sheet_name, self._name)
            sheet = self._book.get_sheet_by_name(sheet_name, load_merged_cells=False)
        if sheet.start is None:
            return Grid(iter([]), 1, "\t")
        return Grid(self._batches(sheet), sheet.total_height + 1, "\t", sheet.start[1])

    def _batches(self, sheet: CalamineSheet) -> Iterator[list[Row]]:
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for first in count(1, BATCH_ROWS):
            batch: list[Row] = []
            try:
                batch += map(_texts, islice(rows, BATCH_ROWS))
            except OverflowError as error:
                raise InputError(
                    f"Row {first + len(batch)} of {self._name} has a number that is formatted as a "
                    "time but is too large for one. Format it as a number."
                ) from error
            if not batch:
                return
            yield batch

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except PasswordError as error:
            advice = "Save a copy without the password, and open that."
            raise InputError(f"{self._name} is protected by a password. {advice}") from error
        except BaseException as error:
            # The library's own failures cannot be imported, and derive from BaseException.
            if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
                raise
            raise _unreadable(self._name) from error


def _unreadable(name: str) -> InputError:
    return InputError(
        f"{name} cannot be read as an xlsx, xls or ods workbook: it is damaged, or another kind of "
        "file. If a spreadsheet program can open it, save it again from there."
    )


def _texts(row: Sequence[object]) -> Row:
    # One stray cell far below a table makes a million empty rows.
    return [] if row.count("") == len(row) else list(map(cell_text, row))


def cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, str) and cell.isspace():
        return ""
    if isinstance(cell, str | int | datetime.date | datetime.time | datetime.timedelta):
        return str(cell).replace("\0", "")
    return str(getattr(cell, "value", cell))
