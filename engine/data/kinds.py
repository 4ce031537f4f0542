"""What each column holds and how it writes numbers, judged from cells spread over its length."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.data.cells import Mark, Notation, Number, is_date, is_missing, is_qualified, read_number
from engine.data.table import CELL_BREAK, Column, Kind
from engine.work import Steps

SAMPLE_CELLS = 240
SAMPLE_BLOCKS = 12
# Fewer rows than this can count upwards by chance.
SHORTEST_COUNT = 5

_IDENTIFIER = re.compile(r"(?i:(?:^|[\W_])(?:id|barcode|zip)$|^id[\W_])|[a-z]I[Dd]$")
_SERIAL = re.compile(
    r"(?:(?:row|sample|subject|patient|participant|specimen|case|obs|observation|record|serial)"
    r"[\W_]*)?(?:no|nr|num|number|names?|index|idx|code|#)?\.?",
    re.IGNORECASE,
)
# What pandas and R call an index that was saved and read again, and the parts of a design.
_INDEX = re.compile(r"unnamed: 0(?:\.\d)?|level_0|\.\.\.1|x\.1", re.IGNORECASE)
_DESIGN = re.compile(
    r"(?:subject|patient|participant|animal|mouse|rep|replicate|plate|well|batch|tube|lane|slide)"
    r"(?:[\W_]*(?:no|nr|num|number|#))?\.?",
    re.IGNORECASE,
)
_DATED = re.compile(r"(?:^|[\W_])(?:date|datum|dob|year|timestamp)(?:$|[\W_])", re.IGNORECASE)


@dataclass(frozen=True)
class _Sample:
    cells: list[str]  # no gaps among them
    numbers: list[Number]  # those that are numbers in `unit`, or bare
    unit: str

    def votes(self) -> Counter[Mark]:
        """For each mark, the cells that can be read only with it."""
        return Counter(
            "." if number.with_comma is None else ","
            for number in self.numbers
            if number.with_point is None or number.with_comma is None
        )

    def shows_grouping(self, mark: Mark) -> bool:
        """Whether a cell such as 1,234.5 or 1,234,567 proves the other mark to group thousands."""
        other = "," if mark == "." else "."
        return any(
            other in number.digits
            and (number.with_comma if mark == "." else number.with_point) is None
            for number in self.numbers
        )


def describe(
    columns: Sequence[Column], rows: int, separator: str, has_header: bool
) -> Steps[tuple[Column, ...]]:
    """The columns with their kinds and notations filled in."""
    samples, kinds = [], []
    for column in columns:
        samples.append(_sample(column))
        jotted = has_header and not column.heading.strip() and _is_sparse(column)
        kinds.append("text" if jotted else _kind(column, samples[-1], rows))
        yield 1.0
    if "number" not in kinds:
        kinds = [
            "number" if kind == "row number" and not _names_rows(column) else kind
            for column, kind in zip(columns, kinds, strict=True)
        ]
    measured = [sample for sample, kind in zip(samples, kinds, strict=True) if kind == "number"]
    habit = _table_notation(measured, separator)
    return tuple(
        replace(column, kind=kind, notation=_notation(sample, habit))
        for column, kind, sample in zip(columns, kinds, samples, strict=True)
    )


def _sample(column: Column) -> _Sample:
    blocks = column.blocks[:: max(1, len(column.blocks) // SAMPLE_BLOCKS)]
    cells = _filled(blocks) or _filled(
        [block for block in column.blocks if block.strip(CELL_BREAK)][:SAMPLE_BLOCKS]
    )
    numbers = [number for number in map(read_number, cells) if number]
    unit = Counter(number.unit for number in numbers).most_common(1)[0][0] if numbers else ""
    return _Sample(cells, [number for number in numbers if number.unit in (unit, "")], unit)


def _filled(blocks: Sequence[str]) -> list[str]:
    cells = list(filter(None, CELL_BREAK.join(blocks).split(CELL_BREAK)))
    spread = cells[:: max(1, len(cells) // SAMPLE_CELLS) | 1]
    return [cell.strip() for cell in spread if not is_missing(cell)]


def _is_sparse(column: Column) -> bool:
    """Remarks and sums jotted beside a table fill few of its rows."""
    cells = CELL_BREAK.join(column.blocks[:SAMPLE_BLOCKS]).split(CELL_BREAK)
    return 2 * sum(map(bool, cells)) < len(cells)


def _kind(column: Column, sample: _Sample, rows: int) -> Kind:
    cells, numbers = sample.cells, sample.numbers
    if 2 * sum(map(is_date, cells)) > len(cells):
        # A spreadsheet that expects commas reads 2.5 as the 2nd of May, but leaves 13.25 alone.
        decimals = sum(not number.value(".").is_integer() for number in numbers)
        damaged = 10 * decimals > len(cells) and not _DATED.search(column.name)
        return "number" if damaged else "date"
    # A column of measurements stays one however often "<LOD" stands in it, so it is never
    # dropped in silence.
    words = {cell for cell in cells if read_number(cell) is None}
    varied = len(set(numbers)) > 2 * len(words) + 1
    if not numbers or (2 * len(numbers) < len(cells) and not varied):
        qualified = sum(map(is_qualified, words))
        return "number" if qualified > max(len(words) / 2, min(len(cells) / 2, 10)) else "text"
    values = [number.value(".") for number in numbers]
    if _DATED.search(column.name) and all(map(_could_be_date, values)):
        return "date"
    if not all(value.is_integer() for value in values):
        return "number"
    distinct = len(set(values)) == len(values)
    if _INDEX.fullmatch(column.name) or (column.name == "row" and not column.heading.strip()):
        return "row number"
    if _DESIGN.fullmatch(column.name):
        return "row number" if distinct else "text"
    if sample.unit:
        return "number"
    padded = any(re.fullmatch("0[0-9]+", cell) for cell in cells)
    if _IDENTIFIER.search(column.name) or padded:
        return "row number" if distinct else "text"
    counts = rows >= SHORTEST_COUNT and _counts_rows(column, values, rows)
    return "row number" if distinct and (counts or _names_rows(column)) else "number"


def _names_rows(column: Column) -> bool:
    return bool(_IDENTIFIER.search(column.name) or _SERIAL.fullmatch(column.name))


def _could_be_date(value: float) -> bool:
    """A year, a spreadsheet's count of days, digits such as 20240131, or Unix time."""
    spans = ((1e4, 8e4), (18e6, 22e6), (5e8, 4e9), (5e11, 4e12))
    is_year = value.is_integer() and 1800 <= value <= 2200
    return is_year or any(least < value < most for least, most in spans)


