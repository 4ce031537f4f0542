"""What the study asks of a subject's EM algorithm, and how a run of it is set up."""

import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, Protocol

import numpy as np

from engine.arrays import Floats
from engine.em.driver import ClassifiedProblem, Trace, run_em
from engine.em.loop import TOLERANCE
from engine.em.problem import Numbers
from engine.numerals import significant

Precision = Literal["float64", "float32", "high", "exact"]
Origin = Literal["own", "near", "random", "kmeans", "kmedoids"]
Surfaces = Callable[[Floats], tuple[Floats, Floats]]

LOG_POSTERIOR = "Log posterior"
MOST_SIBLINGS = 8
HIGH_BITS = 200
# An estimated error can be a few times too small, and bits measured near it would be wrong.
SPARE_BITS = 3
WORD_BITS: dict[Precision, int] = {
    "float64": 53,
    "float32": 24,
    "high": HIGH_BITS,
    "exact": HIGH_BITS,
}


@dataclass(frozen=True)
class RunSettings:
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
    """Where a run is heading, right to `bits` binary places of the algorithm's units."""

    point: Numbers
    bits: float


class Stepper(ClassifiedProblem, Protocol):
    def e_step(self, points: Numbers) -> Numbers:
        """The expected counts at each row of `points`."""


class Algorithm:
    """A subject's EM algorithm, as the study sees it. It never changes, so threads may share it.

    The landscape's methods take and give float64, with one point a row.
    """

    # What EM climbs.
    objective = "Log-likelihood"
    parameters: Sequence[str]
    statistics: tuple[str, ...]
    # The parameters worth choosing among, and the one or two to map at first.
    offered: Sequence[int]
    axes: tuple[int, ...]
    low: Floats
    high: Floats
    # What each parameter's error is counted in.
    units: Floats
    # A natural size for each parameter's changes.
    scales: Floats
    origins: tuple[Origin, ...] = ("own",)
    precisions: tuple[Precision, ...] = ("float64",)
    defaults = RunSettings()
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

    def start(self, settings: RunSettings) -> Numbers:
        """In the settings' kind of number; refused if it is not valid."""
        raise NotImplementedError

    def tracing(self, settings: RunSettings, most_steps: int) -> Iterator[Trace]:
        """Snapshots of the run; `most_steps` limits one that is to converge."""
        goal = settings.steps, settings.accelerate, settings.tolerance, most_steps
        return run_em(self.stepper(settings.precision), self.start(settings), *goal)

    def exact_start(self, settings: RunSettings) -> dict[int, Fraction]:
        """Those values of the start that were typed or chosen, rather than computed."""
        return settings.moved

    def value_text(self, index: int, value: float, digits: int = 6) -> str:
        """The digits that only state a large offset do not count."""
        offset = abs(value) / self.scales[index]
        return significant(value, min(digits + max(int(math.log10(offset or 1)) - 1, 0), 16))

    def fractions(self, settings: RunSettings) -> list[tuple[Fraction, ...]]:
        """Exact parameters and expected counts of the first steps, as long as they are short."""
        return []

    def sharpened(self, limit: Limit, precision: Precision) -> Generator[None, None, Limit]:
        """The limit to more bits than a run in `precision` can reach, where that can be had."""
        yield from ()
        return limit

    def landmark(self, point: Floats) -> Floats | None:
        """A known maximum to measure from while a run's own limit is unknown."""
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

    def surfaces(self, current: Floats) -> Surfaces:
        """The log-likelihood, and EM's bound that touches it at `current`; NaN where invalid."""
        raise NotImplementedError

    def heights(self, near: Floats) -> Callable[[Floats], Floats]:
        """The log-likelihood alone, for points around `near`."""
        surfaces = self.surfaces(near)
        return lambda points: surfaces(points)[0]

    def siblings(self, index: int) -> tuple[str, dict[int, str]]:
        """The parameters that can share an axis with this one: its label, and their own."""
        raise NotImplementedError

    def colour(self, index: int) -> str | None:
        """The colour that the user knows this parameter's group by."""
        return None


def around(members: Sequence[int], index: int) -> Sequence[int]:
    """As many of `members` as a plot can tell apart, `index` among them."""
    first = members.index(index) // MOST_SIBLINGS * MOST_SIBLINGS
    return members[first : first + MOST_SIBLINGS]


def pointed_at(value: float, span: tuple[float, float]) -> Fraction:
    """A start chosen with the mouse, without more digits than a pixel of `span` is worth."""
    unit = Fraction(10) ** math.floor(math.log10((span[1] - span[0]) / 100))
    return round(Fraction(value) / unit) * unit
