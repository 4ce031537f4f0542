"""A plot that is described afresh for each frame, and repaints only if it differs."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QSizeF, Qt, Signal
from PySide6.QtGui import QFontMetricsF, QMouseEvent, QPainter

from engine.arrays import Floats
from gui.theme import appearance
from gui.widgets.ink import Ink, Mark, Shape
from gui.widgets.old_plot import Plot

Span = tuple[float, float]

FAINT = 0.6


class Chart(Plot):
    """Inside `with chart.drawing():` call `curve` and `dots`, back to front."""

    view_reset = Signal()
    # A click or drag with the left button, once `allow_picking` is on.
    picked = Signal(float, float)

    def __init__(self, title: str, legend_columns: int = 1) -> None:
        super().__init__(title)
        self.ink = Ink(self.area, legend_columns)
        self.picking = self._dragging = False
        self._drawn: list[Mark] = []
        self._limits: dict[str, Span] = {}
        self._ticks: list[Any] | None = None
        self.view.disableAutoRange()
        self.view.sigResized.connect(self._refit)
        left = self.axis["left"]
        self.axis["bottom"].tickStrings = tick_texts
        # Major and minor ticks are asked for apart, but a column of numbers should line up.
        left.tickStrings = lambda values, scale, _: tick_texts(
            values, scale, left.tickSpacing(*left.range, self.view.height())[1][0]
        )

    def label(self, x: str, y: str) -> None:
        if (x, y) != self._labels:
            self.set_labels(x, y)

    def set_labels(self, x: str, y: str) -> None:
        self._fitted = self._fitting(x, y)
        super().set_labels(*self._fitted)
        self._labels = x, y

    def _fitting(self, *labels: str) -> list[str]:
        """The axes' labels, shortened in the middle where they are longer than the axes."""
        elided = QFontMetricsF(appearance().font(0.92)).elidedText
        pairs = zip(labels, self.view.size().toTuple(), strict=True)
        return [elided(text, Qt.TextElideMode.ElideMiddle, room + 12) for text, room in pairs]

    def _refit(self) -> None:
        if self._fitting(*self._labels) != self._fitted:
            self.set_labels(*self._labels)

    def frame(self, **spans: Span) -> None:
        """Show the span `x` or `y`. The user's zoom lasts until another one is asked for."""
        for axis, span in spans.items():
            if self._limits.get(axis) != span:
                self._limits[axis] = span
                self.view.setRange(**{f"{axis}Range": span}, padding=0)

    def fix_left(self, span: Span) -> None:
        """Make room on the left for numbers like those of `span`."""
        axis = self.axis["left"]
        width = appearance().pixels(24 + 6.5 * min(max(axis_letters(span), 4), 14))
        if axis.fixedWidth != width:
            axis.setWidth(width)

    def fix_ticks(self, ticks: list[Any] | None) -> None:
        """The bottom axis's ticks, or None for the usual ones."""
        if self._ticks != ticks:
            self._ticks = ticks
            self.axis["bottom"].setTicks(ticks)

    def reset_view(self) -> None:
        self.undo_zoom()
        self.view_reset.emit()

    def undo_zoom(self) -> None:
        spans, self._limits = self._limits, {}
        self.frame(**spans)

    @contextmanager
    def drawing(self) -> Iterator[None]:
        self._drawn = []
        yield
        self.ink.show_marks(self._drawn)

    def curve(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        legend: str = "",
        width: float = 2.0,
        dashed: bool = False,
        opacity: float = 1.0,
    ) -> None:
        shape: Shape = "dashes" if dashed else "line"
        self._drawn.append(Mark(_points(x, y), shape, colour, width, opacity, legend))

    def strokes(self, x: ArrayLike, y: ArrayLike, colour: str) -> None:
        """A thin line between each two points."""
        self._drawn.append(Mark(_points(x, y), "pairs", colour, 1.0, 1.0, ""))

    def dots(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        legend: str = "",
        size: float = 6.0,
        symbol: Shape = "o",
    ) -> None:
        self._drawn.append(Mark(_points(x, y), symbol, colour, size, 1.0, legend))

    def paint_figure(self, painter: QPainter, size: QSizeF, resolution: float) -> None:
        self.ink.printing = True
        try:
            super().paint_figure(painter, size, resolution)
        finally:
            self.ink.printing = False

    def allow_picking(self, picking: bool, upright: bool) -> None:
        self.picking = picking
        self.view.setMouseEnabled(x=picking, y=picking and upright)
        self.view.setCursor(Qt.CursorShape.CrossCursor if picking else Qt.CursorShape.ArrowCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        place = self.mapToScene(event.position().toPoint())
        self._dragging = self.picking and self.view.sceneBoundingRect().contains(place)
        if not self._pick(event):
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._pick(event):
            super().mouseMoveEvent(event)

    def _pick(self, event: QMouseEvent) -> bool:
        if not (event.buttons() == Qt.MouseButton.LeftButton and self._dragging):
            return False
        point = self.view.mapSceneToView(self.mapToScene(event.position().toPoint()))
        # Just inside the edges, or each move beyond them would widen the picture.
        inside = (extent([np.array(span)], -0.01) for span in self.view.viewRange())
        self.picked.emit(*(np.clip(v, *s) for v, s in zip(point.toTuple(), inside, strict=True)))
        return True


def _points(x: ArrayLike, y: ArrayLike) -> Floats:
    return np.column_stack([np.asarray(x, float), np.asarray(y, float)])


def extent(series: Sequence[Floats], margin: float = 0.07) -> Span:
    """A span around all finite values, which is never empty."""
    values = np.concatenate([np.zeros(0), *series])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    room, size = (high - low) * margin, max(abs(low), abs(high))
    if abs(room) <= size * 1e-13:
        room = min(size, 1.0) / 10 or 0.1
    return low - room, high + room


def axis_letters(span: Span) -> int:
    """The length of the longest tick label that an axis over `span` may have."""
    spacing = 10.0 ** math.floor(math.log10((span[1] - span[0]) / 4))
    return max(map(len, tick_texts(span, 1, spacing)))


def tick_texts(values: Sequence[float], scale: float, spacing: float) -> list[str]:
    """With enough digits to tell neighbours apart, even around a large log-likelihood."""
    largest = max(map(abs, values), default=0.0)
    places = max(0, math.ceil(-math.log10(spacing) - 1e-9))
    places += abs(round(spacing, places) - spacing) > spacing / 100
    if largest and not 1e-4 < largest < 1e10:
        digits = max(2, 2 + math.ceil(math.log10(largest / spacing)))
        return [f"{value:.{digits}g}".replace("-", "−") for value in values]
    return [f"{value:z,.{places}f}".replace("-", "−") for value in values]