def _counts_rows(column: Column, values: Sequence[float], rows: int) -> bool:
    """Whether distinct whole numbers are 1, 2, 3... in any order, perhaps with a few left out."""
    span = max(values) - min(values) + 1
    if len(values) < min(rows, SAMPLE_CELLS // 3):
        return False
    if list(values) == sorted(values):
        return span <= rows or (rows >= 20 and values[0] <= 2 and span <= 1.2 * rows)
    if not rows / 2 < span <= rows or rows < 20:
        return False
    cells = CELL_BREAK.join(column.blocks[:40]).split(CELL_BREAK)
    return len(set(cells)) == len(cells)


def _table_notation(samples: Sequence[_Sample], separator: str) -> Notation | None:
    votes = sum((sample.votes() for sample in samples), Counter())
    if votes:
        mark = votes.most_common(1)[0][0]
        return Notation(mark, any(sample.shows_grouping(mark) for sample in samples))
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    always_comma = (
        sample.numbers and all("," in number.digits for number in sample.numbers)
        for sample in samples
    )
    return Notation(",") if separator == ";" and any(always_comma) else None


def _notation(sample: _Sample, habit: Notation | None) -> Notation:
    if votes := sample.votes():
        mark = votes.most_common(1)[0][0]
        grouped = sample.shows_grouping(mark) or habit == Notation(mark, True)
        return Notation(mark, grouped, sample.unit)
    if habit is None:
        return Notation(unit=sample.unit)
    # Whole numbers that all group their thousands, in a table whose decimal mark is known.
    large = [number for number in sample.numbers if abs(number.value(habit.mark)) >= 1000]
    whole = not any(habit.mark in number.digits for number in sample.numbers)
    regular = whole and len(large) > 1 and all(number.ambiguous for number in large)
    return Notation(habit.mark, habit.grouped or regular, sample.unit)
