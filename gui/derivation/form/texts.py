"""The parts of the form that are longer texts: a model's data, and its description."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QMimeData, QObject, QSignalBlocker, QSize, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QSizePolicy, QWidget

from engine.symbolic.spec import Place
from gui.derivation.form.sections import Column
from gui.widgets.controls import set_look
from gui.widgets.layout import Card, form

# Laying out a longer text would stall the window, so only its beginning is shown.
LONGEST_EDITED, SHOWN_OF_LONGER = 50_000, 3_000
Standard = QKeySequence.StandardKey


class TextBox(QPlainTextEdit):
    """As many lines high as its column's share. `typed` carries its new `text`."""

    typed = Signal(str)

    def __init__(self, described: Column) -> None:
        super().__init__(placeholderText=described.hint, tabChangesFocus=True)
        self.setUndoRedoEnabled(False)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.text, self._lines = "", described.share
        self.textChanged.connect(lambda: self._edit(self.toPlainText()))

    def show_text(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self.setReadOnly(len(text) > LONGEST_EDITED)
            if self.isReadOnly():
                head = text[:SHOWN_OF_LONGER]
                text = (
                    f"(The first of {text.count(chr(10)):,} lines. They are too many to edit "
                    f"here; pasting replaces them all.)\n{head.rpartition(chr(10))[0] or head}\n…"
                )
            with QSignalBlocker(self):
                self.setPlainText(text)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if len(pasted := source.text()) + len(self.text) <= LONGEST_EDITED:
            return super().insertFromMimeData(source)
        cursor = self.textCursor()
        before, after = self.text[: cursor.selectionStart()], self.text[cursor.selectionEnd() :]
        return self.typed.emit(before + pasted + after)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.isReadOnly() and event.matches(Standard.Paste):
            self.typed.emit(QApplication.clipboard().text())
        elif self.isReadOnly() and (event.matches(Standard.Delete) or event.text() == "\b"):
            self.typed.emit("")
        else:
            super().keyPressEvent(event)

    def sizeHint(self) -> QSize:
        margins = 2 * (self.document().documentMargin() + self.frameWidth()) + 2
        return QSize(0, round(self._lines * self.fontMetrics().lineSpacing() + margins))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def _edit(self, text: str) -> None:
        if text != self.text and not self.isReadOnly():
            self.text = text
            self.typed.emit(text)


class TextsCard(Card):
    """`changed` carries all the texts, what was done, and the box that was typed in."""

    changed = Signal(object, str, str)

    def __init__(self, title: str, columns: Sequence[Column], keys: QObject) -> None:
        self.boxes = {each.field: TextBox(each) for each in columns}
        fields = form(*((each.title, self.boxes[each.field], each.tip) for each in columns))
        super().__init__(title, fields)
        for field, box in self.boxes.items():
            box.installEventFilter(keys)
            box.typed.connect(partial(self._typed, field))

    def show_texts(self, texts: Sequence[str]) -> None:
        for box, text in zip(self.boxes.values(), texts, strict=True):
            box.show_text(text)

    def mark(self, place: Place | None) -> QWidget | None:
        """Colour the box at fault, and return what its message should point at."""
        place = place if place and place.section == "data" else None
        # A table's columns are all in one box.
        marked = self.boxes.get(place.field, self.boxes.get("table")) if place else None
        for box in self.boxes.values():
            set_look(box, "invalid" if box is marked else "")
        return (marked or self) if place else None

    def _typed(self, field: str, text: str) -> None:
        texts = {name: box.text for name, box in self.boxes.items()} | {field: text}
        self.changed.emit(tuple(texts.values()), "typing", field)
