"""Real windows for the tests, in a home folder of their own. A leaked worker fails its test."""

import threading

import pytest
from PySide6.QtCore import QEvent, QSettings

from gui import dialogs, places
from gui.application import application
from gui.pages import TITLES
from gui.theme import appearance
from gui.window import Window

PATIENCE_MS = 300_000


@pytest.fixture(autouse=True)
def own_home(qapp, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    application()
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(home))
    monkeypatch.setattr(places, "log_file", lambda: home / "errors.log")
    monkeypatch.setattr(places, "recovery_folder", lambda: home)
    monkeypatch.setattr(dialogs, "ask_unsaved", lambda parent: "discard")
    yield home
    if (appearance().choice, appearance().zoom) != ("system", 1.0):
        appearance().choose("system", 1.0)


@pytest.fixture
def settle(qtbot):
    """Wait until a window's jobs are over; the named tabs also skip to their end."""

    def wait(window, *tabs):
        qtbot.waitUntil(lambda: window.settled(tabs), timeout=PATIENCE_MS)

    return wait


@pytest.fixture
def open_window(qapp, qtbot, settle, caplog):
    """Open a window with only the named tabs loaded (all by default), showing the last one."""
    windows = []

    def make(*tabs):
        window = Window(tabs or tuple(TITLES))
        windows.append(window)
        window.show()
        window.show_tab(tabs[-1] if tabs else "derivation")
        window.activateWindow()
        settle(window)
        return window

    yield make
    for window in windows:
        window.hide()
        window.session.runner.cancel_all()
        qtbot.waitUntil(lambda w=window: w.session.runner.idle, timeout=PATIENCE_MS)
        window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert not [thread for thread in threading.enumerate() if thread.name == "job"]
    assert not [r for r in caplog.get_records("call") if r.name == "gui.jobs"], "a job crashed"


@pytest.fixture
def choose_file(monkeypatch):
    """Answer every later file dialog with this path."""

    def answer(path):
        monkeypatch.setattr(dialogs, "ask_open", lambda *_: path)
        monkeypatch.setattr(dialogs, "ask_open_several", lambda *_: [path])
        monkeypatch.setattr(dialogs, "ask_save", lambda *_: path)
        return path

    return answer
