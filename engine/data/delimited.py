"""Text cut into rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, count, islice

from engine.data.cells import is_word, read_number
from engine.data.layout import BATCH_ROWS, HEAD_ROWS, Grid, Row
from engine.errors import InputError

SPACES = " "
ONE_COLUMN = "\0"

_PIECE = 2**18
_LINE_END = re.compile(r"\r\n|\n|\r")
_SNIFFED_LINES = 60
_SNIFFED_LETTERS = 200_000


def text_grid(text: str, name: str) -> Grid:
    head = [line for line in islice(_lines(text), HEAD_ROWS) if line.strip() and line[0] != "#"]
    declared = re.fullmatch(r'"?sep=(.)"?\s*', head[0]) if head else None
    separator = declared[1] if declared and declared[1] != '"' else _separator(head)
    size = max(1, text.count("\n", 0, _PIECE)) * max(1, len(text) / _PIECE)
    return Grid(_batches(text, separator, name), int(size), separator)


def _lines(text: str) -> Iterator[str]:
    return chain.from_iterable(io.StringIO(piece, newline="") for piece in _pieces(text))


def _pieces(text: str) -> Iterator[str]:
    """Whole lines, a few at a time: no single call is long enough to freeze other threads."""
    start = 0
    while start < len(text):
        line_end = _LINE_END.search(text, start + _PIECE)
        end = line_end.end() if line_end else len(text)
        yield text[start:end].replace("\0", "").replace("\ufeff", "").replace("\x1a", "")
        start = end


def _cut(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    # Without `strict`, one stray quote would swallow the rows below it.
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _batches(text: str, separator: str, name: str) -> Iterator[list[Row]]:
    rows = _cut(_lines(text), separator)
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
        yield batch


def _separator(head: Sequence[str]) -> str:
    """The separator that cuts most lines into equally many cells, with numbers among them."""
    longest = max(map(len, head), default=1)
    wanted = min(_SNIFFED_LINES, max(3, _SNIFFED_LETTERS // longest))
    lines = head[len(head) // 3 :][-wanted:]
    if _is_one_column(head, lines):
        return ONE_COLUMN
    shares = {separator: _number_share(lines, separator) for separator in "\t;|, "}
    if shares[SPACES] > 0.9:
        shares[","] = 0  # decimal commas between spaces
    found = (separator for separator, share in shares.items() if share > 0)
    return next(found, max(",;\t", key="".join(lines).count))


def _is_one_column(head: Sequence[str], lines: Sequence[str]) -> bool:
    numbers = [line for line in lines if read_number(line) and not re.search(r"\d \d", line)]
    units = {number.unit for number in map(read_number, numbers) if number}
    if 2 * len(numbers) <= len(lines) or len(units - {""}) > 1:
        return False
    # Under a single name, 1,5 is one number; under two names, or none, it is two.
    if names := [line for line in head[: head.index(numbers[0])] if is_word(line)]:
        return not re.search("[,;\t|]", names[-1])
    return 2 * sum("," in line for line in numbers) < len(numbers)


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
    return sum(read_number(cell) is not None for cell in cells) / len(cells)
