import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from gui.derivation.page.content import plain_text
from tests.gui.impatient import wait_for


class User:
    """Works the Derivation tab with mouse and keys."""

    def __init__(self, window, settle):
        self.window, self.session = window, window.session
        self.tab = window.pages.tabs["derivation"]
        self.form, self.view = self.tab.form, self.tab.reader.view
        self.wait = lambda: settle(window)
        self.finish = lambda: settle(window, "derivation")

    def field(self, section, row, column):
        return self.form.cards[section].lines[row].fields[column]

    def type(self, field, text, wait=True):
        self.click(field.viewport() if hasattr(field, "viewport") else field)
        field.selectAll()
        QTest.keyClicks(field, text)
        if wait:
            self.wait()

    def click(self, widget):
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton)

    def press(self, keys):
        QTest.keySequence(self.window.focusWidget(), keys)

    def click_entry(self, key):
        area = self.view.placed(key).area
        bar = self.view.verticalScrollBar()
        bar.setValue(round(area.top()) - 40)
        area = self.view.placed(key).area
        point = QPoint(round(area.left()) + 40, round(area.center().y()) - bar.value())
        QTest.mouseClick(self.view.viewport(), Qt.MouseButton.LeftButton, pos=point)

    def choose_example(self, name):
        self.click(self.tab.sidebar.examples)
        wait_for(lambda: name in self.tab.gallery.examples)
        self.click(self.tab.gallery.examples[name])
        self.wait()

    def read(self, view=None):
        return "\n".join(plain_text(entry.part) for entry in (view or self.view).entries)

    @property
    def estimate(self):
        return self.session.derivation.findings.estimate


@pytest.fixture
def new_user(open_window, settle):
    return lambda *others: User(open_window(*others, "derivation"), settle)


@pytest.fixture
def user(new_user):
    return new_user()
