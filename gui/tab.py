"""What the window expects of each of its four tabs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QShowEvent, QUndoStack
from PySide6.QtWidgets import QWidget

from engine.studies.subject import Subject
from gui.export.blocks import Block, Figure
from gui.session import Session
from gui.widgets.plot import Plot


class Tab(QWidget):
    """A view on the session's current problem. A hidden tab catches up when it is next shown."""

    # The frozen dataclass of plain data that `state` returns and the project file stores. A tab
    # that only looks at problems keeps its results in the optional fields `model` and `table`.
    State: ClassVar[type]
    # The user changed something that a project would store.
    edited = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.undo_stack: QUndoStack | None = None
        self._shown: Subject | None = None
        session.problem_changed.connect(self._problem_changed)

    def show_problem(self, problem: Subject) -> None:
        """Drop whatever belonged to the previous problem, and show this one."""

    def show_nothing(self) -> None:
        """There is no problem any more."""

    def state(self) -> Any:
        """Settings and results as they stand. Must be quick: no copying of large data."""
        raise NotImplementedError

    @property
    def has_published(self) -> bool:
        """For a tab that makes problems: whether the session's is the one that `state` leads to."""
        return True

    def restore(self, state: Any) -> None:
        """Show exactly what `state` holds, without emitting `edited`."""
        raise NotImplementedError

    def open_file(self, path: Path, ask: bool = True) -> None:
        """Open a model or table. With `ask` false, take the defaults without any dialog."""
        raise NotImplementedError

    def open_files(self, paths: Sequence[Path], ask: bool = True) -> None:
        """Open several tables as the samples of one."""
        raise NotImplementedError

    def open_example(self, title: str) -> None:
        raise NotImplementedError

    def offer_templates(self, from_file: bool = False) -> None:
        """Offer common models for the open table, or for a file that the user picks."""
        raise NotImplementedError

    def paste(self, text: str) -> None:
        """Open a table copied from a spreadsheet."""
        raise NotImplementedError

    def finish(self) -> None:
        """Skip to the end of any animation and draw every figure, visible or not.

        Before an export it is called again and again, until it starts no further job.
        """

    def figures(self) -> list[Figure]:
        """What the export dialog offers, the largest first."""
        plots = [plot for plot in self.findChildren(Plot) if plot.isVisibleTo(self)]
        return [*sorted(plots, key=lambda plot: -plot.width() * plot.height())]

    def export_actions(self) -> list[QAction]:
        """This tab's entries for File > Export."""
        return []

    def report(self) -> list[Block]:
        """This tab's part of the PDF report on the current problem."""
        raise NotImplementedError

    @property
    def is_current(self) -> bool:
        return self._shown is self.session.problem

    def catch_up(self) -> None:
        if not self.is_current and self.session.problem:
            self._shown = self.session.problem
            self.show_problem(self._shown)
        elif not self.session.problem:
            self._shown = None
            self.show_nothing()

    def showEvent(self, event: QShowEvent) -> None:
        self.catch_up()

    def _problem_changed(self) -> None:
        if self.isVisible():
            self.catch_up()
