"""Paints a sketch's shapes in pixels, on screen and in exports alike."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFontMetricsF, QImage, QPainter, QPainterPath, QPen, qGray

from engine.arrays import Floats
from engine.plots.labels import fitted
from engine.plots.margins import TextMetrics
from engine.plots.sketch import (
    Badge,
    Dots,
    Later,
    Limits,
    Line,
    Marks,
    Raster,
    Shape,
    Symbol,
    Text,
)
from gui.export.recording import paint_later, paint_path
from gui.theme import LIGHT, appearance

# Qt's rasteriser is slow, or wrong, far outside the picture.
FURTHEST_PIXEL = 30_000
SPOKES = {"plus": (0, 90), "cross": (45, 135), "star": (30, 90, 150)}
CORNERS = {
    "diamond": ((1, 0), (0, 1), (-1, 0), (0, -1)),
    "square": ((-0.8, -0.8), (0.8, -0.8), (0.8, 0.8), (-0.8, 0.8)),
    "down": ((0, 1), (1, -0.8), (-1, -0.8)),
    "up": ((0, -1), (1, 0.8), (-1, 0.8)),
}


def colour(name: str, opacity: float = 1.0) -> QColor:
    """`name` is #rrggbb, or a field of the theme such as ink, muted or accent."""
    made = QColor(getattr(appearance().theme, name, name))
    made.setAlphaF(opacity)
    return made


def text_metrics() -> TextMetrics:
    return _text_metrics(appearance().zoom)


@lru_cache(1)
def _text_metrics(zoom: float) -> TextMetrics:
    @lru_cache(4096)
    def width(text: str, scale: float) -> float:
        return QFontMetricsF(appearance().font(scale)).horizontalAdvance(text)

    return TextMetrics(width, QFontMetricsF(appearance().font()).height())


class Canvas:
    """Maps `limits` onto `area` of a painter."""

    def __init__(self, painter: QPainter, limits: Limits, area: QRectF) -> None:
        self._painter, self._limits, self._area = painter, limits, area
        self._corner, self._scales = limits.corner, limits.pixels(area.width(), area.height())
        self._zoom = appearance().zoom

    def paint(self, shapes: Sequence[Shape]) -> None:
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        words = _fitted([shape for shape in shapes if isinstance(shape, Text)])
        for shape in shapes:
            match shape:
                case Line():
                    self._line(shape)
                case Marks():
                    self._marks(shape)
                case Badge():
                    self._badge(shape)
                case Text():
                    self._text(shape, words[shape])
                case Dots():
                    self._dots(shape)
                case Raster():
                    self._raster(shape)
                case Later():
                    paint_later(self._painter, partial(self._paint_with, shape))

    def _paint_with(self, later: Later, painter: QPainter) -> None:
        Canvas(painter, self._limits, self._area).paint(later.shapes())

    def _pixels(self, points: Floats) -> Floats:
        pixels = (np.where(np.isinf(points), np.nan, points) - self._corner) * self._scales
        return pixels.clip(-FURTHEST_PIXEL, FURTHEST_PIXEL)

    def _in_sight(self, pixels: Floats) -> np.ndarray:
        size = (self._area.width() + 10, self._area.height() + 10)
        return np.all((pixels > -10) & (pixels < size), axis=1)

    def _line(self, line: Line) -> None:
        x, y = self._pixels(line.points).T
        if np.count_nonzero(np.isfinite(x + y)) < 2:
            return
        path = pg.arrayToQPath(x, y, connect="finite")
        if line.fill:
            self._painter.fillPath(path, colour(line.colour, line.fill))
        if line.width:
            style = Qt.PenStyle.DashLine if line.dashed else Qt.PenStyle.SolidLine
            ink = colour(line.colour, line.opacity)
            pen = QPen(ink, line.width, style, Qt.PenCapStyle.FlatCap)
            paint_path(self._painter, path, pen, QBrush())

    def _marks(self, marks: Marks) -> None:
        painter, ink, symbol = self._painter, colour(marks.colour), marks.symbol
        pixels, path = self._pixels(marks.points), _outline(symbol, marks.size * self._zoom / 2)
        halo = QPen(colour("surface"), 3.5)
        edge = QPen(colour("ink") if symbol == "diamond" else ink, min(marks.size / 6, 1.6))
        # Marks that share a spot would cost time and show nothing.
        for x, y in dict.fromkeys(map(tuple, pixels[self._in_sight(pixels)].round(1).tolist())):
            placed = path.translated(x, y)
            if symbol in SPOKES:
                painter.strokePath(placed, halo)
            elif symbol != "ring":
                painter.fillPath(placed, ink)
            if symbol in (*SPOKES, "ring", "diamond"):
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

    def _text(self, text: Text, words: str) -> None:
        painter, lines = self._painter, words.splitlines()
        painter.save()
        painter.setFont(appearance().font(text.scale))
        painter.setPen(colour(text.colour))
        painter.translate(*self._pixels(text.point))
        painter.rotate(-text.angle)
        metrics = QFontMetricsF(painter.font())
        for place, line in enumerate(lines):
            x = -metrics.horizontalAdvance(line) * text.anchor[0]
            y = (place - len(lines) * text.anchor[1]) * metrics.height() + metrics.ascent()
            painter.drawText(QPointF(x, y), line)
        painter.restore()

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
        shown = raster.limits
        corners = np.array([[shown.left, shown.top], [shown.right, shown.bottom]])
        first, last = (QPointF(*corner) for corner in self._pixels(corners))
        self._painter.drawImage(QRectF(first, last), image)


def _outline(symbol: Symbol, r: float) -> QPainterPath:
    path = QPainterPath()
    if symbol in SPOKES:
        for angle in np.radians(SPOKES[symbol]):
            path.moveTo(r * np.cos(angle), r * np.sin(angle))
            path.lineTo(-path.currentPosition())
    elif symbol in CORNERS:
        path.addPolygon([QPointF(r * x, r * y) for x, y in CORNERS[symbol]])
        path.closeSubpath()
    else:
        path.addEllipse(QPointF(), r, r)
    return path


def _fitted(texts: list[Text]) -> dict[Text, str]:
    """What each text shows. Those with the same room are shortened together, to stay distinct."""
    alike: dict[tuple[float | None, float, int], list[Text]] = {}
    for text in texts:
        alike.setdefault((text.room, text.scale, text.lines), []).append(text)
    shown: dict[Text, str] = {}
    for (room, scale, lines), group in alike.items():
        words = [text.text for text in group]
        if room is not None:
            words = fitted(words, partial(text_metrics().width, scale=scale), room, lines)
        shown.update(zip(group, words, strict=True))
    return shown
