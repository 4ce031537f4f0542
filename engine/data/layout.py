"""Where the data lies among titles, headers, units, totals and footnotes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from engine.data.cells import folded, is_missing, is_word, read_number

HEAD_ROWS = 400
BATCH_ROWS = 256

Row = list[str]
Numbered = tuple[int, Row]  # with its number in the file

_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[%°].{0,2}|\w{1,5}/\w{1,5}|units?|a\.?u\.?|[kcdmµμun]?(?:[gmlsv]|mol|hz|pa)[23²³]?"
    r"|min|sec|h|hours|days|years|yrs?|counts?|ppm|ppb|bpm|mmhg|usd|eur|lbs?|in|deg|[$€£]",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    r"(?:grand |sub)?totals?|sum|summe|gesamt|mean|average|avg|mittelwert|median|s\.?d\.?|sem?|"
    r"st(?:andar)?d\.? ?(?:dev\w*|error)?|stdev|variance|min(?:imum)?|max(?:imum)?|count"
)


@dataclass(frozen=True)
class Grid:
    """A file's rows, empty ones included, BATCH_ROWS at a time, and roughly how many there are."""

    batches: Iterator[list[Row]]
    size: int
    separator: str


@dataclass(frozen=True)
class Layout:
    header: Row | None
    header_number: int
    first: int  # the place of the first data row among the rows examined
    width: int
    numeric: tuple[int, ...]  # the columns that mostly hold numbers


