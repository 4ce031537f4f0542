"""How each column writes its numbers, judged from cells spread over its length."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from statistics import median

import numpy as np

from engine.arrays import Ints
from engine.data.cells import (
    CELL_BREAK,
    Mark,
    Notation,
    Number,
    is_missing,
    masked,
    read_interval,
    read_number,
    undiluted,
)
from engine.data.table import BLOCK_ROWS, Column

SAMPLE_BLOCKS = 12
MOST_FORMS = 200
OTHER: dict[Mark, Mark] = {".": ",", ",": "."}


class Excerpt:
    """Some of a column's blocks. `forms` counts its cells that are no gaps, with their digits
    masked; `numbers` counts what those in the column's `unit`, or bare, say."""

    def __init__(self, column: Column) -> None:
        filled = [index for index, block in enumerate(column.blocks) if block.strip(CELL_BREAK)]
        self._chosen = filled[:: max(1, -(-len(filled) // SAMPLE_BLOCKS))]
        self.blocks = [column.blocks[index] for index in self._chosen]
        self.text = CELL_BREAK.join(self.blocks)
        forms = Counter(masked(self.text).split(CELL_BREAK)).most_common(MOST_FORMS)
        self.forms = Counter({form: count for form, count in forms if not is_missing(form)})
        numbers: Counter[Number] = Counter()
        units: Counter[str] = Counter()
        for form, count in self.forms.items():
            for number in numbers_in(form):
                numbers[number] += count
                units[number.unit] += count
        self.unit = units.most_common(1)[0][0] if units else ""
        self.numbers = {n: count for n, count in numbers.items() if n.unit in (self.unit, "")}

    @cached_property
    def cells(self) -> list[str]:
        """Those that differ, without gaps."""
        distinct = dict.fromkeys(map(str.strip, self.text.split(CELL_BREAK)))
        return [cell for cell in list(distinct)[:1000] if not is_missing(cell)]

    def rows(self, count: int) -> Ints:
        """The rows of its `count` cells."""
        return (np.array(self._chosen)[:, None] * BLOCK_ROWS + np.arange(BLOCK_ROWS)).ravel()[
            :count
        ]

    @cached_property
    def votes(self) -> Counter[Mark]:
        """For each mark, the cells that can be read only with it."""
        votes: Counter[Mark] = Counter()
        for number, count in self.numbers.items():
            if None in number[:2]:
                votes["." if number.with_comma is None else ","] += count
        return votes

    def shows_grouping(self, mark: Mark) -> bool:
        """Whether a cell such as 1,234.5 or 1,234,567 proves the other mark to group thousands."""
        return any(
            OTHER[mark] in number.digits
            and (number.with_comma if mark == "." else number.with_point) is None
            for number in self.numbers
        )


def numbers_in(cell: str) -> list[Number]:
    """The cell's number, or its interval's ends."""
    return list(filter(None, [n] if (n := read_number(cell)) else read_interval(cell) or ()))


def table_notation(excerpts: Sequence[Excerpt], separator: str | None) -> Notation | None:
    """The habit of the columns of numbers together."""
    if votes := Counter(mark for excerpt in excerpts for mark, _ in excerpt.votes.most_common(1)):
        mark = votes.most_common(1)[0][0]
        return Notation(mark, any(excerpt.shows_grouping(mark) for excerpt in excerpts))
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    always_comma = (s.numbers and all("," in n.digits for n in s.numbers) for s in excerpts)
    hinted = separator == ";" and (any(always_comma) or "." in map(_grouping_mark, excerpts))
    return Notation(",") if hinted else None


def column_notation(excerpt: Excerpt, habit: Notation | None) -> Notation:
    """The column's own cells settle it, or else the table's habit. Where the two disagree, cells
    such as 1.210 are left ambiguous."""
    if excerpt.votes:
        mark = excerpt.votes.most_common(1)[0][0]
        grouped = excerpt.shows_grouping(mark) or habit == Notation(mark, True)
        return Notation(mark, grouped, excerpt.unit, proven=True)
    if grouping := _grouping_mark(excerpt):
        mark = OTHER[grouping]
        return Notation(mark, habit is not None and habit.mark == mark, excerpt.unit)
    if habit is None:
        return Notation(unit=excerpt.unit)
    # Whole numbers that all group their thousands, in a table whose decimal mark is known.
    large = {n: count for n, count in excerpt.numbers.items() if abs(n.value(habit.mark)) >= 1000}
    whole = not any(habit.mark in number.digits for number in excerpt.numbers)
    regular = whole and sum(large.values()) > 1 and all(number.ambiguous for number in large)
    return Notation(habit.mark, habit.grouped or regular, excerpt.unit)


def _grouping_mark(excerpt: Excerpt) -> Mark | None:
    """The mark in cells such as 1.210, if whole numbers beside them, such as 883, suggest that it
    groups thousands."""
    marked = [number for number in excerpt.numbers if number.ambiguous]
    bare = [number.digits for number in excerpt.numbers if number.digits.isdigit()]
    if not marked or not bare or max(map(len, bare)) > 3:
        return None
    mark: Mark = "." if "." in marked[0].digits else ","
    numbers = [number for cell in excerpt.cells for number in numbers_in(cell)]
    small = [abs(number.value(mark)) for number in numbers if number.ambiguous]
    whole = {abs(n.value(mark)) for n in numbers if n.digits.isdigit()} - {0, 99, 999}
    if not small or not whole:
        return None
    # Whoever writes 1.210 with its last zero would write 883.000 too.
    padded = len(whole) > 4 and any(n.ambiguous and n.digits.endswith("0") for n in numbers)
    return mark if padded or median(whole) > 1000**0.5 * median(small) else None


def dilution_factor(excerpt: Excerpt) -> float:
    """The factor between the steps of a series such as 1:10, 1:20, 1:40, or 0 if it is none."""
    diluted = sum(count for form, count in excerpt.forms.items() if undiluted(form) != form.strip())
    if 2 * diluted <= excerpt.forms.total():
        return 0.0
    # The mask makes any first digit a 1.
    cells = [cell for cell in excerpt.cells if re.search("[:/]", cell)]
    if any(undiluted(cell) == cell for cell in cells):
        return 0.0
    steps = np.unique([n.value(".") for cell in cells for n in numbers_in(undiluted(cell))])
    if not len(steps) or steps[0] <= 0:
        return 0.0
    factor = float((steps[1:] / steps[:-1]).min(initial=10)) if len(steps) > 1 else 2.0
    powers = np.log(steps / steps[0]) / np.log(factor)
    if factor >= 1.9 and np.allclose(powers, powers.round(), atol=0.05):
        return factor
    return 2.0 if steps[-1] >= 60 and ":" in cells[0] else 0.0
