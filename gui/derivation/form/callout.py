"""A message that floats beside the form and points at one of its rows, so that nothing moves."""

from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QLabel, QScrollArea, QWidget
from shiboken6 import isValid

from gui.theme import GAP, appearance
from gui.widgets.painting import colour

WIDEST, POINTER = 400, 9


class Callout(QLabel):
    """It lies over the left edge of `parent`, which is next to the `form`'s scroll area.

    `tone` is the theme's "error" or "accent". It keeps clear of `other`.
    """

    def __init__(
        self, parent: QWidget, form: QScrollArea, tone: str, other: "Callout | None" = None
    ) -> None:
        super().__init__(parent, textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setContentsMargins(POINTER + GAP + 2, GAP, GAP + 2, GAP)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._area, self._form, self._tone, self._other = parent, form, tone, other
        self._anchor: QWidget | None = None
        self._tip = 0
        # The row has its place only once the form has been laid out.
        self._placing = QTimer(self, singleShot=True, interval=0)
        self._placing.timeout.connect(self._place)
        form.verticalScrollBar().valueChanged.connect(self._place)
        for watched in (parent, form.widget(), other):
            if watched:
                watched.installEventFilter(self)
        self.hide()

    def point_at(self, anchor: QWidget | None, text: str) -> None:
        self._anchor = anchor
        self.setText(text)
        self._place()
        self._placing.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = QEvent.Type
        if self._anchor and event.type() in (
            kind.Resize,
            kind.LayoutRequest,
            kind.Show,
            kind.Hide,
            kind.Move,
        ):
            self._placing.start()
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        shape, pointer = QPainterPath(), QPainterPath()
        shape.addRoundedRect(QRectF(self.rect()).adjusted(POINTER, 0.5, -0.5, -0.5), 6, 6)
        if POINTER < self._tip < self.height() - POINTER:
            ends = (QPointF(POINTER + 1, self._tip + side * (POINTER - 2)) for side in (-1, 1))
            pointer.addPolygon([QPointF(0.5, self._tip), *ends])
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(colour(self._tone))
            painter.setBrush(colour(f"{self._tone}_wash"))
            painter.drawPath(shape.united(pointer))
        super().paintEvent(event)

    def _place(self) -> None:
        anchor, area, other = self._anchor, self._area, self._other
        if not (anchor and isValid(anchor) and self._form.width()):
            return self.hide()
        row = area.mapFromGlobal(anchor.mapToGlobal(QPoint(0, min(anchor.height() // 2, 14)))).y()
        lines = self.text().split("<br>")
        natural = max(map(self.fontMetrics().horizontalAdvance, lines)) + POINTER + 3 * GAP + 4
        width = min(natural, appearance().pixels(WIDEST), area.width())
        height = self.heightForWidth(width)
        top = max(min(row - 2 * GAP, area.height() - height), 0)
        if other and other.isVisible() and other.y() - height < top < other.geometry().bottom():
            top = other.geometry().bottom() + GAP // 2
            top = top if top + height <= area.height() else other.y() - height - GAP // 2
        self._tip = row - top
        self.setGeometry(0, top, width, height)
        self.raise_()
        self.show()
        return self.update()
