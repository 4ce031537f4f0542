"""Results out: labelled rows, the parameters, and another table labelled by the fit."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from engine.editing import results
from engine.editing.document import Document
from engine.errors import InputError
from engine.studies.saved_model import write_model
from gui import dialogs
from gui.clustering.workspace import Workspace
from gui.jobs import Setback
from gui.session import Session
from gui.widgets.message import Message

RESULTS = {"CSV": ".csv", "Excel workbook": ".xlsx"}


class Exports(QObject):
    """Each export is of the fit on show, which `shown` gives. Work under way is waited for."""

    _labelled = Signal(str)

    def __init__(
        self,
        session: Session,
        parent: QWidget,
        workspace: Workspace,
        shown: Callable[[], Document | None],
        message: Message,
    ) -> None:
        super().__init__(parent)
        self._session, self._parent = session, parent
        self._workspace, self._shown, self._message = workspace, shown, message
        self.rows = self._action("Save labelled rows…", self._save_rows)
        self.parameters = self._action("Save parameters as JSON…", self._save_parameters)
        self.another = self._action("Label another table…", self._label_another)
        self.actions = [self.rows, self.parameters, self.another]
        self._labelled.connect(message.say)
        workspace.changed.connect(self._offer)

    def _offer(self) -> None:
        for action in self.actions:
            action.setEnabled(bool(self._workspace.document and self._workspace.document.fit))

    def _action(self, text: str, act: Callable[[str], None]) -> QAction:
        def triggered() -> None:
            if document := self._workspace.document:
                act(document.data.table.name)

        action = QAction(text, self)
        action.setEnabled(False)
        action.triggered.connect(triggered)
        return action

    def _save_rows(self, name: str) -> None:
        if path := self._ask(name, "groups", RESULTS):
            self._write(self.rows, path, lambda document: results.writing_rows(document, path))

    def _save_parameters(self, name: str) -> None:
        if path := self._ask(name, "mixture", {"JSON": ".json"}):
            self._write(
                self.parameters, path, lambda shown: write_model(path, results.model_of(shown))
            )

    def _label_another(self, _: str) -> None:
        source = dialogs.ask_open(self._parent, "Choose the table to label", dialogs.TABLES)
        if not source or not (path := self._ask(source.name, "groups", RESULTS)):
            return

        def work(document: Document) -> Iterator[object]:
            result = yield from results.labelling_file(document, source, path)
            labelled = f"Labelled {len(result.labels):,} rows of {source.name}, in {path.name}."
            self._labelled.emit(" ".join([labelled, *result.notes]))

        self._session.writer.protect(source)
        self._write(self.another, path, work)

    def _write(
        self, action: QAction, path: Path, work: Callable[[Document], Iterable[object] | None]
    ) -> None:
        workspace = self._workspace
        asked, waited = workspace.document, workspace.busy

        def prepare() -> Callable[[], Iterable[object] | None] | None:
            if workspace.busy:
                return None
            document = self._shown()
            same = document and asked and document.data.table is asked.data.table
            if not (document and document.fit and same and (document.tally or not waited)):
                raise InputError(f"{path.name} was not saved: the fit was stopped before its end.")
            return partial(work, document)

        self._message.clear()
        if waited:
            self._session.announced.emit(f"{path.name} will be saved when the fit has finished")
        self._session.writer.write_later(path, prepare, partial(self._failed, action))

    def _ask(self, name: str, what: str, kinds: dialogs.Kinds) -> Path | None:
        return dialogs.ask_save(self._parent, "Save", f"{Path(name).stem} {what}", kinds)

    def _failed(self, action: QAction, error: Exception) -> None:
        again = "Choose again…" if action is self.another else "Save as…"
        self._message.show_error(Setback(error, {again: action.trigger}))
