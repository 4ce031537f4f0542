"""A chart with logarithmic axes, error bands, its key above it, and words instead of a void."""

import html
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QPainter, QPainterPath
from PySide6.QtWidgets import QGraphicsPathItem, QToolTip

from engine.arrays import Floats
from gui.theme import appearance
from gui.widgets.chart import Chart, extent, tick_texts
from gui.widgets.ink import Shape
from gui.widgets.plot import colour

Scale = Literal["linear", "whole", "log"]
KEY_HEIGHT = 20
PIXELS_A_TICK = {"bottom": 58, "left": 26}
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Graph(Chart):
    """Values are given as they are; on a log axis, the view holds their logarithms."""

    def __init__(self, title: str) -> None:
        super().__init__(title, legend_columns=4)
        self.message = ""
        self._scales: dict[str, Scale] = {"bottom": "linear", "left": "linear"}
        self._band = QGraphicsPathItem()
        self._band.setPen(Qt.PenStyle.NoPen)
        self._band_colour = "accent"
        self._widest = (0.0, 1.0)
        self.view.addItem(self._band, ignoreBounds=True)
        self.ink.corner = None
        for side in self._scales:
            axis = self.axis[side]
            axis.boundingRect = partial(_widened, axis.boundingRect)
            axis.tickValues = lambda *span, side=side: self._tick_values(side, *span)
            axis.tickStrings = lambda *ticks, side=side: self._tick_texts(side, *ticks)
        appearance().changed.connect(self._follow_theme)
        self._follow_theme()

    def axes(self, x: str, y: str, x_scale: Scale, y_scale: Scale = "linear") -> None:
        """Begin a picture."""
        self.label(x, y)
        self._scales = {"bottom": x_scale, "left": y_scale}
        self._band.setPath(QPainterPath())
        self.say("")

    def say(self, message: str) -> None:
        """Show words in the middle of the plot."""
        if message != self.message:
            self.message = message
            self.viewport().update()

    def placed(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
        return self._along("bottom", x), self._along("left", y)

    def trace(
        self,
        x: ArrayLike,
        y: ArrayLike,
        colour: str,
        legend: str = "",
        width: float = 2.0,
        dashed: bool = False,
    ) -> None:
        across, up = np.broadcast_arrays(*self.placed(x, y))
        if np.isfinite(up).any():
            self.curve(across, up, colour, legend, width, dashed)

    def points(
        self, x: ArrayLike, y: ArrayLike, colour: str, legend: str = "", symbol: Shape = "o"
    ) -> None:
        across, up = self.placed(x, y)
        if np.isfinite(up).any():
            self.dots(across, up, colour, legend, 6 if symbol == "o" else 10, symbol)

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> None:
        (across, below), above = self.placed(x, low), self._along("left", high)
        known = np.isfinite(below) & np.isfinite(above)
        across, below, above = across[known], below[known], above[known]
        if len(across):
            outline = pg.arrayToQPath(np.r_[across, across[::-1]], np.r_[below, above[::-1]])
            self._band.setPath(outline)
        self._band_colour = colour
        self._follow_theme()

    def show_all(self, x: ArrayLike, ys: Sequence[ArrayLike]) -> None:
        span = extent([self._along("left", y).ravel() for y in ys])
        self.frame(x=extent([self._along("bottom", x)], 0.035), y=span)
        self._widest = (0.001, 0.002) if self._scales["left"] == "log" else span
        self.fix_left(self._widest)

    def reading(self, x: float) -> str:
        """In words, the values of the curves at the point nearest the view's `x`."""
        curves = [m for m in self.ink.marks if m.shape == "line" and len(m.points) > 2]
        if not curves:
            return ""
        main = curves[0]
        place = np.nanargmin(abs(main.points[:, 0] - x))
        lines = [f"{self._labels[0]}: {self._value('bottom', main.points[place, 0]):,.0f}"]
        for mark in self.ink.marks:
            level = len(mark.points) == 2 and mark.shape in ("line", "dashes")
            alongside = np.array_equal(mark.points[:, 0], main.points[:, 0])
            if mark is main or (mark.legend and (level or alongside)):
                value = self._value("left", mark.points[0 if level else place, 1])
                text = f"{value:.6g}" if np.isfinite(value) else "none"
                lines.append(f"{mark.legend or self._labels[1]}: {text}")
        return "\n".join(lines)

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        words = self.reading(self.view.mapSceneToView(self.mapToScene(event.pos())).x())
        QToolTip.showText(
            event.globalPos(),
            words and f"<p style='white-space:pre'>{html.escape(words)}</p>",
            self,
        )
        return True

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        if self.message:
            painter.setFont(appearance().font())
            painter.setPen(colour("muted"))
            area = self.view.sceneBoundingRect().adjusted(12, 4, -12, -4)
            painter.drawText(
                area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.message
            )

    def _follow_theme(self) -> None:
        self.fix_left(self._widest)
        self._band.setBrush(colour(self._band_colour, 0.22))
        self.area.grid.setContentsMargins(0, appearance().pixels(KEY_HEIGHT), 14, 0)

    def _along(self, side: str, values: ArrayLike) -> Floats:
        numbers = np.atleast_1d(np.asarray(values, float))
        if self._scales[side] != "log":
            return numbers
        return np.log10(np.where(numbers > 0, numbers, np.nan))

    def _value(self, side: str, place: float) -> float:
        return 10**place if self._scales[side] == "log" else place

    def _tick_values(
        self, side: str, low: float, high: float, pixels: float
    ) -> list[tuple[float, list[float]]]:
        low, high = sorted((low, high))
        most = max(3.0, pixels / appearance().pixels(PIXELS_A_TICK[side]))
        if self._scales[side] == "log":
            return [(1.0, _log_ticks(max(low, -300), min(high, 300), most))]
        step = _round_step((high - low) / most)
        step = max(step, 1) if self._scales[side] == "whole" else step
        return [(step, _multiples(low, high, step))]

    def _tick_texts(self, side: str, ticks: list[float], scale: float, step: float) -> list[str]:
        if self._scales[side] == "log":
            return [_log_text(tick) for tick in ticks]
        return tick_texts(ticks, scale, step)


def _widened(bounds: Callable[[], QRectF]) -> QRectF:
    """pyqtgraph drops a tick's number if it juts out of the axis's bounds, as the end ones do."""
    return bounds().adjusted(-14, -8, 14, 8)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(max(least, 1e-300)))
    return next(digit * power for digit in (1, 2, 5, 10) if digit * power >= least)


def _multiples(low: float, high: float, step: float) -> list[float]:
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _log_ticks(low: float, high: float, most: float) -> list[float]:
    if high - low < 0.8:
        step = _round_step((10**high - 10**low) / most)
        return [math.log10(value) for value in _multiples(10**low, 10**high, step)]
    for digits in ((1, 2, 5), (1, 3)):
        if (high - low) * len(digits) <= most:
            powers = range(math.floor(low), math.ceil(high))
            ticks = [power + math.log10(digit) for power in powers for digit in digits]
            return [tick for tick in ticks if low <= tick <= high]
    return _multiples(low, high, math.ceil((high - low) / most))


def _log_text(tick: float) -> str:
    if -3.01 < tick < 5.99:
        return f"{10**tick:,.6g}"
    digits, power = f"{10**tick:.3e}".split("e")
    lead = digits.rstrip("0").rstrip(".")
    return f"{'' if lead == '1' else f'{lead}·'}10{str(int(power)).translate(SUPERSCRIPTS)}"
