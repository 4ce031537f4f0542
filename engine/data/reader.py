"""Files and pasted text to tables."""

from dataclasses import dataclass, replace
from pathlib import Path

from engine.data.assembly import assemble
from engine.data.delimited import text_grid, unwrapped
from engine.data.steps import Steps, finish
from engine.data.table import Table, find_name, listed
from engine.data.workbooks import SIGNATURES, Workbook
from engine.errors import InputError
from engine.files import decode_text, read_bytes

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".tab", ".dat", ".xlsx", ".xlsm", ".xls", ".ods")
MAX_BYTES = 2**31
PASTED = "Pasted table"


@dataclass(frozen=True)
class Source:
    """A file's `path`, or else pasted `text`. What is left as None is found out."""

    path: str | None = None
    text: str = ""
    sheet: str | None = None
    has_header: bool | None = None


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
        text = decode_text(content, name)
        del content
    if source.sheet is not None:
        raise InputError(f"{name} is text, not a workbook, so it has no sheet “{source.sheet}”.")
    grid = unwrapped(text_grid(text, name, pasted=source.path is None), name)
    return (yield from assemble(grid, name, source.has_header))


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
