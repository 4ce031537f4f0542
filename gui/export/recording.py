"""A figure's drawing, taken down in page coordinates so that any thread can replay it.

Qt's own writers get plots wrong: they keep data coordinates, to six digits in SVG, and rely on
pens that ignore scaling, which PNG leaves thin and many SVG viewers blow up.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QBrush,
    QFont,
    QImage,
    QPaintDevice,
    QPaintEngine,
    QPaintEngineState,
    QPainter,
    QPainterPath,
    QPen,
    QPolygonF,
    QTextItem,
    QTransform,
)
from PySide6.QtWidgets import QGraphicsScene

from gui.export.blocks import Figure
from gui.jobs import give_way
from gui.theme import searchable

SCREEN_DPI = 96
EVERY_FONT_PROPERTY = 0xFFFFF
TANGLED_POINTS = 100
EVERYWHERE = QRectF(-1e9, -1e9, 2e9, 2e9)
Dirty = QPaintEngine.DirtyFlag
Metric = QPaintDevice.PaintDeviceMetric


@dataclass(frozen=True)
class Shape:
    path: QPainterPath
    pen: QPen
    brush: QBrush

    def paint(self, painter: QPainter) -> None:
        paint_path(painter, self.path, self.pen, self.brush)


@dataclass(frozen=True)
class Words:
    text: str
    font: QFont
    pen: QPen
    placement: QTransform

    def paint(self, painter: QPainter) -> None:
        painter.setTransform(self.placement, combine=True)
        painter.setFont(self.font)
        painter.setPen(self.pen)
        painter.drawText(QPointF(), self.text)


@dataclass(frozen=True)
class Raster:
    image: QImage
    placement: QTransform

    def paint(self, painter: QPainter) -> None:
        painter.setTransform(self.placement, combine=True)
        painter.drawImage(QRectF(self.image.rect()), self.image)


@dataclass(frozen=True)
class Postponed:
    draw: Callable[[QPainter], None]
    placement: QTransform

    def paint(self, painter: QPainter) -> None:
        painter.setTransform(self.placement, combine=True)
        self.draw(painter)


Content = Shape | Words | Raster | Postponed


@dataclass(frozen=True)
class Mark:
    content: Content
    clip: QRectF | None
    opacity: float


@dataclass(frozen=True)
class Recording:
    title: str
    size: QSizeF
    marks: tuple[Mark, ...]

    def replay(self, painter: QPainter) -> None:
        hint = QPainter.RenderHint
        painter.setRenderHints(
            hint.Antialiasing | hint.SmoothPixmapTransform | hint.LosslessImageRendering
        )
        for mark in self.marks:
            give_way()
            painter.save()
            if mark.clip:
                painter.setClipRect(mark.clip)
            painter.setOpacity(mark.opacity)
            mark.content.paint(painter)
            painter.restore()


def record(figure: Figure, size: QSizeF, resolution: float) -> Recording:
    device = _Device(size)
    with QPainter(device) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        figure.paint_figure(painter, size, resolution)
    return Recording(figure.title, size, tuple(device.engine.marks))


def paint_path(painter: QPainter, path: QPainterPath, pen: QPen, brush: QBrush) -> None:
    """In pixels, many lines are drawn one by one: Qt takes seconds over their crossings if they
    are one path, and holds the interpreter meanwhile."""
    painter.setPen(pen)
    painter.setBrush(brush)
    raster = painter.paintEngine().type() == QPaintEngine.Type.Raster
    if raster and brush.style() == Qt.BrushStyle.NoBrush and path.elementCount() > TANGLED_POINTS:
        for line in path.toSubpathPolygons():
            give_way()
            painter.drawPolyline(line)
    else:
        painter.drawPath(path)


def paint_later(painter: QPainter, draw: Callable[[QPainter], None]) -> None:
    """A recording leaves `draw` to the thread that replays it, so it must not read any widget or
    the theme. Any other painter draws at once."""
    if isinstance(engine := painter.paintEngine(), _Engine):
        engine.postpone(draw)
    else:
        draw(painter)


@contextmanager
def export_mode(scenes: Iterable[QGraphicsScene], resolution: float) -> Iterator[None]:
    """Have plot items draw vectors instead of cached pixels, and finer rasters."""
    aware = [item for scene in scenes for item in scene.items() if hasattr(item, "setExportMode")]
    try:
        for item in aware:
            item.setExportMode(True, {"antialias": True, "raster_scale": resolution})
        yield
    finally:
        for item in aware:
            item.setExportMode(False)


class _Engine(QPaintEngine):
    def __init__(self) -> None:
        super().__init__(QPaintEngine.PaintEngineFeature.AllFeatures)
        self.marks: list[Mark] = []
        self._clip: QRectF | None = None

    def begin(self, device: QPaintDevice) -> bool:
        return True

    def end(self) -> bool:
        return True

    def type(self) -> QPaintEngine.Type:
        return QPaintEngine.Type.User

    def updateState(self, state: QPaintEngineState) -> None:
        changed = state.state()
        if not changed & (Dirty.DirtyClipPath | Dirty.DirtyClipRegion):
            return
        outline = state.clipPath() if changed & Dirty.DirtyClipPath else state.clipRegion()
        area = state.transform().mapRect(QRectF(outline.boundingRect()))
        if state.clipOperation() == Qt.ClipOperation.NoClip:
            self._clip = None
        elif state.clipOperation() == Qt.ClipOperation.IntersectClip and self._clip is not None:
            self._clip = self._clip.intersected(area)
        else:
            self._clip = area

    def drawPath(self, path: QPainterPath) -> None:
        self._add_shape(path, self.painter().brush())

    def drawPolygon(self, points: Any, mode: QPaintEngine.PolygonDrawMode) -> None:
        path = QPainterPath()
        path.addPolygon(QPolygonF(points))
        if mode == QPaintEngine.PolygonDrawMode.PolylineMode:
            self._add_shape(path, QBrush())
        else:
            path.closeSubpath()
            self.drawPath(path)

    def drawTextItem(self, position: Any, item: QTextItem) -> None:
        placement = QTransform.fromTranslate(position.x(), position.y()) * self._to_page()
        box = QRectF(0, -item.ascent(), item.width(), item.ascent() + item.descent())
        ink = QPen(self.painter().pen().color())
        words = Words(item.text(), _pinned(item.font()), ink, placement)
        self._add(words, placement.mapRect(box))

    def drawImage(self, target: Any, image: QImage, source: Any, flags: Any = None) -> None:
        part = image.copy(source.toAlignedRect())
        part.setDevicePixelRatio(1)
        stretch = (target.width() / part.width(), 0, 0, target.height() / part.height())
        placement = QTransform(*stretch, target.x(), target.y()) * self._to_page()
        self._add(Raster(part, placement), placement.mapRect(QRectF(part.rect())))

    def drawPixmap(self, target: Any, pixmap: Any, source: Any) -> None:
        self.drawImage(target, pixmap.toImage(), source)

    def postpone(self, draw: Callable[[QPainter], None]) -> None:
        self._add(Postponed(draw, self._to_page()), EVERYWHERE)

    def _to_page(self) -> QTransform:
        return self.painter().deviceTransform()

    def _add_shape(self, path: QPainterPath, brush: QBrush) -> None:
        to_page, pen = self._to_page(), self.painter().pen()
        if brush.gradient():
            brush = QBrush(brush)
            brush.setTransform(brush.transform() * to_page)
        scale = 1 if pen.isCosmetic() else math.sqrt(abs(to_page.determinant()))
        pen.setWidthF((pen.widthF() or 1) * scale)
        pen.setCosmetic(False)
        path, reach = to_page.map(path), pen.widthF() / 2
        extent = path.controlPointRect().adjusted(-reach, -reach, reach, reach)
        self._add(Shape(path, pen, brush), extent)

    def _add(self, content: Content, extent: QRectF) -> None:
        clip = self._clip if self.painter().hasClipping() else None
        if not self.systemClip().isEmpty():
            widget = QRectF(self.systemClip().boundingRect())
            clip = widget if clip is None else clip.intersected(widget)
        if clip is None or clip.contains(extent):
            self.marks.append(Mark(content, None, self.painter().opacity()))
        elif clip.intersects(extent):
            self.marks.append(Mark(content, clip, self.painter().opacity()))


def _pinned(font: QFont) -> QFont:
    """What a font merely inherited, a painter would replace with the application's setting."""
    font.setResolveMask(EVERY_FONT_PROPERTY)
    return searchable(font)


class _Device(QPaintDevice):
    def __init__(self, size: QSizeF) -> None:
        super().__init__()
        self.engine = _Engine()
        self._metrics = {
            Metric.PdmWidth: math.ceil(size.width()),
            Metric.PdmHeight: math.ceil(size.height()),
            Metric.PdmDepth: 32,
            Metric.PdmDevicePixelRatio: 1,
            Metric.PdmDevicePixelRatioScaled: round(QPaintDevice.devicePixelRatioFScale()),
        }

    def paintEngine(self) -> QPaintEngine:
        return self.engine

    def metric(self, metric: QPaintDevice.PaintDeviceMetric) -> int:
        return self._metrics.get(metric, SCREEN_DPI)
