"""The current document, the work that changes it, and undo."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from engine.editing import tasks
from engine.editing.document import Document
from engine.editing.tasks import Task
from gui.session import Session

UNDO_LIMIT = 60
# A job's title and its work.
Pending = tuple[str, Callable[[], Task]]


class _Swap(QUndoCommand):
    """Holds the document on the other side of an edit, and the work that was under way on it."""

    def __init__(self, text: str, workspace: "Workspace", pending: Pending | None) -> None:
        super().__init__(text)
        self._swap = workspace.swap
        self._other = (workspace.document, pending)
        self._made = False

    def redo(self) -> None:
        if self._made:
            self.undo()
        self._made = True

    def undo(self) -> None:
        self._other = self._swap(*self._other)


class Workspace(QObject):
    """An edit enters the undo stack with its first document, so one that fails leaves no trace."""

    # Whether the document comes from work under way, rather than from undo or a project.
    changed = Signal(bool)
    # Work has ended, one way or another.
    rested = Signal()
    # The user has turned to the table; `edited` follows with the first result and the last.
    touched = Signal()
    edited = Signal()
    failed = Signal(Exception)
    # What was said of earlier work no longer holds.
    moved_on = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.document: Document | None = None
        self.stack = QUndoStack(self, undoLimit=UNDO_LIMIT)
        self._job = session.job()
        self._resampling = session.job("Estimating intervals")
        self._job.cancelled.connect(self._cancelled)
        self._resampling.running_changed.connect(lambda: self.changed.emit(False))
        self._pending: Pending | None = None
        self._unrecorded: tuple[str, Pending | None] | None = None
        self._by_user = self.dragging = False

    @property
    def busy(self) -> bool:
        return self._job.running or self.dragging

    @property
    def resampling(self) -> bool:
        return self._resampling.running

    def begin(self, text: str, merge: bool = False, dragging: bool = False) -> None:
        """What follows is one edit. With `merge`, it joins the last if that has the same name."""
        interrupted = self._unrecorded[1] if self._unrecorded else self._stop()
        self._stop()
        joins = merge and self.stack.undoText() == text and not self.stack.canRedo()
        self._unrecorded = None if joins else (text, interrupted)
        self._by_user, self.dragging = True, dragging
        self.touched.emit()
        self.moved_on.emit()

    def run(self, title: str, work: Callable[[], Task]) -> None:
        """Errors go to `failed`."""
        self._pending, self._job.title, self.dragging = (title, work), title, False
        self._job.start(work, self._arrived, self._done, self._failed)

    def edit(self, text: str, title: str, work: Callable[[], Task]) -> None:
        self.begin(text)
        self.run(title, work)

    def follow(self, advance: Callable[[], Document]) -> None:
        self._job.title = ""
        self._job.follow(advance, self._arrived)

    def resample(self) -> None:
        if (document := self.document) and tasks.can_resample(document):
            self._resampling.start(lambda: tasks.resampling(document), self._arrived)

    def swap(
        self, document: Document | None, pending: Pending | None
    ) -> tuple[Document | None, Pending | None]:
        before = (self.document, self._stop())
        self._by_user = True
        self.touched.emit()
        self._show(document)
        if pending:
            self.run(*pending)
        else:
            self._done()
        return before

    def reset(self, document: Document | None) -> None:
        """Show a document that has no history."""
        self._stop()
        self._by_user = False
        self.stack.clear()
        self._show(document)
        self.rested.emit()

    def _show(self, document: Document | None) -> None:
        self.document, self._unrecorded, self.dragging = document, None, False
        self.moved_on.emit()
        self.changed.emit(False)

    def _stop(self) -> Pending | None:
        """Drop the work under way, and say how to do it again."""
        pending, self._pending = self._pending if self._job.running else None, None
        self._resampling.cancel()
        self._job.cancel()
        return None if self._unrecorded else pending

    def _arrived(self, snapshot: Any) -> None:
        if not isinstance(snapshot, Document):
            return
        if self._unrecorded and self.document:
            self.stack.push(_Swap(self._unrecorded[0], self, self._unrecorded[1]))
            self.edited.emit()
        self.document, self._unrecorded = snapshot, None
        self.changed.emit(True)

    def _done(self) -> None:
        document = self.document
        if document and not document.intervals and tasks.resamples_quickly(document):
            self.resample()
        if self._by_user:
            self.edited.emit()
        self.rested.emit()

    def _cancelled(self) -> None:
        if self._pending:
            self._pending = self._unrecorded = None
            self.rested.emit()

    def _failed(self, error: Exception) -> None:
        self._unrecorded = None
        self.failed.emit(error)
        self.rested.emit()
