"""A formula broken into lines that fit a width, and painted as outlines."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter
from PySide6.QtSvg import QSvgRenderer

from engine.symbolic.readable import readable
from gui.derivation.page.boxes import Words, scaled, wash
from gui.derivation.page.content import Math
from gui.derivation.page.drawing import EM, Drawing, svg
from gui.theme import appearance

Drawings = Mapping[str, Drawing | None]
HANGING = 2 * EM
LINE_GAP = EM / 2
PADDING = 7
NUMBER_ROOM = 52
# Italic letters reach a little outside their box.
OVERHANG = 3
# On screen, a piece that would have to shrink further than this scrolls instead.
SMALLEST = 0.8


@dataclass(frozen=True)
class Line:
    placed: tuple[tuple[float, Drawing], ...]

    @property
    def width(self) -> float:
        return self.placed[-1][0] + self.placed[-1][1].width

    @property
    def height(self) -> float:
        ascent = max(EM * 0.7, *(drawing.ascent for _, drawing in self.placed))
        return ascent + max(EM * 0.2, *(drawing.descent for _, drawing in self.placed))


def break_lines(pieces: Sequence[Drawing], width: float) -> Iterator[Line]:
    """Fill each line, and indent all but the first."""
    placed: list[tuple[float, Drawing]] = []
    x = 0.0
    for piece in pieces:
        if placed and x + piece.width > width and x > HANGING:
            yield Line(tuple(placed))
            placed, x = [], HANGING
        placed.append((x, piece))
        x += piece.width
    yield Line(tuple(placed))


def typeset(math: Math, drawings: Drawings) -> list[Drawing]:
    """The formula's drawings; none unless every piece has one."""
    found = [drawing for piece in math.drawn if (drawing := drawings.get(piece))]
    return found if len(found) == len(math.drawn) else []


@lru_cache(maxsize=256)
def _renderer(line: Line, ink: str) -> QSvgRenderer:
    return QSvgRenderer(svg(line.placed, ink, OVERHANG))


class MathBox:
    """Until its pieces are typeset it holds their place; if they cannot be, it shows them as text.

    `overflow` is how far it sticks out on the right, and `shift` how far the reader has scrolled.
    """

    def __init__(self, math: Math, width: float, drawings: Drawings, on_screen: bool) -> None:
        self._math, self._drawings = math, drawings
        self.waiting = on_screen and not self._is_typeset()
        self.overflow = self.shift = 0.0
        self._width, self._room = width, max(width - scaled(NUMBER_ROOM if math.number else 0), 1)
        self._lines: list[Line] = []
        self._text: Words | None = None
        if pieces := typeset(math, drawings):
            self._lines = list(break_lines(pieces, self._room / scaled(1)))
            widest = max(1, *(line.width for line in self._lines))
            least = scaled(SMALLEST) if on_screen else 0
            self._scale = max(min(scaled(1), self._room / widest), least)
            self.width = widest * self._scale
            self.overflow = max(round(self.width - self._room), 0)
            tall = (sum(line.height + LINE_GAP for line in self._lines) - LINE_GAP) * self._scale
        elif self.waiting:
            self.width = min(scaled(4) * len(math.latex), self._room / 2)
            tall = scaled(EM * (2.1 if "\\frac" in math.latex else 1))
        else:
            self._text = Words(readable(math.latex), appearance().font(1.15), "ink", self._room)
            self.width, tall = self._text.width, self._text.height
        self.height: float = round(tall + 2 * scaled(PADDING))

    @property
    def outdated(self) -> bool:
        """It was made before its pieces were typeset, and now they are."""
        return self.waiting and self._is_typeset()

    def _is_typeset(self) -> bool:
        return all(piece in self._drawings for piece in self._math.drawn)

    def paint(self, painter: QPainter) -> None:
        top = scaled(PADDING)
        if self._math.number:
            number = Words(f"({self._math.number})", appearance().font(0.93), "muted")
            number.paint(painter, self._width - number.width, (self.height - number.height) / 2)
        if self._text:
            self._text.paint(painter, 0, top)
        elif self.waiting:
            wash(painter, QRectF(0, top, self.width, self.height - 2 * top), "sunken")
        else:
            self._paint_lines(painter, top)

    def _paint_lines(self, painter: QPainter, top: float) -> None:
        shift = min(self.shift, self.overflow)
        if self.overflow:
            seen = self._room / self.width
            wash(
                painter, QRectF(shift * seen, self.height - 3, self._room * seen, 3), "border", 1.5
            )
            painter.setClipRect(QRectF(-OVERHANG, 0, self._room + 2 * OVERHANG, self.height))
        painter.translate(-shift, top)
        painter.scale(self._scale, self._scale)
        for line in self._lines:
            renderer = _renderer(line, appearance().theme.ink)
            size = renderer.viewBoxF().size()
            above = (line.height - size.height()) / 2
            renderer.render(painter, QRectF(-OVERHANG, above, size.width(), size.height()))
            painter.translate(0, line.height + LINE_GAP)
