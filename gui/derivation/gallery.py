"""The example models, as cards to choose from."""

from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QPushButton, QScrollArea, QSizePolicy

from engine.symbolic.gallery import gallery
from engine.symbolic.spec import ModelSpec
from gui.theme import GAP
from gui.widgets.controls import IconButton, label
from gui.widgets.layout import Card, column, panel

COLUMNS = 3


class Example(QPushButton):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.setAccessibleName(spec.title)
        self.setAccessibleDescription(f"{spec.background} {spec.citation}")
        self.setProperty("look", "tile")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._contents = column(
            label(spec.title, "title", wrap=True),
            label(_shape(spec), "accent", wrap=True),
            label(spec.background, wrap=True),
            None,
            label(spec.citation, "muted", wrap=True),
            margin=GAP + 4,
            spacing=GAP // 2,
        )
        self.setLayout(self._contents)

    def sizeHint(self) -> QSize:
        return self._contents.sizeHint()


def _shape(spec: ModelSpec) -> str:
    count = len(spec.parameters)
    families = dict.fromkeys(each.distribution.partition("(")[0] for each in spec.components)
    families |= dict.fromkeys(
        t.partition("(")[0] for row in spec.statements for t in row.distributions
    )
    kind = " and ".join(families) or f"{len(spec.cells)} cells in {len(spec.observed)} categories"
    return f"{kind} · {count} parameter{'s' * (count > 1)}"


class Gallery(Card):
    chosen = Signal(ModelSpec)
    dismissed = Signal()

    def __init__(self) -> None:
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(GAP)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setWidget(panel(grid))
        super().__init__("Examples: choose one, then change anything in it", scroller)
        self.header.addWidget(
            IconButton("close", "Back to the derivation", self.dismissed.emit, flat=True)
        )
        self.examples = {name: Example(spec) for name, spec in gallery().items()}
        for index, (name, spec) in enumerate(gallery().items()):
            grid.addWidget(self.examples[name], *divmod(index, COLUMNS))
            self.examples[name].clicked.connect(partial(self._choose, spec))

    def _choose(self, spec: ModelSpec) -> None:
        self.chosen.emit(spec)
