"""Paints a sketch's shapes in pixels, on screen and in exports alike."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPainterPath, QPen, qGray

from engine.arrays import Floats
from engine.plots.sketch import (
    Badge,
    Dots,
    Key,
    Later,
    Line,
    Marks,
    Raster,
    Shape,
    Symbol,
    Text,
    Window,
)
from gui.export.recording import paint_later
from gui.theme import LIGHT, appearance
from gui.widgets.plot import colour

# Qt's rasteriser is slow, or wrong, far outside the picture.
FURTHEST_PIXEL = 30_000
SPOKES = {"plus": (0, 90), "cross": (45, 135), "star": (30, 90, 150)}
WIDEST_KEY = 160


class Easel:
    """Maps `window` onto `area` of a painter."""

    def __init__(self, painter: QPainter, window: Window, area: QRectF) -> None:
        self._painter, self._window, self._area = painter, window, area
        self._corner, self._scales = window.corner, window.scales(area.width(), area.height())
        self._zoom = appearance().zoom

    def paint(self, shapes: Iterable[Shape]) -> None:
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for shape in shapes:
            match shape:
                case Line():
                    self._line(shape)
                case Marks():
                    self._marks(shape)
                case Badge():
                    self._badge(shape)
                case Text():
                    self._text(shape)
                case Key():
                    self._key(shape)
                case Dots():
                    self._dots(shape)
                case Raster():
                    self._raster(shape)
                case Later():
                    paint_later(self._painter, partial(self._paint_with, shape))

    def _paint_with(self, later: Later, painter: QPainter) -> None:
        Easel(painter, self._window, self._area).paint(later.shapes())

    def _pixels(self, points: Floats) -> Floats:
        return ((points - self._corner) * self._scales).clip(-FURTHEST_PIXEL, FURTHEST_PIXEL)

    def _in_sight(self, pixels: Floats) -> np.ndarray:
        size = (self._area.width() + 10, self._area.height() + 10)
        return np.all((pixels > -10) & (pixels < size), axis=1)

    def _line(self, line: Line) -> None:
        x, y = self._pixels(line.points).T
        path = pg.arrayToQPath(x, y, connect="finite")
        if line.fill:
            self._painter.fillPath(path, colour(line.colour, line.fill))
        if line.width:
            style = Qt.PenStyle.DashLine if line.dashed else Qt.PenStyle.SolidLine
            ink = colour(line.colour, line.opacity)
            self._painter.strokePath(path, QPen(ink, line.width, style, Qt.PenCapStyle.FlatCap))

    def _marks(self, marks: Marks) -> None:
        pixels = self._pixels(marks.points)
        self._stamp(pixels[self._in_sight(pixels)].tolist(), marks.symbol, marks.colour, marks.size)

    def _stamp(self, places: list[list[float]], symbol: Symbol, name: str, size: float) -> None:
        painter, ink, path = self._painter, colour(name), _outline(symbol, size * self._zoom / 2)
        halo = QPen(colour("surface"), 3.5)
        edge = QPen(colour("ink") if symbol == "diamond" else ink, 1.6)
        for x, y in places:
            placed = path.translated(x, y)
            if symbol in SPOKES:
                painter.strokePath(placed, halo)
            if symbol in ("disc", "diamond"):
                painter.fillPath(placed, ink)
            if symbol != "disc":
                painter.strokePath(placed, edge)

    def _badge(self, badge: Badge) -> None:
        painter, side = self._painter, badge.size * self._zoom
        x, y = self._pixels(badge.point)
        box = QRectF(x - side / 2, y - side / 2, side, side)
        painter.setPen(QPen(colour("ink" if badge.locked else "surface"), 1.5))
        fill = colour(badge.colour).lighter(115)
        painter.setBrush(fill)
        painter.drawRect(box) if badge.locked else painter.drawEllipse(box)
        painter.setPen(QColor(LIGHT.ink if qGray(fill.rgb()) > 110 else LIGHT.surface))
        painter.setFont(appearance().font(badge.size / 22, bold=True))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, badge.text)

    def _text(self, text: Text) -> None:
        painter = self._painter
        painter.save()
        painter.setFont(appearance().font(text.scale))
        painter.setPen(colour(text.colour))
        metrics, words = painter.fontMetrics(), text.text
        if text.room is not None:
            words = metrics.elidedText(words, Qt.TextElideMode.ElideMiddle, int(text.room))
        x, y = -np.array([metrics.horizontalAdvance(words), metrics.height()]) * text.anchor
        painter.translate(*self._pixels(text.point))
        painter.rotate(-text.angle)
        painter.drawText(QPointF(x, y + metrics.ascent()), words)
        painter.restore()

    def _key(self, key: Key) -> None:
        painter = self._painter
        painter.setFont(appearance().font(0.85))
        metrics, elide = painter.fontMetrics(), Qt.TextElideMode.ElideRight
        texts = [metrics.elidedText(text, elide, WIDEST_KEY) for _, _, text in key.entries]
        line = metrics.height() + 2
        width = max(map(metrics.horizontalAdvance, texts)) + line + 10
        left = self._area.width() - width - 2
        painter.fillRect(QRectF(left, 2, width, line * len(texts) + 4), colour("surface", 0.85))
        for place, ((symbol, name, _), text) in enumerate(zip(key.entries, texts, strict=True)):
            top = 5 + place * line
            self._stamp([[left + 2 + line / 2, top + metrics.height() / 2]], symbol, name, 9)
            painter.setPen(colour("ink"))
            painter.drawText(QPointF(left + line + 4, top + metrics.ascent()), text)

    def _dots(self, dots: Dots) -> None:
        painter, pixels = self._painter, self._pixels(dots.points)
        seen = self._in_sight(pixels)
        painter.setPen(Qt.PenStyle.NoPen)
        each = (pixels[seen].tolist(), dots.colours[seen].tolist(), dots.radii[seen].tolist())
        for (x, y), code, radius in zip(*each, strict=True):
            painter.setBrush(QColor.fromRgba(code))
            painter.drawEllipse(QPointF(x, y), radius, radius)

    def _raster(self, raster: Raster) -> None:
        height, width = raster.pixels.shape
        image = QImage(raster.pixels.data, width, height, QImage.Format.Format_ARGB32)
        shown = raster.window
        corners = np.array([[shown.left, shown.top], [shown.right, shown.bottom]])
        first, last = (QPointF(*corner) for corner in self._pixels(corners))
        self._painter.drawImage(QRectF(first, last), image)


def _outline(symbol: Symbol, r: float) -> QPainterPath:
    path = QPainterPath()
    if symbol in SPOKES:
        for angle in np.radians(SPOKES[symbol]):
            path.moveTo(r * np.cos(angle), r * np.sin(angle))
            path.lineTo(-path.currentPosition())
    elif symbol == "diamond":
        path.addPolygon([QPointF(r, 0), QPointF(0, r), QPointF(-r, 0), QPointF(0, -r)])
        path.closeSubpath()
    else:
        path.addEllipse(QPointF(), r, r)
    return path
