"""What the tabs share: one model, one fitted table, and which of the two is current."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QObject, Signal

from engine.studies.subject import FittedTable, Subject, TypedModel
from gui.jobs import Job, Runner
from gui.writing import Writer

if TYPE_CHECKING:
    from engine.editing.document import OpenTable
    from engine.symbolic.results import Derivation

Kind = Literal["model", "table"]


class Session(QObject):
    """The Derivation tab publishes the model, and the Clustering tab the mixture."""

    problem_changed = Signal()
    derivation_changed = Signal()
    # A short confirmation for the status bar, such as "Saved steps.csv".
    announced = Signal(str)
    # Words on housekeeping that other work has to wait for; empty once that is over.
    held_up = Signal(str)
    # The user wants one of the common models for the open table.
    template_asked = Signal()
    report_asked = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.runner = Runner(self)
        self.writer = Writer(self.runner)
        self.writer.announced.connect(self.announced)
        self.start_project = self._start_project
        self.model: TypedModel | None = None
        # The finished derivation of `model`, or None while there is none.
        self.derivation: Derivation | None = None
        self.mixture: FittedTable | None = None
        # What the Clustering tab has open, be it fitted or not.
        self.table: OpenTable | None = None
        self.kind: Kind = "model"

    @property
    def problem(self) -> Subject | None:
        return self.model if self.kind == "model" else self.mixture

    def job(self, title: str = "", writes: bool = False) -> Job:
        return Job(self.runner, title, writes)

    def _start_project(self, then: Callable[[], object], sources: Sequence[Path] = ()) -> None:
        """An unrelated model or table, read from `sources`, is ready for `then` to show.

        A window puts its own `start_project` here, which first leaves the saved project behind.
        """
        self.note_sources(sources)
        then()

    def note_sources(self, sources: Sequence[Path]) -> None:
        for source in sources:
            self.writer.protect(source)
        if sources:
            self.writer.set_sources(source.name for source in sources)

    def publish(self, problem: Subject) -> None:
        """Replace the model or the mixture, without changing which of them is current."""
        if isinstance(problem, TypedModel):
            self.model, self.derivation = problem, None
        else:
            self.mixture = problem
            self.writer.protect_name(problem.title)
        self.problem_changed.emit()

    def withdraw_model(self) -> None:
        if self.model:
            self.model = self.derivation = None
            self.problem_changed.emit()

    def withdraw_mixture(self) -> None:
        if self.mixture:
            self.mixture = None
            self.problem_changed.emit()

    def publish_derivation(self, derivation: "Derivation") -> None:
        self.derivation = derivation
        self.derivation_changed.emit()

    def choose(self, kind: Kind) -> None:
        """Called when the user opens or changes a model or a table."""
        if kind != self.kind:
            self.kind = kind
            self.problem_changed.emit()
