"""Typed numbers, tables, paragraphs and progress in the terminal."""

import argparse
import textwrap
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from engine.cli import report_progress
from engine.errors import InputError
from engine.numerals import read_whole

T = TypeVar("T")
PROGRESS_SECONDS = 2.0


def whole_number(least: int, most: int) -> Callable[[str], int]:
    """The type of an option."""

    def read(text: str) -> int:
        try:
            return read_whole(text, "this", least, most)
        except InputError as error:
            raise argparse.ArgumentTypeError(str(error).removesuffix(".")) from None

    return read


def aligned(*rows: Sequence[str]) -> str:
    """The first column flush left, and the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip()
        for first, *others in rows
    )


def paragraph(text: str) -> str:
    return textwrap.fill(text, 88, break_on_hyphens=False)


def watched(snapshots: Iterable[T], words: Callable[[T], str]) -> T:
    """The last snapshot. Long work reports its progress now and then."""
    reported, said = time.monotonic(), ""
    for snapshot in snapshots:
        if time.monotonic() - reported > PROGRESS_SECONDS and (text := words(snapshot)) != said:
            reported, said = time.monotonic(), text
            report_progress(text)
    return snapshot
