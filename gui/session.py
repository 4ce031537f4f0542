"""What the tabs share: one model, one fitted table, and which of the two is current."""

from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QObject, Signal

from gui.jobs import Job, Runner
from gui.problems import MixtureProblem, ModelProblem

if TYPE_CHECKING:
    from engine.symbolic.results import Derivation

Problem = ModelProblem | MixtureProblem
Kind = Literal["model", "table"]


class Session(QObject):
    """The Derivation tab publishes the model, and the Clustering tab the mixture."""

    problem_changed = Signal()
    derivation_changed = Signal()
    # A short confirmation for the status bar, such as "Saved steps.csv".
    announced = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.runner = Runner(self)
        self.model: ModelProblem | None = None
        # The finished derivation of `model`, or None while there is none.
        self.derivation: Derivation | None = None
        self.mixture: MixtureProblem | None = None
        self.kind: Kind = "model"

    @property
    def problem(self) -> Problem | None:
        return self.model if self.kind == "model" else self.mixture

    def job(self, title: str = "") -> Job:
        return Job(self.runner, title)

    def publish(self, problem: Problem) -> None:
        """Replace the model or the mixture, without changing which of them is current."""
        if isinstance(problem, ModelProblem):
            self.model, self.derivation = problem, None
        else:
            self.mixture = problem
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
