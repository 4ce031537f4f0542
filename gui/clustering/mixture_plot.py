"""A table and its mixture, in any of the views.

    plot = MixturePlot(session)
    plot.show_display(Display(Cloud(columns), SERIES, mixture=fitted, shading=fitted))

Keep one `Cloud` for as long as the rows stay the same: it remembers where they are drawn.
"""

from dataclasses import replace

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent

from engine.plots.display import Display
from engine.plots.sketch import Limits, Sketch, Viewport
from engine.plots.views import Kind, View, draw
from gui.session import Session
from gui.widgets.plot import ARROWS, Plot

DEGREES_A_PIXEL = 0.5
DEGREES_A_KEY = 5


class MixturePlot(Plot):
    """Sketched in a worker, from the newest `Display`. It shows all rows until the user zooms or
    pans. In 3-D, dragging or the arrow keys turn it."""

    sketched = Signal()

    def __init__(self, session: Session, title: str = "Groups") -> None:
        super().__init__(title, zoom="xy")
        self.display: Display | None = None
        self.choice = View()
        self._job = session.job()
        self._epoch = 0
        self._turning_from: QPointF | None = None

    @property
    def kind(self) -> Kind | None:
        return self.choice.kind_for(self.display.cloud) if self.display else None

    def show_display(self, display: Display) -> None:
        before, self.display = self.display, display
        if before is None or before.cloud.axes != display.cloud.axes:
            self.reset_view()
        else:
            self.redraw()

    def show_view(self, choice: View, held: Limits | None = None) -> None:
        self.choice, self.held = choice, held
        self._epoch += 1
        self.redraw()

    def reset_view(self) -> None:
        self.show_view(self.choice)

    def turn(self, across: float, down: float) -> None:
        azimuth, elevation = self.choice.azimuth - across, self.choice.elevation + down
        self.choice = replace(
            self.choice, azimuth=azimuth % 360, elevation=max(-89, min(elevation, 89))
        )
        self.redraw()

    def draw(self, viewport: Viewport) -> Sketch | None:
        if self.display is None:
            return None
        return draw(self.display, replace(viewport, limits=self.held), self.choice)

    def redraw(self) -> None:
        if not self.isVisible() or not (display := self.display):
            return
        port, choice, epoch = replace(self.port(), limits=self.held), self.choice, self._epoch

        def show(sketch: Sketch) -> None:
            if epoch == self._epoch:
                self.adopt(sketch)
                if replace(self.port(), limits=port.limits) != port:
                    self.redraw()  # The new axes have changed the room.
                self.sketched.emit()

        self._job.follow(lambda: draw(display, port, choice), show)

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
