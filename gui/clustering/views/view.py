"""A table and its mixture, in any of the views.

    view = ClusterView(session)
    view.show_display(Display(Cloud(values, names), SERIES, mixture=fitted, shading=fitted))

Keep one `Cloud` for as long as the rows stay the same: it remembers where they are drawn.
"""

from dataclasses import replace

from PySide6.QtCore import QPointF, QSizeF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter

from engine.plots.display import Display
from engine.plots.lens import Lens, View, draw
from engine.plots.sketch import Sketch, Viewport, Window
from gui.clustering.views.canvas import Canvas, window_of
from gui.session import Session

DEGREES_A_PIXEL = 0.5
DEGREES_A_KEY = 5
ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}


class ClusterView(Canvas):
    """Sketched in a worker, from the newest `Display`. It shows all rows until the user zooms or
    pans. In 3-D, dragging or the arrow keys turn it."""

    sketched = Signal()

    def __init__(self, session: Session, title: str = "Clusters") -> None:
        super().__init__(title)
        self.display: Display | None = None
        self.lens = Lens()
        # The part of the plane to keep in view, whatever the rows do.
        self.held: Window | None = None
        self._job = session.job()
        self._epoch = 0
        self._exporting = False
        self._turning_from: QPointF | None = None
        self.view.sigRangeChangedManually.connect(self._moved)

    @property
    def kind(self) -> View | None:
        return self.lens.view_of(self.display.cloud.d) if self.display else None

    def show_display(self, display: Display) -> None:
        before, self.display = self.display, display
        if before is None or before.cloud.names != display.cloud.names:
            self.reset_view()
        else:
            self.redraw()

    def look_through(self, lens: Lens, held: Window | None = None) -> None:
        self.lens, self.held = lens, held
        self._epoch += 1
        self.redraw()

    def reset_view(self) -> None:
        self.look_through(self.lens)

    def turn(self, across: float, down: float) -> None:
        azimuth, elevation = self.lens.azimuth - across, self.lens.elevation + down
        self.lens = replace(
            self.lens, azimuth=azimuth % 360, elevation=max(-89, min(elevation, 89))
        )
        self.redraw()

    def draw(self, viewport: Viewport) -> Sketch | None:
        if self.display is None:
            return None
        return draw(self.display, replace(viewport, window=self.held), self.lens)

    def redraw(self) -> None:
        if self._exporting or not self.isVisible() or not (display := self.display):
            return
        port, lens, epoch = replace(self.port(), window=self.held), self.lens, self._epoch

        def show(sketch: Sketch) -> None:
            if epoch == self._epoch:
                self.adopt(replace(sketch, window=self.held or sketch.window))
                self.sketched.emit()

        self._job.follow(lambda: draw(display, port, lens), show)

    def paint_figure(self, painter: QPainter, size: QSizeF, resolution: float) -> None:
        """The picture's size is only borrowed, so the screen needs no new sketch."""
        self._exporting = True
        try:
            super().paint_figure(painter, size, resolution)
        finally:
            self._exporting = False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.kind == "space":
            self._turning_from = event.position()
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._turning_from is None:
            super().mouseMoveEvent(event)
        else:
            moved = (event.position() - self._turning_from) * DEGREES_A_PIXEL
            self._turning_from = event.position()
            self.turn(moved.x(), moved.y())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._turning_from is None:
            super().mouseReleaseEvent(event)
        self._turning_from = None

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.kind == "space" and (arrow := ARROWS.get(Qt.Key(event.key()))):
            self.turn(DEGREES_A_KEY * arrow[0], DEGREES_A_KEY * arrow[1])
        else:
            super().keyPressEvent(event)

    def _moved(self) -> None:
        self.held = window_of(self.view)
        self.redraw()
