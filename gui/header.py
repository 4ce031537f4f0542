"""The strip under the menus: the four tabs, and the problem they are looking at."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QFrame, QPushButton, QTabBar

from gui.pages import TITLES
from gui.session import Session
from gui.theme import appearance
from gui.widgets.controls import Segmented, explain, label, set_look
from gui.widgets.layout import panel, row

PURPOSES = (
    "Type a model, and see its EM algorithm derived and proved.",
    "Watch EM converge, step by step.",
    "Find out how much data you need.",
    "Open a table and find its groups.",
)
WIDEST_TITLE = 220


class Header(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("header")
        self._session = session
        self.tabs = QTabBar(expanding=False, usesScrollButtons=False)
        self.tabs.setAccessibleName("Tabs")
        for number, (title, purpose) in enumerate(zip(TITLES.values(), PURPOSES, strict=True)):
            self.tabs.addTab(title)
            self.tabs.setTabToolTip(number, f"{purpose} (Ctrl+{number + 1})")
        self.problem = Segmented("Current problem", {"model": "Model", "table": "Table"})
        explain(self.problem, "Which problem the Derivation, Iteration and Accuracy tabs show.")
        self.problem.chosen.connect(session.choose)
        self.start = QPushButton("Start", autoDefault=False)
        self.start.setObjectName("start")
        explain(self.start, "The two ways in, examples and recent work.")
        self._choice = panel(row(label("Current problem", "muted"), self.problem))
        divider = QFrame()
        divider.setObjectName("divider")
        contents = row(self.start, divider, self.tabs, None, self._choice, spacing=0)
        contents.setContentsMargins(8, 0, 8, 0)
        self.setLayout(contents)
        session.problem_changed.connect(self._refresh)
        appearance().zoomed.connect(self._refresh)
        self._refresh()

    def show_start(self, shown: bool) -> None:
        """While the start page is shown, no tab looks chosen."""
        set_look(self.start, "chosen" if shown else "")
        set_look(self.tabs, "resting" if shown else "")
        self._choice.setVisible(not shown)

    def _refresh(self) -> None:
        session = self._session
        for kind, problem in (("model", session.model), ("table", session.mixture)):
            text = f"{kind.title()}: {problem.title}" if problem else kind.title()
            metrics = QFontMetrics(appearance().font())
            short = metrics.elidedText(text, Qt.TextElideMode.ElideRight, WIDEST_TITLE)
            self.problem.buttons[kind].setText(short.replace("&", "&&"))
            self.problem.buttons[kind].setEnabled(problem is not None or kind == session.kind)
        self.problem.set_value(session.kind)
