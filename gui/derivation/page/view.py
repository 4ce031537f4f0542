"""The page in the window: scrolling, folding, and copying by mouse or keyboard."""

import html
import math
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame, QMenu, QToolTip

from engine.spreadsheets import inert
from engine.symbolic.results import Table
from gui import glossary
from gui.derivation.page.boxes import ResultsBox, colour, scaled, wash
from gui.derivation.page.content import (
    Entry,
    Math,
    Reason,
    Results,
    Statement,
    StepTitle,
    WorkingTitle,
    pieces,
    plain_text,
)
from gui.derivation.page.figures import FormulaFigure
from gui.derivation.page.formulas import MathBox
from gui.derivation.page.layout import MARGIN, Page, Placed
from gui.derivation.page.typesetter import Typesetter
from gui.export.request import request_export
from gui.theme import appearance
from gui.widgets.controls import IconButton

Key = Qt.Key
# An entry's key, and how far below its top the view begins, at normal text size.
Anchor = tuple[str, float]
TOP: Anchor = ("", 0.0)
MEANINGS = {
    "proved": "Checked by the machine in exact arithmetic.",
    "checked numerically": "It held at every point that was tried, which is not a proof.",
    "not established": "It could be neither proved nor confirmed, and may be false.",
    "given": "A definition, a standard theorem, or a result from further up the page.",
    "exact": "Computer algebra confirmed that it follows from the line before.",
    "numerical": "It agreed with the line before at every point tried, which is not a proof.",
    "failed": "The machine could not confirm this line, and it may be false.",
}
TIPS = {
    "estimate": f"{glossary.ESTIMATE} Standard error: {glossary.STANDARD_ERROR.lower()}",
    "no maximum": "No valid point has the highest likelihood, so there is no estimate.",
    "not identifiable": "Different parameters give the same probabilities, so no data can tell "
    "them apart.",
    "height": glossary.LOG_LIKELIHOOD,
    "fit": "The chance of a fit this poor if the model were true. Below 0.05, doubt the model.",
    "limit": glossary.LIMIT,
    "rate": glossary.RATE,
    "bits": glossary.BITS,
}
FOLDING = StepTitle | WorkingTitle


