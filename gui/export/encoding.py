"""The bytes of PNG and SVG files."""

import re
from base64 import b64encode
from typing import Any

from PySide6.QtCore import QBuffer, QPoint, QRectF
from PySide6.QtGui import QImage, QImageWriter, QPainter
from PySide6.QtSvg import QSvgGenerator

from gui.export.recording import SCREEN_DPI, Recording
from gui.theme import FONT_FAMILY

EMBEDDED = re.compile(rb'(<image [^>]*?"data:image/png;base64,)[^"]*')
# Characters that XML does not allow, and that Qt writes all the same.
NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")


def png(image: QImage) -> bytes:
    buffer = QBuffer()
    QImageWriter(buffer, b"png").write(image)
    return bytes(buffer.data().data())


def svg(recording: Recording) -> bytes:
    buffer = QBuffer()
    # Version 1.1, because the default profile has no clipping.
    generator = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    generator.setOutputDevice(buffer)
    generator.setResolution(SCREEN_DPI)
    generator.setSize(recording.size.toSize())
    generator.setViewBox(QRectF(QPoint(), recording.size))
    generator.setTitle(recording.title)
    generator.setDescription("Made with EM Workbench")
    painter = _SvgPainter(generator)
    with painter:
        recording.replay(painter)
    family = f'font-family="{FONT_FAMILY}'.encode()
    text = bytes(buffer.data().data()).replace(family, family + b", Helvetica, Arial, sans-serif")
    text = NOT_XML.sub("\N{REPLACEMENT CHARACTER}".encode(), text)
    return EMBEDDED.sub(lambda place: place[1] + b64encode(painter.images.pop(0)), text)


class _SvgPainter(QPainter):
    """Keeps images back: the generator would freeze the window while it compresses them."""

    def __init__(self, generator: QSvgGenerator) -> None:
        super().__init__(generator)
        self.images: list[bytes] = []

    def drawImage(self, target: Any, image: Any) -> None:  # type: ignore[override]
        if not (target.isEmpty() or image.isNull()):
            self.images.append(png(image))
            super().drawImage(target, image.scaled(1, 1))
