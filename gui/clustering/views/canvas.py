"""A plot that shows a `Sketch`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QFontMetrics, QPainter

from engine.arrays import Floats
from engine.plots.sketch import Shape, Sketch, Ticks, Viewport, Window, round_ticks
from gui.clustering.views.painting import Easel
from gui.theme import appearance
from gui.widgets.plot import Plot

MOST_EXPORTED_DOTS = 10_000
MOST_TICKS = 10
SIDES = ("bottom", "left")
BLANK = Sketch(Window(0, 1, 0, 1), ())


class Sheet(pg.GraphicsObject):
    """Paints shapes over the whole of a plot's view, in pixels so that no scale of data is too
    large or small for Qt. `exported` gives the shapes to use in a picture of some resolution.
    `pointer` holds what follows the pointer, and stays out of pictures."""

    def __init__(self, view: pg.ViewBox, exported: Callable[[float], tuple[Shape, ...]]) -> None:
        super().__init__(view)
        self.shapes: tuple[Shape, ...] = ()
        self.pointer: tuple[Shape, ...] = ()
        self._view, self._exported = view, exported
        self._instead: tuple[Shape, ...] | None = None
        self.setZValue(1)
        view.sigResized.connect(self._resized)

    def boundingRect(self) -> QRectF:
        return self._view.rect()

    def paint(self, painter: QPainter, *_: Any) -> None:
        shapes = self.shapes + self.pointer if self._instead is None else self._instead
        Easel(painter, window_of(self._view), self._view.rect()).paint(shapes)

    def setExportMode(self, exporting: bool, options: dict[str, Any] | None = None) -> None:
        self._instead = self._exported(options["raster_scale"]) if exporting and options else None

    def _resized(self) -> None:
        self.prepareGeometryChange()


def window_of(view: pg.ViewBox) -> Window:
    xs, ys = view.viewRange()
    return Window(*map(float, (*xs, *ys)))


class Canvas(Plot):
    """A subclass says what to draw in `draw`, and hands the sketch for the screen to `adopt`."""

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self.sketch: Sketch | None = None
        self._sheet = Sheet(self.view, self._exported)
        self._ticks: object = None
        self.view.sigRangeChanged.connect(self._show_ticks)
        self.view.sigResized.connect(self._show_ticks)
        appearance().changed.connect(self._show_ticks)
        self.view.disableAutoRange()
        self.view.sigResized.connect(self.redraw)

    def draw(self, viewport: Viewport) -> Sketch | None:
        """The sketch for this viewport, now, on this thread."""
        raise NotImplementedError

    def redraw(self) -> None:
        if self.isVisible():
            self.adopt(self.draw(self.port()))

    def adopt(self, sketch: Sketch | None) -> None:
        before, self.sketch = self.sketch, sketch
        self._sheet.shapes = sketch.shapes if sketch else ()
        self._sheet.update()
        sketch = sketch or BLANK
        self.look_at(sketch.window)
        if before is None or (before.labels, before.ticks) != (sketch.labels, sketch.ticks):
            self._show_axes(sketch)
        self._show_ticks()

    def point_out(self, *shapes: Shape) -> None:
        """Show these on screen only, until the next call."""
        if shapes or self._sheet.pointer:
            self._sheet.pointer = shapes
            self._sheet.update()

    def look_at(self, window: Window) -> None:
        if window != window_of(self.view):
            xs, ys = (window.left, window.right), (window.bottom, window.top)
            self.view.setRange(xRange=xs, yRange=ys, padding=0)

    def port(self) -> Viewport:
        width, height = max(self.view.width(), 10), max(self.view.height(), 10)
        return Viewport(width, height, resolution=self.devicePixelRatioF())

    def scales(self) -> Floats:
        port = self.port()
        return window_of(self.view).scales(port.width, port.height)

    def to_plane(self, position: QPointF) -> Floats:
        """A position in the widget as a point of the view."""
        inside = self.view.mapFromScene(self.mapToScene(position.toPoint()))
        return np.array(inside.toTuple()) / self.scales() + window_of(self.view).corner

    def to_widget(self, point: Floats) -> QPointF:
        inside = QPointF(*(point - window_of(self.view).corner) * self.scales())
        return QPointF(self.mapFromScene(self.view.mapToScene(inside)))

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self.redraw()

    def paint_figure(self, painter: QPainter, size: QSizeF, resolution: float) -> None:
        # A hidden view has drawn nothing yet, and its axes must be known before they are laid out.
        if not self.isVisible():
            self.adopt(self.draw(Viewport(size.width(), size.height(), later=True)))
        on_screen = window_of(self.view)
        try:
            super().paint_figure(painter, size, resolution)
        finally:
            self.look_at(on_screen)

    def _exported(self, resolution: float) -> tuple[Shape, ...]:
        port = self.port()
        sketch = self.draw(
            replace(port, resolution=resolution, most_dots=MOST_EXPORTED_DOTS, later=True)
        )
        if sketch is None:
            return ()
        self.look_at(sketch.window)
        return sketch.shapes

    def _show_axes(self, sketch: Sketch) -> None:
        """An axis without a label and without ticks of its own is left out."""
        metrics, rooms = self.fontMetrics(), (max(self.width(), 400), max(self.height(), 300))
        x, y = (
            metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, int(0.9 * room))
            for text, room in zip(sketch.labels, rooms, strict=True)
        )
        self.set_labels(x, y)
        for side, text, ticks in zip(SIDES, sketch.labels, sketch.ticks, strict=True):
            self.axis[side].setVisible(bool(text or ticks))

    def _show_ticks(self) -> None:
        """pyqtgraph's own repeat a number under a large offset, and its width for them depends on
        what it showed before."""
        sketch, window, port = self.sketch or BLANK, window_of(self.view), self.port()
        metrics = QFontMetrics(appearance().font(0.85))

        def widest(ticks: Ticks) -> int:
            return max((metrics.horizontalAdvance(text) for _, text in ticks), default=0)

        across, up = sketch.ticks
        if across is None:
            room = widest(round_ticks(window.left, window.right, MOST_TICKS)) + 2 * metrics.height()
            across = round_ticks(window.left, window.right, _count(port.width / room))
        if up is None:
            up = round_ticks(window.bottom, window.top, _count(port.height / metrics.height() / 2))
        finest = (
            round_ticks(window.bottom, window.top, MOST_TICKS) if sketch.ticks[1] is None else ()
        )
        width = widest(up + finest) + 10 + metrics.height() * bool(sketch.labels[1])
        if (across, up, width) != self._ticks:
            self._ticks = (across, up, width)
            for side, ticks in zip(SIDES, (across, up), strict=True):
                self.axis[side].setTicks([list(ticks)])
            self.axis["left"].setWidth(width)


def _count(room: float) -> int:
    return int(np.clip(room, 3, MOST_TICKS))
