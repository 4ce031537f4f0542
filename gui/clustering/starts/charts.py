"""The study's three charts: every trial, the success rates, and a sweep."""

from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent

from engine.plots.sketch import (
    Line,
    Marks,
    Shape,
    Sketch,
    Symbol,
    Text,
    Viewport,
    Window,
    box,
    broken,
    round_ticks,
)
from engine.studies.starts.records import ALONE, METHODS, SWEEPS, Cause, Study, Sweep
from engine.studies.starts.statistics import tally
from engine.studies.starts.tables import CAUSES
from gui.clustering.views.canvas import Canvas
from gui.clustering.views.view import ARROWS
from gui.theme import appearance, series_colour

ORDER = tuple(METHODS)
COLOURS = dict(zip(ORDER, map(series_colour, (1, 2, 3, 1, 2, 0)), strict=True))
ROWS = tuple((float(-row), name) for row, name in enumerate(METHODS.values()))
BOTTOM, TOP = 0.4 - len(METHODS), 0.6
PERCENT = tuple((float(share), f"{share}%") for share in range(0, 101, 25))
SUCCESS = "Trials in which it performs well"
NARROWEST_MARK = 5.0  # pixels


def symbol(method: str) -> Symbol:
    return "ring" if method in ALONE else "disc"


class Chart(Canvas):
    """Always shows the whole of its data."""

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.view.setMouseEnabled(False, False)
        self.area.show_grid(False)

    def reset_view(self) -> None:
        self.redraw()

    def choose_at(self, position: QPointF) -> None:
        """The user has clicked here."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.sketch:
            self.choose_at(event.position())
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: Any) -> None:
        self.mousePressEvent(event)


class TrialChart(Chart):
    """A mark for each method in each trial. `chosen(index, method)` follows clicks and keys."""

    chosen = Signal(int, str)

    def __init__(self) -> None:
        super().__init__("Every trial")
        self.setAccessibleDescription("Click a trial, or use the arrow keys, to replay it.")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._study: Study | None = None
        self._index, self._method = 0, "random"
        self._ringed: tuple[str, ...] = ()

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
        shapes: list[Shape] = []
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
        numbers = tuple(tick for tick in round_ticks(1, total, 6) if tick[0] % 1 == 0)
        window = Window(0.9 - half - 2 / room, total + 0.1 + half + 6 / room, BOTTOM, TOP)
        label = "Trial (dot: performs well; cross: poorly)"
        label = label if room >= NARROWEST_MARK else "Trial (tall stroke: performs poorly)"
        return Sketch(window, tuple(shapes), (label, ""), (numbers, ROWS))

    def choose_at(self, position: QPointF) -> None:
        across, up = self.to_plane(position)
        self._choose(round(across) - 1, round(-up))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if arrow := ARROWS.get(Qt.Key(event.key())):
            self._choose(self._index + arrow[0], ORDER.index(self._method) + arrow[1])
        else:
            super().keyPressEvent(event)

    def _choose(self, index: int, row: int) -> None:
        if self._study and 0 <= index < len(self._study.trials) and 0 <= row < len(ORDER):
            self._method = ORDER[row]
            self.chosen.emit(index, self._method)


class RateChart(Chart):
    def __init__(self) -> None:
        super().__init__("Success rates")
        self._study: Study | None = None

    def show_study(self, study: Study | None) -> None:
        self._study = study
        self.redraw()

    def draw(self, viewport: Viewport) -> Sketch | None:
        trials = self._study.trials if self._study else ()
        rules = np.array([[[share, BOTTOM], [share, TOP]] for share, _ in PERCENT])
        shapes: list[Shape] = [Line(broken(rules), "grid")]
        for row, method in enumerate(ORDER) if trials else ():
            found = tally(trials, method)
            interval = np.array([[100 * end, -row] for end in found.interval])
            rate = np.array([[100 * found.successes / found.trials, -row]])
            shapes.append(Line(interval, COLOURS[method], 2.0))
            shapes.append(Marks(rate, symbol(method), COLOURS[method], 10))
        labels = (f"{SUCCESS}, with 95% interval", "")
        return Sketch(Window(-5, 105, BOTTOM, TOP), tuple(shapes), labels, (PERCENT, ROWS))


class SweepChart(Chart):
    """Success rates as one setting varies. `chosen(study)` follows a click on a value."""

    chosen = Signal(Study)

    def __init__(self, cause: Cause, title: str) -> None:
        super().__init__(title)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.sweep = Sweep(cause)

    def show_sweep(self, sweep: Sweep) -> None:
        if sweep is not self.sweep:
            self.sweep = sweep
            self.redraw()

    def draw(self, viewport: Viewport) -> Sketch | None:
        values = SWEEPS[self.sweep.cause]
        studies = [study for study in self.sweep.studies if study.trials]
        window = Window(-0.45, len(values) - 0.55, -4, 104)
        rules = np.array([[[window.left, share], [window.right, share]] for share, _ in PERCENT])
        shapes: list[Shape] = [Line(broken(rules), "grid")]
        for place, method in enumerate(ORDER) if studies else ():
            found = [tally(study.trials, method) for study in studies]
            # Side by side, since several methods often score the same.
            xs = np.arange(len(found)) + 0.09 * (place - (len(ORDER) - 1) / 2)
            rates = np.column_stack([xs, [100 * each.successes / each.trials for each in found]])
            ends = 100 * np.array([each.interval for each in found])
            bars = np.stack([np.broadcast_to(xs[:, None], ends.shape), ends], axis=-1)
            ink = COLOURS[method]
            shapes.append(Line(broken(bars), ink, 1.0, 0.4))
            shapes.append(Line(rates, ink, 1.6, dashed=method in ALONE))
            shapes.append(Marks(rates, symbol(method), ink, 7))
        shapes += _key(window, viewport)
        ticks = tuple((float(place), f"{value:g}") for place, value in enumerate(values))
        return Sketch(window, tuple(shapes), (CAUSES[self.sweep.cause], SUCCESS), (ticks, PERCENT))

    def choose_at(self, position: QPointF) -> None:
        self.choose(round(self.to_plane(position)[0]))

    def choose(self, place: int) -> None:
        if 0 <= place < len(self.sweep.studies):
            self.chosen.emit(self.sweep.studies[place])


def _key(window: Window, viewport: Viewport) -> list[Shape]:
    """In the lower left corner, where curves seldom go."""
    line = appearance().pixels(15) / np.abs(window.scales(viewport.width, viewport.height))
    shapes: list[Shape] = []
    for place, method in enumerate(reversed(ORDER)):
        point = np.array([window.left, 0]) + line * [1, 0.8 + place]
        shapes.append(Marks(point[None], symbol(method), COLOURS[method], 7))
        shapes.append(Text(point + line * [0.6, 0], METHODS[method], "ink", (0, 0.5)))
    return shapes