class PageView(QAbstractScrollArea):
    """The arrow keys move a cursor over the entries; Enter folds or unfolds, and Ctrl+C copies.

    With `tallest`, the view is only as high as its page, up to that many pixels.
    """

    fold_toggled = Signal(str)
    copied = Signal(str)

    def __init__(
        self, name: str, typesetter: Typesetter, margin: float = MARGIN, tallest: int = 0
    ) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.page = Page(typesetter.drawings, on_screen=True)
        self.entries: Sequence[Entry] = ()
        self.anchor = TOP
        self.faded = False
        self._typesetter, self._margin, self._tallest = typesetter, margin, tallest
        self._cursor = self._hovered = ""
        self._arranging = False
        self._copier = IconButton("copy", "Copy as LaTeX", lambda: self.copy(self._hovered))
        self._copier.setParent(self.viewport())
        self._copier.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._copier.hide()
        self.setFrameShape(QFrame.Shape.NoFrame)
        if not tallest:
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setMouseTracking(True)
        typesetter.progressed.connect(self._fill_in)
        appearance().changed.connect(self._arrange)

    def show_entries(self, entries: Sequence[Entry], faded: bool = False) -> None:
        """The reader's place is kept, if the new page has it too."""
        self.entries, self.faded = entries, faded
        self._arrange()

    def placed(self, key: str) -> Placed | None:
        return next((placed for placed in self.page.placed if placed.entry.key == key), None)

    def copy(self, key: str) -> None:
        if placed := self.placed(key):
            part = placed.entry.part
            if isinstance(part, Table):
                header, *rows = (tuple(map(inert, cells)) for cells in (part.header, *part.rows))
                part = Table(header, tuple(rows))
            QApplication.clipboard().setText(plain_text(part))
            self.copied.emit("Copied the formula as LaTeX" if isinstance(part, Math) else "Copied")

    def menu_for(self, entry: Entry) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if isinstance(entry.part, Math):
            figure = FormulaFigure(entry.part, self._typesetter.drawings)
            menu.addAction("Copy as &LaTeX", lambda: self.copy(entry.key))
            menu.addAction("&Copy picture", lambda: request_export(self, figure, to_clipboard=True))
            menu.addAction("&Save picture…", lambda: request_export(self, figure))
        else:
            menu.addAction("&Copy text", lambda: self.copy(entry.key))
        return menu

    @property
    def _top(self) -> int:
        return self.verticalScrollBar().value()

    def _arrange(self) -> None:
        if not self.isVisible():
            return
        view, down, across = self.viewport(), self.verticalScrollBar(), self.horizontalScrollBar()
        self.page.arrange(self.entries, view.width(), self._margin)
        if self._tallest:
            self.setFixedHeight(min(math.ceil(self.page.height), self._tallest))
        boxes = [placed.box for placed in self.page.placed]
        overflows = [box.overflow for box in boxes if isinstance(box, MathBox)]
        self._arranging = True
        for bar, reach, step in (
            (down, self.page.height - view.height(), view.height()),
            (across, max(overflows, default=0), view.width()),
        ):
            bar.setRange(0, max(round(reach), 0))
            bar.setPageStep(step)
            bar.setSingleStep(appearance().pixels(28))
        key, below = self.anchor
        if anchored := self.placed(key):
            down.setValue(round(anchored.area.top() + scaled(below)))
        else:
            step_title = self.placed(key.partition("/")[0])
            down.setValue(round(step_title.area.top()) if step_title else 0)
        self._arranging = False
        self._hover(None)
        self._ask_for_formulas()
        view.update()

    def _fill_in(self) -> None:
        if any(isinstance(p.box, MathBox) and p.box.outdated for p in self.page.placed):
            self._arrange()

    def _ask_for_formulas(self) -> None:
        """Those in view first, then the ones below, then the ones above."""
        formulas = [placed for placed in self.page.placed if isinstance(placed.box, MathBox)]
        top = self._top
        formulas.sort(key=lambda placed: placed.area.bottom() < top)
        self._typesetter.want(self.accessibleName(), pieces([p.entry for p in formulas]))

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        if not self._arranging:
            first = self.page.between(self._top, self._top + 2)
            if first and self._top:
                self.anchor = (first[0].entry.key, (self._top - first[0].area.top()) / scaled(1))
            else:
                self.anchor = TOP
            self._hover(None)
            self._ask_for_formulas()
        if dx or self._arranging:
            self.viewport().update()
        else:
            self.viewport().scroll(0, dy)

    def showEvent(self, event: QShowEvent) -> None:
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def paintEvent(self, event: QPaintEvent) -> None:
        top, bottom = event.rect().top() + self._top, event.rect().bottom() + 1 + self._top
        for placed in self.page.between(top, bottom):
            if isinstance(placed.box, MathBox):
                placed.box.shift = self.horizontalScrollBar().value()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), colour("surface"))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(0, -self._top)
            if hovered := self.placed(self._hovered):
                wash(painter, _frame(hovered), "sunken")
            self.page.paint(painter, top, bottom, self.faded)
            if self.hasFocus() and (current := self.placed(self._cursor)):
                painter.setPen(colour("accent"))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(_frame(current), 6, 6)

    def _at(self, position: QPoint) -> Placed | None:
        point = QPointF(position.x(), position.y() + self._top)
        return next((p for p in self.page.placed if _frame(p).contains(point)), None)

    def _hover(self, placed: Placed | None) -> None:
        part = placed.entry.part if placed else None
        key = placed.entry.key if placed and isinstance(part, Math | FOLDING) else ""
        if key == self._hovered:
            return
        self._hovered = key
        shape = Qt.CursorShape
        folds = isinstance(part, FOLDING)
        self.viewport().setCursor(shape.PointingHandCursor if folds else shape.ArrowCursor)
        self._copier.setVisible(isinstance(part, Math))
        if placed:
            side = appearance().pixels(26)
            corner = QPointF(placed.area.right() - scaled(48), placed.area.center().y() - side / 2)
            self._copier.setGeometry(
                round(corner.x()), round(corner.y()) - self._top, 2 * side, side
            )
        self.viewport().update()

    def _move_cursor(self, placed: Placed) -> None:
        self._cursor = placed.entry.key
        self.setAccessibleDescription(plain_text(placed.entry.part))
        self.viewport().update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hover(self._at(event.position().toPoint()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._cursor = ""
        self.viewport().update()
        placed = self._at(event.position().toPoint())
        if placed and isinstance(placed.entry.part, Math | Table | Results):
            self._move_cursor(placed)
        elif placed and event.button() == Qt.MouseButton.LeftButton:
            self._toggle(placed)

    def _toggle(self, placed: Placed) -> None:
        if isinstance(placed.entry.part, FOLDING):
            self.fold_toggled.emit(placed.entry.key)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        current, bar = self.placed(self._cursor), self.verticalScrollBar()
        if event.key() in (Key.Key_Up, Key.Key_Down):
            self._step_cursor(current, 1 if event.key() == Key.Key_Down else -1)
        elif event.key() in (Key.Key_Home, Key.Key_End):
            bar.setValue(0 if event.key() == Key.Key_Home else bar.maximum())
        elif current and event.key() in (Key.Key_Return, Key.Key_Enter, Key.Key_Space):
            self._toggle(current)
        elif event.matches(QKeySequence.StandardKey.Copy):
            self.copy(self._cursor)
        else:
            super().keyPressEvent(event)

    def _step_cursor(self, current: Placed | None, direction: int) -> None:
        height, everything = self.viewport().height(), self.page.placed
        seen = self.page.between(self._top, self._top + height)
        if not seen:
            return
        target = seen[0]
        if current in seen:
            index = everything.index(current) + direction
            target = everything[min(max(index, 0), len(everything) - 1)]
        self._move_cursor(target)
        room = scaled(MARGIN)
        top = min(max(self._top, target.area.bottom() + room - height), target.area.top() - room)
        self.verticalScrollBar().setValue(round(top))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        if placed := self._at(event.pos()) if by_mouse else self.placed(self._cursor):
            corner = placed.area.bottomLeft().toPoint() - QPoint(0, self._top)
            where = event.globalPos() if by_mouse else self.viewport().mapToGlobal(corner)
            self.menu_for(placed.entry).popup(where)

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._hover(None)
        if isinstance(event, QHelpEvent):
            tip = self._tip(event.pos())
            QToolTip.showText(event.globalPos(), tip and f"<p>{html.escape(tip)}</p>", self)
            return True
        return super().viewportEvent(event)

    def _tip(self, position: QPoint) -> str:
        placed = self._at(position)
        part = placed.entry.part if placed else None
        if isinstance(part, Statement):
            return f"{part.status.capitalize()}: {MEANINGS[part.status]}"
        if isinstance(part, Reason):
            return MEANINGS[part.check]
        if placed and isinstance(part, Results) and isinstance(placed.box, ResultsBox):
            point = QPointF(position.x(), position.y() + self._top) - placed.area.topLeft()
            tiles = zip(part.tiles, placed.box.areas, strict=True)
            return next((TIPS[tile.topic] for tile, area in tiles if area.contains(point)), "")
        return ""


def _frame(placed: Placed) -> QRectF:
    return placed.area.adjusted(-scaled(7), 0.5, scaled(7), -0.5)
