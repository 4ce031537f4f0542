"""The start page: the two ways in, an example of each everyday job, and recent work."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QGridLayout, QLayout, QScrollArea, QWidget

import resources
from engine.numerals import shortened
from gui import dialogs
from gui.documents import Documents
from gui.recent import recent
from gui.theme import GAP, appearance
from gui.widgets.controls import ElidedLabel, button, label, set_look
from gui.widgets.layout import Card, column, panel, row

# The title of an example table -> the job that it shows.
TABLES = {
    "Serology": "Prevalence and a cut-off from titres",
    "Questionnaire": "Kinds of respondent from their answers",
    "Ten cytometry samples": "Cell populations, and their share of each sample",
    "Length frequencies": "Age classes from counts in bins",
    "Iris": "Groups, and how far to trust them",
}
# The file of an example model -> its name, and what it shows.
MODELS = {
    "moon": ("Three classes", "A first example, with an exact answer"),
    "abo": ("Blood groups", "Allele frequencies from phenotypes"),
    "two-lines": ("Two lines", "Which line does each point follow?"),
    "widows": ("Too many zeros", "Counts with a hidden class that gives none"),
    "censored-lifetimes": ("Lifetimes", "A mean when some are still alive"),
}
WIDEST, MOST_RECENT = 1060, 5


class Welcome(QScrollArea):
    def __init__(self, documents: Documents) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Start page")
        self._documents = documents
        self._recent = _card("Recent work")
        self._files = QWidget()
        self._recent.body.addWidget(self._files)
        ways = row((self._tables(), 1), (self._models(), 1), spacing=2 * GAP)
        middle = panel(column(ways, self._recent, spacing=2 * GAP))
        middle.setMaximumWidth(appearance().pixels(WIDEST))
        self.setWidget(panel(column(None, row(None, (middle, 100), None), None, margin=2 * GAP)))

    def showEvent(self, event: QShowEvent) -> None:
        paths = recent()[:MOST_RECENT]
        links = [
            (shortened(path.name, 50), str(path.parent), partial(self._documents.open, path))
            for path in paths
        ]
        self._files.deleteLater()
        self._files.hide()
        self._files = panel(_links(links))
        self._recent.body.addWidget(self._files)
        self._recent.setVisible(bool(paths))

    def _tables(self) -> Card:
        documents = self._documents

        def show(title: str) -> None:
            documents.hand_to("clustering", lambda tab: tab.open_example(title))

        return _way_in(
            "Find groups in my table",
            "One row for each sample, cell or person. You get the groups that are really there, "
            "with figures and a report. You can also drop files on this window.",
            row(
                button("Open a table…", partial(documents.choose, dialogs.TABLES), primary=True),
                button("Paste from a spreadsheet", documents.paste),
                None,
            ),
            [(title, job, partial(show, title)) for title, job in TABLES.items()],
        )

    def _models(self) -> Card:
        documents = self._documents

        def show(name: str) -> None:
            documents.open(resources.FOLDER / "models" / f"{name}.toml", ask=False)

        return _way_in(
            "Derive a model",
            "Type a model with something hidden in it. You get its EM algorithm derived and "
            "proved, and can watch it run.",
            row(
                button("Type a model", partial(documents.hand_to, "derivation", id), primary=True),
                button("Fit a model to a table…", lambda: documents.offer_templates(True)),
                button("Open a model…", partial(documents.choose, dialogs.MODELS)),
                None,
            ),
            [(title, about, partial(show, name)) for name, (title, about) in MODELS.items()],
        )


# What it says, a remark beside it, and what a click does.
Link = tuple[str, str, Callable[[], object]]


def _card(title: str) -> Card:
    card = Card(title)
    if layout := card.layout():
        layout.setContentsMargins(*[2 * GAP + 4, 2 * GAP] * 2)
    return card


def _way_in(title: str, purpose: str, buttons: QLayout, examples: Sequence[Link]) -> Card:
    card = _card(title)
    set_look(card.heading, "figure")
    examples_part = column(label("Or try an example", "heading"), _links(examples), spacing=4)
    parts = label(purpose, wrap=True), buttons, examples_part, None
    card.body.addLayout(column(*parts, spacing=2 * GAP))
    return card


def _links(links: Sequence[Link]) -> QGridLayout:
    grid = QGridLayout()
    grid.setContentsMargins(0, 0, 0, 0)
    grid.setVerticalSpacing(4)
    grid.setColumnStretch(1, 1)
    for place, (text, remark, act) in enumerate(links):
        link = button(text.replace("&", "&&"), act, remark)
        set_look(link, "link")
        link.setCursor(Qt.CursorShape.PointingHandCursor)
        grid.addWidget(link, place, 0, Qt.AlignmentFlag.AlignLeft)
        grid.addWidget(ElidedLabel(remark, "muted"), place, 1)
    return grid
