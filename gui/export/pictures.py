"""A figure as PNG, SVG or PDF. The window and the `screenshot` command both come here."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QPoint, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtWidgets import QGraphicsView, QWidget

from engine.errors import InputError
from engine.files import write_bytes
from engine.plots.sketch import SMALL_TEXT
from gui.export.blocks import Figure, Lettered, Lettering
from gui.export.encoding import png, svg
from gui.export.recording import SCREEN_DPI, Recording, export_mode, record
from gui.theme import appearance

KINDS = {".pdf": "PDF, vector", ".svg": "SVG, vector", ".png": "PNG, pixels"}
MOST_PIXELS = 200_000_000
LONGEST_SIDE = 2**15 - 1


@dataclass(frozen=True)
class Canvas:
    """`size` is in screen pixels of 1/96 inch; `dpi` is for PNG and for rasterised points.

    The rest is for plots. `text_points` is the size of their smallest text, if not as on screen.
    """

    size: QSizeF
    dpi: int = 300
    on_white: bool = True
    text_points: float | None = None
    title: str = ""
    lettering: Lettering = Lettering()  # noqa: RUF009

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


class _Relettered:
    """A plot with the canvas's text size, titles and legend."""

    def __init__(self, plot: Lettered, canvas: Canvas) -> None:
        self.title, self._plot, self._canvas = plot.title, plot, canvas

    def size(self) -> QSize:
        return self._canvas.size.toSize()

    def paint_figure(self, painter: QPainter, size: QSizeF, resolution: float) -> None:
        canvas = self._canvas
        # Lines and markers grow and shrink with the text.
        points = appearance().font(SMALL_TEXT).pixelSize() * 72 / SCREEN_DPI
        scale = (canvas.text_points or points) / points
        painter.scale(scale, scale)
        page = QRectF(QPoint(), size / scale)
        if canvas.title.strip():
            painter.fillRect(page, appearance().theme.surface)
            painter.setFont(appearance().font(bold=True))
            painter.setPen(appearance().theme.ink)
            room, flags = page.adjusted(4, 4, -4, 0), Qt.TextFlag.TextWordWrap
            painter.drawText(room, flags, canvas.title)
            page.setTop(
                min(painter.boundingRect(room, flags, canvas.title).bottom(), page.height() / 2)
            )
            painter.translate(page.topLeft())
        self._plot.paint_figure(painter, page.size(), resolution * scale, canvas.lettering)


def capture(figure: Figure, canvas: Canvas) -> Recording:
    """The only part of an export that has to happen on the GUI thread."""
    controls = isinstance(figure, WidgetFigure)
    with appearance().on_white(controls) if canvas.on_white else nullcontext():
        shown = _Relettered(figure, canvas) if isinstance(figure, Lettered) else figure
        return record(shown, canvas.size, canvas.resolution)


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
