"""Questions for the user. Call these through the module, so that tests can answer for the user."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

# A kind's name -> its endings, such as {"Tables": ".csv .xlsx"}.
Kinds = Mapping[str, str]


def ask_open(parent: QWidget, title: str, kinds: Kinds) -> Path | None:
    dialog = _dialog(parent, title, {**kinds, "All files": ""})
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return _answer(dialog)


def ask_save(parent: QWidget, title: str, name: str, kinds: Kinds) -> Path | None:
    """A name typed without an ending gets the chosen kind's."""
    dialog = _dialog(parent, title, kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    endings = dict(zip(dialog.nameFilters(), kinds.values(), strict=True))
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(endings[kind].split()[0]))
    dialog.setDefaultSuffix(next(iter(kinds.values())).split()[0])
    dialog.selectFile("".join(c if c.isalnum() or c in " -_" else "-" for c in name))
    return _answer(dialog)


def _dialog(parent: QWidget, title: str, kinds: Kinds) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(QSettings().value("folder", Path.home())))
    dialog.setNameFilters(
        [f"{name} (*{' *'.join(endings.split())})" for name, endings in kinds.items()]
    )
    return dialog


def _answer(dialog: QFileDialog) -> Path | None:
    accepted = dialog.exec()
    dialog.deleteLater()
    if not accepted:
        return None
    path = Path(dialog.selectedFiles()[0])
    QSettings().setValue("folder", str(path.parent))
    return path


def ask_unsaved(parent: QWidget) -> Literal["save", "discard", "cancel"]:
    choice = QMessageBox.StandardButton
    answer = QMessageBox.question(
        parent,
        "Unsaved work",
        "Save your work as a project first?",
        choice.Save | choice.Discard | choice.Cancel,
        choice.Save,
    )
    return "save" if answer == choice.Save else "discard" if answer == choice.Discard else "cancel"
