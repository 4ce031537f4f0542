"""The tab's views, laid out around one scene."""

from collections.abc import Iterator, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter, QWidget

from engine.studies.iteration.algorithm import Algorithm, RunSettings
from engine.symbolic.results import Findings, Supremum
from gui.iteration.controls import MethodCard, StartCard
from gui.iteration.landscapes import Landscapes
from gui.iteration.outcome import Outcome
from gui.iteration.player import StepPlayer
from gui.iteration.scene import RunScene
from gui.iteration.steps import StepTable
from gui.iteration.traces import Traces
from gui.session import Session
from gui.theme import GAP
from gui.widgets.layout import Sidebar, column, panel, row
from gui.widgets.plot import Plot


def new_plots() -> Iterator[Plot]:
    """One at a time, since all five at once would stall the window."""
    yield Plot("Likelihood and lower bound")
    yield Plot("Cobweb")
    for title in ("Parameters", "Log-likelihood", "Accurate bits"):
        yield Plot(title, zoom="x")


class Board(QWidget):
    def __init__(self, session: Session, plots: Sequence[Plot]) -> None:
        """`plots` are those of `new_plots`."""
        super().__init__()
        self.plots = plots
        self.start, self.method, self.outcome = StartCard(), MethodCard(), Outcome()
        self.player, self.landscapes = StepPlayer(), Landscapes(session, *plots[:2])
        self.table, self.traces = StepTable(session), Traces(*plots[2:])
        below = _split(Qt.Orientation.Vertical, {self.landscapes: 330, self.table: 240})
        middle = panel(column(self.player, (below, 1)))
        views = _split(Qt.Orientation.Horizontal, {middle: 730, self.traces: 350})
        sidebar = Sidebar(self.start, self.method, self.outcome, None, width=250)
        self.setLayout(row(sidebar, (views, 1), margin=GAP))
        self._views: list[QWidget] = [*plots, self.table.view]
        for view in self._views:
            policy = view.sizePolicy()
            policy.setRetainSizeWhenHidden(True)
            view.setSizePolicy(policy)
        self._algorithm: Algorithm
        self._described: object = None

    def clear(self) -> None:
        self.player.transport.pause()
        self.landscapes.clear()
        self.table.clear()
        self.start.notice.say("")
        self._described = None
        for view in self._views:
            view.hide()

    def revealing(self) -> Iterator[None]:
        """Show a new problem's views in turn; their first painting together would be a stall."""
        for view in self._views:
            if view.isHidden():
                yield
                view.show()

    def show_algorithm(self, algorithm: Algorithm) -> None:
        self._algorithm = algorithm
        for view in (self.start, self.method, self.landscapes):
            view.show_algorithm(algorithm)
        self.traces.undo_zoom()

    def drawing(
        self,
        scene: RunScene,
        asked: RunSettings,
        findings: Findings | None,
        best: Supremum | None,
        running: bool,
    ) -> Iterator[None]:
        """Draw a frame, pausing between views so that the window can answer the user.

        The inputs show what was `asked`, even if that is still to run or was refused.
        """
        algorithm = self._algorithm
        described = (scene.run, scene.pins, scene.axes, asked, best, running)
        if described != self._described:
            self._described = described
            self.outcome.draw(algorithm, scene, best, running)
            self.start.draw(scene, asked)
            self.method.draw(scene, asked)
            yield
        self.player.draw(algorithm, scene)
        self.table.draw(algorithm, scene)
        yield
        self.landscapes.draw(scene, running)
        yield
        yield from self.traces.drawing(algorithm, scene, findings)


def _split(orientation: Qt.Orientation, sizes: dict[QWidget, int]) -> QSplitter:
    splitter = QSplitter(orientation, handleWidth=GAP, childrenCollapsible=False)
    for place, (widget, size) in enumerate(sizes.items()):
        splitter.addWidget(widget)
        splitter.setStretchFactor(place, size // 10)
    splitter.setSizes(list(sizes.values()))
    return splitter
