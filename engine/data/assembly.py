"""A layout's cells gathered into a table."""

from dataclasses import replace

import numpy as np

from engine.arrays import Bools, Ints
from engine.data.cells import CELL_BREAK
from engine.data.column_types import describing
from engine.data.frequencies import with_bins
from engine.data.layout import Layout
from engine.data.sheets import Sheet, column_letters
from engine.data.summaries import finding_summaries
from engine.data.table import Column, Table, listed, unused_name
from engine.errors import InputError
from engine.numerals import counted
from engine.work import Steps


def assembling(sheet: Sheet, layout: Layout, name: str) -> Steps[Table]:
    """Totals are left out, unless the user has chosen the cells."""
    table = yield from _gathering(sheet, layout, layout.data, name)
    summaries, doubts = (yield from finding_summaries(table)) if not layout.given else ([], ())
    if summaries:
        kept = layout.data.copy()
        kept[np.flatnonzero(kept)[summaries]] = False
        table = yield from _gathering(sheet, layout, kept, name)
    return replace(with_bins(table), notes=(*_header_notes(table, sheet), *doubts))


def check_lengths(sheet: Sheet, layout: Layout, name: str) -> None:
    """Refuse a row whose cells may have slipped into other columns."""
    if layout.given or layout.beside:
        return
    width, lengths = len(layout.places), sheet.lengths
    # Editors strip tabs from the ends of lines, and people leave out empty remarks.
    needed = 0 if sheet.separator == "\t" else min(width, max(layout.numeric, default=0) + 1)
    faulty = np.flatnonzero(layout.data & (lengths < needed))[:1].tolist()
    if len(long := np.flatnonzero(layout.data & (lengths > width))):
        for blocks in sheet.columns(layout.data & (lengths > width), range(width, sheet.width)):
            cells = Column("", "", "text", blocks).cells() if _is_filled(blocks) else ()
            faulty += [row for row, cell in zip(long, cells, strict=False) if cell.strip()][:1]
    if faulty:
        row = min(faulty)
        expected = "the header has" if layout.header else "the other rows have"
        raise InputError(
            f"Row {sheet.numbers[row]} of {name} has {counted(lengths[row], 'cell')} where "
            f"{expected} {width}. "
            + (
                "Put quotes around cells that contain the separator, and name every column."
                if lengths[row] > width
                else "Mark each missing value with NA or an empty cell."
            )
        )


def skipped_note(numbers: Ints) -> tuple[str, ...]:
    """Rows in a run are named by its ends."""
    if len(numbers) < 2:
        return tuple(
            f"Row {n} was skipped as a title, units, a total or a remark." for n in numbers
        )
    parts: list[object] = []
    for run in np.split(numbers, np.flatnonzero(np.diff(numbers) > 1)[:1000] + 1):
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 3 else run.tolist()
    return (f"Rows {listed(parts)} were skipped as titles, units, totals or remarks.",)


def _gathering(sheet: Sheet, layout: Layout, kept: Bools, name: str) -> Steps[Table]:
    headings = layout.header or [""] * len(layout.places)
    columns: list[Column] = []
    places: list[int] = []
    taken: set[str] = set()
    gathered = zip(layout.places, headings, sheet.columns(kept, layout.places), strict=True)
    for place, heading, blocks in gathered:
        if heading.strip() or _is_filled(blocks):
            unnamed = "row" if layout.header and not columns else f"column {len(columns) + 1}"
            taken.add(title := unused_name(" ".join(heading.split()) or unnamed, taken))
            columns.append(Column(title, heading, "text", blocks))
            places.append(sheet.left + place)
        yield 1.0
    numbers, has_header = sheet.numbers[kept], layout.header is not None
    left, right = column_letters(min(places, default=0)), column_letters(max(places, default=0))
    return Table(
        name,
        (yield from describing(columns, len(numbers), sheet.separator, has_header)),
        numbers,
        separator=";" if sheet.separator == ";" else ",",
        has_header=has_header,
        cells=f"{left}{sheet.numbers[layout.top]}:{right}{numbers[-1]}",
    )


def _is_filled(blocks: tuple[str, ...]) -> bool:
    return any(block.strip(CELL_BREAK + " ") for block in blocks)


def _header_notes(table: Table, sheet: Sheet) -> list[str]:
    if table.has_header:
        return []
    notes = ["No row of column names was found, so the columns are numbered."]
    first = "".join(column.blocks[0] for column in table.columns[:2]).replace(CELL_BREAK, "")
    if sheet.separator == "," and len(table.columns) == 2 and first.isdigit():
        notes.append(
            "Each row is read as two whole numbers. If it is one number with a decimal comma, "
            "put the column's name above."
        )
    return notes
