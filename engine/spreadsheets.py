"""Keeping text from being run by the spreadsheet that opens it."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TextIO

CELLS_BETWEEN_PAUSES = 1_000
_SIGNED_NUMBER = re.compile(r"[+-](\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")


def inert(cell: str) -> str:
    """`cell`, behind an apostrophe if a spreadsheet would take it for a formula."""
    text = cell.strip()
    looks_like_formula = len(text) > 1 and text[0] in "=+-@" and not _SIGNED_NUMBER.fullmatch(text)
    return f"'{cell}" if looks_like_formula else cell


def write_rows(
    stream: TextIO,
    headers: Sequence[str],
    cell: Callable[[int, int], str],
    rows: Iterable[int],
    separator: str,
) -> Iterator[None]:
    """Write the headers, then `cell(row, column)` for each of the rows, all inert."""
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
    writer.writerow(map(inert, headers))
    columns, batch = range(len(headers)), 1 + CELLS_BETWEEN_PAUSES // max(len(headers), 1)
    for done, row in enumerate(rows, 1):
        writer.writerow([inert(cell(row, column)) for column in columns])
        if done % batch == 0:
            yield None
