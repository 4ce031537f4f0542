"""Parameters, log-likelihood and accurate bits against the step, on one shared axis."""

from collections.abc import Iterator
from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from engine.studies.iteration.algorithm import Algorithm
from engine.studies.iteration.guide import Guide, guide
from engine.studies.iteration.run import RecordedRun
from engine.symbolic.results import Findings
from gui import glossary
from gui.iteration.scene import RunScene
from gui.iteration.sketches import StepCharts
from gui.widgets.controls import explain
from gui.widgets.layout import column
from gui.widgets.plot import Plot, PlotCard


class Traces(QWidget):
    """A click on any of the plots chooses that step; the wheel zooms all three."""

    step_chosen = Signal(int)
    scale_chosen = Signal(bool)
    zoomed = Signal()

    def __init__(self, parameters: Plot, likelihood: Plot, bits: Plot) -> None:
        super().__init__()
        self.plots = self.parameters, self.likelihood, self.bits = parameters, likelihood, bits
        self.log_steps = QCheckBox("Log axis")
        explain(self.log_steps, "Space the steps of all three plots logarithmically.")
        self.log_steps.clicked.connect(self.scale_chosen)
        cards = (
            PlotCard(parameters, "The estimate after each step.", [self.log_steps]),
            PlotCard(likelihood, glossary.LOG_LIKELIHOOD),
            PlotCard(bits, f"{glossary.BITS} {glossary.RATE}"),
        )
        self.setLayout(column(*((card, 1) for card in cards)))
        self._scene: RunScene | None = None
        self._guided: tuple[RecordedRun, Findings | None, Guide | None] | None = None
        for plot in self.plots:
            plot.aligned = self.plots
            plot.zoomed.connect(lambda leader=plot: self._follow(leader))
            plot.view_reset.connect(self.undo_zoom)
            plot.clicked.connect(self._click)

    def drawing(
        self, algorithm: Algorithm, scene: RunScene, findings: Findings | None
    ) -> Iterator[None]:
        """One plot at a time."""
        before, self._scene = self._scene, scene
        self.log_steps.setChecked(scene.logarithmic)
        charts = StepCharts(algorithm, scene)
        same_axis = before and (before.longest, before.logarithmic) == (
            scene.longest,
            scene.logarithmic,
        )
        if self.bits.held and same_axis:
            charts = replace(charts, in_view=self.bits.spans[0])
        self.parameters.show_sketch(charts.parameters())
        yield
        self.likelihood.show_sketch(charts.likelihood())
        yield
        plain = scene.plain_twin or scene.run
        if not self._guided or self._guided[0] is not plain or self._guided[1] is not findings:
            self._guided = plain, findings, guide(plain, findings)
        self.bits.show_sketch(charts.bits(self._guided[2]))

    def undo_zoom(self) -> None:
        for plot in self.plots:
            plot.hold(None)
        self.zoomed.emit()

    def _follow(self, leader: Plot) -> None:
        for plot in self.plots:
            plot.hold(replace(plot.limits, left=leader.limits.left, right=leader.limits.right))
        self.zoomed.emit()

    def _click(self, evaluations: float, _: float) -> None:
        if self._scene:
            self.step_chosen.emit(int(abs(self._scene.run.evaluations - evaluations).argmin()))
