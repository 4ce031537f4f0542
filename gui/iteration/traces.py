"""Parameters, log-likelihood and accurate bits against the step, on one shared axis."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from pyqtgraph.GraphicsScene.mouseEvents import MouseClickEvent
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from engine.arrays import Floats, Ints
from engine.studies.iteration.guide import Guide, guide
from engine.studies.iteration.landscape import Span, thinned
from engine.studies.iteration.run import Run
from engine.studies.iteration.subject import WORD_BITS, Subject
from engine.symbolic.results import Findings
from gui import glossary
from gui.iteration.scene import RUN_COLOUR, Pin, Scene
from gui.theme import series_colour
from gui.widgets.chart import FAINT, Chart, axis_letters, extent
from gui.widgets.controls import explain
from gui.widgets.layout import column
from gui.widgets.plot import PlotCard

MOST_DOTTED_STEPS = 40


class Traces(QWidget):
    """A click on any of the plots chooses that step; the wheel zooms all three."""

    step_chosen = Signal(int)
    scale_chosen = Signal(bool)
    zoomed = Signal()

    def __init__(self, parameters: Chart, likelihood: Chart, bits: Chart) -> None:
        super().__init__()
        self.parameters, self.likelihood, self.bits = parameters, likelihood, bits
        self.charts = (self.parameters, self.likelihood, self.bits)
        self.log_steps = QCheckBox("Log axis")
        explain(self.log_steps, "Space the steps of all three plots logarithmically.")
        self.log_steps.clicked.connect(self.scale_chosen)
        cards = (
            PlotCard(self.parameters, "The estimate after each step.", [self.log_steps]),
            PlotCard(self.likelihood, glossary.LOG_LIKELIHOOD),
            PlotCard(self.bits, f"{glossary.BITS} {glossary.RATE}"),
        )
        self.setLayout(column(*((card, 1) for card in cards)))
        self._scene: Scene | None = None
        self._guided: tuple[Run, Findings | None, Guide | None] | None = None
        for chart in self.charts:
            chart.view.setMouseEnabled(x=True, y=False)
            chart.view.sigRangeChangedManually.connect(lambda _, c=chart: self._follow(c))
            chart.view_reset.connect(self._reset)
            chart.scene().sigMouseClicked.connect(lambda event, c=chart: self._click(c, event))

    def drawing(self, subject: Subject, scene: Scene, findings: Findings | None) -> Iterator[None]:
        """One plot at a time."""
        self._scene = scene
        self.log_steps.setChecked(scene.logarithmic)
        self.parameters.ink.printed_only = self.bits.ink.printed_only = scene.run_names
        self._draw_parameters(subject, scene)
        yield
        self._draw_likelihood(scene)
        yield
        self._draw_bits(scene, findings)
        widest = max((chart.view.viewRange()[1] for chart in self.charts), key=axis_letters)
        for chart in self.charts:
            chart.fix_left(widest)

    def _lay_steps(self, chart: Chart, scene: Scene) -> None:
        longest = max(1, *(int(run.evaluations[-1]) for run in scene.runs))
        span = extent([self._place(np.array([0, longest]))], 0.03)
        ticks = None
        if scene.logarithmic:
            powers = [0, *(10**power for power in range(int(math.log10(longest)) + 1))]
            ticks = [[(math.log10(1 + power), f"{power:,}") for power in powers]]
        elif longest <= 12:
            ticks = [[(step, str(step)) for step in range(0, longest + 1, 1 + longest // 8)]]
        chart.frame(x=span)
        chart.fix_ticks(ticks)

    def _draw_parameters(self, subject: Subject, scene: Scene) -> None:
        chart, points = self.parameters, scene.run.points
        label, names = subject.family(scene.axes[0])
        pins = scene.other_pins if len(scene.axes) == 1 else []
        series = [pin.run.points[:, 0] for pin in pins] + [points[:, index] for index in names]
        low, high = extent(series)
        # The legend gets a strip of its own, since these curves may end anywhere.
        rows = math.ceil(len(names) / 4) * (len(names) > 1)
        with chart.drawing():
            self._frame(chart, scene, (low - 0.2 * rows * (high - low), high))
            for pin in pins:
                self._pinned(chart, pin, pin.run.points[:, 0])
            for place, (index, name) in enumerate(names.items()):
                legend = name if len(names) > 1 else scene.name
                self._played(chart, scene, points[:, index], series_colour(place), legend)
        chart.label(self._step_label(scene), label)

    def _draw_likelihood(self, scene: Scene) -> None:
        chart = self.likelihood
        with chart.drawing():
            self._frame(chart, scene, extent([run.log_likelihoods for run in scene.runs]))
            for pin in scene.other_pins:
                self._pinned(chart, pin, pin.run.log_likelihoods)
            self._played(chart, scene, scene.run.log_likelihoods, RUN_COLOUR, scene.name)
        chart.label(self._step_label(scene), "Log-likelihood")

    def _draw_bits(self, scene: Scene, findings: Findings | None) -> None:
        chart, run = self.bits, scene.run
        low, high = extent([np.array([0.0, 4.0]), *(each.bits for each in scene.runs)], 0.09)
        word = WORD_BITS[run.settings.precision]
        if word < high + 3:
            high = max(high, word + 0.1 * (high - low))
        plain = scene.plain_twin or run
        if not self._guided or self._guided[0] is not plain or self._guided[1] is not findings:
            self._guided = plain, findings, guide(plain, findings)
        with chart.drawing():
            self._frame(chart, scene, (low, high))
            if word < high:
                ends = chart.view.viewRange()[0]
                chart.curve(ends, [word, word], "muted", f"Word length, {word} bits", 1.0)
            for pin in scene.other_pins:
                self._pinned(chart, pin, pin.run.bits)
            self._played(chart, scene, run.bits, RUN_COLOUR, scene.name)
            steps = self._visible(chart, run)
            if len(exact := steps[np.isposinf(run.bits[steps])]):
                name = f"Over {math.floor(run.known_bits)} bits"
                top = np.full(len(exact), high - 0.05 * (high - low))
                chart.dots(self._place(run.evaluations[exact]), top, RUN_COLOUR, name, 8, "t1")
            if law := self._guided[2]:
                steps = thinned(0, max(int(each.evaluations[-1]) for each in scene.runs), 60)
                bits = np.clip(law.bits(steps.astype(float)), 2 * low - high, 10 * high)
                chart.curve(self._place(steps), bits, "ink", law.legend, 1.3, dashed=True)
            if run.stop and np.isnan(run.bits).all():
                chart.curve([], [], "surface", "No limit to measure from")
        # A steady rate bends upward on a logarithmic axis.
        chart.ink.corner = (0, 0) if scene.logarithmic else (1, 1)
        chart.label(
            self._step_label(scene), "Bits from the fit" if run.from_landmark else "Accurate bits"
        )

    def _frame(self, chart: Chart, scene: Scene, heights: Span) -> None:
        """Show these heights, with a cursor across them at the current step."""
        self._lay_steps(chart, scene)
        chart.frame(y=heights)
        place = self._place(scene.run.evaluations[[scene.step] * 2])
        chart.curve(place, heights, "muted", width=1.0, dashed=True)

    def _played(
        self, chart: Chart, scene: Scene, values: Floats, colour: str, legend: str = ""
    ) -> None:
        """Solid as far as the current step, and faint beyond."""
        run, step = scene.run, scene.step
        steps = np.union1d(self._visible(chart, run), [step])
        x, y, past = self._place(run.evaluations[steps]), values[steps], steps <= step
        chart.curve(x[steps >= step], y[steps >= step], colour, width=1.0, opacity=FAINT)
        chart.curve(x[past], y[past], colour, legend)
        if run.steps <= MOST_DOTTED_STEPS:
            chart.dots(x[past], y[past], colour, size=5)
        chart.dots(x[past][-1], values[step], colour, size=9)

    def _pinned(self, chart: Chart, pin: Pin, values: Floats) -> None:
        steps = self._visible(chart, pin.run)
        x = self._place(pin.run.evaluations[steps])
        chart.curve(x, values[steps], pin.colour, pin.name, 1.6)

    def _visible(self, chart: Chart, run: Run) -> Ints:
        first, last = run.evaluations.searchsorted(self._counted(chart.view.viewRange()[0]))
        return thinned(max(int(first) - 1, 0), min(int(last), run.steps))

    def _place(self, evaluations: Ints) -> Floats:
        assert self._scene
        counts = evaluations.astype(float)
        return np.log10(1 + counts) if self._scene.logarithmic else counts

    def _counted(self, places: Sequence[float]) -> Floats:
        assert self._scene
        return 10 ** np.minimum(places, 9.0) - 1 if self._scene.logarithmic else np.array(places)

    def _step_label(self, scene: Scene) -> str:
        accelerated = any(run.settings.accelerate for run in scene.runs)
        return "Evaluations of the EM map" if accelerated else "Step k"

    def _follow(self, leader: Chart) -> None:
        for chart in self.charts:
            chart.view.setXRange(*leader.view.viewRange()[0], padding=0)
        self.zoomed.emit()

    def _reset(self) -> None:
        for chart in self.charts:
            chart.undo_zoom()
        self.zoomed.emit()

    def _click(self, chart: Chart, event: MouseClickEvent) -> None:
        if self._scene and event.button() == Qt.MouseButton.LeftButton:
            wanted = self._counted([chart.view.mapSceneToView(event.scenePos()).x()])
            self.step_chosen.emit(int(abs(self._scene.run.evaluations - wanted).argmin()))