def find_layout(head: Sequence[Numbered], has_header: bool | None) -> Layout:
    """Judge from the first rows that are not empty. `has_header` overrules the judgement."""
    rows = [row for _, row in head]
    body = [row for row in rows[len(rows) // 3 :][-40:] if any(map(read_number, row))] or rows[-1:]
    width = Counter(map(len, body)).most_common(1)[0][0]
    numeric = tuple(place for place in range(width) if _mostly_numbers(body, place))
    first = _first_data(rows, numeric, width)
    named = [place for place in range(first) if _is_names(rows[place], numeric, width)]
    if not numeric:
        header, first = 0, 1
    elif named:
        header, first = _header_among(head, named, numeric)
    elif has_header or _is_numbered_header(rows[first:], numeric):
        header, first = first, first + 1
    else:
        return Layout(None, 0, first, width, numeric)
    if has_header is False:
        return Layout(None, 0, header, width, numeric)
    names = _aligned(rows[header], rows[first:], width)
    return Layout(names, head[header][0], first, len(names), numeric)


def footer_length(tail: Sequence[Numbered], layout: Layout) -> int:
    """How many of the last rows are totals or footnotes."""
    length = 0
    remarks = [
        not any(map(read_number, row[1:] if len(row) < layout.width else row)) for _, row in tail
    ]
    labels = [folded(next(filter(is_word, row), "")).rstrip(":") for _, row in tail]
    for place in range(len(tail) - 1, 0, -1):
        number, row = tail[place]
        summary = _SUMMARY.fullmatch(labels[place]) and labels.count(labels[place]) == 1
        alone = remarks[place] and sum(map(bool, row)) == 1 and is_word(row[0])
        apart = number > tail[place - 1][0] + 1
        if summary or (remarks[place] and len(row) < layout.width and is_word(row[0])):
            length = len(tail) - place
        elif not alone:
            break
        elif apart or (layout.width > 1 and 0 in layout.numeric and " " in row[0]):
            length = len(tail) - place
    return length


def _cell(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def _mostly_numbers(rows: Sequence[Row], place: int) -> bool:
    cells = [cell for row in rows if not is_missing(cell := _cell(row, place))]
    return 2 * sum(read_number(cell) is not None for cell in cells) > len(cells)


def _first_data(rows: Sequence[Row], numeric: Sequence[int], width: int) -> int:
    """The first row that is clearly data, or the first of the flawed rows that lead up to it."""

    def numbers(row: Row) -> int:
        return sum(read_number(_cell(row, place)) is not None for place in numeric)

    def is_data(row: Row) -> bool:
        # Export details are a name and a value, however wide the table is.
        wide = width <= 2 or any(row[2:]) or not is_word(row[0])
        return wide and numbers(row) > 0 and not _is_names(row, numeric, width)

    def starts_data(place: int) -> bool:
        row = rows[place]
        whole = len(row) == width and numbers(row) == len(numeric)
        beyond_doubt = whole and (width > 2 or not is_word(row[0]))
        return all(map(is_data, rows[place : place + (1 if beyond_doubt else 3)]))

    first = next(filter(starts_data, range(len(rows))), len(rows) - 1)
    if any(_is_names(row, numeric, width) for row in rows[:first]):
        return first
    while (
        first
        and len(rows[first - 1]) >= width
        and (numbers(rows[first - 1]) or not is_word(rows[first - 1][0]))
    ):
        first -= 1
    return first


def _is_names(row: Row, numeric: Sequence[int], width: int) -> bool:
    if len(row) == width - 1 > 0:
        row = ["", *row] if len(row) > 1 or len(numeric) == 1 else row
    cells = [_cell(row, place) for place in numeric]
    words = sum(map(is_word, cells))
    numbers = sum(read_number(cell) is not None for cell in cells)
    spans = width == 1 or sum(map(bool, row)) > 1 or (len(row) == width and not row[0])
    return spans and words > numbers and 2 * words >= len(cells)


def _header_among(
    head: Sequence[Numbered], named: Sequence[int], numeric: Sequence[int]
) -> tuple[int, int]:
    """The places of the header and of the first data row, given the rows that hold names."""
    header = named[-1]
    lower = head[header][1]
    if header - 1 in named and head[header - 1][0] == head[header][0] - 1:
        upper = head[header - 1][1]
        if _is_units(lower, numeric) or (len(numeric) > 1 and _variety(upper) > _variety(lower)):
            return header - 1, header + 1
        # In a lone number column, a word below the name is more likely a mistake than a header.
        if len(numeric) == 1 and _variety(upper) >= _variety(lower) and " " not in upper[0].strip():
            return header - 1, header
    first = header + 1
    while first < len(head) and _is_decoration(head[first][1], numeric):
        first += 1
    return header, first


def _variety(row: Row) -> int:
    return len({cell.strip() for cell in row} - {""})


def _is_units(row: Row, numeric: Sequence[int]) -> bool:
    words = [cell.strip() for place in numeric if is_word(cell := _cell(row, place))]
    return 2 * sum(_UNIT.fullmatch(word) is not None for word in words) > len(words)


def _is_decoration(row: Row, numeric: Sequence[int]) -> bool:
    """A rule or a row of units, under the header."""
    if any(map(read_number, row)):
        return False
    dashes = re.fullmatch(r"[-=:+_ ]+", "".join(row)) and any(
        _cell(row, place) for place in numeric
    )
    return bool(dashes) or _is_units(row, numeric)


def _is_numbered_header(rows: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Whether the first row names columns by rising numbers, such as years or wavelengths."""
    cells = {place: read_number(_cell(rows[0], place)) for place in numeric}
    names = {place: number.value(".") for place, number in cells.items() if number}
    steps = [after - before for before, after in pairwise(names.values())]
    if not steps or min(steps) <= 0 or len(rows) < 4:
        return False

    def stands_out(place: int) -> bool:
        numbers = (read_number(_cell(row, place)) for row in rows[1:60])
        values = [number.value(".") for number in numbers if number]
        if not values or (names[place].is_integer() and not any(map(float.is_integer, values))):
            return True
        span = max(values) - min(values)
        return not min(values) - 2 * span <= names[place] <= max(values) + 2 * span

    counted = list(names.values()) == list(range(len(names)))
    whole = all(value.is_integer() for value in names.values())
    odd = sum(map(stands_out, names))
    return (counted and odd > 0) or ((whole or len(names) > 4) and odd == len(names))


def _aligned(header: Row, body: Sequence[Row], width: int) -> Row:
    """The header with one name a column."""
    names = list(header)
    if names[0].startswith("# ") or (names[0] == "#" and len(names) > width):
        names = names[1:] if names[0] == "#" else [names[0][2:], *names[1:]]
    # R writes no name above its row names.
    firsts = [row[0] for row in body]
    if len(names) == width - 1 and len(set(firsts)) == len(firsts):
        counted = all(first.isdigit() for first in firsts) and firsts[:1] == ["1"]
        if any(row[-1] for row in body) and (counted or all(map(is_word, firsts))):
            return ["", *names]
    return names
