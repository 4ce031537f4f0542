"""The real dialogs, which the other tests answer for."""

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLineEdit, QWidget

from gui.dialogs import PROJECTS, Choice, ask_replace, ask_save, ask_unsaved


def when_asked(act):
    QTimer.singleShot(0, lambda: act(QApplication.activeModalWidget()))


@pytest.mark.parametrize("choice", [Choice.Save, Choice.Discard, Choice.Cancel])
def test_each_button_gives_its_answer(choice):
    when_asked(lambda box: box.button(choice).click())
    assert ask_unsaved(QWidget()) == choice.name.lower()


def test_only_yes_replaces_a_file():
    when_asked(lambda box: box.button(Choice.Yes).click())
    assert ask_replace(QWidget(), "It exists.")
    when_asked(lambda box: box.close())
    assert not ask_replace(QWidget(), "It exists.")


@pytest.mark.parametrize("name", ["trial", "trial 1.5", "trial 1.5.emproject"])
def test_a_typed_name_gets_one_ending(name, tmp_path):
    def answer(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(tmp_path / name))
        dialog.accept()

    when_asked(answer)
    chosen = ask_save(QWidget(), "Save", "project", PROJECTS)
    assert chosen == tmp_path / f"{name.removesuffix('.emproject')}.emproject"
