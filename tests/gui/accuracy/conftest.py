import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from engine.studies.accuracy import guarantee, mixture_truth, model_truth
from engine.studies.accuracy.truth import Effort
from tests.engine.studies.accuracy_models import FAMILY_TABLES, family_subject, subject
from tests.engine.studies.subjects import fitted_table


class User:
    """Works the Accuracy tab with mouse and keys."""

    def __init__(self, window, settle):
        self.window, self.session = window, window.session
        self.tab = window.pages.tabs["accuracy"]
        self.form, self.fields = self.tab.form, self.tab.form.fields
        self.wait = lambda: settle(window, "accuracy")

    def publish(self, name):
        """A model of the tests or the gallery, "mixture", or a family's name."""
        if name == "mixture":
            self.session.publish(fitted_table(100, k=2, apart=6))
        elif name in FAMILY_TABLES:
            self.session.publish(family_subject(name))
        else:
            self.session.publish(subject(name))
        self.session.choose("table" if name in ("mixture", *FAMILY_TABLES) else "model")

    def open(self, name):
        self.publish(name)
        self.wait()

    def click(self, widget, wait=True):
        assert widget.isVisible() and widget.isEnabled()
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton)
        if wait:
            self.wait()

    def type(self, wait=True, **texts):
        """Into the named fields; `truth` is the first parameter's."""
        for name, text in texts.items():
            field = self.form.truth[0] if name == "truth" else self.fields[name]
            field.selectAll()
            QTest.keyClick(field, Qt.Key.Key_Delete)
            QTest.keyClicks(field, str(text))
        QTest.keyClick(field, Qt.Key.Key_Return)
        if wait:
            self.wait()

    def step_down(self, combo):
        QTest.keyClick(combo, Qt.Key.Key_Down)
        self.wait()

    def drawn(self, key):
        """What has a name in a visible plot's key."""
        card = self.tab.board.cards[key]
        assert card.isVisible()
        return {mark.legend: mark.points for mark in card.plot.sketch.shapes if mark.legend}

    def picture(self):
        plots = self.tab.figures()
        return [self.tab.answer.text(), self.tab.detail.text(), self.tab.finding.text()] + [
            (plot.title, [mark.points.tobytes() for mark in plot.sketch.shapes]) for plot in plots
        ]

    def complaints(self):
        return " ".join(
            notice.text() for notice in self.form.notices.values() if notice.isVisible()
        )


@pytest.fixture
def new_user(open_window, settle, monkeypatch):
    # The defaults' precision is not what these tests are about.
    def cheaply(*limits):
        return Effort(*limits[:4], samples=60, sizes=3)

    for module in (model_truth, mixture_truth):
        monkeypatch.setattr(module, "Effort", cheaply)
    monkeypatch.setattr(guarantee, "USUAL_SAMPLES", 400)
    monkeypatch.setattr("engine.studies.accuracy.recovery.SAMPLES_A_SEARCH", 15)
    monkeypatch.setattr("engine.work.processes.SECONDS_BEFORE_START", 600)
    return lambda *sources: User(open_window(*sources, "accuracy"), settle)


@pytest.fixture
def user(new_user):
    return new_user()
