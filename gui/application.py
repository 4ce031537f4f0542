"""Starting and ending the application."""

import ctypes
import gc
import logging
import os
import platform
import sys
import threading
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QEvent, QObject, QSettings
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from gui import places
from gui.theme import appearance
from gui.window import Window

# Painting gives up and retakes the interpreter lock many times a frame; at the default 5 ms a
# busy worker would make each of those a visible wait.
SWITCH_SECONDS = 0.0002
MODULES_WORTH_FREEZING = 10
M_ARENA_MAX = -8
log = logging.getLogger(__name__)


def application() -> QApplication:
    existing = QApplication.instance()
    # macOS sends each argument that Qt does not know of, such as main.py, as a file to open.
    app = existing if isinstance(existing, QApplication) else QApplication(sys.argv)
    app.setOrganizationName(places.NAME)
    app.setApplicationName(places.NAME)
    app.setDesktopFileName(places.NAME)
    sys.setswitchinterval(SWITCH_SECONDS)
    if platform.libc_ver()[0] == "glibc":
        # Else each passing worker leaves freed memory in a pool of its own, and the total creeps.
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    if _spare_libraries not in gc.callbacks:
        gc.callbacks.append(_spare_libraries)
    return app


class _LibrarySparer:
    """A library's objects live for ever, and each garbage collection that swept them would stall
    the window. Some are imported only when first needed."""

    modules = 0

    def __call__(self, phase: str, _: object) -> None:
        if phase == "start" and len(sys.modules) >= self.modules + MODULES_WORTH_FREEZING:
            self.modules = len(sys.modules)
            gc.freeze()


_spare_libraries = _LibrarySparer()


def report_errors_in(window: Window) -> logging.Handler:
    """An unexpected error is logged and shown, and the application carries on."""
    handler = RotatingFileHandler(
        places.log_file(), maxBytes=2**20, backupCount=1, encoding="utf-8", delay=True
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.getLogger().addHandler(handler)

    def report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        log.error("Unexpected error", exc_info=error)
        if threading.current_thread() is threading.main_thread():
            window.show_error(error)

    sys.excepthook = report
    return handler


class _FileOpener(QObject):
    """macOS sends a double-clicked file as an event, not as an argument."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self._window.documents.open(Path(event.file()))
        return False


def run(file: Path | None) -> int:
    app = application()
    settings = QSettings()
    appearance().choose(
        str(settings.value("theme", "system")), float(str(settings.value("zoom", 1)))
    )
    window = Window()
    report_errors_in(window)
    if sys.platform == "darwin":
        app.installEventFilter(_FileOpener(window))
    window.restore_layout()
    window.show()
    window.documents.offer_recovery()
    if file:
        window.documents.open(file)
    status = app.exec()
    settings.sync()
    window.session.runner.wait(0.5)
    if sys.platform == "win32":
        # Windows asks a program for what it has copied only when that is pasted.
        ctypes.windll.ole32.OleFlushClipboard()
    # A worker deep in a library call cannot be interrupted, and must not hold up the exit.
    os._exit(status)
