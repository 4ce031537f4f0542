"""The rows above the data that name its columns, or give their units."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, zip_longest

from engine.data.cells import is_word, read_number
from engine.data.grid import SPACES, Numbered, Row, cell_at

_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[%°].{0,2}|\w{1,5}/\w{1,5}|units?|a\.?u\.?|[kcdmµμun]?(?:[gmlsv]|mol|hz|pa)[23²³]?"
    r"|min|sec|h|hours|days|years|yrs?|counts?|ppm|ppb|bpm|mmhg|usd|eur|lbs?|in|deg|[$€£]",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"(?:column|col|field|spalte|var|[vxf]) ?\d+|[a-z]", re.IGNORECASE)


def is_names(row: Row, numeric: Sequence[int], width: int) -> bool:
    if len(row) == width - 1 > 0:
        row = ["", *row] if len(row) > 1 or len(numeric) == 1 else row
    cells = [cell_at(row, place) for place in numeric]
    words = sum(is_word(cell) or cell == "Na" for cell in cells)  # Sodium is no gap.
    numbers = sum(read_number(cell) is not None for cell in cells)
    spans = width == 1 or sum(map(bool, row)) > 1 or (len(row) == width and not row[0])
    return spans and words > numbers and 2 * words >= len(cells)


def header_among(
    head: Sequence[Numbered], named: Sequence[int], numeric: Sequence[int], width: int
) -> tuple[int, Row, int]:
    """The header's place, its names and the first data row's place, given the rows of names."""
    top = header = named[-1]
    while top - 1 in named and head[top - 1][0] == head[top][0] - 1:
        top -= 1
    lower, first = head[header][1], header + 1
    while first < len(head) and _is_decoration(head[first][1], numeric):
        first += 1
    # Exports put names first, then units and descriptions. In two columns a row of words is as
    # likely to be a detail, such as the operator's name.
    for place in range(top, header) if width > 2 and len(numeric) > 1 else ():
        row = head[place][1]
        whole = _variety(row) == len(row) == width and not any(map(read_number, row))
        if whole and not _is_units(row, numeric) and not all(map(_PLACEHOLDER.fullmatch, row)):
            return place, row, first
    if top < header:
        upper = head[header - 1][1]
        if _is_units(lower, numeric):
            return header - 1, upper, first
        # In a lone number column, a word below the name is more likely a mistake than a header.
        if len(numeric) == 1 and _variety(upper) >= _variety(lower) and " " not in upper[0].strip():
            return header - 1, upper, header
    if header and head[header - 1][0] == head[header][0] - 1:
        upper, own = head[header - 1][1], [cell_at(lower, place) for place in numeric]
        if _variety(upper) > 1 and _variety(own) < len(own):
            return header, _merged(upper, lower), first
    return header, lower, first


def _merged(upper: Row, lower: Row) -> Row:
    """A cell merged across several columns stands above the first of them only."""
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(upper, lower, fillvalue="")]
    groups: Iterator[str] = accumulate((a for a, _ in pairs), lambda last, above: above or last)
    return [
        f"{group} {below}".strip() if below else above
        for group, (above, below) in zip(groups, pairs, strict=True)
    ]


def _variety(row: Row) -> int:
    return len({cell.strip() for cell in row} - {""})


def _is_units(row: Row, numeric: Sequence[int]) -> bool:
    words = [cell.strip() for place in numeric if is_word(cell := cell_at(row, place))]
    return 2 * sum(_UNIT.fullmatch(word) is not None for word in words) > len(words)


def _is_decoration(row: Row, numeric: Sequence[int]) -> bool:
    """A rule or a row of units, under the header."""
    if any(map(read_number, row)):
        return False
    dashes = re.fullmatch(r"[-=:+_ ]+", "".join(row)) and any(
        cell_at(row, place) for place in numeric
    )
    return bool(dashes) or _is_units(row, numeric)


def is_numbered_header(rows: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Whether the first row names columns by numbers, such as years or wavelengths."""
    cells = {place: read_number(cell_at(rows[0], place)) for place in numeric}
    names = {place: number.value(".") for place, number in cells.items() if number}
    steps = [after - before for before, after in pairwise(names.values())]
    if not steps or len(set(names.values())) < len(names) or len(rows) < 4:
        return False
    rising = min(steps) > 0
    if not rising and not any(map(is_word, rows[0])):
        return False

    def stands_out(place: int) -> bool:
        numbers = (read_number(cell_at(row, place)) for row in rows[1:60])
        values = [number.value(".") for number in numbers if number]
        only_whole = names[place].is_integer() and not any(map(float.is_integer, values))
        if not values or (rising and only_whole):
            return True
        span = max(values) - min(values)
        return not min(values) - 2 * span <= names[place] <= max(values) + 2 * span

    counted = list(names.values()) == list(range(len(names)))
    whole = all(value.is_integer() for value in names.values())
    odd = sum(map(stands_out, names))
    return (counted and odd > 0) or ((whole or len(names) > 4) and odd == len(names))


def aligned(header: Row, body: Sequence[Row], width: int, separator: str) -> Row | None:
    """The header with one name a column, or None if its words cannot be shared out."""
    names = list(header)
    if names[0] in ("#", "%") and len(names) > width:
        del names[0]
    names[0] = re.sub(r"^# (?!of )", "", names[0])
    if separator == SPACES and len(names) > (widest := max(map(len, body), default=len(names))):
        names = re.sub(r"\0(?=[(\[])", " ", "\0".join(names)).split("\0")  # Mass (g)
        return names if len(names) == widest else None
    # R and pandas write no name above their row names.
    firsts, lasts = [row[0] for row in body], [row[-1] for row in body if len(row) == width]
    if len(names) == width - 1 and len(set(firsts)) == len(firsts) and any(lasts):
        has_points = any("." in cell for row in body for cell in row[1:20])
        split_at_decimal_commas = separator == "," and "".join(lasts).isdigit() and not has_points
        identify = all(first.isdigit() or is_word(first) for first in firsts)
        if identify and not split_at_decimal_commas:
            return ["", *names]
    return names
