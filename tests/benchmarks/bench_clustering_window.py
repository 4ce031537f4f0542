"""How fluid the Clustering tab stays: frames a second, and the longest gap in the event loop."""

import time
from itertools import count

import numpy as np
from PySide6.QtCore import QEvent, QObject

from engine.data.scenes import Scene, generate
from engine.data.selection import Observations, Selection
from engine.data.table import table_from_arrays
from gui.screenshot import settle
from tests.benchmarks.measure import Figure
from tests.benchmarks.windows import Gaps, shown_window
from tests.gui.clustering import hand
from tests.gui.impatient import pump

SECONDS = 3.0


class Frames(QObject):
    """Counts the paints that put a new sketch on the screen."""

    def __init__(self, plot):
        super().__init__()
        self.count, self._plot, self._sketch = 0, plot, plot.sketch
        plot.viewport().installEventFilter(self)

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Paint and self._plot.sketch is not self._sketch:
            self.count, self._sketch = self.count + 1, self._plot.sketch
        return False


def watch(plot, act=lambda: None, going=lambda: True):
    """Frames a second, while `act` is called like a moving mouse."""
    frames, began = Frames(plot), time.perf_counter()
    while time.perf_counter() - began < SECONDS and going():
        act()
        pump(0.008)
    return frames.count / (time.perf_counter() - began)


def load(page, size, dimensions):
    """Overlapping clusters, on which EM has a long way to go."""
    values = generate(Scene(dimensions, separation=2.0, size=size)).points
    names = tuple("xyz"[:dimensions])
    table = table_from_arrays("Scene", dict(zip(names, values.T, strict=True)))
    observations = Observations(names, values, None, None, (), table.row_numbers, ())
    page.open_table(table, Selection(names), observations)


def figures():
    with shown_window("clustering") as window:
        yield from window_figures(window)


def window_figures(window):
    settle(window, ["clustering"])
    page = window.pages.tab.page
    plot, workspace = page.picture.plot, page.workspace

    def measured(name, target, *how, **more):
        gaps = Gaps()
        yield Figure(name, watch(plot, *how, **more), "frames/s", target=target)
        yield gaps.longest("meanwhile")

    def circling(centre, radius):
        turns = count()
        return lambda: hand.move(plot, centre + radius * np.sin(next(turns) / 30 + np.r_[0, 1.5]))

    load(page, 100_000, 2)
    gaps = Gaps()
    watch(plot, going=lambda: workspace.busy)
    yield gaps.longest("searching 100,000 points")
    page.fit.fewest.setValue(4)
    page.fit.most.setValue(4)
    hand.pick(page.fit.family, "gaussian")
    hand.pick(page.fit.shapes, "VVV")
    hand.click(page.fit.search)
    settle(window, ["clustering"])
    mean = workspace.document.fit.mixture.means[1]
    hand.press(plot, mean)
    yield from measured("Dragging a group over 100,000 points", "at least 30", circling(mean, 2.0))
    hand.release(plot, mean)

    for dimensions in (2, 3):
        load(page, 1_000_000, dimensions)
        settle(window, ["clustering"])
        hand.click(page.fit.mode.buttons["steps"])
        hand.pick(page.fit.start, "random")
        hand.click(page.fit.run)
        name = f"EM running on 1,000,000 points in {dimensions}-D"
        yield from measured(name, "at least 20", going=lambda: workspace.busy)
        window.session.runner.cancel_all()
        settle(window, ["clustering"])
    yield from measured("Turning 1,000,000 points in 3-D", "", lambda: plot.turn(1, 0))
