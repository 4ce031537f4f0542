"""The original rows with their clusters, as CSV or xlsx."""

import datetime
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from engine.arrays import Floats, Ints
from engine.data.cells import CELL_BREAK, read_number, states_error
from engine.data.table import BLOCK_ROWS, Column, Table
from engine.errors import InputError
from engine.files import replacing
from engine.spreadsheets import inert
from engine.work import Steps, finish

RESULT_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
DECIMALS = 10

_SHEET_ROWS, _CELL_LETTERS = 1_048_576, 32_767
# Finds the blocks that are worth a closer look.
_FORMULA = re.compile(r"\0\s*(?:[=@]|[+-](?![0-9.,]*(?:\0|$)))")
_SHEET_DATE = re.compile(r"(19|2\d)\d\d-\d\d-\d\d( \d\d:\d\d:\d\d)?")


def check_result_path(path: Path, table: Table) -> None:
    """Refuse what cannot be written, before any time is spent on fitting."""
    if path.suffix.lower() not in RESULT_SUFFIXES:
        raise InputError(f"Cannot write {path.name}: end its name in .csv, .tsv or .xlsx.")
    check_folder(path)
    if path.suffix.lower() == ".xlsx" and table.row_count >= _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS - 1:,} rows of data. Write a .csv instead.")


def check_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")


def write_results(path: Path, table: Table, labels: Ints, probabilities: Floats) -> None:
    finish(writing_results(path, table, labels, probabilities))


def writing_results(
    path: Path, table: Table, labels: Ints, probabilities: Floats, names: Sequence[str] = ()
) -> Steps[None]:
    """Write every row with its label, its probability for each cluster and its uncertainty.

    `labels` count from 0, and the clusters' default `names` from 1. `probabilities` is (rows,
    clusters). A row labelled -1 is background if it has probabilities, and is otherwise set aside.
    `path` changes only once the file is whole.
    """
    check_result_path(path, table)
    headings = [column.heading if table.has_header else column.name for column in table.columns]
    headings += _result_names(table, probabilities.shape[1])
    with replacing(path) as draft:
        write = _write_workbook if path.suffix.lower() == ".xlsx" else _write_text
        yield from write(draft, table, headings, _result_blocks(labels, probabilities, names))


def _result_names(table: Table, clusters: int) -> list[str]:
    probabilities = (f"probability_cluster_{cluster + 1}" for cluster in range(clusters))
    names = ["label", "cluster", *probabilities, "uncertainty"]
    taken = {name.casefold() for name in table.names}
    ending, count = "", 1
    while any(name + ending in taken for name in names):
        count += 1
        ending = f"_em{count}" if count > 2 else "_em"
    return [name + ending for name in names]


class _Added(NamedTuple):
    """A block's added columns. `shares` has a row's probabilities and then its uncertainty."""

    labels: Ints
    names: list[str]
    shares: Floats


def _result_blocks(labels: Ints, probabilities: Floats, names: Sequence[str]) -> Iterator[_Added]:
    names = names or [f"Cluster {cluster + 1}" for cluster in range(probabilities.shape[1])]
    names = [*(name.replace(CELL_BREAK, "") for name in names), "Set aside", "Background"]
    for first in range(0, len(labels), BLOCK_ROWS):
        label = labels[first : first + BLOCK_ROWS]
        shares = np.ascontiguousarray(probabilities[first : first + BLOCK_ROWS].T)
        largest = np.maximum(shares.max(axis=0), 1 - shares.sum(axis=0))
        added = np.vstack([shares, 1 - largest]).clip(0, 1).round(DECIMALS)
        places = label - ((label < 0) & np.isnan(largest))
        yield _Added(label, [names[place] for place in places.tolist()], added.T)


def _written(numbers: Floats | Ints) -> str:
    """As JSON's shortest exact digits, without its outer brackets, and with nothing for NaN."""
    text = msgspec.json.encode(numbers.tolist()).decode()
    return text[numbers.ndim : -numbers.ndim].replace("null", "")


