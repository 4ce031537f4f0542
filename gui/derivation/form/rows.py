"""One section of the form: rows of text fields that can be added and removed."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count, pairwise

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QLineEdit, QMenu, QSizePolicy, QWidget

import resources
from engine.symbolic.spec import Place
from gui.derivation.form import language
from gui.derivation.form.assistant import Assistant, Field
from gui.derivation.form.draft import MOST_ROWS, Rows
from gui.derivation.form.sections import Column, RowSection
from gui.frames import spread
from gui.widgets.controls import ElidedLabel, IconButton, explain, set_look
from gui.widgets.layout import Card, column, panel, row

SPACING = 4
LINES_AT_ONCE = 6
LINES_LATER = 2
GROWING_MS = 10
LONG_TEXT = 12


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def show_text(field: QLineEdit, text: str) -> None:
    """The field being typed in already has its text, and keeps its cursor."""
    if field.text() != text:
        field.setText(text)
        field.setCursorPosition(0)


class Line(QWidget):
    def __init__(self, section: RowSection, index: int, parent: QWidget) -> None:
        super().__init__(parent)
        name = f"{section.row} {index + 1}"
        self.fields = [_field(each, index, f"{each.title} of {name}") for each in section.columns]
        self.remove = IconButton("close", f"Remove {name}", flat=True)
        self._tips = [each.tip for each in section.columns]
        shares = [each.share for each in section.columns]
        self.setLayout(row(*zip(self.fields, shares, strict=True), self.remove, spacing=SPACING))

    def show_texts(self, texts: Sequence[str], removable: bool) -> None:
        self.remove.setEnabled(removable)
        for field, text, tip in zip(self.fields, texts, self._tips, strict=True):
            show_text(field, text)
            # The field may be too narrow for a long text.
            explain(field, f"{text} — {tip}" if len(text) > LONG_TEXT else tip)


def _field(described: Column, index: int, name: str) -> Field:
    field = Field(described.syntax, index, described.hint)
    field.setAccessibleName(name)
    field.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    if described.syntax in ("component", "statement"):
        arrow = QIcon(str(resources.FOLDER / "icons" / "down.svg"))
        offer = field.addAction(arrow, QLineEdit.ActionPosition.TrailingPosition)
        offer.setToolTip(f"Choose a {described.title.lower()}")
        offer.triggered.connect(lambda: _offer(field))
    return field


def _offer(field: Field) -> None:
    def choose(choice: str) -> None:
        field.setFocus()
        field.selectAll()
        field.insert(choice)
        first = choice.index("(") + 1
        field.setSelection(first, len(choice) - first - 1)

    menu = QMenu(field)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for choice in map(language.signature, language.distributions(field.syntax)):
        menu.addAction(choice, partial(choose, choice))
    menu.popup(field.mapToGlobal(field.rect().bottomLeft()))


class RowsCard(Card):
    """`changed` carries the new rows, what was done, and the field if it was done by typing.

    `grown` follows the last of many rows, which come a few at a time.
    """

    changed = Signal(object, str, str)
    grown = Signal()

    def __init__(self, section: RowSection, keys: QObject, assistant: Assistant) -> None:
        super().__init__(section.title, tip=section.tip)
        self.section = section
        self.lines: list[Line] = []
        self.add = IconButton("add", f"Add a {section.row}", self._add, flat=True)
        self._keys, self._assistant = keys, assistant
        self._rows: Rows = ()
        self._marked: list[Field] = []
        self._growing = QTimer(self, singleShot=True, interval=GROWING_MS)
        self._growing.timeout.connect(lambda: self._grow(LINES_LATER))
        titles = row(*((_title(each), each.share) for each in section.columns), self.add)
        titles.setSpacing(SPACING)
        self._list = column(spacing=SPACING)
        self.body.setSpacing(0)
        self.body.addWidget(panel(titles))
        self.body.addLayout(self._list)

    def show_rows(self, rows: Rows) -> None:
        self._rows = rows
        self.lines, spare = self.lines[: len(rows)], self.lines[len(rows) :]
        for line in reversed(spare):
            self._list.removeWidget(line)
            line.hide()
        self._marked = [field for field in self._marked if field.row < len(rows)]
        spread(self, _deleting(spare))
        for line, texts in zip(self.lines, rows, strict=False):
            line.show_texts(texts, removable=len(rows) > 1)
        self.add.setEnabled(len(rows) < MOST_ROWS)
        self._grow(LINES_AT_ONCE)

    def mark(self, place: Place | None) -> QWidget | None:
        """Colour the fields at fault, and return what their message should point at."""
        place = place if place and place.section == self.section.name else None
        for field in self._marked:
            set_look(field, "")
        self._marked = []
        if not place:
            return None
        lines = self.lines if place.row is None else self.lines[place.row : place.row + 1]
        fields = [each.field for each in self.section.columns]
        wanted = place.field or (fields[0] if place.row is not None else self.section.total)
        # A statement's distribution and its options share one field.
        wanted = fields[1] if place.section == "model" and place.field != "name" else wanted
        self._marked = [line.fields[fields.index(wanted)] for line in lines if wanted in fields]
        for field in self._marked:
            set_look(field, "invalid")
        return lines[0] if lines and place.row is not None else self

    def _grow(self, most: int) -> None:
        """Make a few missing lines now and the rest later, so that the window stays alive."""
        missing = self._rows[len(self.lines) :]
        for texts in missing[:most]:
            self._append().show_texts(texts, removable=len(self._rows) > 1)
        if len(missing) > most:
            self._growing.start()
        elif missing:
            self.grown.emit()

    def _append(self) -> Line:
        index = len(self.lines)
        line = Line(self.section, index, self)
        before = self.lines[-1].remove if self.lines else self.add
        self.lines.append(line)
        self._list.addWidget(line)
        line.remove.clicked.connect(lambda: self._remove(index))
        for place, field in enumerate(line.fields):
            field.installEventFilter(self._keys)
            field.textEdited.connect(partial(self._typed, index, place))
            self._assistant.attend(field)
        chain = [before, *line.fields, line.remove]
        for first, second in pairwise(chain):
            QWidget.setTabOrder(first, second)
        return line

    def _typed(self, index: int, place: int, text: str) -> None:
        rows = [list(texts) for texts in self._rows]
        rows[index][place] = text
        field = self.lines[index].fields[place].accessibleName()
        self.changed.emit(tuple(map(tuple, rows)), "typing", field)

    def _add(self) -> None:
        used = {text for texts in self._rows for text in texts}
        fresh = tuple(_unused(each.fresh, len(self._rows), used) for each in self.section.columns)
        self.changed.emit((*self._rows, fresh), f"adding a {self.section.row}", "")
        self.lines[-1].show()
        fields = self.lines[-1].fields
        needed = (f for f, text in zip(fields, fresh, strict=True) if not text)
        field = fields[0] if self.section.name == "parameters" else next(needed)
        field.setFocus()
        field.selectAll()

    def _remove(self, index: int) -> None:
        rows = self._rows[:index] + self._rows[index + 1 :]
        self.changed.emit(rows, f"removing a {self.section.row}", "")


def _deleting(lines: Sequence[Line]) -> Iterator[None]:
    """A few at a time, so that the window stays alive."""
    for number, line in enumerate(lines, 1):
        line.deleteLater()
        if number % LINES_AT_ONCE == 0:
            yield


def _title(described: Column) -> QWidget:
    title = ElidedLabel(described.title, "muted")
    title.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    explain(title, described.tip)
    return title


def _unused(pattern: str, rows: int, used: set[str]) -> str:
    names = (pattern.replace("#", str(number)) for number in count(rows + 1))
    return next(name for name in names if name not in used or "#" not in pattern)
