"""What the window's benchmarks share: a window of their own, and a watch on its event loop."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSettings, Qt, QTimer, qInstallMessageHandler

from gui import places
from gui.application import application
from gui.pages import TITLES
from gui.window import Window
from tests.benchmarks.measure import Figure
from tests.gui.impatient import pump, wait_for


def _clocks():
    return time.perf_counter(), time.thread_time()


class Gaps:
    """The gaps between the ticks of a 5 ms timer, from now on."""

    def __init__(self):
        ticks = self._ticks = [_clocks()]
        self._timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(lambda: ticks.append(_clocks()))
        self._timer.start()

    def forget(self):
        self._ticks[:] = [_clocks()]

    def longest(self, doing):
        """Since it was last asked. Other programs lengthen a gap, but not the work within it."""
        pump(0.02)
        gap, work = 1000 * np.diff(self._ticks, axis=0).max(axis=0)
        self.forget()
        name = f"Longest event-loop gap, {doing} (the GUI thread's work: at most {work:.0f} ms)"
        return Figure(name, gap, "ms", target="at most 50 ms")


def cancelling(name, runner):
    """Press Cancel on the work under way."""
    jobs = runner.visible_jobs()
    assert jobs, "there is nothing to cancel"
    runner.cancel_visible()
    seconds = wait_for(lambda: not any(job.poll() for job in jobs))
    return Figure(f"Cancel {name}, until the worker has left", seconds, target="at most 0.2 s")


@contextmanager
def own_home():
    """A folder for the benchmark's files, and for settings in place of the user's."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application()
    qInstallMessageHandler(lambda *_: None)  # The offscreen platform lists what it lacks.
    with tempfile.TemporaryDirectory() as folder:
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        places.recovery_folder = lambda: Path(folder)
        yield Path(folder)


@contextmanager
def shown_window(*tabs):
    """A window with the named tabs (all by default) loaded, showing the first."""
    with own_home():
        window = Window(tabs or tuple(TITLES))
        window.show()
        window.show_tab(tabs[0] if tabs else "derivation")
        wait_for(lambda: window.pages.ready)
        yield window
        window.hide()
        window.session.runner.cancel_all()
        wait_for(lambda: window.session.runner.idle)
        window.deleteLater()
        pump(0)
