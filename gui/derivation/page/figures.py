"""The whole derivation, or one formula, as a picture to save."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, QSize, QSizeF
from PySide6.QtGui import QPainter

from engine.errors import InputError
from gui.derivation.page.boxes import colour, scaled
from gui.derivation.page.content import Entry, Math, pieces
from gui.derivation.page.formulas import Drawings, MathBox
from gui.derivation.page.layout import Page

# A letter or A4 page.
WIDTH = 800
MARGIN = 4


class PageFigure:
    def __init__(self, title: str, entries: Sequence[Entry], drawings: Drawings) -> None:
        self.title, self._entries, self._drawings = title, entries, drawings

    def size(self) -> QSize:
        return QSizeF(scaled(WIDTH), self._page().height).toSize()

    def paint_figure(self, painter: QPainter, size: QSizeF, resolution: float) -> None:
        if any(piece not in self._drawings for piece in pieces(self._entries)):
            raise InputError("The formulas are still being typeset. Try again in a moment.")
        page = self._page()
        _fit(painter, QSizeF(scaled(WIDTH), page.height), size)
        page.paint(painter, 0, page.height)

    def _page(self) -> Page:
        page = Page(self._drawings, on_screen=False)
        page.arrange(self._entries, scaled(WIDTH))
        return page


class FormulaFigure:
    def __init__(self, math: Math, drawings: Drawings) -> None:
        self.title = f"Formula {math.number}".strip()
        self._box = MathBox(Math(math.pieces), scaled(WIDTH), drawings, on_screen=False)

    def size(self) -> QSize:
        return QSizeF(self._box.width + 2 * MARGIN, self._box.height).toSize()

    def paint_figure(self, painter: QPainter, size: QSizeF, resolution: float) -> None:
        _fit(painter, QSizeF(self.size()), size)
        painter.translate(MARGIN, 0)
        self._box.paint(painter)


def _fit(painter: QPainter, natural: QSizeF, size: QSizeF) -> None:
    painter.fillRect(QRectF(QPointF(), size), colour("surface"))
    scale = min(size.width() / natural.width(), size.height() / natural.height())
    painter.translate((size.width() - scale * natural.width()) / 2, 0)
    painter.scale(scale, scale)
