"""The PDF report: the tabs' blocks, flowed onto A4 pages.

A worker writes it, and QTextDocument would connect signals there, which can deadlock.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QLineF, QRectF, QSizeF, Qt
from PySide6.QtGui import QFont, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgRenderer

import engine
from engine.files import write_bytes
from gui.export.blocks import Block, Formula, Grid, Heading, Methods, Paragraph, Picture
from gui.export.pictures import pdf_writer
from gui.export.recording import SCREEN_DPI, Recording, record
from gui.theme import FONT_FAMILY, LIGHT, appearance, searchable

MARGIN = 72
SPACE = 8
TEXT_PIXELS = 12
PICTURE_SIZE = QSizeF(650, 280)
CAPTION_HEIGHT = 50
FORMULA_SCALE = 0.8
CELL_PADDING = 2
RESOLUTION = 300 / SCREEN_DPI
# A heading needs this much room under it, or it starts the next page.
KEEP_WITH_NEXT = 90
WRAPPED = Qt.TextFlag.TextWordWrap


@dataclass(frozen=True)
class Plate:
    recording: Recording
    caption: str


def captured(block: Block) -> Block | Plate:
    """The only part of a report that has to happen on the GUI thread."""
    if not isinstance(block, Picture):
        return block
    with appearance().on_white():
        return Plate(record(block.figure, PICTURE_SIZE, RESOLUTION), block.caption)


def write_report(path: Path, title: str, parts: Mapping[str, Sequence[Block | Plate]]) -> None:
    buffer = QBuffer()
    writer = pdf_writer(buffer, QPageSize(QPageSize.PageSizeId.A4), title)
    methods = [
        block.text for part in parts.values() for block in part if isinstance(block, Methods)
    ]
    methods.append(f"All results were computed with EM Workbench {engine.__version__}.")
    with QPainter(writer) as painter:
        flow = _Flow(writer, painter)
        flow.heading(title, 24)
        flow.heading("Methods", 18)
        flow.place(Paragraph(" ".join(methods)))
        for name, blocks in parts.items():
            flow.heading(name, 18)
            for block in blocks:
                flow.place(block)
        flow.number_page()
    write_bytes(path, bytes(buffer.data().data()))


class _Flow:
    def __init__(self, writer: QPdfWriter, painter: QPainter) -> None:
        self._writer, self._painter = writer, painter
        self._width, self._bottom = writer.width() - 2 * MARGIN, writer.height() - MARGIN
        self._room = self._bottom - MARGIN
        self._top, self._page, self._pictures = float(MARGIN), 1, 0

    def place(self, block: Block | Plate) -> None:
        match block:
            case Heading(text):
                self.heading(text, 14)
            case Paragraph(text):
                self._text(text, _font())
            case Formula(svg):
                self._formula(QSvgRenderer(svg))
            case Grid(headers, rows):
                self._grid(headers, rows)
            case Plate(recording, caption):
                self._pictures += 1
                self._make_room(recording.size.height() + CAPTION_HEIGHT)
                with self._strip(recording.size.height()):
                    recording.replay(self._painter)
                self._text(f"Figure {self._pictures}. {caption}", _font())

    def heading(self, text: str, pixels: int) -> None:
        self._top += SPACE
        self._make_room(KEEP_WITH_NEXT)
        self._text(text, _font(pixels, bold=True))

    def number_page(self) -> None:
        self._painter.setFont(_font())
        self._painter.setPen(LIGHT.muted)
        foot = QRectF(MARGIN, self._bottom, self._width, MARGIN)
        self._painter.drawText(foot, Qt.AlignmentFlag.AlignCenter, str(self._page))

    def _text(self, text: str, font: QFont) -> None:
        size = self._extent(text, font, self._width)
        scale = min(self._width / max(size.width(), 1), self._room / max(size.height(), 1), 1)
        with self._strip(size.height(), scale):
            self._write(text, font, QRectF(0, 0, self._width, size.height()))

    def _grid(self, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """Cells wrap if the table is too wide for the page; if it still is, it shrinks."""
        bold = _font(bold=True)
        least, most = (
            np.max([[self._extent(c, bold, room).width() for c in r] for r in (headers, *rows)], 0)
            for room in (1, self._width)
        )
        spare = self._width - least.sum() - 2 * SPACE * len(headers)
        widths = least + (most - least) * np.clip(spare / ((most - least).sum() + 1), 0, 1) + 1
        lefts = np.cumsum([0, *(widths + 2 * SPACE)])
        scale = min(1.0, self._width / lefts[-1])

        def height(cells: Sequence[str], font: QFont) -> float:
            sizes = map(self._extent, cells, repeat(font), widths)
            return max(size.height() for size in sizes) + 2 * CELL_PADDING

        def line(cells: Sequence[str], font: QFont, rule: str) -> None:
            tall = height(cells, font)
            with self._strip(tall, scale):
                for cell, left, width in zip(cells, lefts, widths, strict=False):
                    self._write(cell, font, QRectF(left + SPACE, CELL_PADDING, width, tall))
                self._painter.setPen(rule)
                self._painter.drawLine(QLineF(0, tall, lefts[-1], tall))
            self._top -= SPACE

        headed = 0
        for cells in rows:
            self._make_room(scale * (height(headers, bold) + height(cells, _font())))
            if headed != self._page:
                line(headers, bold, LIGHT.ink)
                headed = self._page
            line(cells, _font(), LIGHT.grid)
        self._top += SPACE

    def _extent(self, text: str, font: QFont, width: float) -> QSizeF:
        self._painter.setFont(font)
        return self._painter.boundingRect(QRectF(0, 0, width, self._room), WRAPPED, text).size()

    def _write(self, text: str, font: QFont, box: QRectF) -> None:
        self._painter.setFont(font)
        self._painter.setPen(LIGHT.ink)
        self._painter.drawText(box, WRAPPED | Qt.TextFlag.TextDontClip, text)

    @contextmanager
    def _strip(self, height: float, scale: float = 1.0) -> Iterator[None]:
        """Paint in the next strip of the page, with its corner as the origin."""
        self._make_room(height * scale)
        self._painter.save()
        self._painter.translate(MARGIN, self._top)
        self._painter.scale(scale, scale)
        yield
        self._painter.restore()
        self._top += height * scale + SPACE

    def _formula(self, drawing: QSvgRenderer) -> None:
        size = QSizeF(drawing.defaultSize())
        size *= min(FORMULA_SCALE, (self._width - 2 * SPACE) / max(size.width(), 1))
        with self._strip(size.height()):
            drawing.render(self._painter, QRectF(2 * SPACE, 0, size.width(), size.height()))

    def _make_room(self, height: float) -> None:
        if self._top + height > self._bottom:
            self.number_page()
            self._writer.newPage()
            self._top, self._page = MARGIN, self._page + 1


def _font(pixels: int = TEXT_PIXELS, bold: bool = False) -> QFont:
    font = searchable(QFont(FONT_FAMILY))
    font.setPixelSize(pixels)
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return font
