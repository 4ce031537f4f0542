"""The Derivation tab as a user feels it: keystroke to result, stalls, and Cancel."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest

import resources
from gui.application import application
from gui.window import Window
from tests.benchmarks.measure import Figure
from tests.gui.impatient import pump

MODELS = resources.FOLDER / "models"


def seconds_until(condition):
    began = time.perf_counter()
    while not condition():
        pump(0.001)
    return time.perf_counter() - began


def retype(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)


def write_large_models(folder):
    values = np.random.default_rng(0).exponential(2, 100_000).round(4)
    (folder / "100,000 values.toml").write_text(
        "[parameters]\nrate = {start = 1}\n"
        '[[components]]\nweight = "1"\ndistribution = "Exponential(rate)"\n'
        f"[data]\nvalues = {(values + 0.001).round(4).tolist()}\n"
    )
    cells = "".join(f'a{i} = "p/50"\nb{i} = "(1-p)/50"\n' for i in range(50))
    observed = 'y = {cells = ["a0", "b0"], count = 9}\n' + "".join(
        f'y{c}{i} = {{cells = ["{c}{i}"], count = {i}}}\n' for i in range(1, 50) for c in "ab"
    )
    (folder / "100 cells.toml").write_text(
        f"[parameters]\np = {{start = 0.3}}\n[cells]\n{cells}[observed]\n{observed}"
    )
    return sorted(folder.glob("*.toml"))


def figures():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application()
    window = Window(["derivation"])
    window.show()
    seconds_until(lambda: window.pages.ready)
    tab = window.pages.tabs["derivation"]
    yield Figure("Tab shown to Moon's page typeset", seconds_until(window.settled))

    ticks = []
    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append((time.perf_counter(), time.thread_time())))
    timer.start()

    def longest_gap(doing):
        pump(0.02)
        gap, own = 1000 * np.diff(ticks, axis=0).max(axis=0)
        del ticks[:-1]
        yield Figure(f"Longest event-loop gap, {doing}", gap, "ms", target="at most 50 ms")
        yield Figure("The same, counting only the GUI thread's own work", own, "ms")

    count = tab.form.cards["observed"].lines[0].fields[2]
    marks, results = [], []
    for typed in range(64, 69):
        retype(count, f"-{typed}")
        marks.append(seconds_until(lambda: tab.deriver.error))
        retype(count, str(typed))
        results.append(seconds_until(lambda: tab.deriver.complete))
        seconds_until(window.settled)
    yield Figure("Keystroke to error mark, typing pause included", statistics.median(marks))
    yield Figure(
        "Keystroke to Moon's derivation, typing pause included", statistics.median(results)
    )
    yield from longest_gap("typing")

    waits = []
    for path in sorted(MODELS.glob("*.toml")):
        tab.open_file(path)
        waits.append(seconds_until(window.settled))
        bar = tab.reader.view.verticalScrollBar()
        for top in range(0, bar.maximum(), 300):
            bar.setValue(top)
            pump(0.006)
    yield Figure("Slowest example, opened to typeset", max(waits))
    yield from longest_gap("opening and scrolling every example")

    with tempfile.TemporaryDirectory() as folder:
        for path in write_large_models(Path(folder)):
            tab.open_file(path)
            yield Figure(
                f"Model with {path.stem}, opened to typeset", seconds_until(window.settled)
            )
            yield from longest_gap(f"opening {path.stem}")

    tab.open_file(MODELS / "hasselblad.toml")
    seconds_until(window.settled)
    retype(tab.form.cards["parameters"].lines[0].fields[1], "0.4")
    seconds_until(lambda: tab.deriver.current)
    assert tab.deriver.job.running
    began = time.perf_counter()
    tab.deriver.job.cancel()
    tab.deriver.job.join(10)
    stopping = time.perf_counter() - began
    yield Figure("Cancel, until the worker has left", stopping, target="at most 0.2 s")

    timer.stop()
    seconds_until(window.settled)
    window.deleteLater()
    pump(0)
