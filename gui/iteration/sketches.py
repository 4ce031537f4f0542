"""The tab's five pictures, as functions of the scene."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.arrays import Floats, Ints
from engine.plots.charts import FAINT, Axis, Drawn, chart, curve, dots
from engine.plots.scales import LOG_WITH_ZERO, WHOLE, Span, extent
from engine.plots.sketch import Line, Marks, Sketch, broken
from engine.studies.iteration.algorithm import WORD_BITS, Algorithm
from engine.studies.iteration.guide import Guide
from engine.studies.iteration.landscape import Curve, Section, thinned
from engine.studies.iteration.run import RecordedRun
from gui.iteration.scene import BOUND_COLOUR, RUN_COLOUR, RunScene
from gui.theme import series_colour

MOST_DOTTED_STEPS = 50
CONTOUR_GREY = "#939dab"


def bound(algorithm: Algorithm, scene: RunScene, section: Section) -> Sketch:
    """The section may be of an earlier run or step than the scene's."""
    x, single = section.x, len(scene.axes) == 1
    shapes: list[Drawn] = [
        curve(x, earlier, BOUND_COLOUR, width=1.0, opacity=FAINT) for earlier in section.earlier
    ]
    shapes.append(curve(x, section.log_likelihood, "ink", algorithm.objective, 2.8))
    if scene.expected or scene.step:
        legend = f"Bound at step {section.step:,}"
        shapes.append(curve(x, section.bound, BOUND_COLOUR, legend, 1.8))
    shapes.append(Marks(section.visited, "disc", RUN_COLOUR, 6))
    if scene.step and not scene.expected:
        climb = np.array([section.touches, section.climbed, section.reached])
        shapes += [
            Line(climb, RUN_COLOUR, 1.3, dashed=True),
            dots(*section.touches, RUN_COLOUR),
            dots(*section.climbed, BOUND_COLOUR, size=8),
            dots(*section.reached, RUN_COLOUR, size=11),
        ]
    else:
        shapes.append(dots(*section.touches, RUN_COLOUR, size=11))
    across = Axis(algorithm.parameters[0], scene.spans[0])
    if not single:
        valid = x[np.isfinite(section.log_likelihood)]
        across = Axis("Distance along the step", extent(valid, share=0.02))
    label = algorithm.objective + " (estimated)" * bool(algorithm.sampled_rows)
    return chart(across, Axis(label, _heights(section, scene)), *shapes)


def _heights(section: Section, scene: RunScene) -> Span:
    """The top of the likelihood, and enough below it to show the climb but not the cliffs."""
    heights = section.log_likelihood[np.isfinite(section.log_likelihood)]
    below = section.bound[np.isfinite(section.bound)]
    if not len(heights) or not len(below):
        return extent(heights)
    top, (left, right) = heights.max(), scene.spans[0]
    if len(scene.axes) == 1:
        start = scene.run.log_likelihoods[0] if left <= scene.run.points[0, 0] <= right else top
        depth = max(1.5 * (top - start), top - np.quantile(heights, 0.35))
    else:
        depth = max(1.5 * (top - section.touches[1]), top - np.quantile(below, 0.25))
    return extent([top - depth, top])


def route(algorithm: Algorithm, scene: RunScene, backdrop: Curve | None) -> Sketch:
    """With one parameter a cobweb on the EM map, and with more a path over contours."""
    names, single = [algorithm.parameters[index] for index in scene.axes], len(scene.axes) == 1
    follow = _cobweb if single else partial(_path, scene.axes)
    shapes: list[Drawn] = []
    if single:
        names = [f"{names[0]} at step k", f"{names[0]} at step k + 1"]
        shapes.append(curve(scene.spans[0], scene.spans[0], "muted", width=1.0))
        shapes += [Line(backdrop.points, "ink", 2.0, legend="EM map")] if backdrop else []
    elif backdrop and backdrop.axes == scene.axes:
        shapes.append(Line(broken(backdrop.points.reshape(-1, 2, 2)), CONTOUR_GREY))
    for pin in scene.other_pins:
        x, y = follow(pin.run, 0, pin.run.steps)
        shapes.append(curve(x, y, pin.colour, pin.name, 1.6))
        shapes.append(dots(x[0], y[0], pin.colour, size=10, symbol="diamond"))
    x, y = follow(scene.run, scene.step, scene.run.steps)
    shapes.append(curve(x, y, RUN_COLOUR, width=1.6, opacity=FAINT))
    x, y = follow(scene.run, 0, scene.step)
    shapes.append(curve(x, y, RUN_COLOUR, scene.name, 1.6 if single else 2.0))
    if not single:
        shapes.append(dots(x[:MOST_DOTTED_STEPS], y[:MOST_DOTTED_STEPS], RUN_COLOUR, size=5))
    shapes.append(dots(x[0], y[0], "ink", "Start", 12, "diamond"))
    shapes.append(dots(x[-1], y[-1], RUN_COLOUR, size=10))
    axes = Axis(names[0], scene.spans[0]), Axis(names[1], scene.spans[-1])
    return chart(*axes, *shapes, printed_only=scene.run_names)


