"""A figure as PNG, SVG or PDF. The window and the `screenshot` command both come here."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QPoint, QRectF, QSize, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtWidgets import QGraphicsView, QWidget

from engine.errors import InputError
from engine.files import write_bytes
from gui.export.blocks import Figure
from gui.export.encoding import png, svg
from gui.export.recording import SCREEN_DPI, Recording, export_mode, record
from gui.theme import appearance

KINDS = {".pdf": "PDF, vector", ".svg": "SVG, vector", ".png": "PNG, pixels"}
MOST_PIXELS = 200_000_000
LONGEST_SIDE = 2**15 - 1


@dataclass(frozen=True)
class Canvas:
    """`size` is in screen pixels of 1/96 inch; `dpi` is for PNG and for rasterised points."""

    size: QSizeF
    dpi: int = 300
    on_white: bool = True

    @property
    def resolution(self) -> float:
        return self.dpi / SCREEN_DPI

    @property
    def pixels(self) -> QSize:
        return (self.size * self.resolution).toSize()


class WidgetFigure:
    """A whole tab or window, scaled rather than laid out again."""

    def __init__(self, title: str, widget: QWidget) -> None:
        self.title, self._widget = title, widget

    def size(self) -> QSize:
        return self._widget.size()

    def paint_figure(self, painter: QPainter, size: QSizeF, resolution: float) -> None:
        painter.fillRect(QRectF(QPoint(), size), appearance().theme.window)
        scale = min(size.width() / self.size().width(), size.height() / self.size().height())
        painter.scale(scale, scale)
        views = self._widget.findChildren(QGraphicsView)
        with export_mode([view.scene() for view in views if view.isVisible()], resolution * scale):
            self._widget.render(painter, QPoint())


def capture(figure: Figure, canvas: Canvas) -> Recording:
    """The only part of an export that has to happen on the GUI thread."""
    controls = isinstance(figure, WidgetFigure)
    with appearance().on_white(controls) if canvas.on_white else nullcontext():
        return record(figure, canvas.size, canvas.resolution)


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in KINDS:
        raise InputError(f"The picture's name, {path.name}, must end in .png, .svg or .pdf.")


def write(recording: Recording, canvas: Canvas, path: Path) -> None:
    check_ending(path)
    match path.suffix.lower():
        case ".png":
            content = png(rasterise(recording, canvas))
        case ".pdf":
            exact, buffer = QPageSize.SizeMatchPolicy.ExactMatch, QBuffer()
            page = QPageSize(recording.size / SCREEN_DPI, QPageSize.Unit.Inch, "", exact)
            _replay(recording, pdf_writer(buffer, page, recording.title))
            content = bytes(buffer.data().data())
        case _:
            content = svg(recording)
    write_bytes(path, content)


def rasterise(recording: Recording, canvas: Canvas) -> QImage:
    width, height = canvas.pixels.width(), canvas.pixels.height()
    if width * height > MOST_PIXELS or max(width, height) > LONGEST_SIDE:
        raise InputError(
            f"{width:,} × {height:,} pixels is too large for a PNG. "
            "Lower the size or resolution, or choose PDF or SVG."
        )
    image = QImage(canvas.pixels, QImage.Format.Format_RGB32)
    image.fill("white")
    image.setDevicePixelRatio(canvas.resolution)
    _replay(recording, image)
    image.setDevicePixelRatio(1)
    image.setDotsPerMeterX(round(canvas.dpi / 0.0254))
    image.setDotsPerMeterY(round(canvas.dpi / 0.0254))
    return image


def pdf_writer(buffer: QBuffer, page: QPageSize, title: str) -> QPdfWriter:
    """A PDF whose units are screen pixels."""
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setCreator("EM Workbench")
    writer.setResolution(SCREEN_DPI)
    writer.setPageSize(page)
    writer.setPageMargins(QMarginsF())
    return writer


def _replay(recording: Recording, device: QImage | QPdfWriter) -> None:
    with QPainter(device) as painter:
        recording.replay(painter)
