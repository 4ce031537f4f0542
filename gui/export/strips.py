"""A report's text and tables, cut into strips that stack down a page.

A worker does this, and QTextDocument would connect signals there, which can deadlock.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QPointF
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen, QTextLayout, QTextOption

from engine.arrays import Floats
from engine.numerals import shortened
from gui.theme import FONT_FAMILY, LIGHT, searchable

WIDTH = 650
SPACE = 8
TEXT_PIXELS, TABLE_PIXELS = 12, 11
CELL_PADDING = 3
LONGEST_CELL, WIDEST_WORD = 400, 190
# No fewer lines of a paragraph, or rows of a table, stand alone on a page.
FEWEST_LINES, FEWEST_ROWS = 2, 4
# A table up to this height is never broken.
SHORT_TABLE = 320
BESIDE_A_WORD = re.compile(r"(?<=[^\W\d]{3}) | (?=[^\W\d]{3})")
NUMBER = re.compile(r"[<>≤≥≈±+−-]? ?[\d.,∞]+(%|×10\S+)?|–|")


@dataclass(frozen=True)
class Strip:
    """`paint` draws from the origin. A `kept` strip shares its page with the next one, and a
    strip that starts a page has its `header` drawn above it."""

    height: float
    paint: Callable[[QPainter], object] | None = None
    kept: bool = False
    header: "Strip | None" = None


def font(pixels: int = TEXT_PIXELS, bold: bool = False) -> QFont:
    made = searchable(QFont(FONT_FAMILY))
    made.setPixelSize(pixels)
    made.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return made


def kept(strips: Sequence[Strip]) -> list[Strip]:
    return [replace(strip, kept=True) for strip in strips]


def paragraph(text: str, face: QFont) -> list[Strip]:
    lines, height = _lines(text, face, WIDTH), _line_height(face)
    strips = [Strip(height, partial(_write, [line], face, 0, 0)) for line in lines]
    return [*_joined_at_the_ends(strips, FEWEST_LINES), Strip(SPACE)]


def table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[Strip]:
    """Cells wrap if the table is too wide for the page. If it still is, its columns continue in
    further tables, each of which repeats the first column."""
    cells = [[shortened(cell, LONGEST_CELL) for cell in row] for row in (headers, *rows)]
    columns = list(zip(*cells, strict=True))
    most, least = (
        np.array([_width(column, wrapped) for column in columns]) for wrapped in (False, True)
    )
    groups = [[0]]
    for index in range(1, len(columns)):
        if least[[*groups[-1], index]].sum() > WIDTH:
            groups.append([0])
        groups[-1].append(index)
    for group in groups:
        slack = (most - least)[group]
        share = min((WIDTH - least[group].sum()) / max(slack.sum(), 1), 1)
        yield from _table([columns[index] for index in group], least[group] + share * slack)
        yield Strip(2 * SPACE)


def _width(column: Sequence[str], wrapped: bool) -> float:
    """Numbers and their intervals stay on one line; only words are wrapped."""
    bold, plain = (QFontMetricsF(font(TABLE_PIXELS, bold)) for bold in (True, False))
    widest = max(
        (plain if index else bold).horizontalAdvance(piece)
        for index, cell in enumerate(column)
        for piece in (BESIDE_A_WORD.split(cell) if wrapped else [cell])
    )
    return (min(widest, WIDEST_WORD) if wrapped else widest) + 2 * SPACE + 1


def _table(columns: Sequence[Sequence[str]], widths: Floats) -> list[Strip]:
    numeric = [all(NUMBER.fullmatch(cell) for cell in column[1:]) for column in columns]
    edges = np.cumsum([0, *widths])

    def strip(cells: Sequence[str], face: QFont, rule: QPen) -> Strip:
        wrapped = [_lines(c, face, w - 2 * SPACE) for c, w in zip(cells, widths, strict=True)]
        height = max(map(len, wrapped)) * _line_height(face) + 2 * CELL_PADDING

        def paint(painter: QPainter) -> None:
            for index, (lines, right) in enumerate(zip(wrapped, numeric, strict=True)):
                x = edges[index + 1] - SPACE if right else edges[index] + SPACE
                _write(lines, face, x, CELL_PADDING, painter, right)
            painter.setPen(rule)
            painter.drawLine(QLineF(0, height, edges[-1], height))

        return Strip(height, paint)

    headers, *rows = zip(*columns, strict=True)
    header = strip(headers, font(TABLE_PIXELS, bold=True), QPen(QColor(LIGHT.ink), 0.8))
    face, rule = font(TABLE_PIXELS), QPen(QColor(LIGHT.border), 0.5)
    body = [replace(strip(row, face, rule), header=header) for row in rows]
    short = sum(row.height for row in body) <= SHORT_TABLE
    return [*kept([header]), *_joined_at_the_ends(body, len(body) if short else FEWEST_ROWS)]


def _joined_at_the_ends(strips: Sequence[Strip], fewest: int) -> list[Strip]:
    last = len(strips) - 1
    return [
        replace(strip, kept=index < last and min(index + 1, last - index) < fewest)
        for index, strip in enumerate(strips)
    ]


def _lines(text: str, face: QFont, width: float) -> list[str]:
    text = "".join(letter if letter.isprintable() or letter.isspace() else " " for letter in text)
    option, lines = QTextOption(), []
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    for part in text.splitlines() or [""]:
        # Qt counts in UTF-16.
        layout, units = QTextLayout(part, face), part.encode("utf-16-le")
        layout.setTextOption(option)
        layout.beginLayout()
        while (line := layout.createLine()).isValid():
            line.setLineWidth(width)
            piece = units[2 * line.textStart() :][: 2 * line.textLength()]
            lines.append(piece.decode("utf-16-le").rstrip())
        layout.endLayout()
    return lines


def _line_height(face: QFont) -> float:
    return 1.35 * face.pixelSize()


def _write(
    lines: Sequence[str], face: QFont, x: float, top: float, painter: QPainter, right: bool = False
) -> None:
    painter.setFont(face)
    painter.setPen(LIGHT.ink)
    measure = QFontMetricsF(face).horizontalAdvance
    for index, line in enumerate(lines):
        baseline = top + face.pixelSize() + index * _line_height(face)
        painter.drawText(QPointF(x - right * measure(line), baseline), line)
