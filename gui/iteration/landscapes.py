"""The likelihood with its lower bound, and the cobweb or path."""

from typing import Any

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from engine.studies.iteration import landscape
from engine.studies.iteration.algorithm import Algorithm
from engine.studies.iteration.landscape import Curve, Section
from engine.work import finish, reporting
from gui.iteration import sketches
from gui.iteration.scene import RunScene
from gui.session import Session
from gui.widgets.controls import combo, explain
from gui.widgets.layout import row
from gui.widgets.plot import Plot, PlotCard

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


class Landscapes(QWidget):
    """`start_picked` carries a value for each of the scene's axes."""

    start_picked = Signal(object)
    axes_chosen = Signal(object)
    zoomed = Signal(object)

    def __init__(self, session: Session, bound: Plot, map_: Plot) -> None:
        super().__init__()
        self.bound, self.map = bound, map_
        self.across = combo("Parameter across", {}, "The parameter along the bottom.")
        self.up = combo("Parameter upward", {}, "The parameter up the side.")
        self._map_card = PlotCard(self.map)
        self._map_card.body.insertLayout(0, row(self.across, self.up, spacing=4))
        self.setLayout(row((PlotCard(self.bound, BOUND_TIP), 1), (self._map_card, 1)))
        self._sections, self._backdrops = session.job(), session.job()
        self._pause = session.runner.give_way
        self._asked: dict[object, Any] = {}
        self._section: Section | None = None
        self._backdrop: Curve | None = None
        self._algorithm: Algorithm
        self._scene: RunScene
        for plot in (self.bound, self.map):
            plot.picked.connect(lambda *place: self.start_picked.emit(place))
            plot.zoomed.connect(lambda zoomed=plot: self._zoom(zoomed))
            plot.view_reset.connect(lambda: self.axes_chosen.emit(self._scene.axes))
        for place, choice in enumerate((self.across, self.up)):
            choice.activated.connect(lambda _, p=place, c=choice: self._choose(p, c.currentData()))

    def clear(self) -> None:
        self._sections.cancel()
        self._backdrops.cancel()
        self._asked.clear()
        self._section = self._backdrop = None

    def show_algorithm(self, algorithm: Algorithm) -> None:
        self._algorithm = algorithm
        single = len(algorithm.axes) == 1
        self.bound.allow_picking(single)
        self.bound.allow_zoom("x" if single else "")
        self.map.allow_picking(True)
        self.map.allow_zoom("x" if single else "xy")
        self._map_card.set_title("Cobweb" if single else "Path over the likelihood")
        explain(self._map_card.heading, COBWEB_TIP if single else PATH_TIP)
        for choice in (self.across, self.up):
            choice.clear()
            choice.setVisible(len(algorithm.offered) > 2)
            for index in algorithm.offered:
                choice.addItem(algorithm.parameters[index], index)

    def draw(self, scene: RunScene, running: bool) -> None:
        self._scene = scene
        for choice, index in zip((self.across, self.up), scene.axes, strict=False):
            choice.setCurrentIndex(choice.findData(index))
        self._survey(self._algorithm, scene, running and not scene.run.stop)
        self._draw_map()
        if not self._sections.running or not self._section:
            self._draw_bound()

    def _survey(self, algorithm: Algorithm, scene: RunScene, growing: bool) -> None:
        """Have the workers compute whichever curves are out of date."""
        run, step, spans = scene.run, scene.bound_step, scene.spans

        def stale(job: Any, *inputs: Any) -> bool:
            before, self._asked[job] = self._asked.get(job), inputs
            return before != inputs

        def cut() -> Section:
            return finish(reporting(landscape.section(algorithm, run, step, spans[0]), self._pause))

        def sectioned(section: Section) -> None:
            self._section = section
            self._draw_bound()

        def mapped(curve: Curve) -> None:
            self._backdrop = curve
            self._draw_map()

        # On a large table, a bound for every snapshot would halve the run's speed.
        racing = algorithm.sampled_rows and self._section and growing and step == run.steps
        if not racing and stale(self._sections, run, step, spans[0]):
            self._sections.follow(cut, sectioned)
        held = np.delete(landscape.resting_point(run), scene.axes)
        if growing and self._backdrop and self._asked[self._backdrops][:2] == (scene.axes, spans):
            return
        if stale(self._backdrops, scene.axes, spans, [f"{value:.5g}" for value in held]):
            self._backdrops.start(
                lambda: landscape.backdrop(algorithm, run, scene.axes, spans), mapped
            )

    def _draw_bound(self) -> None:
        algorithm, section = self._algorithm, self._section
        self.bound.show_sketch(sketches.bound(algorithm, self._scene, section) if section else None)

    def _draw_map(self) -> None:
        self.map.show_sketch(sketches.route(self._algorithm, self._scene, self._backdrop))

    def _choose(self, place: int, index: int) -> None:
        """Choosing the other axis's parameter swaps the two."""
        axes = list(self._scene.axes)
        if axes[1 - place] == index:
            axes.reverse()
        axes[place] = index
        self.axes_chosen.emit(tuple(axes))

    def _zoom(self, plot: Plot) -> None:
        """The scene holds the spans, so that the curves are worked out anew for them."""
        self.zoomed.emit(plot.spans[: len(self._scene.axes)])
