"""Reading what the user typed into a plan, within the stated limits."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from engine.arrays import Ints
from engine.errors import InputError
from engine.numerals import read_number, read_whole
from engine.studies.accuracy.records import LARGEST_N


class PlanError(InputError):
    """`field` is the attribute of Plan at fault; for the truth, `index` says which entry."""

    def __init__(self, message: str, field: str, index: int | None = None) -> None:
        super().__init__(message)
        self.field, self.index = field, index


@contextmanager
def reading(field: str, index: int | None = None) -> Iterator[None]:
    """Bad input inside the block is laid to this field of the plan."""
    try:
        yield
    except InputError as error:
        raise PlanError(str(error), field, index) from None


def read_range(first: str, last: str) -> tuple[int, int]:
    with reading("first"):
        low = read_whole(first, "The first n", 1, LARGEST_N)
    with reading("last"):
        high = read_whole(last, "The last n", 1, LARGEST_N)
    if low > high:
        raise PlanError(f"The range of n is reversed: {low:,} is larger than {high:,}.", "last")
    return low, high


def read_margin(text: str) -> float:
    with reading("margin"):
        margin = read_number(text.strip().removeprefix("±"), "The margin")
    if margin <= 0:
        raise PlanError("The margin must be larger than 0.", "margin")
    return float(margin)


def sizes(first: int, last: int, logarithmic: bool, most: int) -> Ints:
    """At most `most` whole numbers that span the range; every one, if there are so few."""
    if last - first < most:
        return np.arange(first, last + 1)
    spaced = (np.geomspace if logarithmic else np.linspace)(first, last, most)
    return np.unique(np.rint(spaced).astype(np.int64))


def round_up(n: float, digits: int = 3) -> int:
    """To so many significant digits."""
    unit = 10 ** max(len(str(int(n))) - digits, 0)
    return math.ceil(n / unit) * unit