def _write_text(
    draft: Path, table: Table, headings: list[str], added: Iterator[_Added]
) -> Steps[None]:
    separator = table.separator if draft.suffix.lower() == ".csv" else "\t"
    marks = str.maketrans(",.", separator + ("." if separator == "," else table.decimal_mark))
    # Excel needs the byte-order mark to recognise UTF-8; other readers are better off without.
    texts = [*headings, *(block for column in table.columns for block in column.blocks)]
    encoding = "utf-8" if all(map(str.isascii, texts)) else "utf-8-sig"
    with draft.open("w", encoding=encoding, newline="") as file:
        file.write(separator.join(_csv_cells(CELL_BREAK.join(headings), separator)) + "\n")
        for index, (labels, names, shares) in enumerate(added):
            rows = zip(
                *(_csv_cells(column.blocks[index], separator) for column in table.columns),
                _written(labels).split(","),
                _csv_cells(CELL_BREAK.join(names), separator),
                _written(shares).translate(marks).split(f"]{separator}["),
                strict=True,
            )
            file.write("\n".join(map(separator.join, rows)) + "\n")
            yield index * BLOCK_ROWS / table.row_count


def _csv_cells(block: str, separator: str) -> list[str]:
    """The block's cells, harmless and quoted. Few blocks need either, and `csv.writer`, which
    examines every cell, would take three times as long."""
    cells = block.split(CELL_BREAK)
    if any(sign in block for sign in "=@+-") and _FORMULA.search(CELL_BREAK + block):
        cells = list(map(inert, cells))
    if any(special in block for special in (separator, '"', "\n", "\r")):
        cells = ['"' + cell.replace('"', '""') + '"' for cell in cells]
    return cells


def _write_workbook(
    draft: Path, table: Table, headings: list[str], added: Iterator[_Added]
) -> Steps[None]:
    from tempfile import TemporaryDirectory

    import xlsxwriter

    with TemporaryDirectory() as scratch, ExitStack() as cleanup:
        book = xlsxwriter.Workbook(draft, {"constant_memory": True, "tmpdir": scratch})
        sheet = book.add_worksheet("Clusters")
        # Windows cannot delete the file of rows while it is open, as it is after Cancel.
        cleanup.callback(lambda: sheet.row_data_fh.close())
        day, moment = (
            book.add_format({"num_format": f"yyyy-mm-dd{time}"}) for time in ("", " hh:mm:ss")
        )
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        for place, heading in enumerate(headings):
            sheet.set_column(place, place, min(40, max(12, len(heading) + 2)))
            sheet.write_string(0, place, heading, bold)
        for index, (labels, names, shares) in enumerate(added):
            results = [labels.tolist(), names, *shares.T.tolist()]
            originals = [_typed(column, index) for column in table.columns]
            for row, cells in enumerate(
                zip(*originals, *results, strict=True), 1 + index * BLOCK_ROWS
            ):
                for place, cell in enumerate(cells):
                    if isinstance(cell, str):
                        if len(cell) > _CELL_LETTERS:
                            raise InputError(
                                f"Row {table.row_numbers[row - 1]}, column “{headings[place]}” is "
                                "too long for a cell of a sheet. Write a .csv instead."
                            )
                        if cell:
                            sheet.write_string(row, place, cell)
                    elif isinstance(cell, datetime.datetime):
                        sheet.write_datetime(
                            row, place, cell, moment if cell.time() != datetime.time() else day
                        )
                    elif not math.isnan(cell):
                        sheet.write_number(row, place, cell)
            yield index * BLOCK_ROWS / table.row_count
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from error


def _typed(column: Column, index: int) -> Sequence[str | float | datetime.datetime]:
    return [_sheet_value(cell, column) for cell in column.blocks[index].split(CELL_BREAK)]


def _sheet_value(cell: str, column: Column) -> str | float | datetime.datetime:
    """A number or date where a sheet can hold it without loss; the text otherwise."""
    if column.type == "date" and _SHEET_DATE.fullmatch(cell):
        with suppress(ValueError):
            return datetime.datetime.fromisoformat(cell)
    if column.type in ("text", "date") or column.identifies:
        return int(cell) if re.fullmatch("0|[1-9][0-9]{0,10}", cell) else cell
    number, notation = read_number(cell), column.notation
    if number is None or number.unit or number.doubtful_sign or states_error(cell):
        return cell
    if re.fullmatch(r"0\d+|\d{16,}", number.digits) or (column.type == "category" and "E" in cell):
        return cell
    doubtful = number.ambiguous and notation.mark not in number.digits and not notation.grouped
    value = number.value(notation.mark)
    return cell if doubtful or math.isinf(value) else value
