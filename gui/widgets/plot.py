"""The one plot widget: it shows a `Sketch`, follows the theme, zooms and exports."""

import html
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QHelpEvent, QMouseEvent, QPainter, QShowEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolTip

from engine.arrays import Floats
from engine.plots.charts import reading
from engine.plots.margins import margins
from engine.plots.scales import Span, padded, values_at
from engine.plots.sketch import SMALL_TEXT, Limits, Shape, Sketch, Text, Viewport
from gui.export.blocks import Lettering
from gui.export.recording import export_mode
from gui.export.request import request_export
from gui.theme import appearance
from gui.widgets.controls import save_button
from gui.widgets.layout import Card, Part, row
from gui.widgets.painting import colour, text_metrics
from gui.widgets.plot_items import AxisItem, ShapesItem

MOST_EXPORTED_DOTS = 10_000
BLANK = Sketch(Limits(0, 1, 0, 1), ())
MOST_DRAFTS = 3
AS_SHOWN = Lettering()
LEFT = Qt.MouseButton.LeftButton
ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class Plot(pg.GraphicsView):
    """Hand it each new picture with `show_sketch`. A subclass whose picture depends on its size
    overrides `draw` instead, and calls `redraw`.

    `zoom` names the axes that the wheel and dragging move: "x", "y" or "xy". With `readings`, a
    tooltip gives the curves' values. While `picking`, the left button emits `picked`.
    """

    # The values under the pointer, as it is pressed or dragged.
    picked = Signal(float, float)
    # The values under a click that was no drag.
    clicked = Signal(float, float)
    zoomed = Signal()
    view_reset = Signal()

    def __init__(self, title: str, zoom: str = "", readings: bool = False) -> None:
        super().__init__()
        self.title, self._readings = title, readings
        self.sketch: Sketch | None = None
        # The part of the plane to keep in view, whatever the sketch asks for.
        self.held: Limits | None = None
        # Plots in one column, whose left axes line up with this one's.
        self.aligned: Sequence[Plot] = ()
        self.picking = self._dragging = False
        self._printing: Lettering | None = None
        self._left, self._laid_out = 0.0, object()
        self.setAccessibleName(title)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        # pyqtgraph's PlotItem adds fifty hidden controls, and is several times slower to build.
        self._whole = pg.GraphicsWidget()
        self.view = pg.ViewBox(parent=self._whole, enableMenu=False)
        self.view.disableAutoRange()
        self.allow_zoom(zoom)
        self._axes = [AxisItem(side, self.view) for side in ("bottom", "left")]
        self._inside = ShapesItem(self.view, lambda: self.limits, self._finer)
        self._around = ShapesItem(self._whole, lambda: _in_pixels(self._whole.size()))
        self.setCentralItem(self._whole)
        self._whole.geometryChanged.connect(self._resized)
        self.view.sigRangeChangedManually.connect(self._zoom)
        self.scene().sigMouseClicked.connect(self._click)
        appearance().changed.connect(self._recolour)
        appearance().zoomed.connect(self._resize_text)
        self._recolour()
        self._resize_text()

    def sizeHint(self) -> QSize:
        return QSize(320, 200)

    def minimumSizeHint(self) -> QSize:
        return QSize(160, 110)

    @property
    def limits(self) -> Limits:
        """The part of the plane in view."""
        xs, ys = self.view.viewRange()
        return Limits(*map(float, (*xs, *ys)))

    @property
    def spans(self) -> tuple[Span, ...]:
        """The values in view, along x and y."""
        pairs = zip((self.sketch or BLANK).scales, self.limits.spans, strict=True)
        return tuple(
            (float(values_at(s, low)), float(values_at(s, high))) for s, (low, high) in pairs
        )

    def show_sketch(self, sketch: Sketch | None) -> None:
        """The user's zoom along an axis lasts until a sketch asks for another span there."""
        if self.held and sketch and self.sketch:
            trios = zip(self.held.spans, self.sketch.limits.spans, sketch.limits.spans, strict=True)
            x, y = (held if old == new else new for held, old, new in trios)
            self.held = Limits(*x, *y)
        self.adopt(sketch)

    def draw(self, viewport: Viewport) -> Sketch | None:
        """The sketch for this viewport, now, on this thread."""
        return self.sketch

    def redraw(self) -> None:
        if self.isVisible():
            port = self.port()
            self.adopt(self.draw(port))
            if self.port() != port:  # The new axes have changed the room.
                self.adopt(self.draw(self.port()))

    def adopt(self, sketch: Sketch | None) -> None:
        self.sketch = sketch
        self._inside.show_shapes(sketch.shapes if sketch else ())
        self._lay_out()

    def point_out(self, *shapes: Shape) -> None:
        """Show these on screen only, until the next call."""
        if shapes or self._inside.pointer:
            self._inside.pointer = shapes
            self._inside.update()

    def allow_zoom(self, axes: str) -> None:
        self.view.setMouseEnabled("x" in axes, "y" in axes)

    def allow_picking(self, picking: bool) -> None:
        self.picking = picking
        self.view.setCursor(Qt.CursorShape.CrossCursor if picking else Qt.CursorShape.ArrowCursor)

    def hold(self, limits: Limits | None) -> None:
        """Zoom to `limits`, or with None go back to the sketch's own."""
        self.held = limits
        self._lay_out()
        self.redraw()

    def reset_view(self) -> None:
        self.hold(None)
        self.view_reset.emit()

    def port(self) -> Viewport:
        return Viewport(self.view.width(), self.view.height(), resolution=self.devicePixelRatioF())

    def pixels(self) -> Floats:
        """Pixels per unit of the plane, along x and y."""
        return self.limits.pixels(self.view.width(), self.view.height())

    def to_plane(self, position: QPointF) -> Floats:
        """A position in the widget as a point of the plane."""
        inside = self.view.mapFromScene(self.mapToScene(position.toPoint()))
        return np.array(inside.toTuple()) / self.pixels() + self.limits.corner

    def to_widget(self, point: Floats) -> QPointF:
        inside = QPointF(*(point - self.limits.corner) * self.pixels())
        return QPointF(self.mapFromScene(self.view.mapToScene(inside)))

    def is_inside(self, position: QPointF) -> bool:
        return bool(self.view.sceneBoundingRect().contains(self.mapToScene(position.toPoint())))

    def axis_titles(self) -> tuple[str, str]:
        return (self.sketch or self.draw(replace(self.port(), later=True)) or BLANK).labels

    def paint_figure(
        self, painter: QPainter, size: QSizeF, resolution: float, lettering: Lettering = AS_SHOWN
    ) -> None:
        """Paint as if the plot were `size` pixels large, rasters `resolution` times finer."""
        area, geometry, sketch = QRectF(QPointF(), size), self._whole.geometry(), self.sketch
        painter.fillRect(area, colour("surface"))
        self._printing = lettering
        try:
            self._whole.setGeometry(area)
            self._lay_out()
            # A sketch gives the axes, and so the room for the next one.
            for _ in range(MOST_DRAFTS):
                port = self.port()
                self.adopt(self._exported(resolution))
                if self.port() == port:
                    break
            with export_mode([self.scene()], resolution):
                self.scene().render(painter, area, area)
        finally:
            self._whole.setGeometry(geometry)
            self._printing = None
            self.adopt(sketch)

    def actions_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Save picture…", lambda: request_export(self, self))
        menu.addAction("Copy picture", lambda: request_export(self, self, to_clipboard=True))
        menu.addAction("Reset view", self.reset_view)
        return menu

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.actions_menu().popup(event.globalPos())

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.redraw()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._dragging = self.picking and self.is_inside(event.position())
        if not self._pick(event):
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._pick(event):
            super().mouseMoveEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and self._readings and self.sketch):
            return super().viewportEvent(event)
        words = html.escape(reading(self.sketch, self.to_plane(QPointF(event.pos()))[0]))
        tip = words and f"<p style='white-space:pre'>{words}</p>"
        QToolTip.showText(event.globalPos(), tip, self)
        return True

    def _values(self, position: QPointF) -> list[float]:
        """Just inside the edges, or each move beyond them could widen the picture."""
        scales, point = (self.sketch or BLANK).scales, self.to_plane(position)
        return [
            float(values_at(scale, np.clip(place, *padded(*span, -0.01))))
            for scale, place, span in zip(scales, point, self.limits.spans, strict=True)
        ]

    def _pick(self, event: QMouseEvent) -> bool:
        if picked := event.buttons() == LEFT and self._dragging:
            self.picked.emit(*self._values(event.position()))
        return picked

    def _click(self, event: Any) -> None:
        if event.button() == LEFT:
            self.clicked.emit(*self._values(QPointF(self.mapFromScene(event.scenePos()))))

    def _zoom(self) -> None:
        self.hold(self.limits)
        self.zoomed.emit()

    def _exported(self, resolution: float) -> Sketch | None:
        port = replace(self.port(), resolution=resolution, most_dots=MOST_EXPORTED_DOTS, later=True)
        return self.draw(port)

    def _finer(self, resolution: float) -> tuple[Shape, ...]:
        return ((self.sketch if self._printing else self._exported(resolution)) or BLANK).shapes

    def _resized(self) -> None:
        if not self._printing:
            self._lay_out()
            self.redraw()

    def _lay_out(self) -> None:
        sketch, size = self.sketch or BLANK, self._whole.size()
        limits, peers = self.held or sketch.limits, () if self._printing else self.aligned
        if limits != self.limits:
            self.view.setRange(xRange=limits.spans[0], yRange=limits.spans[1], padding=0)
        if words := self._printing:
            titles = zip((words.x_title, words.y_title), sketch.labels, strict=True)
            x, y = (own if title is None else title for title, own in titles)
            # A blank stands for a title that was removed, so that its axis stays.
            x, y = (new or " " * bool(old) for new, old in zip((x, y), sketch.labels, strict=True))
            shapes = sketch.shapes * words.legend
            sketch = replace(sketch, shapes=shapes, labels=(x, y), printed_only=frozenset())
        setting = (sketch, limits, (size.width(), size.height()), text_metrics())
        found, before = margins(*setting), self._left
        self._left = before if self._printing else found.left
        if (widest := max((plot._left for plot in peers), default=0.0)) > found.left:
            found = margins(*setting, widest)
        area = QRectF(QPointF(found.left, found.top), QPointF(found.right, found.bottom))
        message = Text(np.array(area.center().toTuple()), sketch.message, scale=1, lines=5)
        self._around.show_shapes((*found.shapes, replace(message, room=area.width() - 24)))
        if (area, size, found.ticks, sketch.grid) != self._laid_out:
            self._laid_out = (area, size, found.ticks, sketch.grid)
            self.view.setGeometry(area)
            under = QRectF(area.bottomLeft(), QPointF(area.right(), size.height()))
            beside = QRectF(QPointF(0, area.top()), area.bottomLeft())
            for axis, place, ticks in zip(self._axes, (under, beside), found.ticks, strict=True):
                axis.lay_out(place, ticks, sketch.grid)
        for plot in peers if before != self._left else ():
            plot._lay_out()

    def _recolour(self) -> None:
        theme = appearance().theme
        self.setBackground(theme.surface)
        for axis in self._axes:
            axis.setPen(theme.muted)
            axis.setTextPen(theme.muted)

    def _resize_text(self) -> None:
        for axis in self._axes:
            axis.setStyle(tickFont=appearance().font(SMALL_TEXT))
        self._laid_out = object()
        self._lay_out()


def _in_pixels(size: QSizeF) -> Limits:
    return Limits(0, size.width() or 1, size.height() or 1, 0)


class PlotCard(Card):
    """A plot under its title, with the picture menu. `controls` go in the header."""

    def __init__(self, plot: Plot, tip: str = "", controls: Sequence[Part] = ()) -> None:
        super().__init__(plot.title, (plot, 1), tip=tip)
        self.plot = plot
        self.header.addLayout(row(*controls, save_button("picture", plot.actions_menu), spacing=4))

    def set_title(self, title: str) -> None:
        self.plot.title = title
        self.heading.setText(title)
