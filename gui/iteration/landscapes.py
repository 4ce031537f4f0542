"""The ground that a run crosses: the likelihood with its lower bound, and the cobweb or path."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from engine.arrays import Floats
from engine.studies.iteration import landscape
from engine.studies.iteration.landscape import Curve, Section, Span, thinned
from engine.studies.iteration.run import Run
from engine.studies.iteration.subject import Subject
from gui.iteration.scene import BOUND_COLOUR, RUN_COLOUR, Scene
from gui.session import Session
from gui.theme import appearance
from gui.widgets.chart import FAINT, Chart, extent
from gui.widgets.controls import combo, explain
from gui.widgets.layout import row
from gui.widgets.plot import PlotCard

BOUND_TIP = (
    "The E-step builds a bound that lies below the log-likelihood and touches it at the current "
    "estimate. The M-step climbs to the top of the bound, so the likelihood rises at least as "
    "much. The closer the two curves, the faster EM is."
)
COBWEB_TIP = (
    "The EM map gives the next value for each value. Go up or down to the curve, across to the "
    "diagonal, and repeat. Fixed points are where the two cross; the curve's slope there is the "
    "rate. Click or drag to set the start."
)
PATH_TIP = (
    "The run over lines of equal log-likelihood, with any other parameters held where the run "
    "ends. Click or drag to set the start."
)
MOST_DOTTED_STEPS = 60
CONTOUR_GREY = "#939dab"


class Landscapes(QWidget):
    """`start_picked` carries a value for each of the scene's axes."""

    start_picked = Signal(object)
    axes_chosen = Signal(object)
    zoomed = Signal(object)

    def __init__(self, session: Session, bound: Chart, map_: Chart) -> None:
        super().__init__()
        self.bound, self.map = bound, map_
        self.bound.ink.corner = None
        self.across = combo("Parameter across", {}, "The parameter along the bottom.")
        self.up = combo("Parameter upward", {}, "The parameter up the side.")
        self._map_card = PlotCard(self.map)
        self._map_card.body.insertLayout(0, row(self.across, self.up, spacing=4))
        self.setLayout(row((PlotCard(self.bound, BOUND_TIP), 1), (self._map_card, 1)))
        self._sections, self._grounds = session.job(), session.job()
        self._asked: dict[object, Any] = {}
        self._section: tuple[Section, Run, int] | None = None
        self._ground: Curve | None = None
        self._subject: Subject
        self._scene: Scene
        for chart in (self.bound, self.map):
            chart.axis["left"].setTickDensity(0.7)
            chart.axis["bottom"].setTickDensity(1.2)
            chart.picked.connect(lambda *place: self.start_picked.emit(place))
            chart.view.sigRangeChangedManually.connect(lambda _, c=chart: self._zoom(c))
            chart.view_reset.connect(lambda: self.axes_chosen.emit(self._scene.axes))
        for place, choice in enumerate((self.across, self.up)):
            choice.activated.connect(lambda _, p=place, c=choice: self._choose(p, c.currentData()))

    def clear(self) -> None:
        self._sections.cancel()
        self._grounds.cancel()
        self._asked.clear()
        self._section = self._ground = None

    def show_subject(self, subject: Subject) -> None:
        self._subject = subject
        single = len(subject.axes) == 1
        self.bound.allow_picking(single, upright=False)
        self.map.allow_picking(True, upright=True)
        self.map.ink.corner = (0, 0) if single else (1, 1)
        self._map_card.set_title("Cobweb" if single else "Path over the likelihood")
        explain(self._map_card.heading, COBWEB_TIP if single else PATH_TIP)
        for choice in (self.across, self.up):
            choice.clear()
            choice.setVisible(len(subject.offered) > 2)
            for index in subject.offered:
                choice.addItem(subject.parameters[index], index)

    def draw(self, scene: Scene, running: bool) -> None:
        self._scene = scene
        for choice, index in zip((self.across, self.up), scene.axes, strict=False):
            choice.setCurrentIndex(choice.findData(index))
        self._survey(self._subject, scene, running and not scene.run.stop)
        self._draw_map()
        if not self._sections.running or not self._section:
            self._draw_bound()

    def _survey(self, subject: Subject, scene: Scene, growing: bool) -> None:
        """Have the workers compute whichever curves are out of date."""
        run, step, spans = scene.run, scene.bound_step, scene.spans

        def stale(job: Any, *inputs: Any) -> bool:
            before, self._asked[job] = self._asked.get(job), inputs
            return before != inputs

        def cut(section: Section) -> None:
            self._section = section, run, step
            self._draw_bound()

        def mapped(curve: Curve) -> None:
            self._ground = curve
            self._draw_map()

        # On a large table, a bound for every snapshot would halve the run's speed.
        racing = subject.sampled_rows and self._section and growing and step == run.steps
        if not racing and stale(self._sections, run, step, spans[0]):
            self._sections.follow(lambda: landscape.section(subject, run, step, spans[0]), cut)
        held = np.delete(landscape.resting_point(run), scene.axes)
        if growing and self._ground and self._asked[self._grounds][:2] == (scene.axes, spans):
            return
        if stale(self._grounds, scene.axes, spans, [f"{value:.5g}" for value in held]):
            self._grounds.start(lambda: landscape.ground(subject, run, scene.axes, spans), mapped)

    def _draw_bound(self) -> None:
        chart, scene, subject = self.bound, self._scene, self._subject
        with chart.drawing():
            if not self._section:
                return
            # The scene's run may be newer than the section's.
            section, run, step = self._section
            x, touches, climbed, reached = (
                section.x,
                section.touches,
                section.climbed,
                section.reached,
            )
            for bound in section.earlier:
                chart.curve(x, bound, BOUND_COLOUR, width=1.0, opacity=FAINT)
            chart.curve(x, section.log_likelihood, "ink", "Log-likelihood", 2.8)
            if scene.expected or scene.step:
                chart.curve(x, section.bound, BOUND_COLOUR, f"Bound at step {step:,}", 1.8)
            if len(scene.axes) == 1:
                steps = thinned(0, step, MOST_DOTTED_STEPS)
                chart.dots(run.points[steps, 0], run.log_likelihoods[steps], RUN_COLOUR)
            if scene.step and not scene.expected:
                climb = np.array([touches, climbed, reached])
                chart.curve(climb[:, 0], climb[:, 1], RUN_COLOUR, width=1.3, dashed=True)
                chart.dots(*touches, RUN_COLOUR)
                chart.dots(*climbed, BOUND_COLOUR, size=8)
                chart.dots(*reached, RUN_COLOUR, size=11)
            else:
                chart.dots(*touches, RUN_COLOUR, size=11)
        single = len(scene.axes) == 1
        chart.frame(
            x=scene.spans[0] if single else extent([x[np.isfinite(section.log_likelihood)]], 0.02),
            y=_heights(section, scene),
        )
        chart.area.grid.setContentsMargins(1, appearance().pixels(20), 10, 1)
        chart.fix_left(chart.view.viewRange()[1])
        sampled = " (estimated)" if subject.sampled_rows else ""
        across = subject.parameters[0] if single else "Distance along the step"
        chart.label(across, f"Log-likelihood{sampled}")

    def _draw_map(self) -> None:
        chart, scene, ground = self.map, self._scene, self._ground
        names = [self._subject.parameters[index] for index in scene.axes]
        single = len(names) == 1
        route: Callable[[Run, int, int], Floats] = _cobweb if single else self._path
        with chart.drawing():
            if single:
                chart.curve(scene.spans[0], scene.spans[0], "muted", width=1.0)
            if ground and single:
                chart.curve(ground.x, ground.y, "ink", "EM map")
            elif ground and ground.axes == scene.axes:
                chart.strokes(ground.x, ground.y, CONTOUR_GREY)
            chart.ink.printed_only = scene.run_names
            for pin in scene.other_pins:
                x, y = route(pin.run, 0, pin.run.steps)
                chart.curve(x, y, pin.colour, pin.name, 1.6)
                chart.dots(x[0], y[0], pin.colour, size=10, symbol="d")
            x, y = route(scene.run, scene.step, scene.run.steps)
            chart.curve(x, y, RUN_COLOUR, width=1.0, opacity=FAINT)
            x, y = route(scene.run, 0, scene.step)
            chart.curve(x, y, RUN_COLOUR, scene.name, 1.6 if single else 2.0)
            if not single:
                chart.dots(x[:MOST_DOTTED_STEPS], y[:MOST_DOTTED_STEPS], RUN_COLOUR, size=5)
            chart.dots(x[0], y[0], "ink", "Start", 12, "d")
            chart.dots(x[-1], y[-1], RUN_COLOUR, size=10)
        chart.frame(x=scene.spans[0], y=scene.spans[-1])
        chart.fix_left(scene.spans[-1])
        chart.label(*([f"{names[0]} at step k", f"{names[0]} at step k + 1"] if single else names))

    def _path(self, run: Run, first: int, last: int) -> Floats:
        return run.points[thinned(first, last)][:, self._scene.axes].T

    def _choose(self, place: int, index: int) -> None:
        """Choosing the other axis's parameter swaps the two."""
        axes = list(self._scene.axes)
        if axes[1 - place] == index:
            axes.reverse()
        axes[place] = index
        self.axes_chosen.emit(tuple(axes))

    def _zoom(self, chart: Chart) -> None:
        spans = [(float(low), float(high)) for low, high in chart.view.viewRange()]
        self.zoomed.emit(tuple(spans[: len(self._scene.axes)]))


def _cobweb(run: Run, first: int, last: int) -> Floats:
    """From the diagonal to the next value, and across to the diagonal again."""
    steps = thinned(first, last, 80)[:-1]
    here, there, end = run.points[steps, 0], run.points[steps + 1, 0], run.points[last]
    x, y = np.column_stack([here, here, there]), np.column_stack([here, there, there])
    return np.array([np.append(x, end), np.append(y, end)])


def _heights(section: Section, scene: Scene) -> Span:
    """The top of the likelihood, and enough below it to show the climb but not the cliffs."""
    heights = section.log_likelihood[np.isfinite(section.log_likelihood)]
    bound = section.bound[np.isfinite(section.bound)]
    if not len(heights) or not len(bound):
        return extent([heights])
    top, (left, right) = heights.max(), scene.spans[0]
    if len(scene.axes) == 1:
        start = scene.run.log_likelihoods[0] if left <= scene.run.points[0, 0] <= right else top
        depth = max(1.5 * (top - start), top - np.quantile(heights, 0.35))
    else:
        depth = max(1.5 * (top - section.touches[1]), top - np.quantile(bound, 0.25))
    return extent([np.array([top - depth, top])])
