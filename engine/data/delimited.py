"""Text cut into rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count, islice

from engine.data.cells import is_qualified, is_word, read_number
from engine.data.grid import BATCH_ROWS, HEAD_ROWS, SPACES, Grid, Row
from engine.errors import InputError

ONE_COLUMN = "\0"
# Columns lined up by eye, with any number of tabs or with two spaces or more.
GAPS = "\x1f"

MAX_LINE = 500_000

_PIECE = 2**18
_LINE_END = re.compile(r"\r\n|\n|\r")
_GAP = re.compile(r"[ \t]*\t[ \t]*| {2,}")
_RULE = re.compile(r"```\w*|[-=_*~]{4,}|[-=+]*[-=]\+[-=+]*")
_MARKUP = re.compile(r'(?i)\s*(?:<(?:!doctype|html|table|\?xml)|\[?\s*\{\s*"[^"\n]*"\s*:)')
# Spreadsheets copy a cell such as "big" one between tabs, just as it is.
_LITERAL_QUOTES = re.compile(r'(?:^|\t)"[^"\t]*"[^"\t\r\n]')
_SNIFFED_LINES = 60
_SNIFFED_LETTERS = 200_000


def text_grid(text: str, name: str, pasted: bool) -> Grid:
    if _MARKUP.match(text[:1000]):
        raise InputError(
            f"{name} is HTML, XML or JSON, not a table. Open it in a spreadsheet, and save it "
            "as xlsx or CSV."
        )
    size = max(1, text.count("\n", 0, _PIECE)) * max(1, len(text) / _PIECE)
    return _grid(_lines(text, name), int(size), name, pasted)


def unwrapped(grid: Grid, name: str) -> Grid:
    """A spreadsheet that expects another separator puts each whole line of a CSV into one cell."""
    first = next(grid.batches, [])
    batches = chain([first], grid.batches)
    filled = [row for row in first if any(row)]
    lines = [row[0] for row in filled if not any(row[1:]) and is_word(row[0])]
    whole = [line for line in lines if any(map(read_number, re.split("[,;\t]", line[:500])))]
    if len(lines) < len(filled) or 2 * len(whole) <= len(filled):
        return replace(grid, batches=batches)
    rows = chain.from_iterable(batches)
    return _grid((";".join(filter(None, row)) for row in rows), grid.size, name, pasted=False)


def _grid(lines: Iterator[str], size: int, name: str, pasted: bool) -> Grid:
    first = list(islice(lines, HEAD_ROWS))
    head = [line for line in first if line.strip() and line[0] != "#"]
    declared = re.fullmatch(r'"?sep=([^"])"?\s*', head[0]) if head else None
    if declared:
        first[first.index(head[0])] = ""
    head = [line for line in head if not _RULE.fullmatch(line.strip())]
    separator = declared[1] if declared else _separator(head, pasted)
    quoted = separator != "\t" or not any(map(_LITERAL_QUOTES.search, head))
    return Grid(_batches(_cut(chain(first, lines), separator, quoted), name), size, separator)


def _lines(text: str, name: str) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(piece, newline="") for piece in _pieces(text, name))


def _pieces(text: str, name: str) -> Iterator[str]:
    """Whole lines, a few at a time: no single call is long enough to freeze other threads."""
    start = 0
    while start < len(text):
        furthest = start + _PIECE + MAX_LINE
        line_end = _LINE_END.search(text, start + _PIECE, furthest)
        if line_end is None and furthest < len(text):
            number = text.count("\n", 0, start + _PIECE) + 1
            raise InputError(
                f"Line {number} of {name} is past the limit of {MAX_LINE:,} characters."
            )
        end = line_end.end() if line_end else len(text)
        yield text[start:end].replace("\0", "").replace("\ufeff", "").replace("\x1a", "")
        start = end


def _cut(lines: Iterable[str], separator: str, quoted: bool = True) -> Iterator[Row]:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    elif separator == GAPS:
        lines = (_GAP.sub(GAPS, line.strip()) for line in lines)
    quote = '"' if quoted else None
    # Without `strict`, one stray quote would swallow the rows below it.
    return csv.reader(
        lines, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )


def _batches(rows: Iterator[Row], name: str) -> Iterator[list[Row]]:
    for first in count(1, BATCH_ROWS):
        batch: list[Row] = []
        try:
            batch += islice(rows, BATCH_ROWS)
        except csv.Error as error:
            raise InputError(
                f"Row {first + len(batch)} of {name} has a quotation mark that does not close at "
                f"the end of its cell, or a cell of over {csv.field_size_limit():,} characters."
            ) from error
        if not batch:
            return
        if first == 1 or len(batch) < BATCH_ROWS:
            batch = [[] if len(r) == 1 and _RULE.fullmatch(r[0].strip()) else r for r in batch]
        yield batch


def _separator(head: Sequence[str], pasted: bool) -> str:
    """The separator that cuts most lines into equally many cells, with numbers among them."""
    longest = max(map(len, head), default=1)
    wanted = min(_SNIFFED_LINES, max(3, _SNIFFED_LETTERS // longest))
    lines = head[len(head) // 3 :][-wanted:]
    if _is_one_column(head, lines, pasted):
        return ONE_COLUMN
    shares = {separator: _number_share(lines, separator) for separator in "\t;|, "}
    if shares[SPACES] > 0.9:
        shares[","] = 0  # decimal commas between spaces
    if head and all(line.rstrip().endswith(";") and '"' not in line for line in head):
        return ";"
    found = (separator for separator, share in shares.items() if share > 0)
    separator = next(found, max(",;\t", key="".join(lines).count))
    return GAPS if separator in ("\t", SPACES) and _is_lined_up(head, separator) else separator


def _is_lined_up(head: Sequence[str], separator: str) -> bool:
    """Whether only gaps cut the data, and the line above it, into equally many cells."""
    cells = [_GAP.split(line.strip()) for line in head[:_SNIFFED_LINES]]
    first = next((place for place, row in enumerate(cells) if any(map(read_number, row[:9]))), 0)
    first = max(first - 1, 0)
    plain = [line.split(separator.strip(" ") or None) for line in head[first:_SNIFFED_LINES]]
    widths = set(map(len, cells[first:]))
    return len(widths) == 1 and widths != {1} and len(set(map(len, plain))) > 1


def _is_one_column(head: Sequence[str], lines: Sequence[str], pasted: bool) -> bool:
    numbers = [line for line in lines if read_number(line) and not re.search(r"\d \d", line)]
    units = {number.unit for number in map(read_number, numbers) if number}
    if 2 * len(numbers) <= len(lines) or len(units - {""}) > 1:
        return False
    # Under a single name, 1,5 is one number; under two names it is two.
    if names := [line for line in head[: head.index(numbers[0])] if is_word(line)]:
        return not re.search("[,;\t|]", names[-1])
    endings = [line.strip().partition(",")[2] for line in numbers]
    if 2 * sum(map(bool, endings)) < len(numbers):
        return True
    if len(numbers) < len(lines) or not all(re.fullmatch(r"\d*", end) for end in endings):
        return False
    # Spreadsheets paste two columns with a tab, and no whole number is written as 05.
    return pasted or any(re.match(r"0\d|$", end) for end in endings)


def _number_share(lines: Sequence[str], separator: str) -> float:
    """The share of numbers among the cells, or 0 if the rows are not mostly of one width."""
    rows: list[list[str]] = []
    for line in lines:
        with suppress(csv.Error):
            rows += _cut([line], separator)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if 2 * widths.total() <= len(rows):
        return 0
    cells = [cell for row in rows if len(row) == widths.most_common(1)[0][0] for cell in row[:50]]
    return sum(bool(read_number(cell)) or is_qualified(cell) for cell in cells) / len(cells)
