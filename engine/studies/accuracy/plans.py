"""Reading what the user typed into a plan, within the stated limits."""

import math
import re
from fractions import Fraction
from statistics import NormalDist

import numpy as np

from engine.arrays import Ints
from engine.errors import InputError
from engine.symbolic.spec import shortened

LARGEST_N = 100_000_000
MOST_ITERATIONS = 10_000
MOST_SAMPLES = 100_000
MOST_SEED = 2**32 - 1
# Values drawn in one whole sweep.
MOST_DRAWS = 10**10
GAUSSIAN_NAMES = ("weights", "means", "standard deviations")

_DECIMAL = r"(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:[eE][-+]?0?[0-9]{1,2})?"
_NUMBER = re.compile(rf"([-+]?{_DECIMAL})(?:\s*/\s*({_DECIMAL}))?")
_GROUPED = re.compile(r"[0-9]{1,3}(?:[,_' ][0-9]{3})+")


class PlanError(InputError):
    """`field` is the attribute of Plan at fault; for the truth, `index` says which entry."""

    def __init__(self, message: str, field: str, index: int | None = None) -> None:
        super().__init__(message)
        self.field, self.index = field, index


def _fraction(text: str) -> Fraction | None:
    match = _NUMBER.fullmatch(text.strip().replace("−", "-"))
    below = Fraction(match[2] or 1) if match else 0
    return Fraction(match[1]) / below if match and below else None


def read_number(text: str, what: str, field: str, index: int | None = None) -> Fraction:
    """A decimal or a fraction, exactly."""
    if not text.strip():
        raise PlanError(f"{what} is empty. Type a number such as 0.25 or 1/4.", field, index)
    if (number := _fraction(text)) is None:
        message = f"{what} must be a number such as 0.25 or 1/4, not “{shortened(text)}”."
        raise PlanError(message, field, index)
    return number


def read_whole(text: str, what: str, field: str, least: int = 1, most: int = LARGEST_N) -> int:
    """Thousands may be grouped, and 1e6 is whole too."""
    text = text.strip()
    number = _fraction(re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text)
    if number is None or number.denominator != 1 or not least <= number <= most:
        found = f", not “{shortened(text)}”" if text else ", but it is empty"
        raise PlanError(f"{what} must be a whole number from {least:,} to {most:,}{found}.", field)
    return int(number)


def read_range(first: str, last: str) -> tuple[int, int]:
    low, high = read_whole(first, "The first n", "first"), read_whole(last, "The last n", "last")
    if low > high:
        raise PlanError(f"The range of n is reversed: {low:,} is larger than {high:,}.", "last")
    return low, high


def read_margin(text: str) -> float:
    margin = read_number(text.strip().removeprefix("±"), "The margin", "margin")
    if margin <= 0:
        raise PlanError("The margin must be larger than 0.", "margin")
    return float(margin)


def check_draws(values: int) -> None:
    if values > MOST_DRAWS:
        message = f"This sweep would draw more than the limit of {MOST_DRAWS:,} values."
        raise PlanError(f"{message} Ask for fewer samples or smaller sizes.", "samples")


def sizes(first: int, last: int, logarithmic: bool, most: int) -> Ints:
    """At most `most` whole numbers that span the range; every one, if there are so few."""
    if last - first < most:
        return np.arange(first, last + 1)
    spaced = (np.geomspace if logarithmic else np.linspace)(first, last, most)
    return np.unique(np.rint(spaced).astype(np.int64))


def range_around(n: float, least: int = 5, most: int = LARGEST_N) -> tuple[int, int]:
    """Two decades between round numbers, about `n` where the limits allow."""
    first = int(float(f"{min(max(n / 10, least), most / 100):.0e}"))
    return first, min(100 * first, most)


def gaussian_fields(k: int) -> tuple[str, ...]:
    """What the entries of a Gaussian mixture's truth are called."""
    return ("Spread", "Weights", *(f"Mean {index + 1}" for index in range(k)))


def round_up(n: float) -> int:
    """To two significant digits."""
    unit = 10 ** max(len(str(int(n))) - 2, 0)
    return math.ceil(n / unit) * unit


def normal_quantile(level: float) -> float:
    """How many standard deviations, either way, hold the share `level` of a normal distribution."""
    return NormalDist().inv_cdf((1 + level) / 2)


BAND = normal_quantile(0.95)
