"""Results out: labelled rows, the parameters, and another table labelled by the fit."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from engine.data.reader import TABLE_SUFFIXES
from engine.editing import results
from engine.editing.document import Document
from engine.studies.saved_model import write_model
from engine.work import Progress
from gui import dialogs
from gui.jobs import describe
from gui.session import Session
from gui.widgets.controls import Level

TABLES = {"Tables": " ".join(TABLE_SUFFIXES)}
RESULTS = {"CSV": ".csv", "Excel workbook": ".xlsx"}


class Exports(QObject):
    """`document` gives the fit on show. While one export runs, no other is offered."""

    said = Signal(str, str)

    def __init__(
        self, session: Session, parent: QWidget, document: Callable[[], Document | None]
    ) -> None:
        super().__init__(parent)
        self._session, self._parent, self._document = session, parent, document
        self._job = session.job("Saving the results")
        self._fitted = False
        self._job.running_changed.connect(lambda: self.offer(self._fitted))
        self.rows = self._action("Save labelled rows…", self._save_rows)
        self.parameters = self._action("Save parameters as JSON…", self._save_parameters)
        self.another = self._action("Label another table…", self._label_another)
        self.actions = [self.rows, self.parameters, self.another]

    def offer(self, fitted: bool) -> None:
        self._fitted = fitted
        for action in self.actions:
            action.setEnabled(fitted and not self._job.running)

    def _action(self, text: str, act: Callable[[Document], None]) -> QAction:
        def triggered() -> None:
            if (document := self._document()) and document.fit:
                act(document)

        action = QAction(text, self)
        action.setEnabled(False)
        action.triggered.connect(triggered)
        return action

    def _save_rows(self, document: Document) -> None:
        if path := self._ask(document.subject.table.name, "clusters", RESULTS):
            work = partial(results.writing_rows, document, path)
            self._job.start(work, id, lambda: self._saved(path), self._failed)

    def _save_parameters(self, document: Document) -> None:
        if path := self._ask(document.subject.table.name, "mixture", {"JSON": ".json"}):
            model = results.model_of(document)
            self._job.call(
                lambda: write_model(path, model), lambda _: self._saved(path), self._failed
            )

    def _label_another(self, document: Document) -> None:
        source = dialogs.ask_open(self._parent, "Choose the table to label", TABLES)
        if not source or not (path := self._ask(source.name, "clusters", RESULTS)):
            return

        def work() -> Iterator[Progress | str | None]:
            result = yield from results.labelling_file(document, source, path)
            labelled = f"Labelled {len(result.labels):,} rows of {source.name}, in {path.name}."
            yield " ".join([labelled, *result.notes])

        def show(news: Progress | str) -> None:
            if isinstance(news, str):
                self._say(news, "info")

        self._job.start(work, show, failed=self._failed)

    def _ask(self, name: str, what: str, kinds: dialogs.Kinds) -> Path | None:
        return dialogs.ask_save(self._parent, "Save", f"{Path(name).stem} {what}", kinds)

    def _saved(self, path: Path) -> None:
        self._say("", "info")
        self._session.announced.emit(f"Saved {path.name}")

    def _failed(self, error: Exception) -> None:
        self._say(describe(error), "error")

    def _say(self, text: str, level: Level) -> None:
        self.said.emit(text, level)
