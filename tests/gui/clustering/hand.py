"""A user's hand on the Clustering tab. The tests and the benchmark share it."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu, QPushButton

LEFT = Qt.MouseButton.LeftButton


def click(widget):
    assert widget.isVisible() and widget.isEnabled()
    QTest.mouseClick(widget, LEFT)


def choose(area, title):
    """Press the button of that title, such as a message's remedy."""
    (found,) = [b for b in area.findChildren(QPushButton) if b.text() == title and b.isVisible()]
    click(found)


def submenu(menu, entry):
    """In some versions of PySide, `entry.menu()` takes the submenu over and deletes it."""
    return next((each for each in menu.findChildren(QMenu) if each.menuAction() is entry), None)


def type_into(spin, text):
    spin.selectAll()
    QTest.keyClicks(spin, str(text))
    QTest.keyClick(spin, Qt.Key.Key_Tab)


def pick(box, data):
    """Choose from a drop-down with the arrow keys."""
    steps = box.findData(data) - box.currentIndex()
    for _ in range(abs(steps)):
        QTest.keyClick(box, Qt.Key.Key_Down if steps > 0 else Qt.Key.Key_Up)


def spot(plot, point):
    return plot.to_widget(np.asarray(point, dtype=float)).toPoint()


def press(plot, point):
    QTest.mousePress(plot.viewport(), LEFT, pos=spot(plot, point))


def move(plot, point):
    QTest.mouseMove(plot.viewport(), spot(plot, point))


def release(plot, point):
    QTest.mouseRelease(plot.viewport(), LEFT, pos=spot(plot, point))


def drag(plot, start, end, let_go=True):
    press(plot, start)
    for point in np.linspace(start, end, 8)[1:]:
        move(plot, point)
    if let_go:
        release(plot, end)
