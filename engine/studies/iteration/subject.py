"""What the study asks of a problem, and how a run on it is set up."""

import math
import re
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, Protocol

import numpy as np

from engine.arrays import Floats
from engine.em.driver import TOLERANCE, Numbers, Problem
from engine.errors import InputError

Precision = Literal["float64", "float32", "high", "exact"]
Origin = Literal["own", "near", "random", "kmeans", "kmedoids"]
Relief = Callable[[Floats], tuple[Floats, Floats]]

MOST_IN_FAMILY = 8
HIGH_BITS = 200
WORD_BITS: dict[Precision, int] = {
    "float64": 53,
    "float32": 24,
    "high": HIGH_BITS,
    "exact": HIGH_BITS,
}
# The exponent is short, so that a typed number cannot ask for a power with a billion digits.
_NUMBER = re.compile(r"[+-]?(\d+/\d+|(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?)")
LONGEST_NUMBER = 100


@dataclass(frozen=True)
class Settings:
    """The start is that of `origin`, with the parameters in `moved` set to other values.

    A run takes exactly `steps` steps if given, else it stops at the `tolerance`.
    """

    origin: Origin = "own"
    seed: int = 0
    moved: dict[int, Fraction] = field(default_factory=dict)
    accelerate: bool = False
    precision: Precision = "float64"
    tolerance: float = TOLERANCE
    steps: int | None = None


@dataclass(frozen=True)
class Limit:
    """Where a run is heading, in working units, right to `bits` binary places."""

    point: Numbers
    bits: float


class Stepper(Problem, Protocol):
    def e_step(self, points: Numbers) -> Numbers:
        """The expected counts at each row of `points`."""


class Subject:
    """A problem as the study sees it. It never changes, so threads may share it.

    EM runs in working units, which `shown` turns into the user's. The landscape's methods take
    and give float64 in the user's units, with one point a row.
    """

    parameters: Sequence[str]
    statistics: tuple[str, ...]
    # The parameters worth choosing among, and the one or two to map at first.
    offered: Sequence[int]
    axes: tuple[int, ...]
    low: Floats
    high: Floats
    # The size of each parameter's working unit.
    units: Floats
    origins: tuple[Origin, ...] = ("own",)
    precisions: tuple[Precision, ...] = ("float64",)
    defaults = Settings()
    # The most steps that can be asked for, and the most map evaluations worth waiting for unasked.
    step_limit: int
    patience: int
    # Rough seconds for one point of the landscape.
    cost: float
    # How many rows the landscape rests on, if not on all.
    sampled_rows: int | None = None
    best_log_likelihood: float | None = None

    def stepper(self, precision: Precision) -> Stepper:
        raise NotImplementedError

    def start(self, settings: Settings) -> Numbers:
        """In working units and the settings' kind of number; refused if it is not valid."""
        raise NotImplementedError

    def exact_start(self, settings: Settings) -> dict[int, Fraction]:
        """Those values of the start that were typed or chosen, rather than computed."""
        return settings.moved

    def shown(self, points: Floats) -> Floats:
        return points

    def fractions(self, settings: Settings) -> list[tuple[Fraction, ...]]:
        """Exact parameters and expected counts of the first steps, as long as they are short."""
        return []

    def sharpened(self, limit: Limit, precision: Precision) -> Generator[None, None, Limit]:
        """The limit to more bits than a run in `precision` can reach, where that can be had."""
        yield from ()
        return limit

    def landmark(self, point: Floats) -> Floats | None:
        """A known maximum to measure from while a run's own limit is unknown; in working units."""
        return None

    def reach(self, point: Floats) -> Floats:
        """For each parameter, how far around `point` a picture should extend at least."""
        raise NotImplementedError

    def varied(self, point: Floats, values: Mapping[int, Any]) -> Floats:
        """Copies of `point`, with some parameters running through arrays of values."""
        points = np.tile(point, (np.broadcast(*values.values()).size, 1))
        for index, column in values.items():
            points[:, index] = column
        return points

    def relief(self, current: Floats) -> Relief:
        """The log-likelihood, and EM's bound that touches it at `current`; NaN where invalid."""
        raise NotImplementedError

    def family(self, index: int) -> tuple[str, dict[int, str]]:
        """The parameters that can share an axis with this one: its label, and their own."""
        raise NotImplementedError


def around(members: Sequence[int], index: int) -> Sequence[int]:
    """As many of `members` as a plot can tell apart, `index` among them."""
    first = members.index(index) // MOST_IN_FAMILY * MOST_IN_FAMILY
    return members[first : first + MOST_IN_FAMILY]


def read_number(text: str, name: str) -> Fraction:
    """A typed start, exactly."""
    plain = text.replace(" ", "").replace("−", "-").lower()
    if len(plain) > LONGEST_NUMBER or not _NUMBER.fullmatch(plain):
        raise InputError(f"The start of {name} must be a number such as 0.25 or 1/4.")
    try:
        return Fraction(plain)
    except ZeroDivisionError:
        raise InputError(f"The start of {name} divides by zero.") from None


def number_text(value: Fraction | float) -> str:
    """A start as it would be typed: a short decimal where that is exact, or else a fraction."""
    if not isinstance(value, Fraction):
        return f"{value:.6g}"
    decimal = repr(float(value)).removesuffix(".0")
    return decimal if Fraction(decimal) == value else str(value)


def pointed_at(value: float, span: tuple[float, float]) -> Fraction:
    """A start chosen with the mouse, without more digits than a pixel of `span` is worth."""
    unit = Fraction(10) ** math.floor(math.log10((span[1] - span[0]) / 100))
    return round(Fraction(value) / unit) * unit
