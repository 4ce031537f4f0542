"""Cards, rows, columns and forms with the application's spacing."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from gui.theme import GAP, appearance
from gui.widgets.controls import ElidedLabel, explain, label

# None stands for stretch; (part, n) gives a part a share of the spare room.
Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None


def row(*parts: Part, margin: int = 0, spacing: int = GAP) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = GAP) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing)


def _filled(box: QBoxLayout, parts: tuple[Part, ...], margin: int, spacing: int) -> QBoxLayout:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for part in parts:
        item, share = part if isinstance(part, tuple) else (part, 0)
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item, share)
        else:
            box.addWidget(item, share)
    return box


def panel(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setObjectName("page")
    made.setLayout(layout)
    return made


def form(*fields: tuple[str, QWidget | QLayout, str]) -> QFormLayout:
    """Rows of (name, input, tooltip); the name is also the input's accessible name."""
    made = QFormLayout(horizontalSpacing=GAP, verticalSpacing=GAP - 2)
    made.setContentsMargins(0, 0, 0, 0)
    made.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field, tip in fields:
        if isinstance(field, QWidget):
            field.setAccessibleName(name)
            explain(field, tip)
        made.addRow(label(name, tip=tip), field)
    return made


class Card(QFrame):
    """A titled surface. Put small controls in `header` and content in `body`."""

    def __init__(self, title: str, *parts: Part, tip: str = "") -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName(title)
        self.heading = ElidedLabel(title, "heading")
        explain(self.heading, tip)
        self.header = row((self.heading, 1), spacing=GAP // 2)
        self.body = column(*parts, spacing=GAP - 2)
        whole = column(self.header, (self.body, 1), spacing=GAP // 2)
        whole.setContentsMargins(GAP + 2, GAP - 2, GAP + 2, GAP)
        self.setLayout(whole)


class Sidebar(QScrollArea):
    """A column of cards, `width` pixels wide at normal text size, that scrolls when too tall."""

    def __init__(self, *parts: Part, width: int = 280) -> None:
        super().__init__(widgetResizable=True)
        self._width = width
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Expanding)
        self.body = column(*parts)
        self.setWidget(panel(self.body))
        appearance().zoomed.connect(self.updateGeometry)

    def sizeHint(self) -> QSize:
        return QSize(appearance().pixels(self._width), 0)


class Statistic(QWidget):
    """A headline number over its name."""

    def __init__(self, name: str, tip: str = "") -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.value = ElidedLabel("–", "figure")
        self.name = ElidedLabel(name, "muted")
        explain(self, tip)
        self.setLayout(column(self.value, self.name, spacing=0))
