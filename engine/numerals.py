"""Numbers as text: how they are written for people, and how typed ones are read.

`plain` writes ASCII that can be typed back. The other writers are for display, with a true minus
sign. The cells of a table file follow their file's own conventions, and are read in `engine.data`.
"""

import math
import re
from fractions import Fraction
from typing import Self

from engine.errors import InputError

ABSENT = "–"
DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
LONGEST = 700
LARGEST_EXPONENT = 300

_NUMBER = re.compile(rf"([-+]?)\s*({DECIMAL})(?:\s*/\s*({DECIMAL}))?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:[,_'\s][0-9]{3})+")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Estimate(str):
    """A table's cell that knows its number, and the ends of its interval if it has one."""

    value: float
    low: float | None
    high: float | None

    def __new__(
        cls, text: str, value: float, low: float | None = None, high: float | None = None
    ) -> Self:
        made = super().__new__(cls, text)
        made.value, made.low, made.high = value, low, high
        return made


def plain(value: float | Fraction, digits: int = 6) -> str:
    """-1.5e-07, for terminals and input fields. A Fraction is written exactly: 0.25, or 1/3."""
    if not isinstance(value, Fraction):
        return f"{value:z.{digits}g}"
    decimal = repr(float(value)).removesuffix(".0")
    return decimal if Fraction(decimal) == value else str(value)


def significant(value: float | None, digits: int = 6, absent: str = ABSENT) -> str:
    """−0.125, 12,346 or 1.5×10⁻⁷: so many significant digits, but no whole digit is dropped."""
    if value is None or not math.isfinite(value):
        return fixed(value, absent=absent)
    mantissa, _, exponent = plain(float(value), digits).partition("e")
    if not exponent:
        return fixed(value, len(mantissa.partition(".")[2]))
    if 0 < int(exponent) < 12:
        return fixed(value)
    return re.sub(r"^(−?)1×", r"\1", f"{mantissa.replace('-', '−')}×{power(10, int(exponent))}")


def fixed(value: float | None, places: int = 0, absent: str = ABSENT) -> str:
    """With so many decimal places. Thousands are grouped from 10,000 on."""
    if value is None or math.isnan(value):
        return absent
    grouping = "," if abs(round(float(value), places)) >= 10_000 else ""
    return f"{value:z{grouping}.{places}f}".replace("-", "−").replace("inf", "∞")


def to_scale(value: float | None, scale: float, digits: int = 3) -> str:
    """Rounded at `scale`'s last significant digit, so that a column or an interval lines up."""
    if value is None or not (math.isfinite(value) and 0 < scale < math.inf):
        return significant(value)
    place = math.floor(math.log10(scale)) - digits + 1
    if -7 <= place <= 4 and abs(value) < 1e15:
        return fixed(value, max(-place, 0))
    size = math.floor(math.log10(abs(value))) if value else place
    return significant(value, min(max(size - place, 0), 15) + 1)


def percent(share: float | None, places: int = 1) -> str:
    """A share that is not exactly 0 or 1 is never shown as 0% or 100%."""
    if share is None or math.isnan(share):
        return ABSENT
    least = 10.0**-places
    if 0 < 100 * share < least / 2:
        return f"<{fixed(least, places)}%"
    if 0 < round(100 - 100 * share, 10) <= least / 2:
        return f">{fixed(100 - least, places)}%"
    return f"{fixed(100 * share, places)}%"


def p_value(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else fixed(p, 3)


def power(base: int, exponent: int) -> str:
    """2⁻²⁴."""
    return f"{base}{str(exponent).translate(_SUPERSCRIPTS)}"


def latex(value: float, digits: int = 7) -> str:
    mantissa, _, exponent = plain(float(value), digits).replace("inf", r"\infty").partition("e")
    return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa


def counted(count: float, one: str, many: str = "") -> str:
    """1 row, 1,200 rows. `many` is for a plural that takes more than an s."""
    return f"{count:,.15g} {one if count == 1 else many or one + 's'}"


def shortened(text: str, longest: int = 60) -> str:
    """`text` as a message can quote it: on one line, and cut if long."""
    line = "".join(letter if letter.isprintable() else " " for letter in text[: longest + 1])
    return line if len(line) <= longest else f"{line[:longest]}…"


def exact(decimal: str) -> Fraction | None:
    """The value of a match of DECIMAL, or None if it is too long or beyond the range of floats."""
    # Checked first, since a power of ten with a billion digits would take minutes.
    if len(decimal) > LONGEST or abs(int(decimal.lower().partition("e")[2] or 0)) > 2 * LONGEST:
        return None
    return _within_range(Fraction(decimal))


def read_number(text: str, what: str) -> Fraction:
    """A decimal, or a ratio of two, exactly. `what` begins the error's sentence: "The margin"."""
    if not text.strip():
        raise InputError(f"{what} is empty. Type a number such as 0.25 or 1/4.")
    quoted = f"“{shortened(text)}”"
    if not (match := _NUMBER.fullmatch(text.strip().replace("−", "-").replace("–", "-"))):
        hint = " Write decimals with a point." if re.search("[0-9],[0-9]", text) else ""
        raise InputError(f"{what} must be a number such as 0.25 or 1/4, not {quoted}.{hint}")
    above, below = exact(match[2]), exact(match[3] or "1")
    if below == 0:
        raise InputError(f"{what} divides by zero.")
    if above is None or below is None or (value := _within_range(above / below)) is None:
        raise InputError(f"{what} is too large, too small or too long: {quoted}.")
    return -value if match[1] == "-" else value


def read_whole(text: str, what: str, least: int, most: int) -> int:
    """Thousands may be grouped, and 1e6 is whole too."""
    text = text.strip()
    try:
        value = read_number(re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) else text, what)
    except InputError:
        value = None
    if value is None or value.denominator != 1 or not least <= value <= most:
        found = f", not “{shortened(text)}”" if text else ", but it is empty"
        raise InputError(f"{what} must be a whole number from {least:,} to {most:,}{found}.")
    return int(value)


def _within_range(value: Fraction) -> Fraction | None:
    largest = 10**LARGEST_EXPONENT
    return value if value == 0 or Fraction(1, largest) <= value <= largest else None
