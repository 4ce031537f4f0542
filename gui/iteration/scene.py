"""All that the Iteration tab shows, as plain data."""

import math
from dataclasses import dataclass, replace

from engine.errors import InputError, require
from engine.plots.scales import Span
from engine.studies.iteration.algorithm import Algorithm
from engine.studies.iteration.landscape import window
from engine.studies.iteration.run import RecordedRun, check_run
from gui.theme import series_colour

MOST_PINS = 5
RUN_COLOUR = series_colour(0)
BOUND_COLOUR = series_colour(1)
# Beyond these a linear axis squeezes the early steps, or the shortest run, into a few pixels.
MOST_LINEAR_STEPS = 10_000
MOST_LINEAR_RATIO = 10


@dataclass(frozen=True, eq=False)
class Pin:
    """`number` is its name and its colour, whichever other pins come and go."""

    number: int
    run: RecordedRun

    @property
    def name(self) -> str:
        return f"Pin {self.number}"

    @property
    def colour(self) -> str:
        return series_colour((2, 4, 7, 3, 6)[(self.number - 1) % MOST_PINS])


@dataclass(frozen=True, eq=False)
class RunScene:
    """A run shown at `step`, after that step's E-step if `expected`.

    The landscapes cover `spans` of the one or two parameters in `axes`. `log_steps` is None until
    the user chooses.
    """

    run: RecordedRun
    axes: tuple[int, ...]
    spans: tuple[Span, ...] = ()
    pins: tuple[Pin, ...] = ()
    step: int = 0
    expected: bool = False
    log_steps: bool | None = None
    all_digits: bool = False
    speed: int = 3

    @property
    def runs(self) -> list[RecordedRun]:
        return [self.run, *(pin.run for pin in self.pins)]

    @property
    def other_pins(self) -> list[Pin]:
        return [pin for pin in self.pins if pin.run.settings != self.run.settings]

    @property
    def name(self) -> str:
        """The run needs one only beside others."""
        return "This run" if self.other_pins else ""

    @property
    def run_names(self) -> set[str]:
        return {self.name, *(pin.name for pin in self.pins)}

    @property
    def plain_twin(self) -> RecordedRun | None:
        """Plain EM from the run's own start, if that is on show."""
        plain = replace(self.run.settings, accelerate=False)
        return next((run for run in self.runs if run.settings == plain), None)

    @property
    def bound_step(self) -> int:
        """Where the lower bound in play was built."""
        sound = math.isfinite(self.run.log_likelihoods[self.step])
        return self.step if self.expected and sound else max(self.step - 1, 0)

    @property
    def longest(self) -> int:
        """The most map evaluations of any run."""
        return max(int(run.evaluations[-1]) for run in self.runs)

    @property
    def logarithmic(self) -> bool:
        if self.log_steps is None:
            shortest = max(min(int(run.evaluations[-1]) for run in self.runs), 10)
            return self.longest > min(MOST_LINEAR_STEPS, MOST_LINEAR_RATIO * shortest)
        return self.log_steps

    @property
    def can_pin(self) -> bool:
        return bool(self.run.stop) and len(self.other_pins) == len(self.pins) < MOST_PINS

    def pinned(self) -> "RunScene":
        if not self.can_pin:
            return self
        number = min(set(range(1, MOST_PINS + 1)) - {pin.number for pin in self.pins})
        return replace(self, pins=(*self.pins, Pin(number, self.run)))

    def framed(self, algorithm: Algorithm, afresh: bool = False) -> "RunScene":
        """With spans that hold the run. They stay put while they do, as under a dragged start."""
        points = self.run.points
        held = not afresh and all(
            low <= points[:, index].min() and points[:, index].max() <= high
            for index, (low, high) in zip(self.axes, self.spans, strict=True)
        )
        spans = self.spans if held else tuple(window(algorithm, self.runs, i) for i in self.axes)
        return replace(self, spans=spans)

    def validate(self) -> None:
        size = self.run.points.shape[1]
        require(
            0 < len(set(self.axes)) == len(self.axes) == len(self.spans) <= 2,
            "the Iteration tab's axes do not match",
        )
        require(all(0 <= index < size for index in self.axes), "an axis is no parameter")
        require(all(0 < high - low < math.inf for low, high in self.spans), "an axis has no range")
        require(0 <= self.step <= self.run.steps, "the step shown is not in the run")
        require(len(self.pins) <= MOST_PINS, "too many runs are pinned")

    def check(self, algorithm: Algorithm) -> None:
        """Refuse a stored scene that is not one of this algorithm."""
        for run in self.runs:
            check_run(algorithm, run)
        if len(self.axes) != len(algorithm.axes):
            raise InputError("This view belongs to another problem.")


@dataclass(frozen=True, eq=False)
class RunScenes:
    """What a project stores: the scene of the typed model, and that of the fitted table."""

    model: RunScene | None = None
    table: RunScene | None = None
