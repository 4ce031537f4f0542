"""The cells of a model's columns as numbers and intervals."""

import math
import re

import numpy as np

from engine.arrays import Floats, Ints
from engine.errors import InputError
from engine.numerals import read_number, shortened
from engine.symbolic.algebra.parser import suggestion
from engine.symbolic.spec import ModelError, Place, TableSpec, in_formulas

MOST_ROWS = 1_000_000
BOUND = re.compile(r"([<>])(=?)(.+)|(.+?) to (.+)")


class TableColumns:
    """The table's rows that have any weight. `numbers` are their places in it, from 0."""

    def __init__(self, table: TableSpec) -> None:
        self.cells = dict(zip(table.names, table.columns, strict=True))
        self.cells = {in_formulas(name): cells for name, cells in self.cells.items()} | self.cells
        lengths = {name: len(cells) for name, cells in self.cells.items()}
        size = max(lengths.values(), default=0)
        if not size:
            raise ModelError("there are no data; give a file, or lists of values.", Place("data"))
        if size > MOST_ROWS:
            raise ModelError(f"the limit is {MOST_ROWS:,} rows.", Place("data"))
        for name in (name for name, length in lengths.items() if length < size):
            cause = f"this column has {lengths[name]:,} cells, but another has {size:,}."
            raise ModelError(cause, Place("data", field=name))
        self.numbers, self.weights = np.arange(size), np.ones(size)
        if table.weights:
            self.require(table.weights, Place("data", field="weights"))
            weights = self.exact(table.weights)
            self.refuse(table.weights, weights < 0, "a weight cannot be negative.")
            self.numbers, self.weights = np.flatnonzero(weights), weights[weights > 0]
            if not len(self.numbers):
                raise ModelError("every weight is 0, so there are no data.", Place("data"))

    def require(self, name: str, place: Place) -> None:
        if name not in self.cells:
            hint = suggestion(name, list(self.cells))
            raise ModelError(f"there is no column '{shortened(name)}'; {hint}", place)

    def refuse(self, name: str, faulty: np.ndarray, cause: str) -> None:
        for row in np.flatnonzero(faulty)[:1]:
            raise ModelError(cause, Place("data", int(self.numbers[row]), name))

    def ends(self, name: str) -> tuple[Floats, Floats]:
        """Of each cell's closed interval; NaN where it is empty."""
        cells = self.cells[name]
        try:
            values = np.array(cells, float)
            if (abs(values) < 1e100).all():
                return values[self.numbers], values[self.numbers]
        except ValueError:
            pass  # Some cell is empty or an interval.
        known: dict[str, tuple[float, float]] = {}
        for row in self.numbers.tolist():
            if cells[row] not in known:
                try:
                    known[cells[row]] = cell_ends(cells[row])
                except InputError as error:
                    raise ModelError(str(error), Place("data", row, name)) from None
        low, high = np.array([known[cells[row]] for row in self.numbers.tolist()]).T
        return low, high

    def exact(self, name: str) -> Floats:
        low, high = self.ends(name)
        cause = "this column has no statement of its own, so each of its cells must be one number."
        self.refuse(name, low != high, cause)
        return low

    def levels(self, name: str) -> tuple[list[str], Floats]:
        """Its distinct words in alphabetical order, and each cell's place there from 1."""
        cells = [self.cells[name][row].strip() for row in self.numbers.tolist()]
        levels = sorted(set(cells) - {""})
        places = {level: float(place) for place, level in enumerate(levels, 1)}
        return levels, np.array([places.get(cell, np.nan) for cell in cells])

    def has_words(self, name: str) -> bool:
        return all(not re.search(r"^[-+<>.0-9]", cell.strip()) for cell in set(self.cells[name]))

    def groups(self, name: str) -> Ints:
        codes = self.levels(name)[1]
        self.refuse(name, np.isnan(codes), "this names the row's group, so it cannot be empty.")
        return codes.astype(np.int64) - 1


def cell_ends(cell: str) -> tuple[float, float]:
    text = cell.strip()
    if text in ("", "nan", "NA"):
        return math.nan, math.nan
    if not (match := BOUND.fullmatch(text)):
        low = high = number(text, "the cell")
    elif match[1]:
        far, end = math.inf if match[1] == ">" else -math.inf, number(match[3], "the bound")
        low, high = sorted([end if match[2] or math.isinf(end) else math.nextafter(end, far), far])
    else:
        low, high = number(match[4], "the lower end"), number(match[5], "the upper end")
    if low > high:
        raise InputError("the lower end is above the upper.")
    if low == math.inf or high == -math.inf:
        raise InputError("a value cannot be infinite; write >c for one that lies above c.")
    return low, high


def number(text: str, what: str) -> float:
    return (
        float(text) if text.strip() in ("inf", "+inf", "-inf") else float(read_number(text, what))
    )
