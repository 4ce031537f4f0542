import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from engine.studies.accuracy import study
from gui.problems import MixtureProblem, ModelProblem
from tests.engine.studies.accuracy_models import spec_and_model
from tests.engine.studies.subjects import fitted


class User:
    """Works the Accuracy tab with mouse and keys."""

    def __init__(self, window, settle):
        self.window, self.session = window, window.session
        self.tab = window.pages.tabs["accuracy"]
        self.form, self.fields = self.tab.form, self.tab.form.fields
        self.wait = lambda: settle(window, "accuracy")

    def publish(self, name):
        """A model of the tests or the gallery, or "mixture"."""
        if name == "mixture":
            values, names, fit = fitted(100, k=2, apart=6)
            self.session.publish(MixtureProblem("Two", names, values, None, "VVV", fit))
        else:
            self.session.publish(ModelProblem(name, *spec_and_model(name)))
        self.session.choose("table" if name == "mixture" else "model")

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
        return {mark.legend: mark.points for mark in card.plot.ink.marks if mark.legend}

    def picture(self):
        plots = self.tab.figures()
        return [self.tab.answer.text(), self.tab.detail.text(), self.tab.finding.text()] + [
            (plot.title, [mark.points.tobytes() for mark in plot.ink.marks]) for plot in plots
        ]

    def complaints(self):
        return " ".join(
            notice.text() for notice in self.form.notices.values() if notice.isVisible()
        )


@pytest.fixture
def new_user(open_window, settle, monkeypatch):
    # The defaults' precision is not what these tests are about.
    monkeypatch.setattr(study, "default_samples", lambda model: 60)
    monkeypatch.setattr(study, "COSTLY_SAMPLED_SIZES", 3)
    monkeypatch.setattr(study, "SAMPLED_SIZES", 5)
    monkeypatch.setattr("engine.studies.accuracy.gaussian.MOST_DEFAULT_SAMPLES", 4)
    monkeypatch.setattr("engine.studies.accuracy.gaussian.SIZES", 2)
    monkeypatch.setattr("engine.studies.accuracy.crew.WORTH_HELP", 600)
    return lambda *sources: User(open_window(*sources, "accuracy"), settle)


@pytest.fixture
def user(new_user):
    return new_user()
