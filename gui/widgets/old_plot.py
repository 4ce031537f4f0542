"""The one plot widget: themed, labelled and exportable."""

import html

import pyqtgraph as pg
from PySide6.QtCore import QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QContextMenuEvent, QPainter
from PySide6.QtWidgets import QGraphicsGridLayout, QMenu, QSizePolicy

from gui.export.recording import export_mode
from gui.export.request import request_export
from gui.theme import appearance
from gui.widgets.painting import colour

pg.setConfigOptions(antialias=True, imageAxisOrder="row-major")
GRID_ALPHA = 30


class Axes(pg.GraphicsWidget):
    """A view with a left and a bottom axis. pyqtgraph's PlotItem adds fifty hidden controls,
    which make it several times slower to build."""

    def __init__(self) -> None:
        super().__init__()
        self.view = pg.ViewBox(parent=self, enableMenu=False)
        self.sides = {side: pg.AxisItem(side, parent=self) for side in ("bottom", "left")}
        self.grid = QGraphicsGridLayout(self)
        self.grid.setContentsMargins(1, 6, 10, 1)
        self.grid.setSpacing(0)
        self.grid.addItem(self.view, 0, 1)
        for axis, place in zip(self.sides.values(), ((1, 1), (0, 0)), strict=True):
            self.grid.addItem(axis, *place)
            axis.linkToView(self.view)
            axis.setZValue(0.5)
            axis.enableAutoSIPrefix(False)
        self.grid.setRowStretchFactor(0, 100)
        self.grid.setColumnStretchFactor(1, 100)
        self.show_grid(True)

    def show_grid(self, shown: bool) -> None:
        for axis in self.sides.values():
            axis.setGrid(GRID_ALPHA if shown else False)


class Plot(pg.GraphicsView):
    """Axes that follow the theme, for subclasses to draw in.

    An item with `setExportMode(exporting, options)` is told when it is being exported, and gets
    `options["raster_scale"]` to draw its raster at print resolution.
    """

    def __init__(self, title: str, x: str = "", y: str = "") -> None:
        super().__init__()
        self.title = title
        self.setAccessibleName(title)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.area = Axes()
        self.setCentralItem(self.area)
        self.view, self.axis = self.area.view, self.area.sides
        self._labels = (x, y)
        appearance().changed.connect(self._restyle)
        self._restyle()

    def sizeHint(self) -> QSize:
        return QSize(320, 200)

    def minimumSizeHint(self) -> QSize:
        return QSize(160, 110)

    def set_labels(self, x: str, y: str) -> None:
        self._labels = (x, y)
        for axis, text in zip(self.axis.values(), self._labels, strict=True):
            axis.label.setFont(appearance().font(0.92))
            axis.setLabel(html.escape(text), color=appearance().theme.ink)
            axis.resizeEvent()  # Only this centres a label that has changed.

    def reset_view(self) -> None:
        self.view.enableAutoRange()

    def paint_figure(self, painter: QPainter, size: QSizeF, resolution: float) -> None:
        """Paint as if the plot were `size` pixels large, rasters `resolution` times finer."""
        area, on_screen = QRectF(0, 0, size.width(), size.height()), self.area.geometry()
        painter.fillRect(area, colour("surface"))
        try:
            self._lay_out(area)
            with export_mode([self.scene()], resolution):
                self.scene().render(painter, area, area)
        finally:
            self._lay_out(on_screen)

    def _lay_out(self, area: QRectF) -> None:
        self.area.setGeometry(area)
        self.area.grid.activate()
        self.scene().prepareForPaint()

    def actions_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Save picture…", lambda: request_export(self, self))
        menu.addAction("Copy picture", lambda: request_export(self, self, to_clipboard=True))
        menu.addAction("Reset view", self.reset_view)
        return menu

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.actions_menu().popup(event.globalPos())

    def _restyle(self) -> None:
        theme = appearance().theme
        self.setBackground(theme.surface)
        for axis in self.axis.values():
            axis.setPen(theme.muted)
            axis.setTextPen(theme.muted)
            axis.setStyle(tickFont=appearance().font(0.85), maxTickLevel=1)
        self.set_labels(*self._labels)
