"""Undo and redo of the form."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeyEvent, QKeySequence, QUndoCommand

from gui.derivation.form.draft import Draft

UNDO_KEYS = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)
NEVER_MERGED = -1


class Edit(QUndoCommand):
    """Keystrokes that follow one another in one `field` are undone together."""

    def __init__(
        self, text: str, before: Draft, after: Draft, show: Callable[[Draft], None], field: str
    ) -> None:
        super().__init__(text)
        self._before, self._after, self._show, self._field = before, after, show, field

    def id(self) -> int:
        return 1 if self._field else NEVER_MERGED

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, Edit) or other._field != self._field:
            return False
        self._after = other._after
        vars(other).clear()  # PySide keeps a merged command for as long as its stack.
        self.setObsolete(self._after == self._before)
        return True

    def undo(self) -> None:
        self._show(self._before)

    def redo(self) -> None:
        self._show(self._after)


class SharedUndo(QObject):
    """An event filter that leaves Ctrl+Z to the window: a text box would undo only itself."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        return isinstance(event, QKeyEvent) and any(map(event.matches, UNDO_KEYS))
