"""The Iteration tab as a user feels it: long runs, scrubbing, stalls, and SQUAREM's saving."""

import os
import statistics
import time

import numpy as np
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest

from engine.studies.convergence.model import ModelSubject
from engine.studies.convergence.run import running
from engine.studies.convergence.subject import Settings
from engine.symbolic.service import finish
from gui.application import application
from gui.problems import MixtureProblem, ModelProblem
from gui.window import Window
from tests.benchmarks.measure import Figure, best_time
from tests.engine.studies.subjects import compiled, fitted
from tests.gui.impatient import pump

LEFT = Qt.MouseButton.LeftButton


def seconds_until(condition):
    began = time.perf_counter()
    while not condition():
        pump(0.001)
    return time.perf_counter() - began


def engine_figures():
    slow, hasselblad = (
        ModelSubject(compiled("moon", 25)[1]),
        ModelSubject(compiled("hasselblad")[1]),
    )
    seconds = best_time(lambda: finish(running(slow, Settings())))
    yield Figure("100,000 steps with expected counts and accurate bits", seconds)
    plain, fast = (Settings(accelerate=accelerate) for accelerate in (False, True))
    few, many = (int(finish(running(hasselblad, each)).evaluations[-1]) for each in (fast, plain))
    yield Figure("SQUAREM on Hasselblad", few, "evaluations", "plain EM", many, "20x fewer")
    quick, long = (
        best_time(lambda e=each: finish(running(hasselblad, e))) for each in (fast, plain)
    )
    yield Figure("SQUAREM on Hasselblad, time", quick, "s", "plain EM", long)


def figures():
    yield from engine_figures()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application()
    window = Window(["iteration"])
    window.show()
    window.show_tab("iteration")
    seconds_until(lambda: window.pages.ready)
    pump(0.5)
    session, tab = window.session, window.pages.tabs["iteration"]
    transport = tab.board.player.transport

    ticks = []
    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append((time.perf_counter(), time.thread_time())))
    timer.start()

    def drawn():
        return window.settled() and not tab.frames.busy

    def longest_gap(doing):
        """Other programs lengthen the gap, but not the window's own work within it."""
        pump(0.02)
        gap, work = 1000 * np.diff(ticks, axis=0).max(axis=0)
        ticks.clear()
        yield Figure(f"Longest event-loop gap, {doing}", gap, "ms", target="at most 50 ms")
        yield Figure(f"Most GUI-thread work in one gap, {doing}", work, "ms")

    def opened(name, problem, kind):
        ticks.clear()
        pump(0.02)
        session.publish(problem)
        session.choose(kind)
        yield Figure(f"{name}, until drawn", seconds_until(drawn))
        yield from longest_gap(name)

    yield from opened("Moon's model", ModelProblem("Moon", *compiled("moon")), "model")
    cobweb = tab.board.landscapes.map.viewport()
    QTest.mousePress(cobweb, LEFT, pos=cobweb.rect().center())
    for offset in range(-60, 60):
        QTest.mouseMove(cobweb, cobweb.rect().center() + QPoint(offset, 0))
        pump(0.008)
    QTest.mouseRelease(cobweb, LEFT)
    yield from longest_gap("dragging the start")

    yield from opened("100,000 steps", ModelProblem("Slow", *compiled("moon", 25)), "model")
    frames = []
    for step in range(0, 100_000, 997):
        began = time.perf_counter()
        transport.jump(step)
        seconds_until(drawn)
        pump(0)
        frames.append(time.perf_counter() - began)
    yield Figure("Scrubbing 100,000 steps, median frame", 1000 * statistics.median(frames), "ms")
    transport.speed.setCurrentText("Fastest")
    transport.jump(0)
    transport.play()
    seconds_until(lambda: not transport.playing)
    yield from longest_gap("scrubbing and playing 100,000 steps")
    tab.board.table.copy_all.click()
    yield Figure("Copying 100,000 steps", seconds_until(drawn))
    yield from longest_gap("copying 100,000 steps")

    for rows, columns, k in ((300, 2, 3), (10_000, 30, 5), (1_000_000, 3, 8)):
        values, names, fit = fitted(rows, columns, k)
        problem = MixtureProblem("Table", names, values, None, "VVV", fit)
        yield from opened(f"{rows:,} x {columns}, K = {k}", problem, "table")

    tab.board.method.method.buttons["fast"].click()
    pump(0.2)
    session.runner.cancel_visible()
    yield Figure(
        "Cancel on a million rows, until the worker has left",
        seconds_until(lambda: session.runner.idle),
        target="at most 0.2 s",
    )
    timer.stop()
    window.deleteLater()
    pump(0)
