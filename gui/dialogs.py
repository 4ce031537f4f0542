"""Questions for the user. Call these through the module, so that tests can answer for the user."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QSettings, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from engine.files import TABLE_SUFFIXES
from engine.project import SUFFIX
from gui.writing import Writer

Choice = QMessageBox.StandardButton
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
    while typed := _answer(dialog):
        known = typed.suffix.lower() in " ".join(kinds.values()).split()
        path = typed if known else typed.with_name(f"{typed.name}.{dialog.defaultSuffix()}")
        if objection := _objection(parent, path):
            warn(parent, f"{objection} Choose another name.")
        # The dialog has checked only the name as it was typed.
        elif known or not path.exists() or ask_replace(parent, f"{path.name} already exists."):
            break
    dialog.deleteLater()
    return path if typed else None


def _objection(widget: QWidget, path: Path) -> str:
    while parent := widget.parentWidget():
        widget = parent
    writer = widget.findChild(Writer)
    return writer.objection(path) if writer else ""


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


def open_outside(path: Path) -> None:
    """In the program that the system has for it, such as a spreadsheet."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))


def warn(parent: QWidget, text: str) -> None:
    _ask(parent, text, Choice.Ok, Choice.Ok)


def ask_replace(parent: QWidget, reason: str) -> bool:
    return _ask(parent, f"{reason} Replace it?", Choice.Yes | Choice.No, Choice.No) == Choice.Yes


def ask_unsaved(parent: QWidget) -> Literal["save", "discard", "cancel"]:
    choices = Choice.Save | Choice.Discard | Choice.Cancel
    answer = _ask(parent, "Save the changes to this project first?", choices, Choice.Save)
    return "save" if answer == Choice.Save else "discard" if answer == Choice.Discard else "cancel"


def _ask(parent: QWidget, text: str, choices: Choice, default: Choice) -> int:
    question = QMessageBox(QMessageBox.Icon.Warning, "EM Workbench", text, choices, parent)
    question.setTextFormat(Qt.TextFormat.PlainText)
    question.setDefaultButton(default)
    answer = question.exec()
    question.deleteLater()
    return answer
