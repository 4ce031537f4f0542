"""Files and pasted text to tables."""

from dataclasses import dataclass, replace
from pathlib import Path

from engine.data.assembly import assemble
from engine.data.delimited import text_grid, unwrapped
from engine.data.table import Table, find_name, listed
from engine.data.workbooks import SIGNATURES, Workbook
from engine.errors import InputError
from engine.files import decode_text, read_bytes
from engine.work import Steps, finish

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".xlsx", ".xlsm", ".xls", ".ods")
MAX_BYTES = 2**31
PASTED = "Pasted table"
# Code pages look too much alike to be told apart, so all but the Western one must be asked for.
ENCODINGS = {
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1252": "Western",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp932": "Japanese",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp949": "Korean",
    "mac_roman": "Old Mac",
    "cp850": "DOS",
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
}


@dataclass(frozen=True)
class Source:
    """A file's `path`, or else pasted `text`. What is left as None is found out."""

    path: str | None = None
    text: str = ""
    sheet: str | None = None
    has_header: bool | None = None
    encoding: str | None = None  # one of ENCODINGS


def read_table(path: Path | str, sheet: str | None = None) -> Table:
    return finish(reading(Source(str(path), sheet=sheet)))


def read_text(text: str) -> Table:
    return finish(reading(Source(text=text)))


def reading(source: Source) -> Steps[Table]:
    """Read step by step. A workbook is known by its content, whatever its name ends in."""
    name, text = PASTED, source.text
    if source.path is not None:
        path = Path(source.path)
        name, content = path.name, read_bytes(path, MAX_BYTES)
        if content.startswith(SIGNATURES):
            return (yield from _reading_workbook(Workbook(content, name), name, source))
        text = _decoded(content, name, source.encoding)
        del content
    if source.sheet is not None:
        raise InputError(f"{name} is text, not a workbook, so it has no sheet “{source.sheet}”.")
    grid = unwrapped(text_grid(text, name, pasted=source.path is None), name)
    return (yield from assemble(grid, name, source.has_header))


def _decoded(content: bytes, name: str, encoding: str | None) -> str:
    try:
        return content.decode(encoding) if encoding else decode_text(content, name)
    except InputError as error:
        raise InputError(f"{error} If it is a table, say which encoding it has.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} of {name} is not in the encoding {encoding}.") from error


def _reading_workbook(book: Workbook, name: str, source: Source) -> Steps[Table]:
    """The sheet asked for, or else the first that holds a table of numbers."""
    candidates = book.visible or book.sheets
    if source.sheet is not None:
        candidates = (book.sheets[find_name(source.sheet, book.sheets, f"{name} has no sheet")],)
    tables, faults = [], []
    for sheet in candidates:
        try:
            table = yield from assemble(unwrapped(book.grid(sheet), name), name, source.has_header)
        except InputError as fault:
            faults.append(fault)
            continue
        tables.append(replace(table, sheet=sheet, sheets=book.sheets))
        if _number_count(table) >= 20:
            break
    if not tables:
        raise faults[0] if faults else InputError(f"{name} has no sheets.")
    table = max(tables, key=_number_count)
    if source.sheet is None and len(book.sheets) > 1:
        others = listed(f"“{sheet}”" for sheet in book.sheets if sheet != table.sheet)
        note = f"Sheet “{table.sheet}” was read. The workbook also has {others}."
        table = replace(table, notes=(note, *table.notes))
    return table


def _number_count(table: Table) -> int:
    return table.row_count * sum(column.kind == "number" for column in table.columns)
