"""The study's three charts: every trial, the success rates, and a sweep."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent

from engine.numerals import significant
from engine.plots.charts import Axis, Drawn, chart, curve, dots, points
from engine.plots.scales import WHOLE
from engine.plots.sketch import Line, Marks, Sketch, Symbol, Viewport, box, broken
from engine.studies.starts.records import ALONE, METHODS, SWEEPS, Cause, Study, Sweep
from engine.studies.starts.statistics import tally
from engine.studies.starts.tables import CAUSES
from gui.theme import series_colour
from gui.widgets.plot import ARROWS, Plot

ORDER = tuple(METHODS)
COLOURS = dict(zip(ORDER, map(series_colour, (1, 2, 3, 1, 2, 0)), strict=True))
BY_METHOD = Axis(
    span=(0.4 - len(METHODS), 0.6),
    ticks=tuple((float(-row), name) for row, name in enumerate(METHODS.values())),
)
PERCENT = tuple((float(share), f"{share}%") for share in range(0, 101, 25))
SUCCESS = "Trials in which it performs well"
NARROWEST_MARK = 5.0  # pixels


def symbol(method: str) -> Symbol:
    return "ring" if method in ALONE else "disc"


class TrialChart(Plot):
    """A mark for each method in each trial. `chosen(index, method)` follows clicks and keys."""

    chosen = Signal(int, str)

    def __init__(self) -> None:
        super().__init__("Every trial")
        self.setAccessibleDescription("Click a trial, or use the arrow keys, to replay it.")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._study: Study | None = None
        self._index, self._method = 0, "random"
        self._ringed: tuple[str, ...] = ()
        self.clicked.connect(lambda across, up: self._choose(round(across) - 1, round(-up)))

    def show_study(self, study: Study | None) -> None:
        self._study = study
        self.redraw()

    def ring(self, index: int, methods: tuple[str, ...]) -> None:
        """Mark what is being replayed."""
        self._index, self._ringed = index, methods
        if methods and self._method not in methods:
            self._method = methods[-1]
        self.redraw()

    def draw(self, viewport: Viewport) -> Sketch | None:
        if not (study := self._study):
            return None
        total = study.design.trials
        well = np.array([[trial[m].well for m in ORDER] for trial in study.trials], dtype=bool)
        places = np.stack(np.meshgrid(np.arange(len(well)) + 1.0, -np.arange(len(ORDER))), axis=-1)
        well = well.reshape(-1, len(ORDER)).T
        room = viewport.width / total
        shapes: list[Drawn] = []
        if room >= NARROWEST_MARK:
            shapes.append(Marks(places[well], "disc", "accent", min(0.6 * room, 8)))
            shapes.append(Marks(places[~well], "cross", "error", min(1.25 * room, 12)))
        else:
            for chosen, ink, height in ((well, "accent", 0.08), (~well, "error", 0.3)):
                strokes = places[chosen][:, None] + [[0, -height], [0, height]]
                shapes.append(Line(broken(strokes), ink))
        half = max(0.7, 4 / room) if room < 20 else 14 / room
        for method in self._ringed:
            place = np.array([self._index + 1, -ORDER.index(method)])
            shapes.append(Line(place + box(-half, half, -0.42, 0.42), "ink", 1.5))
        span = (0.9 - half - 2 / room, total + 0.1 + half + 6 / room)
        label = "Trial (larger and red: performs poorly)"
        return chart(Axis(label, span, WHOLE), BY_METHOD, *shapes, grid=False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if arrow := ARROWS.get(Qt.Key(event.key())):
            self._choose(self._index + arrow[0], ORDER.index(self._method) + arrow[1])
        else:
            super().keyPressEvent(event)

    def _choose(self, index: int, row: int) -> None:
        if self._study and 0 <= index < len(self._study.trials) and 0 <= row < len(ORDER):
            self._method = ORDER[row]
            self.chosen.emit(index, self._method)


class RateChart(Plot):
    def __init__(self) -> None:
        super().__init__("Success rates")

    def show_study(self, study: Study | None) -> None:
        shapes: list[Drawn] = []
        for row, method in enumerate(ORDER) if study and study.trials else ():
            assert study
            found, colour = tally(study.trials, method), COLOURS[method]
            shapes.append(curve(100 * np.array(found.interval), -row, colour))
            shapes.append(dots(100 * found.rate, -row, colour, size=10, symbol=symbol(method)))
        rates = Axis(f"{SUCCESS}, with 95% interval", (-5, 105), ticks=PERCENT)
        self.show_sketch(chart(rates, BY_METHOD, *shapes))


class SweepChart(Plot):
    """Success rates as one setting varies. `chosen(study)` follows a click on a value."""

    chosen = Signal(Study)

    def __init__(self, cause: Cause, title: str) -> None:
        super().__init__(title)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda across, _: self.choose(round(across)))
        self.sweep = Sweep(cause)
        self.show_sketch(_sweep_sketch(self.sweep))

    def show_sweep(self, sweep: Sweep) -> None:
        if sweep is not self.sweep:
            self.sweep = sweep
            self.show_sketch(_sweep_sketch(sweep))

    def choose(self, place: int) -> None:
        if 0 <= place < len(self.sweep.studies):
            self.chosen.emit(self.sweep.studies[place])


def _sweep_sketch(sweep: Sweep) -> Sketch:
    studies = [study for study in sweep.studies if study.trials]
    shapes: list[Drawn] = []
    for place, method in enumerate(ORDER) if studies else ():
        found, colour = [tally(study.trials, method) for study in studies], COLOURS[method]
        # Side by side, since several methods often score the same.
        xs = np.arange(len(found)) + 0.09 * (place - (len(ORDER) - 1) / 2)
        rates = [100 * each.rate for each in found]
        bars = points(xs[:, None], 100 * np.array([each.interval for each in found]))
        shapes.append(Line(broken(bars.reshape(-1, 2, 2)), colour, 1.0, 0.4))
        shapes.append(curve(xs, rates, colour, width=1.6, dashed=method in ALONE))
        shapes.append(dots(xs, rates, colour, METHODS[method], 7, symbol(method)))
    ticks = tuple(enumerate(map(significant, SWEEPS[sweep.cause])))
    settings = Axis(CAUSES[sweep.cause], (-0.45, len(ticks) - 0.55), ticks=ticks)
    return chart(settings, Axis(SUCCESS, (-4, 104), ticks=PERCENT), *shapes)
