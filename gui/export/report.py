"""The PDF report: the tabs' blocks, flowed onto A4 pages."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QBuffer, QRectF, QSizeF, Qt
from PySide6.QtGui import QFont, QPageSize, QPainter, QPdfWriter, QTextDocument
from PySide6.QtSvg import QSvgRenderer

import engine
from gui.export.blocks import Block, Formula, Grid, Heading, Methods, Paragraph, Picture
from gui.export.pictures import pdf_writer, write_buffer
from gui.export.recording import SCREEN_DPI, Recording, record
from gui.theme import FONT_FAMILY, LIGHT, appearance, searchable

MARGIN = 72
SPACE = 8
TEXT_PIXELS = 12
PICTURE_SIZE = QSizeF(650, 280)
CAPTION_HEIGHT = 50
FORMULA_SCALE = 0.8
GRID_ROWS = 30
RESOLUTION = 300 / SCREEN_DPI
# A heading needs this much room under it, or it starts the next page.
KEEP_WITH_NEXT = 90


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
    write_buffer(buffer, path)


class _Flow:
    def __init__(self, writer: QPdfWriter, painter: QPainter) -> None:
        self._writer, self._painter = writer, painter
        self._width, self._bottom = writer.width() - 2 * MARGIN, writer.height() - MARGIN
        self._top, self._page, self._pictures = float(MARGIN), 1, 0
        self._font = searchable(QFont(FONT_FAMILY))
        self._font.setPixelSize(TEXT_PIXELS)

    def place(self, block: Block | Plate) -> None:
        match block:
            case Heading(text):
                self.heading(text, 14)
            case Paragraph(text):
                self._text(html.escape(text))
            case Formula(svg):
                self._formula(QSvgRenderer(svg))
            case Grid(headers, rows):
                for first in range(0, len(rows), GRID_ROWS):
                    self._text(_table(headers, rows[first : first + GRID_ROWS]))
            case Plate(recording, caption):
                self._pictures += 1
                self._make_room(recording.size.height() + CAPTION_HEIGHT)
                self._painter.save()
                self._painter.translate(MARGIN, self._take(recording.size.height()))
                recording.replay(self._painter)
                self._painter.restore()
                self._text(f"<b>Figure {self._pictures}.</b> {html.escape(caption)}")

    def heading(self, text: str, pixels: int) -> None:
        self._top += SPACE
        self._make_room(KEEP_WITH_NEXT)
        self._text(
            f'<span style="font-size:{pixels}px; font-weight:600">{html.escape(text)}</span>'
        )

    def number_page(self) -> None:
        self._painter.setFont(self._font)
        self._painter.setPen(LIGHT.muted)
        foot = QRectF(MARGIN, self._bottom, self._width, MARGIN)
        self._painter.drawText(foot, Qt.AlignmentFlag.AlignCenter, str(self._page))

    def _text(self, markup: str) -> None:
        document = QTextDocument(defaultFont=self._font, documentMargin=0, textWidth=self._width)
        document.setHtml(f'<div style="color:{LIGHT.ink}">{markup}</div>')
        size = document.size()
        scale = min(1.0, self._width / size.width(), (self._bottom - MARGIN) / size.height())
        top = self._take(size.height() * scale)
        self._painter.save()
        self._painter.translate(MARGIN, top)
        self._painter.scale(scale, scale)
        document.drawContents(self._painter)
        self._painter.restore()

    def _formula(self, drawing: QSvgRenderer) -> None:
        size = QSizeF(drawing.defaultSize())
        size *= min(FORMULA_SCALE, (self._width - 2 * SPACE) / max(size.width(), 1))
        top = self._take(size.height())
        drawing.render(self._painter, QRectF(MARGIN + 2 * SPACE, top, size.width(), size.height()))

    def _take(self, height: float) -> float:
        """Reserve a strip of the page, and return where it begins."""
        self._make_room(height)
        top, self._top = self._top, self._top + height + SPACE
        return top

    def _make_room(self, height: float) -> None:
        if self._top + height > self._bottom:
            self.number_page()
            self._writer.newPage()
            self._top, self._page = MARGIN, self._page + 1


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str], tag: str, rule: str) -> str:
        start = f'<{tag} align="left" style="border-bottom:1px solid {rule}; padding:2px 8px">'
        return f"<tr>{''.join(f'{start}{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line(cells, "td", LIGHT.grid) for cells in rows)
    return f'<table style="border-collapse:collapse">{line(headers, "th", LIGHT.ink)}{body}</table>'
