"""The whole form, with its undo history."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QLineEdit, QWidget

from engine.symbolic.spec import ModelError
from gui.derivation.form import sections
from gui.derivation.form.assistant import Assistant
from gui.derivation.form.draft import Draft
from gui.derivation.form.history import Edit, SharedUndo
from gui.derivation.form.rows import RowsCard, show_text
from gui.derivation.form.texts import TextsCard
from gui.widgets.controls import explain
from gui.widgets.layout import column

MOST_UNDONE = 200
KINDS = {
    "cells": ("parameters", "cells", "observed"),
    "mixture": ("parameters", "components"),
    "statements": ("unknowns", "statements"),
}


class ModelForm(QWidget):
    """`changed` follows each edit, undo and redo, and says whether it was a keystroke.

    The owner places `title` and `description`, and shows the message that `marked` carries beside
    the widget that comes with it.
    """

    changed = Signal(bool)
    marked = Signal(object, str)

    def __init__(self) -> None:
        super().__init__()
        self.draft = Draft("cells")
        self.history = QUndoStack(self)
        self.history.setUndoLimit(MOST_UNDONE)
        self._typing = False
        self.error: ModelError | None = None
        keys, self.assistant = SharedUndo(self), Assistant(self, lambda: self.draft)
        self.title = QLineEdit(placeholderText="Untitled model")
        self.title.setAccessibleName("Title of the model")
        explain(self.title, "The model's title.")
        self.title.installEventFilter(keys)
        self.title.textEdited.connect(lambda text: self._edit("title", text, "typing", "title"))
        self.cards = {
            name: RowsCard(section, keys, self.assistant)
            for name, section in sections.ROW_SECTIONS.items()
        }
        self.data = TextsCard("Data", sections.DATA, keys)
        self.table = TextsCard("Data", sections.TABLE, keys)
        self.table.changed.connect(partial(self._edit, "table"))
        self.description = TextsCard("Description", sections.DESCRIPTION, keys)
        for name, card in self.cards.items():
            card.changed.connect(partial(self._edit, name))
            card.grown.connect(lambda: self.error and self.mark(self.error))
        self.data.changed.connect(partial(self._edit, "data"))
        self.description.changed.connect(self._describe)
        self.setLayout(column(*self.cards.values(), self.data, self.table))

    def load(self, draft: Draft, action: str, field: str = "") -> None:
        """Change the form as one step that can be undone."""
        self._typing = bool(field)
        if draft == self.draft:
            self._show(draft)
        else:
            self.history.push(Edit(action, self.draft, draft, self._show, field))
        self._typing = False

    def reset(self, draft: Draft) -> None:
        """Start again from `draft`, without history and without `changed`."""
        self.draft = draft
        self.history.clear()
        self._fill()

    def mark(self, error: ModelError | None) -> None:
        """Mark `error` at its place, and clear every other mark."""
        self.error, place = error, error.place if error else None
        cards: list[RowsCard | TextsCard] = [*self.cards.values(), self.data, self.table]
        anchors = [card.mark(None if card.isHidden() else place) for card in cards]
        anchor = next(filter(None, anchors), None)
        self.marked.emit(anchor, sections.at_its_place(error) if error and anchor else "")

    def _edit(self, part: str, content: Any, action: str, field: str) -> None:
        self.load(replace(self.draft, **{part: content}), action, field)

    def _describe(self, texts: tuple[str, str], action: str, field: str) -> None:
        self.load(replace(self.draft, background=texts[0], citation=texts[1]), action, field)

    def _show(self, draft: Draft) -> None:
        self.draft = draft
        if not self._typing:
            self.assistant.close()
        self._fill()
        self.changed.emit(self._typing)

    def _fill(self) -> None:
        draft = self.draft
        show_text(self.title, draft.title)
        for name, card in self.cards.items():
            card.show_rows(getattr(draft, name))
            card.setVisible(name in KINDS[draft.kind])
        self.data.show_texts(draft.data)
        self.data.setVisible(draft.kind == "mixture")
        self.table.show_texts(draft.table)
        self.table.setVisible(draft.kind == "statements")
        self.description.show_texts((draft.background, draft.citation))
