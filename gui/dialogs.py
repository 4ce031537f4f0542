"""Questions for the user. Call these through the module, so that tests can answer for the user."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from engine.files import TABLE_SUFFIXES
from engine.project import SUFFIX

# A kind's name -> its endings, such as {"Tables": ".csv .xlsx"}.
Kinds = Mapping[str, str]
PROJECTS = {"EM Workbench project": SUFFIX}
TABLES = {"Tables": " ".join(TABLE_SUFFIXES)}
MODELS = {"Models": ".toml"}
EVERYTHING = {"Tables, models and projects": " ".join((TABLES | MODELS | PROJECTS).values())}


def ask_open(parent: QWidget, title: str, kinds: Kinds) -> Path | None:
    return next(iter(_ask_existing(parent, title, kinds, QFileDialog.FileMode.ExistingFile)), None)


def ask_open_several(parent: QWidget, title: str, kinds: Kinds) -> list[Path]:
    return _ask_existing(parent, title, kinds, QFileDialog.FileMode.ExistingFiles)


def _ask_existing(
    parent: QWidget, title: str, kinds: Kinds, mode: QFileDialog.FileMode
) -> list[Path]:
    dialog = _dialog(parent, title, {**kinds, "All files": ""})
    dialog.setFileMode(mode)
    paths = [Path(name) for name in dialog.selectedFiles()] if _answer(dialog) else []
    dialog.deleteLater()
    return paths


def ask_save(parent: QWidget, title: str, name: str, kinds: Kinds) -> Path | None:
    """A name that has none of the kinds' endings, such as “trial 1.5”, gets the chosen kind's."""
    dialog = _dialog(parent, title, kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    endings = dict(zip(dialog.nameFilters(), kinds.values(), strict=True))
    dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(endings[kind].split()[0]))
    dialog.setDefaultSuffix(next(iter(kinds.values())).split()[0])
    dialog.selectFile("".join(c if c.isalnum() or c in " -_." else "-" for c in name))
    while (path := _answer(dialog)) and path.suffix.lower() not in " ".join(kinds.values()).split():
        # The dialog has checked only the name as it was typed.
        path = path.with_name(f"{path.name}.{dialog.defaultSuffix()}")
        if not path.exists() or ask_replace(parent, f"{path.name} already exists."):
            break
    dialog.deleteLater()
    return path


def _dialog(parent: QWidget, title: str, kinds: Kinds) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(QSettings().value("folder", Path.home())))
    dialog.setNameFilters(
        [f"{name} (*{' *'.join(endings.split())})" for name, endings in kinds.items()]
    )
    return dialog


def _answer(dialog: QFileDialog) -> Path | None:
    if not dialog.exec():
        return None
    path = Path(dialog.selectedFiles()[0])
    QSettings().setValue("folder", str(path.parent))
    return path


def ask_replace(parent: QWidget, reason: str) -> bool:
    choice = QMessageBox.StandardButton
    question = QMessageBox(
        QMessageBox.Icon.Warning, "Replace the file?", f"{reason} Replace it?",
        choice.Yes | choice.No, parent,
    )  # fmt: skip
    question.setTextFormat(Qt.TextFormat.PlainText)
    question.setDefaultButton(choice.No)
    answer = question.exec()
    question.deleteLater()
    return answer == choice.Yes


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
