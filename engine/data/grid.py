"""A file's rows of cells, before anything is known of their meaning."""

from collections.abc import Iterator
from dataclasses import dataclass

HEAD_ROWS = 400
BATCH_ROWS = 256
SPACES = " "

Row = list[str]
Numbered = tuple[int, Row]  # with its number in the file


@dataclass(frozen=True)
class Grid:
    """A file's rows, empty ones included, BATCH_ROWS at a time, and roughly how many there are."""

    batches: Iterator[list[Row]]
    size: int
    separator: str


def cell_at(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""
