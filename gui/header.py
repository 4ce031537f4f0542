"""The strip under the menus: the four tabs, and the problem they are looking at."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QFrame, QTabBar

from gui.pages import TITLES
from gui.session import Session
from gui.theme import appearance
from gui.widgets.controls import Segmented, explain, label
from gui.widgets.layout import row

PURPOSES = (
    "Type a model, and see its EM algorithm derived and proved.",
    "Watch EM converge, step by step.",
    "Find out how much data you need.",
    "Open a table and find its clusters.",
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
        contents = row(self.tabs, None, label("Current problem", "muted"), self.problem)
        contents.setContentsMargins(8, 0, 8, 0)
        self.setLayout(contents)
        session.problem_changed.connect(self._refresh)
        appearance().changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        session = self._session
        for kind, problem in (("model", session.model), ("table", session.mixture)):
            text = f"{kind.title()}: {problem.title}" if problem else kind.title()
            metrics = QFontMetrics(appearance().font())
            short = metrics.elidedText(text, Qt.TextElideMode.ElideRight, WIDEST_TITLE)
            self.problem.buttons[kind].setText(short.replace("&", "&&"))
            self.problem.buttons[kind].setEnabled(problem is not None or kind == session.kind)
        self.problem.set_value(session.kind)
