"""A walk through the whole window: start-up, each tab's first view, saving and exporting."""

import subprocess
import sys
import time
from pathlib import Path

from PySide6.QtCore import QSizeF

from gui import dialogs
from gui.export.dialog import PictureDialog
from gui.export.pictures import Canvas
from gui.pages import TITLES
from gui.theme import appearance
from tests.benchmarks.measure import Figure
from tests.benchmarks.windows import Gaps, own_home, shown_window
from tests.gui.impatient import pump, wait_for, write_table

# A process of its own, which has imported nothing yet. It prints the clock at each milestone.
START_UP = """
import os, time
from gui.application import application
from gui.frames import spread, until
from gui.window import Window
app, window = application(), Window()
window.show()
app.processEvents()
print(time.time())
from PySide6.QtCore import Qt, QTimer
ticks = [time.perf_counter()]
timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
timer.start()
def milestones():
    yield from until(lambda: window.session.derivation)
    print(time.time())
    yield from until(window.settled)
    print(time.time(), max(b - a for a, b in zip(ticks, ticks[1:])), flush=True)
    os._exit(0)
spread(window, milestones())
app.exec()
"""


def start_up():
    command, root = [sys.executable, "-c", START_UP], Path(__file__).parents[2]
    for _ in range(2):  # The first run warms the caches.
        began = time.time()
        output = subprocess.run(command, cwd=root, check=True, capture_output=True).stdout
    shown, derived, ready, gap = map(float, output.split())
    yield Figure("Start-up, until the window shows", shown - began, target="at most 1 s")
    yield Figure("Start-up, until the first derivation", derived - began)
    yield Figure("Start-up, until every tab is ready", ready - began)
    yield Figure("Longest event-loop gap, start-up", 1000 * gap, "ms", target="at most 50 ms")


def walk(window, folder):
    documents, exporter = window.documents, window.exporter

    def measured(doing, action, *arguments, done=lambda: True):
        gaps = Gaps()
        action(*arguments)
        wait_for(lambda: done() and window.settled())
        pump(0.2)
        return gaps.longest(doing)

    def storing(what):
        project, report = folder / f"{what}.emproject", folder / f"{what}.pdf"
        figure, canvas = window.pages.tab.figures()[0], Canvas(QSizeF(800, 500))
        yield measured(f"preview of a picture of {what}", exporter.offer)
        window.findChild(PictureDialog).reject()
        for kind in ("svg", "pdf", "png"):
            yield measured(f"{kind} of {what}", exporter.save, figure, canvas, folder / f"a.{kind}")
        yield measured(f"report on {what}", exporter.save_report, report, done=report.exists)
        documents.path = project
        yield measured(f"saving {what}", documents.save)
        yield measured(f"reopening {what}", documents.open, project)

    wait_for(window.settled)
    for name in ("clustering", "accuracy", "iteration"):
        yield measured(f"first view of {TITLES[name]}", window.show_tab, name)
    yield from storing("a model")
    table = write_table(folder / "table.csv", 100_000, 3)
    tab = window.pages.tabs["clustering"]
    yield measured("previewing 100,000 rows", documents.open, table)
    yield measured("searching 100,000 rows", tab.page.importer.accept)
    for view in ("pairs", "profile"):
        yield measured(f"{view} of 100,000 rows", tab.page.picture.bar.views.buttons[view].click)
    yield from storing("100,000 rows")
    samples = [write_table(folder / f"{seed}.csv", 500, 3, seed) for seed in range(40)]
    yield measured("opening and searching 40 files", tab.open_files, samples, False)
    yield measured("first view of their shares", tab.page.source.samples.click)
    yield measured("first view of the comparison of starts", tab.turn_to, "starts")
    yield measured("a change of theme", appearance().choose, "dark")
    appearance().choose("system")


def figures():
    dialogs.ask_unsaved = lambda parent: "discard"
    with own_home() as folder:
        yield from start_up()
        with shown_window() as window:
            yield from walk(window, folder)
