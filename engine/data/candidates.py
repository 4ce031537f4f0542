"""The tables that a sheet holds, and the likeliest of them."""

from dataclasses import dataclass, replace

import numpy as np

from engine.data.assembly import assembling, check_lengths, skipped_note
from engine.data.headers import variety
from engine.data.layout import Layout, finding_layouts, given_layout
from engine.data.sheets import Sheet, read_range
from engine.data.table import Table, listed
from engine.errors import InputError
from engine.numerals import counted, shortened
from engine.work import Steps

# In fewer rows, what stands beside a larger table is a list of details.
FEWEST_ROWS = 5


@dataclass(frozen=True)
class FoundTable:
    """A fault counts only in the table that is chosen."""

    table: Table
    sheet: Sheet
    layout: Layout

    def checked(self) -> Table:
        check_lengths(self.sheet, self.layout, self.table.name)
        return self.table

    @property
    def worth(self) -> float:
        """Its measurements in up to three columns. Items and lists of details count for less, and
        a table that is called the results for more."""
        columns = self.table.columns
        types = [column.type for column in columns if not column.identifies]
        measured = min(3, types.count("number") + types.count("count"))
        quality = measured or (0.3 if {*types} - {"text", "date"} else 0.01)
        if len(columns) == 2 and columns[0].type in ("text", "category"):
            details = not self.table.has_header or self.table.row_count < 100
            quality *= 0.1 if details and not columns[0].cell(0)[-1:].isdigit() else 1
        results = "result" in f"{self.layout.title} {self.table.sheet}".casefold()
        return self.table.row_count * quality * (50 if results and self.table.row_count > 9 else 1)


class NoTableError(InputError):
    """The sheet is empty, or has only column names."""


def choosing(
    sheet: Sheet, name: str, has_header: bool | None, place: int | None, cells: str | None
) -> Steps[FoundTable]:
    """The table asked for, or else the likeliest, with notes on the rest of the sheet."""
    if cells:
        layout = given_layout(sheet, *read_range(cells), has_header)
        table = (
            (yield from assembling(sheet, layout, name)) if layout and layout.data.any() else None
        )
        if not (layout and table and table.columns):
            raise InputError(f"The cells {cells} of {name} hold no rows of data.")
        return FoundTable(table, sheet, layout)
    layouts = yield from finding_layouts(sheet, has_header)
    layouts = [layout for layout in layouts if _is_table(layout)] or layouts
    sizes = [int(layout.data.sum()) for layout in layouts]
    found: list[FoundTable] = []
    for layout, size in zip(layouts, sizes, strict=True):
        if size and (layout.beside or size >= min(FEWEST_ROWS, max(sizes))):
            found.append(FoundTable((yield from assembling(sheet, layout, name)), sheet, layout))
    if not (found := [each for each in found if each.table.columns]):
        raise NoTableError(f"{name} has column names but no rows of data.")
    if place is not None and not 0 <= place < len(found):
        raise InputError(f"{name} has {counted(len(found), 'table')}, so no table {place + 1}.")
    place = likeliest(found) if place is None else place
    chosen, skipped = found[place], np.ones(len(sheet), bool)
    for each in found:
        skipped[each.layout.top : each.layout.stop] &= each is chosen
    skipped &= ~np.isin(sheet.numbers, chosen.table.row_numbers, kind="table")
    skipped[chosen.layout.top] &= not chosen.layout.header
    titles = tuple(_title(number, each) for number, each in enumerate(found, 1))
    notes = (*chosen.table.notes, *skipped_note(sheet.numbers[skipped]))
    if len(found) > 1:
        others = listed(title for title in titles if title != titles[place])
        notes = (f"Table {titles[place]} was read. The others are left out: {others}.", *notes)
    table = replace(chosen.table, notes=notes, tables=titles * (len(found) > 1), place=place)
    return replace(chosen, table=table)


def _is_table(layout: Layout) -> bool:
    """Beside a table, lines of words are titles or remarks, unless they have column names."""
    return bool(layout.numeric) or variety(layout.header or ()) > 1


def likeliest(found: list[FoundTable]) -> int:
    """The first, unless a later one is worth far more."""
    worths = [each.worth for each in found]
    return next(place for place, worth in enumerate(worths) if 2 * worth >= max(worths))


def _title(number: int, found: FoundTable) -> str:
    named = found.layout.title or listed(found.table.names, 3)
    return f"{number} “{shortened(named, 40)}” ({found.table.cells})"
