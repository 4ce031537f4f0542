"""The Iteration tab as a user feels it: long runs, scrubbing, stalls, and SQUAREM's saving."""

import statistics
import time

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from engine.studies.iteration.algorithm import RunSettings
from engine.studies.iteration.model import ModelAlgorithm
from engine.studies.iteration.run import running
from engine.studies.subject import TypedModel
from engine.work import finish
from tests.benchmarks.measure import Figure, best_time
from tests.benchmarks.windows import Gaps, cancelling, shown_window
from tests.engine.studies.subjects import compiled, fitted_table
from tests.gui.impatient import pump, wait_for

LEFT = Qt.MouseButton.LeftButton


def engine_figures():
    slow, hasselblad = (
        ModelAlgorithm(compiled("moon", 25)[1]),
        ModelAlgorithm(compiled("hasselblad")[1]),
    )
    seconds = best_time(lambda: finish(running(slow, RunSettings())))
    yield Figure("100,000 steps with expected counts and accurate bits", seconds)
    plain, fast = (RunSettings(accelerate=accelerate) for accelerate in (False, True))
    few, many = (int(finish(running(hasselblad, each)).evaluations[-1]) for each in (fast, plain))
    yield Figure("SQUAREM on Hasselblad", few, "evaluations", "plain EM", many, "20x fewer")
    quick, long = (
        best_time(lambda e=each: finish(running(hasselblad, e))) for each in (fast, plain)
    )
    yield Figure("SQUAREM on Hasselblad, time", quick, "s", "plain EM", long)


def figures():
    yield from engine_figures()
    with shown_window("iteration") as window:
        yield from window_figures(window)


def window_figures(window):
    pump(0.5)
    session, tab = window.session, window.pages.tab
    transport, gaps = tab.board.player.transport, Gaps()

    def drawn():
        return window.settled() and not tab.frames.busy

    def opened(name, problem, kind):
        gaps.forget()
        session.publish(problem)
        session.choose(kind)
        yield Figure(f"{name}, until drawn", wait_for(drawn))
        yield gaps.longest(name)

    yield from opened("Moon's model", TypedModel("Moon", *compiled("moon")), "model")
    cobweb = tab.board.landscapes.map.viewport()
    QTest.mousePress(cobweb, LEFT, pos=cobweb.rect().center())
    for offset in range(-60, 60):
        QTest.mouseMove(cobweb, cobweb.rect().center() + QPoint(offset, 0))
        pump(0.008)
    QTest.mouseRelease(cobweb, LEFT)
    yield gaps.longest("dragging the start")

    yield from opened("100,000 steps", TypedModel("Slow", *compiled("moon", 25)), "model")
    frames = []
    for step in range(0, 100_000, 997):
        began = time.perf_counter()
        transport.jump(step)
        wait_for(drawn)
        pump(0)
        frames.append(time.perf_counter() - began)
    yield Figure("Scrubbing 100,000 steps, median frame", 1000 * statistics.median(frames), "ms")
    transport.speed.setCurrentText("Fastest")
    transport.jump(0)
    transport.play()
    wait_for(lambda: not transport.playing)
    yield gaps.longest("scrubbing and playing 100,000 steps")
    tab.board.table.copy_all.click()
    yield Figure("Copying 100,000 steps", wait_for(drawn))
    yield gaps.longest("copying 100,000 steps")

    for rows, columns, k in ((300, 2, 3), (10_000, 30, 5), (1_000_000, 3, 8)):
        problem = fitted_table(rows, columns, k)
        yield from opened(f"{rows:,} x {columns}, K = {k}", problem, "table")

    tab.board.method.method.buttons["fast"].click()
    pump(0.2)
    yield cancelling("on a million rows", session.runner)
