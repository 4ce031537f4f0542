"""What each column holds, judged from cells spread over its length."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.data.cells import CELL_BREAK, Notation, is_date, is_value, read_number
from engine.data.identifiers import name_words, why_identifier
from engine.data.levels import meaning, scale_of
from engine.data.notations import (
    Excerpt,
    column_notation,
    dilution_factor,
    numbers_in,
    table_notation,
)
from engine.data.numbers import missing_codes, readable_numbers
from engine.data.table import Column, ColumnType
from engine.work import Steps

MOST_CATEGORIES = 100
# Beyond this, a count is as good as continuous.
SMALL_COUNT = 25

_YEAR = re.compile(r"(?:(?!.*\bper\b).* )?(?:year|yr|jahr)(?: of .*)?")
_DATE = re.compile(r"(?:.* )?(?:date|datum|dob|timestamp)(?: .*)?")


def describing(
    columns: Sequence[Column], rows: int, separator: str | None = None, has_header: bool = True
) -> Steps[tuple[Column, ...]]:
    """The columns with their types and notations, and with identifiers marked. Without a
    `separator`, the cells were stored as numbers, and a point in them is the decimal mark."""
    excerpts, worded = [], []
    for column in columns:
        excerpts.append(excerpt := Excerpt(column))
        # Remarks and sums jotted beside a table fill few of its rows.
        sparse = 2 * excerpt.forms.total() <= excerpt.text.count(CELL_BREAK)
        jotted = has_header and not column.heading.strip() and sparse
        worded.append("text" if jotted else _type_of_words(column, excerpt))
        yield 1.0
    habit = table_notation([s for s, w in zip(excerpts, worded, strict=True) if not w], separator)
    described = []
    for column, excerpt, found in zip(columns, excerpts, worded, strict=True):
        if separator:
            column = replace(column, notation=column_notation(excerpt, habit))
        if factor := dilution_factor(excerpt):
            column = replace(column, type="number", notation=Notation(".", True, dilution=factor))
        elif found:
            column = replace(column, type=found, identifies=_why_name(excerpt, found, rows))
        else:
            column = _with_numbers(column, excerpt)
        described.append(column)
        yield 1.0
    return _with_small_counts(described)


def holds_words(column: Column) -> bool:
    return _type_of_words(column, Excerpt(column)) in ("category", "rating", "text")


def _type_of_words(column: Column, excerpt: Excerpt) -> ColumnType | None:
    """None if it holds numbers."""
    forms, total = excerpt.forms, excerpt.forms.total()
    others = {
        form: count
        for form, count in forms.items()
        if not (numbers := numbers_in(form))
        or any(number not in excerpt.numbers for number in numbers)
        or (len(numbers) > 1 and is_date(form))
    }
    if 2 * sum(count for form, count in others.items() if is_date(form)) > total:
        # A spreadsheet that expects commas reads 2.5 as the 2nd of May, but leaves 13.25 alone.
        decimals = sum(count for n, count in excerpt.numbers.items() if not n.digits.isdigit())
        return None if 10 * decimals > total and not _is_dated(column.name) else "date"
    if excerpt.numbers and not _are_codes(excerpt):
        if 2 * sum(count for form, count in others.items() if not is_value(form)) <= total and (
            len({number.unit for form in forms for number in numbers_in(form)}) < 3
        ):
            return None
        # Measurements stay measurements however often a word stands among them, so that they are
        # never dropped in silence.
        words = sum(read_number(cell) is None for cell in excerpt.cells)
        if len(excerpt.cells) - words > 2 * words + 1 and 4 * len(excerpt.cells) > min(total, 40):
            return None
    levels = {meaning(cell) for cell in excerpt.cells}
    if not 2 <= len(levels) <= min(MOST_CATEGORIES, total / 2):
        return "text"
    return "rating" if scale_of(levels) else "category"


def _are_codes(excerpt: Excerpt) -> bool:
    """Whether cells only look like numbers: the clone 2E6 beside 6D5, the grade 3- beside 2+, the
    plot 3-7 beside 3-1, or a telephone number."""
    forms = excerpt.forms
    for pattern in (r"\d\d?[A-Za-z]\d\d?", r"\d[+-]?"):
        alike = {form: count for form, count in forms.items() if re.fullmatch(pattern, form)}
        numeric = {bool(numbers_in(form)) for form in alike if not form.isdigit()}
        if 2 * sum(alike.values()) > forms.total() and len(numeric) == 2:
            return True
    if all(re.fullmatch(r"1E\d\d?", form) for form in forms):
        return len({cell[2:] for cell in excerpt.cells}) > 7  # too many powers of ten
    if not any(len(numbers_in(form)) > 1 for form in forms):
        return False
    ends = [
        [n.value(".") for n in pair] for pair in map(numbers_in, excerpt.cells) if len(pair) > 1
    ]
    backwards = sum(lower >= upper for lower, upper in ends)
    serial = len(forms) == 1 and len(ends) > 20 and re.fullmatch(r"[\d-]{8,}", next(iter(forms)))
    return 10 * backwards > len(ends) or bool(serial and _overlap(ends))


def _overlap(ends: list[list[float]]) -> bool:
    lower, upper = np.array(sorted(ends)).T
    return bool(np.mean(upper[:-1] > lower[1:]) > 0.9)


def _why_name(excerpt: Excerpt, found: ColumnType, rows: int) -> str:
    distinct = len(excerpt.cells) >= 0.9 * min(rows, 1000)
    return "it names the rows" if found == "text" and distinct else ""


def _with_numbers(column: Column, excerpt: Excerpt) -> Column:
    blocks = excerpt.blocks
    if column.missing:
        cells = excerpt.text.split(CELL_BREAK)
        blocks = [CELL_BREAK.join("" if cell in column.missing else cell for cell in cells)]
    # Whichever way an ambiguous cell is settled later, it is a measurement.
    values = readable_numbers(blocks, replace(column.notation, grouped=True))
    present = np.isfinite(values)
    if codes := missing_codes(values):
        present &= ~np.isin(values, codes)
    rows, values = excerpt.rows(len(values))[present], values[present]
    if not len(values) or any(
        read_number(form) is None and numbers_in(form) for form in excerpt.forms
    ):
        return replace(column, type="number")
    if _holds_dates(column.name, values):
        return replace(column, type="date")
    if column.name == "row" and not column.heading.strip() and (values == np.rint(values)).all():
        return replace(column, type="number", identifies="it numbers the rows")
    padded = any(re.fullmatch("0[0-9]+", form) for form in excerpt.forms)
    reason = "" if excerpt.unit else why_identifier(column.name, values, rows, padded)
    has_unit = bool(excerpt.unit) or column.name.endswith((")", "]"))
    found = _type_of_numbers(values, has_unit or bool(reason))
    return replace(column, type=found, identifies=reason)


def _type_of_numbers(values: Floats, uncounted: bool) -> ColumnType:
    if not (values == np.rint(values)).all():
        return "number"
    levels, counts = np.unique(values, return_counts=True)
    least, most = levels[0], levels[-1]
    if len(levels) > 1 and len(values) >= max(10, 3 * len(levels)):
        if len(levels) == 2:
            return "category"
        # Counts thin out upwards, where a scale has a top that people use.
        tails_off = least == 0 and most >= 5 and counts[-1] <= max(2, 0.01 * len(values))
        if least >= -5 and most <= 10 and not tails_off:
            return "rating" if len(levels) > 0.7 * (most - least + 1) else "category"
        if len(levels) <= 5 and counts.min() > 2 and not tails_off:
            return "rating" if most - least < len(levels) else "category"
    small = least >= 0 and 10 * np.count_nonzero(values <= SMALL_COUNT) >= len(values)
    return "count" if small and not uncounted and (np.diff(levels) == 1).any() else "number"


def _with_small_counts(columns: list[Column]) -> tuple[Column, ...]:
    """Among counts, whole numbers that thin out from 0 are counts that stayed small."""
    types = [column.type for column in columns if not column.identifies]
    if types.count("count") < max(2, types.count("rating")):
        return tuple(columns)
    return tuple(
        replace(column, type="count") if column.type == "rating" and _thins_out(column) else column
        for column in columns
    )


def _thins_out(column: Column) -> bool:
    values = readable_numbers(column.blocks[:4], column.notation)
    values = values[np.isfinite(values)]
    return bool(len(values) and values.min() == 0 and np.mean(values == values.max()) < 0.1)


def _is_dated(name: str) -> bool:
    return _DATE.fullmatch(name_words(name)) is not None


def _holds_dates(name: str, values: Floats) -> bool:
    """Digits such as 20240131 speak for themselves. Years, a spreadsheet's count of days and Unix
    time need a name that agrees."""
    least, most = values.min(), values.max()
    if 19e6 < least <= most < 21e6 and len(values) > 9:
        month, day = np.divmod(values % 10_000, 100)
        if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
            return True
    spans: list[tuple[float, float]] = [(1800, 2200)] * bool(_YEAR.fullmatch(name_words(name)))
    if _is_dated(name):
        spans = [(1800, 2200), (1e4, 8e4), (18e6, 22e6), (5e8, 4e9), (5e11, 4e12)]
    return any(first <= least and most <= last for first, last in spans)
