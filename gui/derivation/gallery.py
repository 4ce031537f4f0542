"""The example models, as cards to choose from."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QPushButton, QScrollArea, QSizePolicy

from engine.numerals import counted
from engine.symbolic.gallery import TOPICS, example
from engine.symbolic.spec import ModelSpec
from gui.frames import spread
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
    laws = [row.distribution for row in spec.components]
    laws += [text for row in spec.statements for text in row.distributions]
    named = ", ".join(dict.fromkeys(text.partition("(")[0] for text in laws))
    return named or f"{counted(len(spec.cells), 'cell')} in {len(spec.observed)} categories"


class Gallery(Card):
    chosen = Signal(ModelSpec)
    dismissed = Signal()

    def __init__(self) -> None:
        self._topics = column(spacing=2 * GAP)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        scroller.setWidget(panel(column(self._topics, None)))
        super().__init__("Examples: choose one, then change anything in it", scroller)
        self.header.addWidget(
            IconButton("close", "Back to the derivation", self.dismissed.emit, flat=True)
        )
        self.examples: dict[str, Example] = {}
        spread(self, self._filling())

    def _filling(self) -> Iterator[None]:
        """A topic at a time, since all the cards at once would stall the window."""
        for topic, names in TOPICS.items():
            grid = QGridLayout()
            grid.setSpacing(GAP)
            self._topics.addLayout(column(label(topic, "figure"), grid))
            for place in range(COLUMNS):
                grid.setColumnStretch(place, 1)
            for place, name in enumerate(names):
                card = self.examples[name] = Example(example(name))
                card.clicked.connect(partial(self._choose, name))
                grid.addWidget(card, *divmod(place, COLUMNS))
            yield

    def _choose(self, name: str) -> None:
        self.chosen.emit(example(name))
