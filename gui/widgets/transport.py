"""Play, pause, step and scrub along a run. Pacing lives here; the engine never waits."""

import time

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtWidgets import QSlider, QWidget

from gui.widgets.controls import IconButton, combo
from gui.widgets.layout import row

SPEEDS = {1: "1 / s", 3: "3 / s", 10: "10 / s", 30: "30 / s", 300: "300 / s", 30_000: "Fastest"}
FRAME_MS = 25


class Transport(QWidget):
    """A position from 0 to `last`. Playing waits at the end for as long as the run is `growing`."""

    moved = Signal(int)

    def __init__(self, speed: int = 3) -> None:
        super().__init__()
        self.timeline = QSlider(Qt.Orientation.Horizontal)
        self.timeline.setAccessibleName("Timeline")
        self.timeline.setMaximum(0)
        self.timeline.valueChanged.connect(self.moved)
        self.timeline.actionTriggered.connect(self.pause)
        self.first = IconButton("first", "Go to the start", lambda: self.jump(0))
        self.back = IconButton("back", "Step back", lambda: self.jump(self.position - 1))
        self.toggle = IconButton("play", "Play", self._toggle)
        self.forward = IconButton("forward", "Step forward", lambda: self.jump(self.position + 1))
        self.end = IconButton("last", "Go to the end", lambda: self.jump(self.last))
        self.speed = combo("Speed", SPEEDS, "How many steps are shown each second.")
        self.speed.setCurrentIndex(self.speed.findData(speed))
        buttons = row(self.first, self.back, self.toggle, self.forward, self.end, spacing=3)
        self.setLayout(row(buttons, (self.timeline, 1), self.speed))
        self._growing = False
        self._due = self._ticked = 0.0
        self._timer = QTimer(self, interval=FRAME_MS)
        self._timer.timeout.connect(self._advance)

    @property
    def position(self) -> int:
        return self.timeline.value()

    @property
    def last(self) -> int:
        return self.timeline.maximum()

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def set_last(self, last: int, growing: bool = False) -> None:
        """Say how long the run is so far, without emitting `moved`."""
        self._growing = growing
        with QSignalBlocker(self.timeline):
            self.timeline.setMaximum(last)

    def jump(self, position: int) -> None:
        self.pause()
        self.timeline.setValue(position)

    def play(self) -> None:
        if self.position == self.last and not self._growing:
            self.timeline.setValue(0)
        self._due, self._ticked = 0.0, time.monotonic()
        self._timer.start()
        self.toggle.show_icon("pause", "Pause")

    def pause(self) -> None:
        if self.playing:
            self._timer.stop()
            self.toggle.show_icon("play", "Play")

    def _toggle(self) -> None:
        self.pause() if self.playing else self.play()

    def _advance(self) -> None:
        now = time.monotonic()
        due = self._due + (now - self._ticked) * self.speed.currentData()
        self._due, self._ticked = due % 1, now
        self.timeline.setValue(min(self.position + int(due), self.last))
        if self.position == self.last and not self._growing:
            self.pause()
