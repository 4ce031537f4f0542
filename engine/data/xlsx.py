"""One sheet of rows as an xlsx file.

XlsxWriter makes the workbook with its heading row. The other rows are put in as XML, a block of a
column at a time, which is ten times as fast as handing the library each cell.
"""

import datetime
import io
import re
import zipfile
from collections.abc import Generator, Iterable, Sequence
from html import escape
from pathlib import Path

import xlsxwriter

from engine.data.sheets import column_letters
from engine.errors import InputError

MAX_BYTES = 2 * 10**9  # Of the unpacked sheet, in a plain zip file.
EMPTY = "<c/>"

_SHEET = "xl/worksheets/sheet1.xml"
_DAY_ZERO = datetime.datetime(1899, 12, 30)  # For dates from March 1900 on.
# What XML cannot hold is written as _x001F_, and so must be the first sign of text like that.
_UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class SheetWriter:
    """Its methods give cells, which `writing` takes column by column."""

    def __init__(self, title: str, headings: Sequence[str], rows: int) -> None:
        file = io.BytesIO()
        with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
            sheet, bold = book.add_worksheet(title), book.add_format({"bold": True})
            sheet.freeze_panes(1, 0)
            for place, heading in enumerate(headings):
                sheet.set_column(place, place, min(40, max(12, len(heading) + 2)))
                sheet.write_string(0, place, heading, bold)
            # A format is stored only if some cell has it.
            for place, time in enumerate(("", " hh:mm:ss")):
                dated = book.add_format({"num_format": f"yyyy-mm-dd{time}"})
                sheet.write_blank(1, place, None, dated)
        self._book = zipfile.ZipFile(file)
        start, samples, self._end = re.split(
            r'<row r="2"|</sheetData>', self._book.read(_SHEET).decode()
        )
        self._date_formats = re.findall(r' s="\d+"', samples)
        extent = f'<dimension ref="A1:{column_letters(len(headings) - 1)}{rows + 1}"/>'
        self._start = re.sub("<dimension [^>]*>", extent, start, count=1)

    @staticmethod
    def numbers(written: str, separator: str) -> list[str]:
        """From plain numbers and gaps with a separator between them."""
        cells = f"<c><v>{written.replace(separator, '</v></c>,<c><v>')}</v></c>"
        return cells.replace("<c><v></v></c>", EMPTY).split(",")

    def cell(self, value: str | float | datetime.datetime) -> str:
        if isinstance(value, datetime.datetime):
            days = (value - _DAY_ZERO) / datetime.timedelta(days=1)
            return f"<c{self._date_formats[days % 1 > 0]}><v>{days!r}</v></c>"
        if not isinstance(value, str):
            return f"<c><v>{value!r}</v></c>"
        text = _UNWRITABLE.sub(lambda letter: f"_x{ord(letter[0]):04X}_", escape(value))
        cell = f'<c t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
        return cell if value else EMPTY

    def writing(
        self, path: Path, blocks: Iterable[Sequence[Sequence[str]]]
    ) -> Generator[int, None, None]:
        """Yields the number of rows written so far."""
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name in self._book.namelist():
                if name != _SHEET:
                    archive.writestr(name, self._book.read(name))
            with archive.open(_SHEET, "w") as sheet:
                sheet.write(self._start.encode())
                done = size = 0
                for columns in blocks:
                    rows = enumerate(map("".join, zip(*columns, strict=True)), done + 2)
                    text = "".join(f'<row r="{n}">{row}</row>' for n, row in rows).encode()
                    if (size := size + len(text)) > MAX_BYTES:
                        raise InputError("The table is too large for xlsx. Write a .csv instead.")
                    sheet.write(text)
                    yield (done := done + len(columns[0]))
                sheet.write(f"</sheetData>{self._end}".encode())
