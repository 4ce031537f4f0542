"""The picture as something to take hold of: hovering, dragging, brushing and keys."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QMouseEvent

from engine.arrays import Floats
from engine.editing.dragging import Plane
from engine.editing.gestures import BRUSH_PIXELS
from engine.plots.display import Display
from engine.plots.points import nearest_row, within
from engine.plots.sketch import Marks
from gui.clustering.mixture_plot import MixturePlot
from gui.session import Session
from gui.theme import appearance
from gui.widgets.controls import Notice
from gui.widgets.plot import ARROWS

Tool = Literal["select", "paint", "erase", "shift"]
Grip = tuple[Literal["move", "reshape"], int]
CENTRE_REACH, OUTLINE_REACH, ROW_REACH = 11, 5, 9
DRAG_PIXELS, KEY_PIXELS = 3, 8
LEFT = Qt.MouseButton.LeftButton
CURSORS = {
    "move": Qt.CursorShape.OpenHandCursor,
    "reshape": Qt.CursorShape.SizeAllCursor,
    "select": Qt.CursorShape.PointingHandCursor,
    "": Qt.CursorShape.ArrowCursor,
}


class EditablePlot(MixturePlot):
    """A drag is `began` (move, reshape or the tool; the group), `dragged` and `ended`; the last
    two bring the path so far. `describe` words a row for the pointer, in a worker."""

    began = Signal(str, int)
    dragged = Signal(object)
    ended = Signal(object)
    picked = Signal(object)
    double_clicked = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.tool: Tool = "select"
        self.describe: Callable[[int], str] = str
        self.tip = Notice()
        self.tip.setParent(self)
        self.tip.setWordWrap(False)
        self.tip.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.tip.hide()
        self._hovering = session.job()
        self._grip: tuple[str, int] | None = None
        self._path: list[Floats] = []
        self._moving = False

    @property
    def can_brush(self) -> bool:
        """Only in one or two measured columns, on the axes that they were fitted on."""
        if not (self.kind in ("histogram", "plane") and self.sketch and self._can_drag()):
            return False
        assert self.display
        return not any(
            self.display.cloud.variables[c].levels for c in self.sketch.panels[0].columns
        )

    def plane(self) -> Plane:
        assert self.sketch and self.sketch.grips
        return Plane(self.sketch.panels[0], self.pixels(), self.sketch.grips.units)

    def show_display(self, display: Display) -> None:
        if self.tip.isVisible() or self._hovering.running:
            self._leave()
        super().show_display(display)

    def let_go(self) -> None:
        """Forget a drag under way, whose document has been taken away."""
        self._grip, self._path, self._moving = None, [], False

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._leave()
        point = self.to_plane(event.position())
        if event.button() != LEFT or self._grip or not self.is_inside(event.position()):
            super().mousePressEvent(event)
        elif self.tool != "select" and self.can_brush:
            self.held = self.limits
            self._grip, self._path = (self.tool, 0), [point]
            self._drag()
        else:
            grip = self._grip_at(point)
            self.picked.emit(grip[1] if grip else None)
            self._grip, self._path = grip if self._can_drag() else None, [point]
            if not self._grip:
                super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self.to_plane(event.position())
        if self._grip and event.buttons() & LEFT:
            self._path.append(within(point, self.limits))
            self._show_brush(point)
            if self._moving or np.hypot(*(point - self._path[0]) * self.pixels()) >= DRAG_PIXELS:
                self._drag()
            return
        super().mouseMoveEvent(event)
        if not event.buttons():
            self._hover(event.position(), point)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._grip and event.button() == LEFT:
            self._drop()
        else:
            super().mouseReleaseEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = self.to_plane(event.position())
        free = self.tool == "select" and self._can_drag() and not self._grip_at(point)
        if free and event.button() == LEFT and self.is_inside(event.position()):
            self.double_clicked.emit(point)
        else:
            self.mousePressEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._leave()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self._drop()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, display = Qt.Key(event.key()), self.display
        count = display.mixture.group_count if display and display.mixture else 0
        selected = display.selected if display else None
        if Qt.Key.Key_0 <= key <= Qt.Key.Key_9:
            number = key - Qt.Key.Key_0
            self.picked.emit(number - 1 if 0 < number <= count else None)
        elif key in ARROWS and selected is not None and self._can_drag():
            reshaping = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._nudge(selected, np.array(ARROWS[key]), reshaping)
        else:
            super().keyPressEvent(event)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS and not event.isAutoRepeat():
            self._drop()
        else:
            super().keyReleaseEvent(event)

    def _nudge(self, group: int, arrow: Floats, reshaping: bool) -> None:
        """Holding an arrow key is a drag of the centre, or with Shift of the right or top edge."""
        assert self.sketch and self.sketch.grips
        if not self._grip:
            grips = self.sketch.grips
            outline = grips.outlines[grips.groups == group].reshape(-1, 2)
            edge = outline[np.nan_to_num(outline[:, abs(arrow[1])], nan=-np.inf).argmax()]
            self._grip = ("reshape" if reshaping else "move", group)
            self._path = [edge if reshaping else grips.centres[group]]
        self._path.append(self._path[-1] + KEY_PIXELS * arrow / self.pixels())
        self._drag()

    def _drag(self) -> None:
        if self._grip and not self._moving:
            self._moving = True
            self.began.emit(*self._grip)
        self.dragged.emit(np.array(self._path))

    def _drop(self) -> None:
        path, moving = np.array(self._path), self._moving
        self.let_go()
        if moving:
            self.ended.emit(path)

    def _grips_hold(self) -> bool:
        """Whether what is on screen, which lags a frame, still has the display's groups."""
        sketch, display = self.sketch, self.display
        if not (sketch and sketch.grips and display and display.mixture):
            return False
        drawn = (len(sketch.grips.centres), len(sketch.panels[0].axes))
        return drawn == (display.mixture.group_count, display.mixture.d)

    def _can_drag(self) -> bool:
        return self._grips_hold() and bool(
            self.sketch and self.sketch.grips and self.sketch.grips.movable
        )

    def _grip_at(self, point: Floats) -> Grip | None:
        if not self._grips_hold():
            return None
        assert self.sketch and self.sketch.grips
        grips, scales = self.sketch.grips, self.pixels()
        distances = np.hypot(*((grips.centres - point) * scales).T)
        if distances.min() <= appearance().pixels(CENTRE_REACH):
            return "move", int(distances.argmin())
        distances = _distances((grips.outlines - point) * scales)
        if self.kind != "space" and distances.min() <= OUTLINE_REACH:
            return "reshape", int(grips.groups[distances.argmin()])
        return None

    def _hover(self, position: QPointF, point: Floats) -> None:
        sketch, display, inside = self.sketch, self.display, self.is_inside(position)
        brushing = self.tool != "select" and self.can_brush
        grip = self._grip_at(point) if inside and not brushing else None
        cursor = CURSORS[grip[0] if self._can_drag() else "select"] if grip else CURSORS[""]
        self.viewport().setCursor(cursor)
        if (
            brushing
            or not (inside and sketch and display and sketch.panels)
            or (grip and grip[0] == "move")
        ):
            self._leave()
            if inside:
                self._show_brush(point)
            return
        if len(sketch.panels[0].axes) != display.cloud.d:
            return
        port, describe = replace(self.port(), limits=self.limits), self.describe

        def find() -> tuple[Floats, str] | None:
            found = nearest_row(display.cloud, sketch.panels, port, point, ROW_REACH)
            return found and (found[1], describe(found[0]))

        self._hovering.follow(find, lambda found: self._show_row(found, position.toPoint()))

    def _show_row(self, found: tuple[Floats, str] | None, pointer: QPoint) -> None:
        self.point_out(*([Marks(found[0][None], "ring", "ink", 11)] if found else []))
        self.tip.say(found[1] if found else "")
        self.tip.adjustSize()
        size, gap = self.tip.size(), 14
        fits = pointer.x() + gap + size.width() < self.width()
        x = pointer.x() + gap if fits else pointer.x() - gap - size.width()
        self.tip.move(max(x, 0), max(min(pointer.y() + gap, self.height() - size.height()), 0))

    def _show_brush(self, point: Floats) -> None:
        if self.tool != "select" and self.can_brush:
            size = 2 * BRUSH_PIXELS / appearance().zoom
            self.point_out(Marks(point[None], "ring", "muted", size))

    def _leave(self) -> None:
        self._hovering.cancel()
        self.tip.hide()
        self.point_out()


def _distances(lines: Floats) -> Floats:
    """From the origin to each of the lines (K, m, 2)."""
    starts, steps = lines[:, :-1], np.diff(lines, axis=1)
    along = -(starts * steps).sum(axis=-1) / np.maximum((steps**2).sum(axis=-1), 1e-12)
    lengths = np.linalg.norm(starts + along.clip(0, 1)[..., None] * steps, axis=-1)
    return np.nan_to_num(lengths, nan=np.inf).min(axis=1)
