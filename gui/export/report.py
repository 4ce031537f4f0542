"""The PDF report: the tabs' blocks, flowed onto A4 pages."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from PySide6.QtCore import QBuffer, QRectF, QSizeF, Qt
from PySide6.QtGui import QPageSize, QPainter
from PySide6.QtSvg import QSvgRenderer

import engine
from engine.files import write_bytes
from engine.numerals import shortened
from gui.export import pictures
from gui.export.blocks import Block, Formula, Grid, Heading, Methods, Paragraph, Picture
from gui.export.recording import Recording
from gui.export.strips import SPACE, TABLE_PIXELS, WIDTH, Strip, font, kept, paragraph, table
from gui.theme import LIGHT

MARGIN = 72
PICTURE_HEIGHT, TALL_PICTURE_HEIGHT, PICTURE_POINTS = 250, 560, 8.0
FORMULA_SCALE = 0.8
LONGEST_HEADING = 120


@dataclass(frozen=True)
class Plate:
    recording: Recording
    caption: str


Parts = Mapping[str, Sequence[Block | Plate]]


def captured(block: Block) -> Block | Plate:
    """The only part of a report that has to happen on the GUI thread."""
    if not isinstance(block, Picture):
        return block
    size = QSizeF(WIDTH, TALL_PICTURE_HEIGHT if block.tall else PICTURE_HEIGHT)
    canvas = pictures.Canvas(size, text_points=PICTURE_POINTS)
    return Plate(pictures.capture(block.figure, canvas), block.caption)


def write_report(path: Path, title: str, parts: Parts) -> None:
    buffer = QBuffer()
    writer = pictures.pdf_writer(buffer, QPageSize(QPageSize.PageSizeId.A4), title)
    bottom = writer.height() - MARGIN
    with QPainter(writer) as painter:
        for number, page in enumerate(paginated(_strips(title, parts), bottom - MARGIN), 1):
            if number > 1:
                writer.newPage()
            top = float(MARGIN)
            for strip in page:
                if strip.paint:
                    painter.save()
                    painter.translate(MARGIN, top)
                    strip.paint(painter)
                    painter.restore()
                top += strip.height
            painter.setFont(font(TABLE_PIXELS))
            painter.setPen(LIGHT.muted)
            foot = QRectF(MARGIN, bottom, WIDTH, MARGIN)
            painter.drawText(foot, Qt.AlignmentFlag.AlignCenter, str(number))
    write_bytes(path, bytes(buffer.data().data()))


def paginated(strips: Iterable[Strip], room: float) -> Iterator[list[Strip]]:
    page: list[Strip] = []
    for group in _kept_together(strips, room):
        if not group[0].paint and len(group) == 1:
            page += group if page else []  # A gap never starts a page.
        elif page and _height([*page, *group]) > room:
            yield page
            page = [*filter(None, [group[0].header]), *group]
        else:
            page += group
    yield page


def _kept_together(strips: Iterable[Strip], room: float) -> Iterator[list[Strip]]:
    group: list[Strip] = []
    for strip in strips:
        if group and (not group[-1].kept or _height([*group, strip]) > 0.8 * room):
            yield group
            group = []
        group.append(strip)
    yield group


def _height(strips: Iterable[Strip]) -> float:
    return sum(strip.height for strip in strips)


def _strips(title: str, parts: Parts) -> Iterator[Strip]:
    methods = [block for part in parts.values() for block in part if isinstance(block, Methods)]
    figures, tables = count(1), count(1)
    yield from _heading(title, 22)
    yield from _heading("Methods", 17)
    texts = [block.text for block in methods]
    version = f"All results were computed with EM Workbench {engine.__version__}."
    for text in [*texts[:-1], " ".join([*texts[-1:], version])]:
        yield from paragraph(text, font())
    for name, blocks in parts.items():
        yield from _heading(name, 17)
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            strips = _block(block, figures, tables)
            introduces = isinstance(block, Paragraph) and isinstance(following, Grid | Formula)
            yield from [*strips[:-2], *kept(strips[-2:])] if introduces else strips
    if references := sorted({work for block in methods for work in block.references}):
        yield from _heading("References", 17)
        for work in references:
            yield from paragraph(work, font(TABLE_PIXELS))


def _block(block: Block | Plate, figures: Iterator[int], tables: Iterator[int]) -> list[Strip]:
    small = font(TABLE_PIXELS)
    match block:
        case Heading(text):
            return _heading(text, 13)
        case Paragraph(text):
            return paragraph(text, font())
        case Formula(svg):
            return [_formula(svg), Strip(SPACE)]
        case Grid(headers, rows, caption):
            above = paragraph(f"Table {next(tables)}. {caption}", small)[:-1] if caption else []
            return [*kept(above), *table(headers, rows)]
        case Plate(recording, caption):
            *lines, last, gap = paragraph(f"Figure {next(figures)}. {caption}", small)
            picture = Strip(recording.size.height() + SPACE / 2, recording.replay)
            return [*kept([picture, *lines]), last, gap, gap]
    return []


def _heading(text: str, pixels: int) -> list[Strip]:
    lines = paragraph(shortened(text, LONGEST_HEADING), font(pixels, bold=True))
    return [Strip(SPACE), *kept(lines)]


def _formula(svg: bytes) -> Strip:
    size = QSizeF(QSvgRenderer(svg).defaultSize())
    size *= min(FORMULA_SCALE, (WIDTH - 2 * SPACE) / max(size.width(), 1))
    box = QRectF(2 * SPACE, 0, size.width(), size.height())
    return Strip(size.height(), lambda painter: QSvgRenderer(svg).render(painter, box))
