"""Labels, buttons and inputs in the application's look. All text is shown as plain text."""

import html
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Literal

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon, QPainter, QPaintEvent, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import (
    QButtonGroup,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QSizePolicy,
    QStyledItemDelegate,
    QStyleOptionComboBox,
    QToolButton,
    QWidget,
)

import resources
from gui.theme import appearance

Level = Literal["info", "good", "warning", "error"]
ICON_GREY = "#7d8896"


def set_look(widget: QWidget, look: str) -> None:
    """Choose one of the looks in resources/style.qss, such as primary, muted or invalid."""
    if widget.property("look") != look:
        widget.setProperty("look", look)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


def explain(widget: QWidget, tip: str) -> None:
    """Give a widget a wrapping tooltip, and the same words for screen readers."""
    widget.setToolTip(f"<p>{html.escape(tip)}</p>" if tip else "")
    widget.setAccessibleDescription(tip)


def label(text: str = "", look: str = "", tip: str = "", wrap: bool = False) -> QLabel:
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("look", look)
    explain(made, tip)
    return made


def button(
    text: str, clicked: Callable[[], object], tip: str = "", primary: bool = False
) -> QPushButton:
    made = QPushButton(text, autoDefault=False)
    made.setProperty("look", "primary" if primary else "")
    explain(made, tip)
    made.clicked.connect(lambda: clicked())
    return made


def menu_button(text: str, menu: QMenu, tip: str = "") -> QPushButton:
    made = QPushButton(text, autoDefault=False)
    made.setProperty("dropping", True)
    made.setMenu(menu)
    explain(made, tip)
    return made


def small(made: QPushButton) -> QPushButton:
    """For a card's header, or among lines of text."""
    made.setProperty("small", True)
    return made


class _ElidingCombo(QComboBox):
    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        super().initStyleOption(option)
        room, middle = self.width() - 34, Qt.TextElideMode.ElideMiddle
        if self.fontMetrics().horizontalAdvance(option.currentText) > room + 6:
            option.currentText = self.fontMetrics().elidedText(option.currentText, middle, room)


def combo(name: str, options: Mapping[Any, str], tip: str = "") -> QComboBox:
    """A drop-down of value -> text that never widens its panel; read it with `currentData()`."""
    made = _ElidingCombo(minimumContentsLength=6)
    made.setAccessibleName(name)
    # Else Qt makes another delegate at each change of style, and keeps them all.
    made.setItemDelegate(QStyledItemDelegate(made))
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for value, text in options.items():
        made.addItem(text, value)
    explain(made, tip)
    return made


class ElidedLabel(QLabel):
    """One line that ends in an ellipsis rather than widening its parent."""

    def __init__(self, text: str = "", look: str = "") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("look", look)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), text)


class IconButton(QToolButton):
    """A button showing one of resources/icons; `name` is its tooltip and accessible name."""

    def __init__(
        self, icon: str, name: str, clicked: Callable[[], object] | None = None, flat: bool = False
    ) -> None:
        super().__init__()
        self.setProperty("look", "flat" if flat else "")
        self.show_icon(icon, name)
        appearance().changed.connect(self._paint_icon)
        if clicked:
            self.clicked.connect(lambda: clicked())

    def show_icon(self, icon: str, name: str) -> None:
        self._icon = icon
        self.setAccessibleName(name)
        explain(self, name)
        self._paint_icon()

    def _paint_icon(self) -> None:
        theme, side = appearance().theme, appearance().pixels(16)
        ink = theme.muted if self.property("look") == "flat" else theme.ink
        self.setIcon(_tinted(self._icon, ink, theme.border, side))
        self.setIconSize(QSize(side, side))


def save_button(name: str, menu: Callable[[], QMenu]) -> IconButton:
    """Drops down a new menu of the ways to save or copy something."""

    def drop() -> None:
        menu().popup(made.mapToGlobal(made.rect().bottomLeft()))

    made = IconButton("save", f"Save or copy this {name}", drop, flat=True)
    return made


@cache
def _tinted(name: str, ink: str, disabled: str, side: int) -> QIcon:
    drawing = (resources.FOLDER / "icons" / f"{name}.svg").read_text(encoding="utf-8")
    icon = QIcon()
    for mode, colour in ((QIcon.Mode.Normal, ink), (QIcon.Mode.Disabled, disabled)):
        pixmap = QPixmap(3 * side, 3 * side)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            QSvgRenderer(drawing.replace(ICON_GREY, colour).encode()).render(painter)
        icon.addPixmap(pixmap, mode)
    return icon


class Segmented(QFrame):
    """A row of exclusive choices, key -> text. `chosen` fires for the user's choices only."""

    chosen = Signal(str)

    def __init__(self, name: str, options: Mapping[str, str]) -> None:
        super().__init__()
        self.setObjectName("segmented")
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.buttons: dict[str, QPushButton] = {}
        group, row = QButtonGroup(self), QHBoxLayout(self)
        row.setContentsMargins(1, 1, 1, 1)
        row.setSpacing(0)
        for key, text in options.items():
            self.buttons[key] = QPushButton(text, autoDefault=False)
            self.buttons[key].setCheckable(True)
            group.addButton(self.buttons[key])
            row.addWidget(self.buttons[key])
        group.buttonClicked.connect(lambda: self.chosen.emit(self.value()))
        self.set_value(next(iter(options)))

    def value(self) -> str:
        return next(key for key, choice in self.buttons.items() if choice.isChecked())

    def set_value(self, key: str) -> None:
        self.buttons[key].setChecked(True)


class Notice(QLabel):
    """A message in place, hidden while there is none."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        # A label takes its padding from the look that it has when it is first styled.
        self.setProperty("look", "info")
        self.hide()

    def say(self, text: str, level: Level = "info") -> None:
        """Show `text`; an empty one hides the notice."""
        set_look(self, level)
        self.setText(text)
        self.setVisible(bool(text))
