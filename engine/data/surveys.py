"""SPSS and Stata files, with their value labels and declared missing values."""

import io
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from engine.data.cells import CELL_BREAK
from engine.data.column_types import describing
from engine.data.sheets import MAX_COLUMNS
from engine.data.table import Column, Table, listed, packed
from engine.data.workbooks import cell_text
from engine.errors import InputError
from engine.work import Steps, finish, reporting
from engine.work.service import ChildDiedError, Service

TIME_LIMIT = 600.0
SPSS_SIGNATURES = (b"$FL2", b"$FL3")
# Older Stata files begin with their release, the byte order and a 1.
STATA_SIGNATURES = (
    b"<stata_dta>",
    *(bytes([release, order, 1]) for release in range(104, 116) for order in (1, 2)),
)


def reading_survey(content: bytes, name: str) -> Steps[Table]:
    """In a child process, because a damaged file can crash the library that reads it."""
    with closing(Service()) as service:
        try:
            work = service.call(_read, content, name, time_limit=TIME_LIMIT)
            return (yield from reporting(work, lambda: 0.0))
        except ChildDiedError as error:
            raise InputError(f"{name} is damaged, or too large for the memory.") from error


def _read(content: bytes, name: str) -> Table:
    """Cells keep their codes, so that results go out with them."""
    import pyreadstat

    spss = content.startswith(SPSS_SIGNATURES)
    read = pyreadstat.read_sav if spss else pyreadstat.read_dta
    try:
        data, about = read(io.BytesIO(content), output_format="dict", user_missing=spss)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ArithmeticError,
        MemoryError,
        ValueError,
    ) as error:
        kind = "an SPSS" if spss else "a Stata"
        raise InputError(
            f"{name} cannot be read as {kind} file, and may be damaged: {error}."
        ) from error
    if len(data) > MAX_COLUMNS:
        raise InputError(f"{name} is past the limit of {MAX_COLUMNS:,} columns.")
    if not (rows := len(next(iter(data.values()), ()))):
        raise InputError(f"{name} has no rows of data.")
    columns = [_column(place, title, data[title], about) for place, title in enumerate(data)]
    described = finish(describing(columns, rows))
    typed = tuple(_as_declared(c, about.variable_measure.get(c.name)) for c in described)
    declared = listed(column.name for column in columns if column.missing)
    notes = (f"Values that the file declares missing count as missing in {declared}.",)
    return Table(name, typed, np.arange(1, rows + 1), notes * bool(declared))


def _column(place: int, title: str, values: Sequence[Any], about: Any) -> Column:
    name, ranges = title or f"column {place + 1}", about.missing_ranges.get(title, ())
    labels = {cell_text(k): v for k, v in about.variable_value_labels.get(title, {}).items()}
    if not (ranges or labels) and {*map(type, values)} <= {float, type(None)}:
        blocks = (f"{block}{CELL_BREAK}" for block in packed(np.array(values, np.float64)))
        whole = tuple(block.replace(f".0{CELL_BREAK}", CELL_BREAK)[:-1] for block in blocks)
        return Column(name, name, "text", whole)
    texts = {value: cell_text(value) if value == value else "" for value in {*values} - {None}}
    cells = np.array([texts.get(value, "") for value in values], object)
    missing = tuple(sorted(text for value, text in texts.items() if _within(value, ranges)))
    return Column(name, name, "text", packed(cells), value_labels=labels, missing=missing)


def _within(value: Any, ranges: Sequence[Mapping[str, Any]]) -> bool:
    return any(each["lo"] <= value <= each["hi"] for each in ranges)


def _as_declared(column: Column, measure: str | None) -> Column:
    """Codes that all have labels are categories or ratings, whatever they look like."""
    codes = {*column.cells()} - {"", *column.missing} if column.value_labels else set()
    if len(codes) < 2 or not codes <= column.value_labels.keys():
        return column
    ordered = measure == "ordinal" or (measure != "nominal" and column.type == "rating")
    return replace(column, type="rating" if ordered else "category", identifies="")
