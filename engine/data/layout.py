"""Where the data lies among titles, headers, units, totals and footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from engine.data.cells import is_missing, is_word, read_number
from engine.data.grid import Numbered, Row, cell_at
from engine.data.headers import aligned, header_among, is_names, is_numbered_header
from engine.data.summaries import is_sure_summary, summary_label


@dataclass(frozen=True)
class Layout:
    header: Row | None
    header_number: int
    first: int  # the place of the first data row among the rows examined
    width: int
    numeric: tuple[int, ...]  # the columns that mostly hold numbers


def find_layout(head: Sequence[Numbered], separator: str, has_header: bool | None) -> Layout:
    """Judge from the first rows that are not empty. `has_header` overrules the judgement."""
    rows = [row for _, row in head]
    body = [row for row in rows[len(rows) // 3 :][-120:] if any(map(read_number, row))] or rows[-1:]
    width = Counter(map(len, body)).most_common(1)[0][0]
    body = [row for row in body if len(row) > width / 2]
    body = body[:: 1 + len(body) // 40]
    numeric = tuple(place for place in range(width) if _mostly_numbers(body, place))
    if details := _details_length(rows, numeric, width):
        layout = find_layout(head[details:], separator, has_header)
        return replace(layout, first=layout.first + details)
    first = _first_data(rows, numeric, width)
    named = [place for place in range(first) if is_names(rows[place], numeric, width)]
    if not numeric:
        header, written, first = 0, rows[0], 1
    elif named:
        header, written, first = header_among(head, named, numeric, width)
    elif has_header or is_numbered_header(rows[first:], numeric):
        header, written, first = first, rows[first], first + 1
    else:
        return Layout(None, 0, first, width, numeric)
    if has_header is False:
        return Layout(None, 0, header, width, numeric)
    data = [row for row in rows[first:] if any(map(read_number, row))] or rows[first:]
    if (names := aligned(written, data, width, separator)) is None:
        return Layout(None, 0, first, width, numeric)
    return Layout(names, head[header][0], first, len(names), numeric)


def footer_length(tail: Sequence[Numbered], layout: Layout) -> int:
    """How many of the last rows are totals or footnotes."""
    rows = [row for _, row in tail]
    labels = [summary_label(row) for row in rows]
    length, only_remarks = 0, True
    # A lone "Max" or "SD" may name a person or a state; `summaries` judges it by its numbers.
    written = [label for label in labels if label]
    statistics = len(set(written)) == len(written) > 1 and any(map(all, pairwise(labels[-8:])))
    for place in range(len(tail) - 1, 0, -1):
        row, label = rows[place], labels[place]
        short = len(row) < layout.width
        counts_rows = re.match(r"[(\[]\d+ rows", " ".join(row[:2])) is not None
        wordy = counts_rows or is_word(row[0])
        remark = counts_rows or (wordy and not any(map(read_number, row[1:])))
        alone = remark and sum(map(bool, row)) == 1
        apart = tail[place][0] > tail[place - 1][0] + 1
        summary = label and labels.count(label) == 1 and (statistics or is_sure_summary(label))
        if not summary and _is_plain_data(row, layout):
            break
        sentence = alone and layout.width > 1 and 0 in layout.numeric and " " in row[0]
        if (
            counts_rows
            or (apart and (remark or (short and wordy)))
            or (only_remarks and (summary or (remark and short) or sentence))
        ):
            length, only_remarks = len(tail) - place, True
        else:
            only_remarks &= alone
    return length


def _is_plain_data(row: Row, layout: Layout) -> bool:
    cells = [cell_at(row, place) for place in layout.numeric]
    fits = len(row) > max(layout.numeric, default=0) and not any(row[layout.width :])
    return not cells or (fits and any(map(read_number, cells)) and not any(map(is_word, cells)))


def _details_length(rows: Sequence[Row], numeric: Sequence[int], width: int) -> int:
    """Instruments list names and values, then a marker such as XYDATA, then bare numbers."""
    if width == 1 or 0 not in numeric:
        return 0
    words = next((place for place, row in enumerate(rows) if not is_word(row[0])), 0)
    markers = [place for place in range(words) if len(rows[place]) == 1]
    valued = markers and any(read_number(cell_at(row, 1)) for row in rows[: markers[-1]])
    return markers[-1] + 1 if valued else 0


def _mostly_numbers(rows: Sequence[Row], place: int) -> bool:
    cells = [cell for row in rows if not is_missing(cell := cell_at(row, place))]
    return 2 * sum(read_number(cell) is not None for cell in cells) > len(cells)


def _first_data(rows: Sequence[Row], numeric: Sequence[int], width: int) -> int:
    """The first row that is clearly data, or the first of the flawed rows that lead up to it."""

    def numbers(row: Row) -> int:
        return sum(read_number(cell_at(row, place)) is not None for place in numeric)

    def is_data(row: Row) -> bool:
        # Export details are a name and a value, however wide the table is.
        wide = width <= 2 or any(row[2:]) or not is_word(row[0])
        return wide and numbers(row) > 0 and not is_names(row, numeric, width)

    def starts_data(place: int) -> bool:
        row = rows[place]
        whole = len(row) == width and numbers(row) == len(numeric)
        beyond_doubt = whole and (width > 2 or not is_word(row[0]))
        return all(map(is_data, rows[place : place + (1 if beyond_doubt else 3)]))

    first = next(filter(starts_data, range(len(rows))), len(rows) - 1)
    if any(is_names(row, numeric, width) for row in rows[:first]):
        return first
    while (
        first
        and len(rows[first - 1]) >= width
        and (numbers(rows[first - 1]) or not is_word(rows[first - 1][0]))
    ):
        first -= 1
    return first
