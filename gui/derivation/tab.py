"""The Derivation tab: the model's form beside its derivation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.symbolic import jobs
from engine.symbolic.gallery import example
from engine.symbolic.model_file import read_model
from engine.symbolic.spec import ModelSpec
from gui.export.blocks import Block
from gui.problems import ModelProblem
from gui.session import Session
from gui.tab import Tab


@dataclass(frozen=True)
class DerivationState:
    model: ModelSpec


class DerivationTab(Tab):
    State = DerivationState

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        service = self._service = jobs.symbolic_service()
        self.destroyed.connect(lambda: service.close())
        self._job = session.job("Deriving")
        self._derive(lambda: example("moon"))

    def open_file(self, path: Path, ask: bool = True) -> None:
        self.session.choose("model")
        self._derive(lambda: read_model(path))

    def state(self) -> DerivationState:
        return DerivationState(self.session.model.spec if self.session.model else example("moon"))

    def restore(self, state: DerivationState) -> None:
        self._derive(lambda: state.model)

    def report(self) -> list[Block]:
        return []

    def _derive(self, read: Callable[[], ModelSpec]) -> None:
        def work() -> Iterator[ModelProblem | None]:
            spec = read()
            model = yield from jobs.compile_model(self._service, spec)
            yield ModelProblem(spec.title or "Untitled model", spec, model)

        self._job.start(work, self.session.publish)
