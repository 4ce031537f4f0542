"""What can be done to one group: naming, colouring, ordering, joining and splitting it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QDialog, QInputDialog, QMenu, QWidget

from engine.editing import groups
from engine.editing.document import Document
from engine.editing.tasks import Task
from engine.numerals import shortened
from gui.clustering.choices import MOST_GROUPS
from gui.clustering.displays import colours
from gui.clustering.picture import RUNNING, PictureCard
from gui.clustering.workspace import Workspace

LONGEST_NAME = 60


class GroupMenu(QMenu):
    """For the selected group; with none selected, each group has a submenu."""

    def __init__(self, workspace: Workspace, picture: PictureCard, parent: QWidget) -> None:
        super().__init__("Edit groups", parent)
        self._workspace, self._picture = workspace, picture
        self.aboutToShow.connect(self.fill)

    def fill(self) -> None:
        self.clear()
        for submenu in self.findChildren(QMenu):
            submenu.deleteLater()
        if not (document := self._finished()):
            self.addAction("Wait for the fit to finish").setEnabled(False)
        elif (selected := self._picture.selected) is not None:
            self._offer(self, document, selected)
        else:
            for group, name in enumerate(document.group_names):
                self._offer(self.addMenu(_plain(name)), document, group)

    def rename(self, group: int) -> None:
        if not (document := self._finished()) or group >= len(document.styles):
            return
        old = document.group_names[group]

        def renamed(text: str) -> None:
            name = shortened(text.strip(), LONGEST_NAME)
            if name in document.group_names and name != old:
                told = f"Another group is already called “{name}”."
                self._picture.complaint.say(told, "error", {"Rename…": lambda: self.rename(group)})
            elif name != old:
                style = replace(document.styles[group], name=name)
                self._edit("Rename a group", groups.styling, document, group, style)

        dialog = QInputDialog(self.parentWidget())
        dialog.setLabelText("Name:")
        dialog.setTextValue(old)
        dialog.textValueSelected.connect(renamed)
        _open(dialog, "Rename a group")

    def _recolour(self, document: Document, group: int) -> None:
        def recoloured(colour: QColor) -> None:
            style = replace(document.styles[group], colour=colour.name())
            self._edit("Recolour a group", groups.styling, document, group, style)

        dialog = QColorDialog(QColor(colours(document)[group]), self.parentWidget())
        dialog.colorSelected.connect(recoloured)
        _open(dialog, "Colour a group")

    def _swap(self, document: Document, group: int, other: int) -> None:
        order = list(range(len(document.styles)))
        order[group], order[other] = other, group
        self._edit("Reorder the groups", groups.ordering, document, order)
        self._picture.select(other)

    def _offer(self, menu: QMenu, document: Document, group: int) -> None:
        assert document.fit
        count, variant = document.fit.k, self._picture.variant()
        menu.addAction("Rename…", partial(self.rename, group))
        menu.addAction("Colour…", partial(self._recolour, document, group))
        for text, other in (("Move up", group - 1), ("Move down", group + 1)):
            action = menu.addAction(text, partial(self._swap, document, group, other))
            action.setEnabled(0 <= other < count)
        menu.addSeparator()
        joins = menu.addMenu("Join with")
        joins.setEnabled(count > 1)
        for other, name in enumerate(document.group_names):
            if other != group:
                join = partial(self._edit, "Join groups", groups.joining, document, group, other)
                joins.addAction(_plain(name), join)
        parts = len(document.components_of(group))
        split = partial(self._edit, "Split a group", groups.splitting, document, variant, group)
        text = f"Split into its {parts} components" if parts > 1 else "Split in two"
        menu.addAction(text, split).setEnabled(parts > 1 or document.fit.components < MOST_GROUPS)

    def _finished(self) -> Document | None:
        shown = self._picture.shown
        return shown if shown and shown.tally and not self._workspace.busy else None

    def _edit(
        self, text: str, task: Callable[..., Task], document: Document, *more: object
    ) -> None:
        # Intervals may have arrived while a dialog or the menu was open.
        if (now := self._finished()) and now.fit is document.fit:
            self._workspace.edit(text, RUNNING, partial(task, now, *more))


def _open(dialog: QDialog, title: str) -> None:
    dialog.setWindowTitle(title)
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def _plain(name: str) -> str:
    """A menu would take an ampersand for a shortcut."""
    return name.replace("&", "&&")
