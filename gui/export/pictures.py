"""A figure as PNG, SVG or PDF. The window and the `screenshot` command both come here."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QPoint, QRectF, QSize, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QWidget

from engine.errors import InputError
from engine.files import replacing
from gui.export.blocks import Figure
from gui.theme import FONT_FAMILY, appearance

KINDS = {"PDF, vector": ".pdf", "SVG, vector": ".svg", "PNG, pixels": ".png"}
SCREEN_DPI = 96
MOST_PIXELS = 200_000_000
HINTS = QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform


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
        self._widget.render(painter, QPoint())


def render(figure: Figure, canvas: Canvas, ending: str) -> QImage | bytes:
    """Painting has to happen on the GUI thread; `write` may then run anywhere."""
    renderers: dict[str, Callable[[Figure, Canvas], QImage | bytes]] = {
        ".png": _png,
        ".svg": _svg,
        ".pdf": _pdf,
    }
    check_ending(ending)
    with appearance().on_white() if canvas.on_white else nullcontext():
        return renderers[ending.lower()](figure, canvas)


def check_ending(ending: str) -> None:
    if ending.lower() not in KINDS.values():
        raise InputError(f"A picture's name must end in .png, .svg or .pdf, not “{ending}”.")


def write(picture: QImage | bytes, path: Path) -> None:
    if isinstance(picture, QImage):
        buffer = QBuffer()
        picture.save(buffer, "PNG")
        picture = bytes(buffer.data().data())
    with replacing(path) as draft:
        draft.write_bytes(picture)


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


def _png(figure: Figure, canvas: Canvas) -> QImage:
    pixels = canvas.pixels
    if pixels.width() * pixels.height() > MOST_PIXELS or max(pixels.toTuple()) >= 2**15:
        raise InputError(
            f"{pixels.width():,} × {pixels.height():,} pixels is too large for a PNG. "
            "Lower the size or resolution, or choose PDF or SVG."
        )
    image = QImage(pixels, QImage.Format.Format_RGB32)
    image.fill(appearance().theme.surface)
    # A pixel ratio, unlike a scale, also widens the plots' cosmetic pens.
    image.setDevicePixelRatio(canvas.resolution)
    with QPainter(image) as painter:
        painter.setRenderHints(HINTS)
        figure.paint_figure(painter, canvas.size, canvas.resolution)
    image.setDevicePixelRatio(1)
    image.setDotsPerMeterX(round(canvas.dpi / 0.0254))
    image.setDotsPerMeterY(round(canvas.dpi / 0.0254))
    return image


def _svg(figure: Figure, canvas: Canvas) -> bytes:
    buffer = QBuffer()
    # Version 1.1, because the default profile has no clipping.
    generator = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setResolution(SCREEN_DPI)
    generator.setSize(canvas.size.toSize())
    generator.setViewBox(QRectF(QPoint(), canvas.size))
    generator.setTitle(figure.title)
    generator.setDescription("Made with EM Workbench")
    with QPainter(generator) as painter:
        painter.setRenderHints(HINTS)
        figure.paint_figure(painter, canvas.size, canvas.resolution)
    family = f'font-family="{FONT_FAMILY}'.encode()
    return bytes(buffer.data().data()).replace(family, family + b", Helvetica, Arial, sans-serif")


def _pdf(figure: Figure, canvas: Canvas) -> bytes:
    buffer = QBuffer()
    exact = QPageSize.SizeMatchPolicy.ExactMatch
    page = QPageSize(canvas.size / SCREEN_DPI, QPageSize.Unit.Inch, "", exact)
    writer = pdf_writer(buffer, page, figure.title)
    with QPainter(writer) as painter:
        painter.setRenderHints(HINTS)
        figure.paint_figure(painter, canvas.size, canvas.resolution)
    return bytes(buffer.data().data())
