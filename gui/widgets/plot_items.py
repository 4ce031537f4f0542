"""The two kinds of pyqtgraph item that a `Plot` is made of."""

from collections.abc import Callable, Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from engine.plots.sketch import Limits, Shape
from gui.widgets.painting import Canvas

GRID_ALPHA = 30


class AxisItem(pg.AxisItem):
    """Draws the ticks that it is given, where it is put."""

    def __init__(self, side: str, view: pg.ViewBox) -> None:
        super().__init__(side, parent=view.parentItem())
        self.linkToView(view)
        self.setStyle(autoExpandTextSpace=False, autoReduceTextSpace=False)

    def lay_out(self, area: QRectF, ticks: Sequence[tuple[float, str]] | None, grid: bool) -> None:
        self.setVisible(ticks is not None)
        self.setTicks([list(ticks or ())])
        self.setGrid(GRID_ALPHA if grid else False)
        self.setWidth(area.width()) if self.orientation == "left" else self.setHeight(area.height())
        self.setGeometry(area)

    def boundingRect(self) -> QRectF:
        """pyqtgraph drops a tick's text if it juts out of these bounds, as the end ones do."""
        return super().boundingRect().adjusted(-80, -10, 80, 10)


class ShapesItem(pg.GraphicsObject):
    """Paints shapes over the whole of its parent, as one item: pyqtgraph's own items spend a
    millisecond each whenever their data change. `finer` gives the shapes for a saved picture of
    some resolution. `pointer` holds what follows the pointer, and stays out of pictures."""

    def __init__(
        self,
        parent: pg.GraphicsWidget,
        limits: Callable[[], Limits],
        finer: Callable[[float], tuple[Shape, ...]] | None = None,
    ) -> None:
        super().__init__(parent)
        self.shapes: tuple[Shape, ...] = ()
        self.pointer: tuple[Shape, ...] = ()
        self._parent, self._limits, self._finer = parent, limits, finer
        self._instead: tuple[Shape, ...] | None = None
        self.setZValue(1)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        parent.geometryChanged.connect(self._resized)

    def show_shapes(self, shapes: tuple[Shape, ...]) -> None:
        self.shapes = shapes
        self.update()

    def boundingRect(self) -> QRectF:
        return self._parent.rect()

    def paint(self, painter: QPainter, *_: Any) -> None:
        shapes = self.shapes + self.pointer if self._instead is None else self._instead
        Canvas(painter, self._limits(), self._parent.rect()).paint(shapes)

    def setExportMode(self, exporting: bool, options: dict[str, Any] | None = None) -> None:
        finer = self._finer if exporting else None
        self._instead = finer(options["raster_scale"]) if finer and options else None

    def _resized(self) -> None:
        self.prepareGeometryChange()
