"""Writing numbers, and reading typed ones."""

import math
from fractions import Fraction

import numpy as np
import pytest

from engine import numerals
from engine.errors import InputError
from engine.numerals import percent, plain, read_number, read_whole, significant, to_scale


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (significant(-0.125), "−0.125"),
        (significant(-0.0), "0"),
        (significant(12345.678, 3), "12,346"),
        (significant(99.96, 2), "100"),
        (significant(1.5e-7), "1.5×10⁻⁷"),
        (significant(-1e20), "−10²⁰"),
        (significant(-math.inf), "−∞"),
        (significant(math.nan, absent=""), ""),
        (to_scale(3.14159, 10), "3.1"),
        (to_scale(1.23456e-9, 1e-9), "1.23×10⁻⁹"),
        (percent(0.1234), "12.3%"),
        (percent(1e-5), "<0.1%"),
        (percent(0.9999), ">99.9%"),
        (percent(1 - 1e-16), "100.0%"),
        (numerals.p_value(0.0002), "< 0.001"),
        (numerals.latex(-2.5e-9), r"-2.5 \times 10^{-9}"),
        (numerals.counted(1200, "row"), "1,200 rows"),
        (plain(Fraction(1, 4)), "0.25"),
        (plain(Fraction(1, 3)), "1/3"),
    ],
)
def test_writing(written, expected):
    assert written == expected


def test_what_is_written_plainly_reads_back():
    random = np.random.default_rng(0)
    for value in random.normal(size=200) * 10.0 ** random.integers(-200, 200, 200):
        assert float(read_number(plain(value, 17), "It")) == value
    for above, below in random.integers(1, 10**6, (200, 2)).tolist():
        assert read_number(plain(Fraction(-above, below)), "It") == Fraction(-above, below)


def test_reading():
    assert read_number(" −0.5 / 2 ", "It") == Fraction(-1, 4)
    assert [read_whole(text, "n", 1, 10**7) for text in ("1,000", "1 000", "1e3")] == [1000] * 3
    for text in ("0,001", "1.5", "0", ""):
        with pytest.raises(InputError, match="n must be a whole number from 1 to 10"):
            read_whole(text, "n", 1, 10)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 2", "must be a number"),
        ("nan", "must be a number"),
        ("0,5", "with a point"),
        (" ", "is empty"),
        ("1/0", "divides by zero"),
        ("1e999999999", "too large"),
        ("1e200/1e-200", "too large"),
        ("1" * 5000, "too long"),
    ],
)
def test_refusals_name_the_field_and_the_cause(text, cause):
    with pytest.raises(InputError, match=f"^The margin .*{cause}"):
        read_number(text, "The margin")