def _path(axes: tuple[int, ...], run: RecordedRun, first: int, last: int) -> Floats:
    return run.points[thinned(first, last)][:, axes].T


def _cobweb(run: RecordedRun, first: int, last: int) -> Floats:
    """From the diagonal to the next value, and across to the diagonal again."""
    steps = thinned(first, last, 80)[:-1]
    here, there, end = run.points[steps, 0], run.points[steps + 1, 0], run.points[last]
    x, y = np.column_stack([here, here, there]), np.column_stack([here, there, there])
    return np.array([np.append(x, end), np.append(y, end)])


@dataclass(frozen=True)
class StepCharts:
    """Pictures against the step. Only the map evaluations `in_view` are drawn in detail."""

    algorithm: Algorithm
    scene: RunScene
    in_view: Span = (0.0, math.inf)

    def parameters(self) -> Sketch:
        scene, points = self.scene, self.scene.run.points
        label, names = self.algorithm.siblings(scene.axes[0])
        pins = scene.other_pins if len(scene.axes) == 1 else []
        shapes = [self._line(pin.run, pin.run.points[:, 0], pin.colour, pin.name) for pin in pins]
        for place, (index, name) in enumerate(names.items()):
            legend = name if len(names) > 1 else scene.name
            colour = self.algorithm.colour(index) or series_colour(place)
            shapes += self._played(points[:, index], colour, legend)
        span = extent(points[:, list(names)], *(pin.run.points[:, 0] for pin in pins))
        return self._chart(Axis(label, span), shapes, scene.run_names)

    def likelihood(self) -> Sketch:
        scene = self.scene
        span = extent(*(run.log_likelihoods for run in scene.runs))
        shapes = self._compared("log_likelihoods")
        return self._chart(Axis(self.algorithm.objective, span), shapes, set())

    def bits(self, guide: Guide | None) -> Sketch:
        scene, run = self.scene, self.scene.run
        low, high = extent([0.0, 4.0], *(each.bits for each in scene.runs), share=0.09)
        shapes: list[Drawn] = []
        if (word := WORD_BITS[run.settings.precision]) < high + 3:
            high = max(high, word + 0.1 * (high - low))
            shapes.append(curve(self._steps().span, word, "muted", f"{word}-bit word", 1.0))
        shapes += self._compared("bits")
        steps = self._visible(run)
        if len(exact := steps[np.isposinf(run.bits[steps])]):
            name, top = f"Over {math.floor(run.known_bits)} bits", high - 0.05 * (high - low)
            shapes.append(dots(run.evaluations[exact], top, RUN_COLOUR, name, 8, "up"))
        if guide:
            steps = thinned(0, scene.longest, 60)
            expected = np.clip(guide.bits(steps.astype(float)), 2 * low - high, 10 * high)
            shapes.append(curve(steps, expected, "ink", guide.legend, 1.3, dashed=True))
        label = "Bits from the fit" if run.from_landmark else "Accurate bits"
        message = "No limit to measure from" if run.stop and np.isnan(run.bits).all() else ""
        return self._chart(Axis(label, (low, high)), shapes, scene.run_names, message)

    def _steps(self) -> Axis:
        scene = self.scene
        scale = LOG_WITH_ZERO if scene.logarithmic else WHOLE
        accelerated = any(run.settings.accelerate for run in scene.runs)
        label = "Evaluations of the EM map" if accelerated else "Step k"
        return Axis(label, extent([0, max(scene.longest, 1)], scale=scale, share=0.03), scale)

    def _chart(self, y: Axis, shapes: list[Drawn], printed: set[str], message: str = "") -> Sketch:
        now = self.scene.run.evaluations[self.scene.step]
        cursor = curve(now, y.span, "muted", width=1.0, dashed=True)
        return chart(self._steps(), y, cursor, *shapes, message=message, printed_only=printed)

    def _compared(self, field: str) -> list[Drawn]:
        scene = self.scene
        pins = [
            self._line(p.run, getattr(p.run, field), p.colour, p.name) for p in scene.other_pins
        ]
        return [*pins, *self._played(getattr(scene.run, field), RUN_COLOUR, scene.name)]

    def _played(self, values: Floats, colour: str, legend: str) -> Iterator[Drawn]:
        """Solid as far as the current step, and faint beyond."""
        run, step = self.scene.run, self.scene.step
        steps = np.union1d(self._visible(run), [step])
        x, y, past = run.evaluations[steps], values[steps], steps <= step
        yield curve(x[steps >= step], y[steps >= step], colour, width=1.6, opacity=FAINT)
        yield curve(x[past], y[past], colour, legend)
        if run.steps <= MOST_DOTTED_STEPS:
            yield dots(x[past], y[past], colour, size=5)
        yield dots(x[past][-1], values[step], colour, size=9)

    def _line(self, run: RecordedRun, values: Floats, colour: str, legend: str) -> Drawn:
        steps = self._visible(run)
        return curve(run.evaluations[steps], values[steps], colour, legend, 1.6)

    def _visible(self, run: RecordedRun) -> Ints:
        first, last = run.evaluations.searchsorted(self.in_view)
        return thinned(max(int(first) - 1, 0), min(int(last), run.steps))
