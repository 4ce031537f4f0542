"""What a table's columns usually hold, so that any row can be scored against them."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache

from engine.data.cells import folded, is_date, is_missing, is_value, read_number
from engine.data.sheets import Row, cell_at

NUMBER, DATE = "\0number", "\0date"


class Profile:
    """Made from rows that are surely data. `numeric` are the columns that mostly hold values."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self.rows, self.width = rows, width
        self._forms = [
            Counter(filter(None, (_form(cell_at(row, place)) for row in rows)))
            for place in range(max(map(len, rows)))
        ]
        self.numeric = [
            place
            for place, forms in enumerate(self._forms)
            if 2 * sum(n for form, n in forms.items() if form[0] == "\0") > forms.total()
        ]
        self.worded = [
            place for place, forms in enumerate(self._forms) if forms and place not in self.numeric
        ]
        # A column of names that all differ says nothing against one more.
        self._patterned = self.numeric + [
            place
            for place in self.worded
            if 2 * len(self._forms[place]) <= self._forms[place].total()
        ]

    @cached_property
    def numbers(self) -> dict[int, list[float]]:
        """Those of each `numeric` column."""
        cells = {place: [cell_at(row, place) for row in self.rows] for place in self.numeric}
        return {
            place: [number.value(".") for number in map(read_number, own) if number]
            for place, own in cells.items()
        }

    @cached_property
    def different_values(self) -> int:
        return len({cell for row in self.rows for cell in row if is_value(cell)})

    def support(self, row: Row) -> int:
        """How many of the row's cells have a form that their column has."""
        return sum(_form(cell) in forms for cell, forms in zip(row, self._forms, strict=False))

    def clashes(self, row: Row) -> set[str]:
        """The row's cells that break their column's pattern."""
        cells = ((cell_at(row, place), self._forms[place]) for place in self._patterned)
        return {cell for cell, forms in cells if (form := _form(cell)) and form not in forms}


@lru_cache(maxsize=4096)
def _form(cell: str) -> str:
    """All numbers of one unit have the same form, and so do codes such as A1 and B12."""
    if is_missing(cell):
        return ""
    if number := read_number(cell):
        return NUMBER + number.unit
    if is_value(cell):
        return DATE if is_date(cell) else NUMBER
    word = folded(cell[:60]) or "_"
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]", "a", word)) if re.search(r"\d", word) else word
