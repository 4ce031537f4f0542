"""A plot that is described afresh for each frame, and repaints only what differs."""

import html
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QSizeF, Signal
from PySide6.QtGui import QPainter

from engine.arrays import Floats
from engine.studies.convergence.landscape import Span
from gui.theme import appearance
from gui.widgets.plot import Plot

FAINT = 0.3


class Chart(Plot):
    """Inside `with chart.drawing():` call `curve` and `dots`, back to front."""

    view_reset = Signal()

    def __init__(self, title: str, legend_columns: int = 1) -> None:
        super().__init__(title)
        self._items: dict[tuple[Any, ...], pg.PlotDataItem] = {}
        self._drawn: list[tuple[Any, ...]] = []
        self._named: list[tuple[Any, str]] = []
        self._naming: list[tuple[Any, str]] = []
        # Legend entries that the rest of the window makes plain, but a saved picture needs.
        self.printed_only: set[str] = set()
        self._limits: dict[str, Span] = {}
        self._ticks: list[Any] | None = None
        self.legend.setColumnCount(legend_columns)
        self.legend.layout.setContentsMargins(2, 0, 4, 0)
        self.place_legend((1, 1))
        self.view.disableAutoRange()
        for side in ("left", "bottom"):
            self.plotItem.getAxis(side).tickStrings = tick_texts

    def place_legend(self, corner: tuple[float, float]) -> None:
        """At these shares of the way across and down."""
        self.legend.anchor(corner, corner, [3 - 6 * share for share in corner])

    def label(self, x: str, y: str) -> None:
        if (x, y) != self._labels:
            self.set_labels(x, y)

    def frame(self, **spans: Span) -> None:
        """Show the span `x` or `y`. The user's zoom lasts until another one is asked for."""
        for axis, span in spans.items():
            if self._limits.get(axis) != span:
                self._limits[axis] = span
                self.view.setRange(**{f"{axis}Range": span}, padding=0)

    def fix_left(self, span: Span) -> None:
        """Make room on the left for numbers like those of `span`."""
        axis = self.plotItem.getAxis("left")
        width = appearance().pixels(24 + 6.5 * min(max(axis_letters(span), 4), 14))
        if axis.fixedWidth != width:
            axis.setWidth(width)

    def fix_ticks(self, ticks: list[Any] | None) -> None:
        """The bottom axis's ticks, or None for the usual ones."""
        if self._ticks != ticks:
            self._ticks = ticks
            self.plotItem.getAxis("bottom").setTicks(ticks)

    def reset_view(self) -> None:
        self.undo_zoom()
        self.view_reset.emit()

    def undo_zoom(self) -> None:
        spans, self._limits = self._limits, {}
        self.frame(**spans)

    @contextmanager
    def drawing(self) -> Iterator[None]:
        self._drawn, self._naming = [], []
        yield
        self.discard(*(self._items.pop(key) for key in set(self._items) - set(self._drawn)))
        self._name([pair for pair in self._naming if pair[1] not in self.printed_only])

    def paint_figure(self, painter: QPainter, size: QSizeF, resolution: float) -> None:
        on_screen = self._named
        self._name(self._naming)
        try:
            super().paint_figure(painter, size, resolution)
        finally:
            self._name(on_screen)

    def _name(self, named: list[tuple[Any, str]]) -> None:
        if [item for item, _ in named] != [item for item, _ in self._named]:
            self.legend.clear()
            for item, name in named:
                self.legend.addItem(item, html.escape(name))
            self.legend.setVisible(bool(named))
        elif named != self._named:
            for item, name in named:
                self.legend.getLabel(item).setText(html.escape(name))
        if named != self._named:
            self.legend.layout.invalidate()
            self.legend.resize(0, 0)
        self._named = named

    def curve(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        legend: str = "",
        width: float = 2.0,
        dashed: bool = False,
        opacity: float = 1.0,
        connect: str = "finite",
    ) -> None:
        def make() -> pg.PlotDataItem:
            item = self.line(colour, "", width, dashed)
            item.opts["connect"] = connect
            # Stroking a long path as one outline takes ten times as long as its pieces do.
            item.curve.setSegmentedLineMode("off" if dashed or opacity < 1 else "auto")
            return item

        self._draw(("curve", colour, width, dashed, connect, opacity), make, x, y, legend, opacity)

    def dots(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        legend: str = "",
        size: float = 6.0,
        symbol: str = "o",
        opacity: float = 1.0,
    ) -> None:
        def make() -> pg.PlotDataItem:
            return self.marks(colour, "", size, symbol)

        self._draw(("dots", colour, size, symbol, opacity), make, x, y, legend, opacity)

    def _draw(
        self,
        style: tuple[Any, ...],
        make: Callable[[], pg.PlotDataItem],
        x: ArrayLike,
        y: ArrayLike,
        legend: str,
        opacity: float,
    ) -> None:
        key = (*style, sum(drawn[:-1] == style for drawn in self._drawn))
        if key not in self._items:
            self._items[key] = make()
            self._items[key].setOpacity(opacity)
        item = self._items[key]
        self._drawn.append(key)
        item.setZValue(len(self._drawn))
        data = np.array([np.atleast_1d(x), np.atleast_1d(y)], float)
        data[~np.isfinite(data)] = np.nan
        if style[0] == "dots":
            data = data[:, np.isfinite(data).all(axis=0)]
        if item.xData is None or not np.array_equal([item.xData, item.yData], data, True):
            item.setData(*data)
        if legend:
            self._naming.append((item, legend))


def extent(series: Sequence[Floats], margin: float = 0.07) -> Span:
    """A span around all finite values, which is never empty."""
    values = np.concatenate([np.zeros(0), *series])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    room, size = (high - low) * margin, max(abs(low), abs(high))
    if room <= size * 1e-13:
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
