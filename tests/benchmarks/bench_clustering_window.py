"""How fluid the Clustering tab stays: frames a second, and the longest gap in the event loop."""

import os
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from tests.benchmarks.measure import Figure

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtCore import QEvent, QEventLoop, QObject, Qt, QTimer

from engine.data.scenes import Scene, generate
from engine.data.selection import Observations, Selection
from engine.data.table import table_from_arrays
from engine.mixture.warming import warm_up
from gui import places
from gui.application import application
from gui.screenshot import settle
from gui.window import Window
from tests.gui.clustering import hand

SECONDS = 3.0


class Frames(QObject):
    """Counts the paints that put a new sketch on the screen."""

    def __init__(self, stage):
        super().__init__()
        self.count, self._stage, self._sketch = 0, stage, stage.sketch
        stage.viewport().installEventFilter(self)

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint and self._stage.sketch is not self._sketch:
            self.count, self._sketch = self.count + 1, self._stage.sketch
        return False


def watch(stage, act=lambda: None, going=lambda: True, seconds=SECONDS):
    """Frames a second and the longest gap in ms, while `act` is called like a moving mouse."""
    frames, loop, ticks = Frames(stage), QEventLoop(), [time.perf_counter()]

    def tick():
        ticks.append(time.perf_counter())
        if ticks[-1] - ticks[0] > seconds or not going():
            loop.quit()
        elif len(ticks) % 2:
            act()

    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer, timeout=tick)
    timer.start()
    loop.exec()
    timer.stop()
    return frames.count / (ticks[-1] - ticks[0]), 1000 * np.diff(ticks).max()


def load(page, size, dimensions):
    """Overlapping clusters, on which EM has a long way to go."""
    values = generate(Scene(dimensions, separation=2.0, size=size)).points
    names = tuple("xyz"[:dimensions])
    table = table_from_arrays("Scene", dict(zip(names, values.T, strict=True)))
    observations = Observations(names, values, None, None, (), table.row_numbers, ())
    page.open_table(table, Selection(names), observations)


def figures():
    """Autosave runs as it does for users, but into a folder of its own."""
    with (
        TemporaryDirectory() as folder,
        patch.object(places, "recovery_folder", lambda: Path(folder)),
    ):
        yield from measurements()


def measurements():
    application()
    warm_up()
    window = Window(["clustering"])
    window.show()
    window.show_tab("clustering")
    settle(window, ["clustering"])
    page = window.pages.tabs["clustering"].page
    stage, workspace, gaps = page.picture.stage, page.workspace, []

    def measured(name, target, *how, **more):
        rate, gap = watch(stage, *how, **more)
        gaps.append(gap)
        return Figure(name, rate, "frames/s", target=target)

    def circling(centre, radius):
        turns = count()
        return lambda: hand.move(stage, centre + radius * np.sin(next(turns) / 30 + np.r_[0, 1.5]))

    load(page, 100_000, 2)
    gaps.append(watch(stage, going=lambda: workspace.busy, seconds=10)[1])
    page.fit.fewest.setValue(4)
    page.fit.most.setValue(4)
    hand.pick(page.fit.shapes, "VVV")
    hand.click(page.fit.search)
    settle(window, ["clustering"])
    mean = workspace.document.fit.mixture.means[1]
    hand.press(stage, mean)
    yield measured("Dragging a cluster over 100,000 points", "at least 30", circling(mean, 2.0))
    hand.release(stage, mean)

    for dimensions in (2, 3):
        load(page, 1_000_000, dimensions)
        settle(window, ["clustering"])
        hand.click(page.fit.mode.buttons["steps"])
        hand.pick(page.fit.start, "random")
        hand.click(page.fit.run)
        name = f"EM running on 1,000,000 points in {dimensions}-D"
        yield measured(name, "at least 20", going=lambda: workspace.busy)
        window.session.runner.cancel_all()
        settle(window, ["clustering"])
    yield measured("Turning 1,000,000 points in 3-D", "", lambda: stage.turn(1, 0))
    yield Figure("Longest event-loop gap in all of these", max(gaps), "ms", target="at most 50")
    settle(window, [])
    window.deleteLater()
    application().sendPostedEvents(None, QEvent.Type.DeferredDelete)
