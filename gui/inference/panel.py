"""How sure is it? One page a topic, each worked out when it is first looked at."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSpinBox, QStackedWidget, QWidget

from engine.editing.document import Document
from engine.errors import require
from engine.studies.inference.analysis import Analysis
from engine.studies.inference.group_count import MOST_RESAMPLES
from gui.export.blocks import Block, Figure
from gui.inference.page import TopicPage
from gui.inference.topics import TOPICS, Key
from gui.session import Session
from gui.widgets.controls import Segmented, button, explain, label
from gui.widgets.layout import column, panel, row

RESAMPLES = 199
TEST_TIP = (
    "Simulates tables with K groups, to see how often chance alone gains as much from one more "
    "group as your table does (the bootstrap likelihood-ratio test)."
)


@dataclass(frozen=True)
class InferenceState:
    """Results are seeded, so a project stores only what was asked: the topics `opened`, each with
    its chosen picture, and the resamples of the test, or 0 for none."""

    topic: Key = "shares"
    opened: dict[Key, int] = field(default_factory=dict)
    resamples: int = 0

    def validate(self) -> None:
        require(0 <= self.resamples <= MOST_RESAMPLES, "a test has too many resamples")
        require(min(self.opened.values(), default=0) >= 0, "a picture is unknown")


class InferencePanel(QWidget):
    State = InferenceState
    edited = Signal()
    columns_asked = Signal()
    open_asked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._analysis: Analysis | None = None
        self._opened: set[Key] = set()
        self._tested = 0
        self.pages = {key: TopicPage(session, topic) for key, topic in TOPICS.items()}
        self.topics = Segmented("Topic", {key: topic.title for key, topic in TOPICS.items()})
        self.resamples = QSpinBox(minimum=19, maximum=MOST_RESAMPLES, value=RESAMPLES)
        self.resamples.setAccessibleName("Resamples")
        explain(self.resamples, "With 199 simulated tables, the smallest possible p is 0.005.")
        self.test = button("Test each K", self._test, TEST_TIP, primary=True)
        self._testing = panel(row(label("Resamples"), self.resamples, self.test))
        self._stack = QStackedWidget()
        for page in self.pages.values():
            self._stack.addWidget(page)
            page.reset(None)
        self.setLayout(column(row(self.topics, None, self._testing), (self._stack, 1)))
        self.topics.chosen.connect(self._turn)
        self.pages["compare"].remedy_asked.connect(self.columns_asked)
        self.pages["samples"].remedy_asked.connect(self.open_asked)
        self._turn()

    @property
    def page(self) -> TopicPage:
        return self.pages[self._topic]

    def show_document(self, document: Document | None, colours: Sequence[str] = ()) -> None:
        """Cheap, and does no work while hidden. `colours` are the groups'."""
        fit, before = document.fit if document else None, self._analysis
        if not (document and fit):
            self._reset(None)
            return
        observations = document.data.observations
        if not (before and before.fit is fit and before.observations is observations):
            # A test can take long, so another fit waits to be asked.
            self._tested *= before is None
            others = document.search.fits if document.search else ()
            self._reset(Analysis(observations, fit, others, document.settings.seed))
        for page in self.pages.values():
            page.show_groups(document.group_names, colours)
        self._turn()

    def state(self) -> InferenceState:
        opened = {
            key: page.chosen_picture for key, page in self.pages.items() if key in self._opened
        }
        return InferenceState(self._topic, opened, self._tested)

    def restore(self, state: InferenceState) -> None:
        """To be followed by `show_document`."""
        self._opened, self._tested = set(state.opened), state.resamples
        self.topics.set_value(state.topic)
        self.resamples.setValue(state.resamples or RESAMPLES)
        self._reset(None)
        for key, page in self.pages.items():
            page.choose_picture(state.opened.get(key, 0))
        self._turn()

    def finish(self) -> None:
        for page in self._reported():
            page.needed()

    def figures(self) -> list[Figure]:
        others = [page for page in self._reported() if page is not self.page]
        return [page.plot for page in (self.page, *others) if page.answer]

    def report(self) -> list[Block]:
        return [block for page in self._reported() for block in page.report()]

    def showEvent(self, event: QShowEvent) -> None:
        self._turn()

    @property
    def _topic(self) -> Key:
        return cast(Key, self.topics.value())

    def _reported(self) -> list[TopicPage]:
        """What the user has looked at, and what this kind of table calls for."""
        analysis = self._analysis
        return [
            page
            for key, page in self.pages.items()
            if analysis and page.applies and (key in self._opened or page.topic.expected(analysis))
        ]

    def _reset(self, analysis: Analysis | None) -> None:
        self._analysis = analysis
        for key, page in self.pages.items():
            page.reset(analysis, self._tested * (key == "count"))

    def _turn(self) -> None:
        self._stack.setCurrentWidget(self.page)
        self._testing.setVisible(self._topic == "count" and self.page.applies)
        if self.isVisible():
            self._opened.add(self._topic)
            self.page.needed()

    def _test(self) -> None:
        self._tested = self.resamples.value()
        self.page.reset(self._analysis, self._tested)
        self.page.needed()
        self.edited.emit()
