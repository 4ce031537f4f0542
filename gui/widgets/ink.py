"""All of a plot's curves, dots and legend as one item, which is what keeps playing fluid.

pyqtgraph's own items spend a millisecond each on bounds and styles whenever their data change.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPolygonF

from engine.arrays import Floats
from gui.theme import appearance
from gui.widgets.old_plot import Axes
from gui.widgets.painting import colour

# Markers go by pyqtgraph's names: disc, diamond, square, and triangles down and up.
Shape = Literal["line", "dashes", "pairs", "o", "d", "s", "t", "t1"]
CORNERS = {
    "d": np.array([[0, -1], [0.8, 0], [0, 1], [-0.8, 0]]),
    "s": np.array([[-0.8, -0.8], [0.8, -0.8], [0.8, 0.8], [-0.8, 0.8]]),
    "t": np.array([[0, 1], [1, -0.8], [-1, -0.8]]),
    "t1": np.array([[0, -1], [1, 0.8], [-1, 0.8]]),
}
# Qt takes very long to dash a line that runs far outside the picture.
FURTHEST_PIXELS = 20_000
SAMPLE_PIXELS = 18


@dataclass(frozen=True, eq=False)
class Mark:
    """`points` is (n, 2), with gaps where not finite. `size` is a width or diameter in pixels."""

    points: Floats
    shape: Shape
    colour: str
    size: float
    opacity: float
    legend: str

    def looks_like(self, other: "Mark") -> bool:
        styles = [{**vars(mark), "points": None} for mark in (self, other)]
        return styles[0] == styles[1] and np.array_equal(self.points, other.points, True)


class Ink(pg.GraphicsWidget):
    """The legend lies `corner` of the way across and down, or with None just above the plot.

    It names `printed_only` in saved pictures alone, since the window makes those plain.
    """

    def __init__(self, plot: Axes, legend_columns: int) -> None:
        super().__init__(parent=plot)
        self.marks: list[Mark] = []
        self.corner: tuple[float, float] | None = (1, 1)
        self.printed_only: set[str] = set()
        self.printing = False
        self._view, self._columns = plot.view, legend_columns
        self.setZValue(1)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        plot.geometryChanged.connect(self._cover)
        self._view.sigRangeChanged.connect(self._cover)

    def _cover(self) -> None:
        self.resize(self.parentItem().size())
        self.update()

    def show_marks(self, marks: list[Mark]) -> None:
        if len(marks) != len(self.marks) or not all(map(Mark.looks_like, marks, self.marks)):
            self.marks = marks
            self.update()

    def paint(self, painter: QPainter, *_: Any) -> None:
        (left, right), (bottom, top) = self._view.viewRange()
        area = self._view.geometry()
        scale = np.array([area.width() / (right - left), area.height() / (bottom - top)])
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.save()
        painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
        for mark in self.marks:
            pixels = (mark.points - (left, top)) * scale + area.topLeft().toTuple()
            pixels[~np.isfinite(pixels)] = np.nan
            _paint(painter, mark, pixels.clip(-FURTHEST_PIXELS, FURTHEST_PIXELS))
        painter.restore()
        hidden = {""} if self.printing else {"", *self.printed_only}
        if named := [mark for mark in self.marks if mark.legend not in hidden]:
            self._paint_legend(painter, named, area.adjusted(4, 3, -3, -3))

    def _paint_legend(self, painter: QPainter, named: list[Mark], area: QRectF) -> None:
        font = appearance().font(0.85)
        metrics, columns = QFontMetricsF(font), min(self._columns, len(named))
        around, height = SAMPLE_PIXELS + 15, metrics.height() + 2
        widths = [
            around + max(metrics.horizontalAdvance(mark.legend) for mark in named[first::columns])
            for first in range(columns)
        ]
        spare = area.width() if self.corner else area.right()
        for rank, column in enumerate(np.argsort(widths)):
            # Short names keep their room, and long ones share the rest.
            widths[column] = min(widths[column], spare / (columns - rank))
            spare -= widths[column]
        lefts = np.cumsum([0, *widths])
        box = QRectF(0, 0, lefts[-1], math.ceil(len(named) / columns) * height)
        if self.corner:
            box.moveLeft(area.left() + self.corner[0] * (area.width() - box.width()))
            box.moveTop(area.top() + self.corner[1] * (area.height() - box.height()))
        else:
            box.moveBottomRight(area.topRight() - QPointF(0, 4))
        painter.fillRect(box, colour("surface", 0.85))
        painter.setFont(font)
        for place, mark in enumerate(named):
            left, right = lefts[place % columns :][:2]
            room = right - left - around + 4
            text = metrics.elidedText(mark.legend, Qt.TextElideMode.ElideRight, room)
            x = box.left() + 4 + left
            y = box.top() + (place // columns + 0.5) * height
            ends = [0, SAMPLE_PIXELS] if mark.shape in ("line", "dashes") else [SAMPLE_PIXELS / 2]
            _paint(painter, mark, np.array([[x + end, y] for end in ends]))
            painter.setPen(colour("ink"))
            painter.drawText(QPointF(x + SAMPLE_PIXELS + 5, y + metrics.capHeight() / 2), text)


def _paint(painter: QPainter, mark: Mark, pixels: Floats) -> None:
    ink, known = colour(mark.colour, mark.opacity), ~np.isnan(pixels).any(axis=1)
    if mark.shape in ("line", "dashes", "pairs"):
        style = Qt.PenStyle.DashLine if mark.shape == "dashes" else Qt.PenStyle.SolidLine
        painter.setPen(pg.mkPen(ink, width=mark.size, style=style))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        connect = "pairs" if mark.shape == "pairs" else "finite"
        if known.sum() > 1:
            painter.drawPath(pg.arrayToQPath(*pixels.T, connect))
        return
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(ink)
    radius = mark.size / 2
    # Dots that share a spot would cost time and show nothing.
    for x, y in dict.fromkeys(map(tuple, pixels[known].round(1).tolist())):
        if mark.shape == "o":
            painter.drawEllipse(QPointF(x, y), radius, radius)
        else:
            corners = CORNERS[mark.shape] * radius + (x, y)
            painter.drawPolygon(QPolygonF([QPointF(*corner) for corner in corners]))
