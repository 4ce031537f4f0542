"""Files and pasted text to tables."""

from dataclasses import dataclass, replace
from pathlib import Path

from engine.data import cytometry, surveys, workbooks
from engine.data.candidates import FEWEST_ROWS, FoundTable, NoTableError, choosing, likeliest
from engine.data.delimited import text_grid, unwrapped
from engine.data.sheets import Grid, Sheet, loading
from engine.data.table import Table, find_name, listed
from engine.errors import InputError
from engine.files import decode_text, read_bytes
from engine.work import Steps, finish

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
# Later sheets are not opened once a table of this many rows has been found.
ENOUGH_ROWS = 5_000
_CONTROLS = bytes({*range(1, 32)} - {*b"\t\n\r\f\x1a"})


@dataclass(frozen=True)
class Source:
    """A file's `path`, or else pasted `text`. What is left as None is found out."""

    path: str | None = None
    text: str = ""
    sheet: str | None = None
    has_header: bool | None = None
    encoding: str | None = None  # one of ENCODINGS
    table: int | None = None  # its place among the tables of the sheet, from 0
    cells: str | None = None  # a range such as B3:F60, in place of any table found


def read_table(path: Path | str, sheet: str | None = None) -> Table:
    return finish(reading(Source(str(path), sheet=sheet)))


def read_text(text: str) -> Table:
    return finish(reading(Source(text=text)))


def reading(source: Source) -> Steps[Table]:
    """Read step by step. A format is known by its content, whatever the file's name ends in."""
    name, content = _content(source)
    if content.startswith(workbooks.SIGNATURES):
        return (yield from _reading_workbook(workbooks.Workbook(content, name), name, source))
    if source.sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheet “{source.sheet}”.")
    if content.startswith(cytometry.SIGNATURES):
        _check_whole(source, name)
        return (yield from cytometry.reading_events(content, name))
    if content.startswith(surveys.SPSS_SIGNATURES + surveys.STATA_SIGNATURES):
        _check_whole(source, name)
        return (yield from surveys.reading_survey(content, name))
    grid = _text_grid(source, content, name)
    del content
    return (yield from _choosing(grid, name, source)).checked()


def reading_cells(source: Source) -> Steps[Sheet]:
    """All of a text, or of a workbook's sheet, for the user to choose a range from."""
    name, content = _content(source)
    if not content.startswith(workbooks.SIGNATURES):
        return (yield from _loading(_text_grid(source, content, name), name))
    book = workbooks.Workbook(content, name)
    yield from book.opening()
    return (yield from _loading((yield from book.grid(_sheets(book, name, source)[0])), name))


def _content(source: Source) -> tuple[str, bytes]:
    if source.path is None:
        return PASTED, b""
    return Path(source.path).name, read_bytes(Path(source.path), MAX_BYTES)


def _check_whole(source: Source, name: str) -> None:
    if source.cells or source.table or source.has_header is False:
        raise InputError(f"{name} holds one table with its own column names, and is read whole.")


def _text_grid(source: Source, content: bytes, name: str) -> Grid:
    if source.path is None:
        return text_grid(source.text, name, pasted=True)
    start = content[: 2**16].replace(b"\0", b"")
    wide = source.encoding == "utf-16" or start.startswith((b"\xff\xfe", b"\xfe\xff"))
    if not wide and len(start.translate(None, _CONTROLS)) < 0.98 * len(start) - 1:
        raise InputError(
            f"{name} is a binary file of an unknown format. Export it from its program as CSV, "
            "xlsx, FCS, SPSS or Stata."
        )
    try:
        text = content.decode(source.encoding) if source.encoding else decode_text(content, name)
    except InputError as error:
        raise InputError(f"{error} If it is a table, say which encoding it has.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} of {name} is not in the encoding {source.encoding}."
        ) from error
    return text_grid(text, name, pasted=False)


def _loading(grid: Grid, name: str) -> Steps[Sheet]:
    if (sheet := (yield from loading(unwrapped(grid, name), name))) is None:
        raise NoTableError(f"{name} is empty.")
    return sheet


def _choosing(grid: Grid, name: str, source: Source) -> Steps[FoundTable]:
    sheet = yield from _loading(grid, name)
    return (yield from choosing(sheet, name, source.has_header, source.table, source.cells))


def _sheets(book: workbooks.Workbook, name: str, source: Source) -> tuple[str, ...]:
    if source.sheet is not None:
        return (book.sheets[find_name(source.sheet, book.sheets, f"{name} has no sheet")],)
    if not book.sheets:
        raise InputError(f"{name} has no sheets.")
    return book.visible or book.sheets


def _reading_workbook(book: workbooks.Workbook, name: str, source: Source) -> Steps[Table]:
    yield from book.opening()
    sheets = _sheets(book, name, source)
    if len(sheets) > 1 and (source.cells or source.table is not None):
        usual = yield from _reading_workbook(book, name, replace(source, cells=None, table=None))
        sheets = (usual.sheet or "",)
    found: list[FoundTable] = []
    faults: list[InputError] = []
    for sheet_name in sheets:
        enough = any(each.worth >= ENOUGH_ROWS for each in found)
        if enough and "result" not in sheet_name.casefold():
            continue
        try:
            chosen = yield from _choosing((yield from book.grid(sheet_name)), name, source)
        except InputError as fault:
            # The sheet that cannot be read may be the very one that the user means.
            if not isinstance(fault, NoTableError) and not any(
                c.worth > FEWEST_ROWS for c in found
            ):
                raise
            faults.append(fault)
            continue
        found.append(
            replace(chosen, table=replace(chosen.table, sheet=sheet_name, sheets=book.sheets))
        )
    if not found:
        raise faults[0]
    table = found[likeliest(found)].checked()
    if source.sheet is None and len(book.sheets) > 1:
        others = listed(f"“{sheet}”" for sheet in book.sheets if sheet != table.sheet)
        note = f"Sheet “{table.sheet}” was read. The workbook also has {others}."
        table = replace(table, notes=(note, *table.notes))
    return table
