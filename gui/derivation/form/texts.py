"""The parts of the form that are longer texts: a mixture's data, and a model's description."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QObject, QSignalBlocker, QSize, Signal
from PySide6.QtWidgets import QPlainTextEdit, QSizePolicy

from engine.symbolic.spec import ModelError
from gui.derivation.form.rows import sentence
from gui.derivation.form.sections import Column
from gui.widgets.controls import Notice, set_look
from gui.widgets.layout import Card, form


class TextBox(QPlainTextEdit):
    """As many lines high as its column's share."""

    def __init__(self, described: Column) -> None:
        super().__init__(placeholderText=described.hint, tabChangesFocus=True)
        self.setUndoRedoEnabled(False)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._lines = described.share

    def sizeHint(self) -> QSize:
        margins = 2 * (self.document().documentMargin() + self.frameWidth()) + 2
        return QSize(0, round(self._lines * self.fontMetrics().lineSpacing() + margins))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()


class TextsCard(Card):
    """`changed` carries all the texts, what was done, and the box that was typed in."""

    changed = Signal(object, str, str)

    def __init__(self, title: str, columns: Sequence[Column], keys: QObject) -> None:
        self.boxes = {each.field: TextBox(each) for each in columns}
        self.notice = Notice()
        fields = form(*((each.title, self.boxes[each.field], each.tip) for each in columns))
        super().__init__(title, fields, self.notice)
        self._texts = dict.fromkeys(self.boxes, "")
        for field, box in self.boxes.items():
            box.installEventFilter(keys)
            box.textChanged.connect(partial(self._typed, field))

    def show_texts(self, texts: Sequence[str]) -> None:
        for (field, box), text in zip(self.boxes.items(), texts, strict=True):
            if text != self._texts[field]:
                self._texts[field] = text
                with QSignalBlocker(box):
                    box.setPlainText(text)

    def mark(self, error: ModelError | None) -> None:
        place = error.place if error and error.place.section == "data" else None
        entry = f"Entry {place.row + 1:,}: " if place and place.row is not None else ""
        marked = place.field if place else None
        if place and "table" in self.boxes and marked != "weights":
            parts = [
                f"row {place.row + 1:,}" if place.row is not None else "",
                place.field and f"column {place.field}",
            ]
            marked, entry = "table", ", ".join(filter(None, parts)) + ": " * any(parts)
        for field, box in self.boxes.items():
            set_look(box, "invalid" if marked == field else "")
        self.notice.say(sentence(entry + error.cause) if error and place else "", "error")

    def _typed(self, field: str) -> None:
        text = self.boxes[field].toPlainText()
        if text != self._texts[field]:
            self._texts[field] = text
            self.changed.emit(tuple(self._texts.values()), "typing", field)
