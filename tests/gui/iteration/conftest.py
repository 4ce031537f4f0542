import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from engine.studies.subject import TypedModel
from tests.engine.studies.subjects import compiled, fitted_table

LEFT = Qt.MouseButton.LeftButton


class User:
    """Works the Iteration tab with mouse and keys."""

    def __init__(self, window, settle):
        self.window, self.session = window, window.session
        self.tab = window.pages.tabs["iteration"]
        self.board = self.tab.board
        self.transport = self.board.player.transport
        self.wait = lambda: settle(window, "iteration")

    @property
    def scene(self):
        return self.tab.scene

    @property
    def run(self):
        return self.tab.scene.run

    @property
    def verdict(self):
        return self.board.outcome.verdict.text()

    def publish(self, name, y1=None):
        """A gallery model, or "mixture"."""
        if name == "mixture":
            self.session.publish(fitted_table())
        else:
            spec, model = compiled(name, y1)
            self.session.publish(TypedModel(spec.title, spec, model))
        self.session.choose("table" if name == "mixture" else "model")

    def open(self, name, y1=None):
        self.publish(name, y1)
        self.wait()

    def click(self, widget):
        assert widget.isVisible() and widget.isEnabled()
        QTest.mouseClick(widget, LEFT)
        self.wait()

    def press(self, keys):
        QTest.keySequence(self.window.focusWidget(), keys)
        self.wait()

    def type(self, field, text):
        field.setFocus()
        field.selectAll()
        QTest.keyClicks(field, text)
        self.press("Return")

    def choose(self, combo, text):
        combo.showPopup()
        view = combo.view()
        view.setCurrentIndex(view.model().index(combo.findText(text), 0))
        QTest.keyClick(view, Qt.Key.Key_Return)
        self.window.activateWindow()
        self.wait()

    def spot(self, chart, x, y):
        return chart.to_widget(np.array([x, y])).toPoint()

    def click_at(self, chart, x, y):
        QTest.mouseClick(chart.viewport(), LEFT, pos=self.spot(chart, x, y))
        self.wait()

    def cell(self, row, header):
        cells = self.board.table.view.model()
        return cells.index(row, cells.headers.index(header)).data()

    def drawn(self, chart):
        """What has a name in the legend."""
        return {mark.legend: mark.points for mark in chart.sketch.shapes if mark.legend}


@pytest.fixture
def new_user(open_window, settle):
    return lambda *sources: User(open_window(*sources, "iteration"), settle)


@pytest.fixture
def user(new_user):
    return new_user()
