"""Work on the GUI thread, done a piece at a time, with the window's other events in between."""

from collections import deque
from collections.abc import Callable, Iterator

from PySide6.QtCore import QObject, QTimer

# Long enough for the event loop to paint and take input before the next piece.
PAUSE_MS = 5


def spread(owner: QObject, pieces: Iterator[None]) -> None:
    """Do the first piece now, and the others in later turns for as long as `owner` lives."""
    for _ in pieces:
        QTimer.singleShot(PAUSE_MS, owner, lambda: spread(owner, pieces))
        return


class Frames(QObject):
    """`drawing` makes a generator that draws one frame. Many requests become one frame."""

    def __init__(self, parent: QObject, drawing: Callable[[], Iterator[None]]) -> None:
        super().__init__(parent)
        self._drawing = drawing
        self._frame: Iterator[None] = iter(())
        self._wanted = False
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._advance)

    @property
    def busy(self) -> bool:
        return self._timer.isActive()

    def request(self) -> None:
        """A frame under way is completed first, so that every view gets its turn."""
        self._wanted = True
        self._timer.start()

    def draw_now(self) -> None:
        self._timer.stop()
        self._frame, self._wanted = iter(()), False
        for _ in self._drawing():
            pass

    def _advance(self) -> None:
        try:
            next(self._frame)
        except StopIteration:
            if not self._wanted:
                return
            self._frame, self._wanted = self._drawing(), False
        self._timer.start()


def until(condition: Callable[[], object]) -> Iterator[None]:
    while not condition():
        yield


class Queue(QObject):
    """Tasks on the GUI thread, one after the other. A task is a generator that yields to wait."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._tasks: deque[Iterator[None]] = deque()
        self._timer = QTimer(self, singleShot=True, interval=PAUSE_MS)
        self._timer.timeout.connect(self._advance)

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    def add(self, task: Iterator[None]) -> None:
        """With no task ahead of it, it begins at once."""
        self._tasks.append(task)
        if len(self._tasks) == 1:
            self._advance()

    def _advance(self) -> None:
        waiting = False
        try:
            waiting = any(True for _ in self._tasks[0])
        finally:
            if not waiting:
                self._tasks.popleft()
            if self._tasks:
                self._timer.start()
