"""Saving the model, and the derivation as a LaTeX document or a Python script."""

from collections.abc import Callable, Iterator
from pathlib import Path

from PySide6.QtWidgets import QWidget

from engine.files import replacing
from engine.symbolic import jobs
from engine.symbolic.document import latex_document
from engine.symbolic.model_file import write_model
from engine.symbolic.results import Derivation
from engine.symbolic.spec import ModelSpec
from engine.work.service import Service
from gui import dialogs
from gui.derivation.form.draft import Draft
from gui.session import Session


class Saver:
    def __init__(self, parent: QWidget, session: Session, service: Service) -> None:
        self._parent, self._session, self._service = parent, session, service

    def model(self, draft: Draft) -> None:
        def write(path: Path) -> Iterator[None]:
            write_model(draft.spec(), path)
            yield None

        self._save("Save the model", draft.title, dialogs.MODELS, write)

    def latex(self, derivation: Derivation) -> None:
        def write(path: Path) -> Iterator[None]:
            _write_text(latex_document(derivation), path)
            yield None

        self._save("Save the LaTeX document", derivation.title, {"LaTeX": ".tex"}, write)

    def script(self, spec: ModelSpec, derivation: Derivation) -> None:
        def write(path: Path) -> Iterator[None]:
            _write_text((yield from jobs.python_script(self._service, spec, derivation)), path)

        self._save("Save the Python script", spec.title, {"Python": ".py"}, write)

    def _save(
        self, title: str, name: str, kinds: dialogs.Kinds, write: Callable[[Path], Iterator[None]]
    ) -> None:
        if path := dialogs.ask_save(self._parent, title, name or "model", kinds):
            self._session.writer.write(path, lambda: write(path))


def _write_text(text: str, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
