"""Menus, appearance, errors, and starting and ending as a process."""

import logging
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from PySide6.QtCore import QObject, QSettings, Qt
from PySide6.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit, QWidget

from gui import menus, pages, places
from gui.application import report_errors_in
from gui.manual import Manual
from gui.pages import TITLES
from gui.theme import appearance
from gui.window import Window

pytestmark = pytest.mark.slow
CONTROL = Qt.KeyboardModifier.ControlModifier


def test_every_tab_is_a_key_away_fits_a_laptop_and_names_its_controls(open_window, settle, qtbot):
    window = open_window()
    for number, name in enumerate(TITLES):
        qtbot.keyClick(window, Qt.Key(Qt.Key.Key_1 + number), CONTROL)
        assert window.pages.name == name
        settle(window, name)
        assert window.minimumSizeHint().width() <= 1300
        assert window.minimumSizeHint().height() <= 680
        nameless = [
            control
            for control in window.pages.tab.findChildren(QWidget)
            if isinstance(control, QAbstractButton | QAbstractSpinBox | QComboBox | QLineEdit)
            and control.isVisible()
            and not isinstance(control.parent(), QAbstractSpinBox)
            and not control.accessibleName()
            and not (isinstance(control, QAbstractButton) and control.text())
        ]
        assert nameless == []
    assert not window.isWindowModified()


def test_text_grows_while_the_screen_has_room(open_window, qtbot, monkeypatch):
    window = open_window("derivation")
    monkeypatch.setattr(menus, "SMALLEST_LAYOUT", window.screen().availableSize() / 1.2)
    before = window.status.text.font().pixelSize()
    for _ in range(3):
        qtbot.keyClick(window, Qt.Key.Key_Equal, CONTROL)
    assert appearance().zoom == float(QSettings().value("zoom")) == 1.15
    assert window.status.text.font().pixelSize() > before


def test_help_opens_on_the_current_tab(open_window, qtbot):
    window = open_window("derivation")
    qtbot.keyClick(window, Qt.Key.Key_F1)
    assert window.findChild(Manual).page.toPlainText().startswith("The Derivation tab")


def test_an_unexpected_error_is_shown_and_logged(open_window, monkeypatch, request):
    window = open_window("derivation")
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    handler = report_errors_in(window)
    request.addfinalizer(lambda: (logging.getLogger().removeHandler(handler), handler.close()))
    sys.excepthook(KeyError, KeyError("<b>odd</b>"), None)
    assert "<b>odd</b>" in window.banner.notice.text()
    assert "KeyError" in places.log_file().read_text()
    assert window.isVisible()


CLOSED_AT_WORK = """
import multiprocessing, main
from gui.frames import spread, until
from gui.window import Window

def show(window, show=Window.show):
    show(window)
    window.show_tab("accuracy")
    spread(window, close(window))

def close(window):
    yield from until(window.session.runner.visible_jobs)
    print(*(child.pid for child in multiprocessing.active_children()), flush=True)
    window.close()

Window.show = show
main.main([])
"""


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and ") Z " not in status.read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_closing_during_a_job_leaves_no_process(tmp_path):
    home = {"XDG_CONFIG_HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path)}
    ended = subprocess.run(
        [sys.executable, "-c", CLOSED_AT_WORK], env=os.environ | home, capture_output=True
    )
    assert ended.returncode == 0, ended.stderr
    children = ended.stdout.decode().split()
    assert children
    while any(map(is_running, children)):
        time.sleep(0.01)


def test_commands_load_no_qt():
    script = "import sys, main; main.main(['iterate', 'moon']); sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


AS_ON_WINDOWS = """
import ctypes, sys, types
from PySide6.QtWidgets import QApplication
from gui import application
from gui.window import Window

def show(window):
    print(QApplication.arguments(), flush=True)
    application.sys = types.SimpleNamespace(platform="win32", modules=sys.modules)

flush = lambda: print("flushed", flush=True)
ctypes.windll = types.SimpleNamespace(ole32=types.SimpleNamespace(OleFlushClipboard=flush))
Window.show, QApplication.exec = show, lambda _: 0
sys.argv = ["main.py"]
application.run(None)
"""


def test_qt_knows_the_arguments_and_the_clipboard_outlives_the_window(tmp_path):
    home = {"XDG_CONFIG_HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path)}
    ended = subprocess.run(
        [sys.executable, "-c", AS_ON_WINDOWS], env=os.environ | home, capture_output=True, text=True
    )
    assert ended.stdout.split() == ["['main.py']", "flushed"], ended.stderr


def test_the_window_shows_before_the_large_libraries_load():
    large = "{'numba', 'pyqtgraph', 'scipy', 'sympy'}"
    script = f"import sys, gui.application; print(*{large} & sys.modules.keys())"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert not loaded.stdout.split()


def test_an_exception_in_an_event_handler_never_reaches_qt(open_window, qtbot, monkeypatch):
    window = open_window("derivation")
    view = window.pages.tab.reader.view
    monkeypatch.setattr(view, "_arrange", lambda: 1 / 0)
    with qtbot.captureExceptions() as reported:
        view.hide()
        view.show()
    assert reported and all(kind is ZeroDivisionError for kind, *_ in reported)


def test_a_change_of_theme_leaves_no_objects_behind(open_window):
    window = open_window("iteration")
    before = len(window.findChildren(QObject))
    for theme in ("dark", "light"):
        appearance().choose(theme)
    assert len(window.findChildren(QObject)) == before


def test_the_compiler_s_progress_shows_beside_the_work_that_waits(qtbot, monkeypatch):
    finished = threading.Event()

    def compiling():
        while not finished.wait(0.01):
            yield "Tuning, part 1"

    monkeypatch.setattr(pages, "get_ready", compiling)
    window = Window(["clustering"])
    window.session.job("Waiting").call(finished.wait, id)
    status = window.status.text
    qtbot.waitUntil(
        lambda: "Waiting…" in status.text() and "part 1" in status.text(), timeout=60_000
    )
    finished.set()
    qtbot.waitUntil(window.settled, timeout=300_000)
    assert status.text() == "Ready"
    window.deleteLater()
