"""Help while a formula is typed: a list of names to complete, and the arguments' meanings."""

from collections.abc import Callable
from html import escape

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from gui.derivation.form.draft import Draft
from gui.derivation.form.language import DISTRIBUTIONS, Completion, Syntax, argument_at, completions
from gui.theme import GAP
from gui.widgets.painting import colour

Key = Qt.Key
MOST_SHOWN = 8
MOVES = {Key.Key_Up: -1, Key.Key_Down: 1}
TAKING = (Key.Key_Tab, Key.Key_Return, Key.Key_Enter)


class Field(QLineEdit):
    """A text field that knows what it holds, and the row that it is in."""

    def __init__(self, syntax: Syntax, row: int, hint: str) -> None:
        super().__init__(placeholderText=hint)
        self.syntax, self.row = syntax, row

    @property
    def before_cursor(self) -> str:
        return self.text()[
            : self.selectionStart() if self.hasSelectedText() else self.cursorPosition()
        ]


class Assistant(QObject):
    """`explained` carries a field and its arguments' meanings as rich text, or None and nothing.

    The list is a plain child of the window, so the keys stay with the field.
    """

    explained = Signal(object, str)

    def __init__(self, parent: QWidget, draft: Callable[[], Draft]) -> None:
        super().__init__(parent)
        self._draft = draft
        self._field: Field | None = None
        self.offered: list[Completion] = []
        self.list: QTreeWidget | None = None

    def attend(self, field: Field) -> None:
        if field.syntax:
            field.installEventFilter(self)
            field.textEdited.connect(lambda: self._offer(field))
            field.cursorPositionChanged.connect(lambda: self._moved(field))

    def close(self) -> None:
        self.offered, self._field = [], None
        if self.list:
            self.list.hide()

    def eventFilter(self, field: QObject, event: QEvent) -> bool:
        if not isinstance(field, Field):
            return False
        if isinstance(event, QKeyEvent) and event.type() != QEvent.Type.KeyRelease:
            return self._key(field, event)
        if event.type() in (QEvent.Type.FocusOut, QEvent.Type.Hide):
            self.close()
            self.explained.emit(None, "")
        elif event.type() in (QEvent.Type.FocusIn, QEvent.Type.MouseButtonRelease):
            self._moved(field)
        return False

    def _key(self, field: Field, event: QKeyEvent) -> bool:
        key, listing = Key(event.key()), self.list if self.offered else None
        asking = key == Key.Key_Space and event.modifiers() == Qt.KeyboardModifier.ControlModifier
        if not (asking or (listing and key in (*MOVES, *TAKING, Key.Key_Escape))):
            return False
        event.accept()  # Also to keep Esc from the window's shortcuts.
        if event.type() == QEvent.Type.ShortcutOverride:
            return True
        if asking or not listing:
            self._offer(field, asked=True)
        elif key in MOVES:
            place = (listing.currentIndex().row() + MOVES[key]) % len(self.offered)
            listing.setCurrentIndex(listing.model().index(place, 0))
        elif key in TAKING:
            self._take()
        else:
            self.close()
        return True

    def _moved(self, field: Field) -> None:
        if field.hasFocus():
            if self.offered:
                self._offer(field)
            found = argument_at(field.before_cursor)
            self.explained.emit(field if found else None, _explanation(*found) if found else "")

    def _offer(self, field: Field, asked: bool = False) -> None:
        """Unasked, only for a word that is begun and is not yet a name."""
        word, found = completions(self._draft(), field.syntax, field.row, field.before_cursor)
        inside = field.text()[field.cursorPosition() :][:1].isalnum()
        if not found or not (asked or (word and not inside and all(word != f.name for f in found))):
            return self.close()
        self.offered, self._field = found, field
        listing = self.list = self.list or self._new_list(field.window())
        listing.clear()
        for each in found:
            item = QTreeWidgetItem(listing, [each.name, each.about])
            item.setForeground(1, colour("muted"))
        listing.setCurrentIndex(listing.model().index(0, 0))
        widths = [listing.sizeHintForColumn(place) + 2 * GAP for place in (0, 1)]
        listing.setColumnWidth(0, widths[0])
        height = min(len(found), MOST_SHOWN) * listing.sizeHintForRow(0) + 2 * listing.frameWidth()
        window = field.window()
        listing.resize(min(sum(widths) + 2 * GAP, window.width() // 2), height + 2)
        corner = field.mapTo(window, QPoint(0, field.height() + 1))
        if corner.y() + height > window.height():
            corner -= QPoint(0, field.height() + listing.height() + 2)
        listing.move(corner)
        listing.raise_()
        return listing.show()

    def _new_list(self, window: QWidget) -> QTreeWidget:
        made = QTreeWidget(window, columnCount=2)
        made.setAccessibleName("Names to complete")
        made.setHeaderHidden(True)
        made.setRootIsDecorated(False)
        made.setUniformRowHeights(True)
        made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        made.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        made.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        made.setStyleSheet("QTreeView { border-color: palette(highlight); padding: 2px; }")
        made.itemClicked.connect(self._take)
        return made

    def _take(self) -> None:
        if not (field := self._field) or not self.list:
            return
        chosen = self.offered[self.list.currentIndex().row()]
        word = completions(self._draft(), field.syntax, field.row, field.before_cursor)[0]
        start, after = len(field.before_cursor) - len(word), field.text()[field.cursorPosition() :]
        ending = "" if after[:1] and after[:1] == chosen.ending[:1] else chosen.ending
        field.setSelection(start, len(word))
        field.insert(chosen.name + ending)
        field.setCursorPosition(start + len(chosen.name) + len(chosen.ending[:1]))
        self.close()


def _explanation(name: str, place: int) -> str:
    own = DISTRIBUTIONS[name]
    names = [
        f"<b>{word}</b>" if index == place else word for index, word in enumerate(own.arguments)
    ]
    meanings = (
        f"{word}: {escape(text)}" for word, text in zip(names, own.arguments.values(), strict=True)
    )
    return "<br>".join([f"{name}({', '.join(names)})", escape(own.about), *meanings])
