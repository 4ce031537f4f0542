"""A user's hand on the Clustering tab. The tests and the benchmark share it."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

LEFT = Qt.MouseButton.LeftButton


def click(widget):
    assert widget.isVisible() and widget.isEnabled()
    QTest.mouseClick(widget, LEFT)


def type_into(spin, text):
    spin.selectAll()
    QTest.keyClicks(spin, str(text))
    QTest.keyClick(spin, Qt.Key.Key_Tab)


def pick(box, data):
    """Choose from a drop-down with the arrow keys."""
    steps = box.findData(data) - box.currentIndex()
    for _ in range(abs(steps)):
        QTest.keyClick(box, Qt.Key.Key_Down if steps > 0 else Qt.Key.Key_Up)


def spot(stage, point):
    return stage.to_widget(np.asarray(point, dtype=float)).toPoint()


def press(stage, point):
    QTest.mousePress(stage.viewport(), LEFT, pos=spot(stage, point))


def move(stage, point):
    QTest.mouseMove(stage.viewport(), spot(stage, point))


def release(stage, point):
    QTest.mouseRelease(stage.viewport(), LEFT, pos=spot(stage, point))


def drag(stage, start, end, let_go=True):
    press(stage, start)
    for point in np.linspace(start, end, 8)[1:]:
        move(stage, point)
    if let_go:
        release(stage, end)
