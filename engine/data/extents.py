"""How far a workbook's sheets reach. The library that reads them makes room for every cell between
the first and the last filled one, so one stray cell could take all the memory."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree
from zipfile import ZipFile

from engine.data.sheets import column_letters, column_place
from engine.errors import InputError
from engine.work import Steps

MAX_CELLS = 50_000_000
# Up to this size, a sheet is read however few of its cells are filled.
MAX_SPARSE_CELLS = 10_000_000

_PIECE = 2**20
# Beyond column CZ or row 99,999.
_FAR_CELL = re.compile(rb"r=.(?:[A-Z]{3}|[D-Z][A-Z]|[A-Z]++[0-9]{6})")
_FILLED_CELL = re.compile(rb"""[<:]c\s[^>]*?\br=["']([A-Z]{1,3})([0-9]{1,8})["'][^>]*+(?<!/)>""")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class _Extent:
    rows: int = 0
    columns: int = 0
    filled: int = 0

    def add(self, row: int, column: int, filled: int) -> None:
        self.rows, self.columns = max(self.rows, row), max(self.columns, column)
        self.filled += filled

    def check(self, sheet: str, name: str) -> None:
        area = self.rows * self.columns
        if area <= MAX_SPARSE_CELLS or area <= min(MAX_CELLS, 10 * self.filled):
            return
        corner = f"row {self.rows:,} and column {column_letters(self.columns - 1)}"
        if area > 10 * self.filled:
            raise InputError(
                f"Sheet “{sheet}” of {name} reaches to {corner}, but is almost empty. Delete the "
                "stray cells far from the table, or save the table as CSV."
            )
        raise InputError(
            f"Sheet “{sheet}” of {name} reaches to {corner}, past the limit of {MAX_CELLS:,} "
            "cells. Save it as CSV."
        )


def checking_xlsx(archive: ZipFile, sheet: str, name: str) -> Steps[None]:
    member, extent = _xlsx_member(archive, sheet), _Extent()
    # Most sheets are plainly small, which is seen far sooner than which cells are filled.
    for text in _pieces(archive, member):
        if _FAR_CELL.search(text):
            break
        yield 0.0
    else:
        return
    for text in _pieces(archive, member):
        if cells := _FILLED_CELL.findall(text):
            letters, rows = map(set, zip(*cells, strict=True))
            last = max(column_place(each.decode()) for each in letters)
            extent.add(max(map(int, rows)), last + 1, len(cells))
        yield 0.0
    extent.check(sheet, name)


def _pieces(archive: ZipFile, member: str) -> Iterator[bytes]:
    """Each ends with a whole tag."""
    rest = b""
    with archive.open(member) as stream:
        while piece := stream.read(_PIECE):
            text, end, rest = (rest[-_PIECE:] + piece).rpartition(b">")
            yield text + end


def _xlsx_member(archive: ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    keys = {each.get("name"): each.attrib for each in book.iterfind(".//{*}sheet")}[sheet]
    link = next(value for key, value in keys.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.get("Target", "") for each in links}[link]
    path = target[1:] if target.startswith("/") else posixpath.normpath(f"xl/{target}")
    return {member.lower(): member for member in archive.namelist()}[path.lower()]


def checking_ods(archive: ZipFile, name: str) -> Steps[None]:
    """All its sheets, since they are loaded together."""
    extent, rows = _Extent(), 0
    with archive.open("content.xml") as stream:
        for count, (_, element) in enumerate(ElementTree.iterparse(stream)):
            if element.tag == f"{_ODS}table-row":
                repeats = int(element.get(f"{_ODS}number-rows-repeated", 1))
                rows += repeats
                for column, width in _filled_ods_cells(element):
                    extent.add(rows, column, min(repeats * width, 100))
                element.clear()
            elif element.tag == f"{_ODS}table":
                extent.check(element.get(f"{_ODS}name", ""), name)
                extent, rows = _Extent(), 0
            if count % 8192 == 0:
                yield 0.0


def _filled_ods_cells(row: ElementTree.Element) -> Iterator[tuple[int, int]]:
    column = 0
    for cell in row:
        column += (width := int(cell.get(f"{_ODS}number-columns-repeated", 1)))
        if any(key.endswith(("value", "value-type", "formula")) for key in cell.attrib):
            yield column, width
