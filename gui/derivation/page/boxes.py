"""Words laid out to a width. A box paints itself at the origin, in the theme of the moment."""

import re
from collections.abc import Sequence
from typing import Protocol

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen, QTextLayout, QTextOption

from engine.symbolic.answer import CHECKS
from engine.symbolic.results import Status, Table
from gui.derivation.page.content import Prose, Reason, Results, Statement, StepTitle, WorkingTitle
from gui.theme import appearance

LEADING = 1.2
# Longer lines of text are hard to read.
MEASURE = 820
# A style's size, weight and colour.
STYLES = {
    "title": (1.6, True, "ink"),
    "body": (1.08, False, "ink"),
    "aside": (1.0, False, "muted"),
    "caption": (0.93, False, "muted"),
    "note": (1.0, False, "ink"),
    "alarm": (1.08, True, "ink"),
    "good": (1.0, False, "good"),
    "error": (1.0, False, "error"),
}
WASHES = {"note": "accent", "alarm": "warning", "good": "good", "error": "error"}
STATUS_COLOURS = {"proved": "good", "checked numerically": "accent", "not established": "warning"}
CHECK_COLOURS = {"given": "muted", "exact": "good", "numerical": "accent", "failed": "warning"}


class Box(Protocol):
    height: float

    def paint(self, painter: QPainter) -> None: ...


def colour(name: str) -> QColor:
    return QColor(getattr(appearance().theme, name))


def scaled(length: float) -> float:
    return length * appearance().zoom


def wash(painter: QPainter, area: QRectF, name: str, radius: float = 6) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(name))
    painter.drawRoundedRect(area, radius, radius)


def rule(painter: QPainter, left: float, y: float, width: float, name: str) -> None:
    painter.fillRect(QRectF(left, round(y), width, 1), colour(name))


def _folding_mark(painter: QPainter, centre: QPointF, folded: bool, ink: str) -> None:
    corners = [(-2, -4), (2, 0), (-2, 4)] if folded else [(-4, -2), (0, 2), (4, -2)]
    painter.setPen(QPen(colour(ink), scaled(1.5), c=Qt.PenCapStyle.RoundCap))
    painter.drawPolyline([centre + QPointF(scaled(x), scaled(y)) for x, y in corners])


class Words:
    """Plain text, wrapped. `indent` leaves room at the start of the first line."""

    def __init__(
        self, text: str, font: QFont, ink: str, width: float = 1e6, indent: float = 0
    ) -> None:
        self._ink = ink
        self._layout = QTextLayout(text.replace("\n", "\u2028"), font)
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self._layout.setTextOption(option)
        self._layout.setCacheEnabled(True)
        metrics = QFontMetricsF(font)
        self.pitch = round(metrics.height() * LEADING)
        self.width = self.height = 0.0
        self._layout.beginLayout()
        while (line := self._layout.createLine()).isValid():
            line.setLineWidth(max(width - indent, 1))
            line.setPosition(QPointF(indent, self.height + (self.pitch - metrics.height()) / 2))
            self.width = max(self.width, indent + line.naturalTextWidth())
            self.height += self.pitch
            indent = 0
        self._layout.endLayout()

    def paint(self, painter: QPainter, x: float = 0, y: float = 0) -> None:
        painter.setPen(colour(self._ink))
        self._layout.draw(painter, QPointF(x, y))


class Badge:
    def __init__(self, text: str, status: Status) -> None:
        self._tone = STATUS_COLOURS[status]
        self._words = Words(text, appearance().font(0.85, bold=True), self._tone)
        self.width, self.height = self._words.width + scaled(16), self._words.height + scaled(2)

    def paint(self, painter: QPainter, x: float, middle: float) -> None:
        area = QRectF(x, middle - self.height / 2, self.width, self.height)
        wash(painter, area, f"{self._tone}_wash", self.height / 2)
        self._words.paint(painter, x + scaled(8), area.top() + scaled(1))


class ProseBox:
    def __init__(self, prose: Prose, width: float) -> None:
        size, bold, ink = STYLES[prose.style]
        self._wash = WASHES.get(prose.style)
        self._width, self._padding = width, scaled(6) if self._wash else 0
        room = min(width - 4 * self._padding, scaled(MEASURE))
        self._badge = Badge("Warning", "not established") if prose.style == "alarm" else None
        indent = self._badge.width if self._badge else 0
        self._words = Words(prose.text, appearance().font(size, bold), ink, room, indent)
        self.height = self._words.height + 2 * self._padding

    def paint(self, painter: QPainter) -> None:
        if self._wash:
            wash(painter, QRectF(0, 0, self._width, self.height), f"{self._wash}_wash")
        if self._badge:
            painter.setPen(QPen(colour("warning"), scaled(1.5)))
            painter.drawRoundedRect(QRectF(0, 0, self._width, self.height), 6, 6)
            self._badge.paint(painter, scaled(4), self._padding + self._words.pitch / 2)
        self._words.paint(painter, 2 * self._padding, self._padding)


class StatementBox:
    def __init__(self, statement: Statement, width: float) -> None:
        self._badge = Badge(statement.status.capitalize(), statement.status)
        room, indent = min(width, scaled(MEASURE)), self._badge.width + scaled(8)
        self._words = Words(statement.text, appearance().font(1.08), "ink", room, indent)
        self.height = self._words.height

    def paint(self, painter: QPainter) -> None:
        self._badge.paint(painter, 0, self._words.pitch / 2)
        self._words.paint(painter)


class TitleBox:
    """A step's number and title under a rule; on screen also its tally and a folding mark."""

    def __init__(self, title: StepTitle, width: float, gutter: float, foldable: bool) -> None:
        font = appearance().font(1.23, bold=True)
        self._width, self._gutter, self._padding = width, gutter, scaled(8)
        self._folded = title.folded if foldable else None
        tally = title.tally if title.folded else ()
        self._badges = [Badge(f"{count} {status}", status) for status, count in tally]
        self._remark = Words(title.remark, appearance().font(0.93), "muted")
        taken = sum(badge.width + scaled(6) for badge in self._badges) + self._remark.width
        self._number = Words(str(title.number), font, "accent")
        room = max(width - gutter - taken - scaled(40), width / 4)
        self._words = Words(title.title, font, "ink", room)
        self.height = self._words.height + 2 * self._padding

    def paint(self, painter: QPainter) -> None:
        rule(painter, 0, 0, self._width, "grid")
        self._number.paint(painter, 0, self._padding)
        self._words.paint(painter, self._gutter, self._padding)
        middle, right = self._padding + self._words.pitch / 2, self._width - scaled(26)
        for badge in reversed(self._badges):
            right -= badge.width + scaled(6)
            badge.paint(painter, right, middle)
        self._remark.paint(painter, right - self._remark.width - 4, middle - self._remark.pitch / 2)
        if self._folded is not None:
            _folding_mark(painter, QPointF(self._width - scaled(12), middle), self._folded, "muted")


class NotedBox:
    """A working's title or a line's reason, with how it was checked at the right."""

    def __init__(self, part: WorkingTitle | Reason, width: float, foldable: bool) -> None:
        look, self._width = appearance(), width
        self._folded = part.folded if isinstance(part, WorkingTitle) and foldable else None
        self._left = 0 if self._folded is None else scaled(16)
        if isinstance(part, Reason):
            text, font, ink = part.text, look.font(0.97), "muted"
            self._note = Words(CHECKS[part.check], look.font(0.85), CHECK_COLOURS[part.check])
        else:
            text, font, ink = f"Working: {part.title}", look.font(1.0, bold=True), "accent"
            self._note = Words(part.checks, look.font(0.85), "warning" if part.failed else "muted")
        room = max(width - self._left - self._note.width - scaled(16), width / 3)
        self._words = Words(text, font, ink, room)
        self.height = self._words.height + scaled(4)

    def paint(self, painter: QPainter) -> None:
        middle = scaled(2) + self._words.pitch / 2
        if self._folded is not None:
            _folding_mark(painter, QPointF(scaled(5), middle), self._folded, "accent")
        self._words.paint(painter, self._left, scaled(2))
        self._note.paint(painter, self._width - self._note.width, middle - self._note.pitch / 2)


class ResultsBox:
    """Tiles in even rows that fill the width."""

    def __init__(self, results: Results, width: float) -> None:
        look, gap, self._padding = appearance(), scaled(8), scaled(10)
        room = width - 2 * self._padding
        self._words = [
            (
                Words(tile.name, look.font(0.93), "muted", room),
                Words(tile.value, look.font(1.46, bold=True), "ink", room),
                Words(tile.detail, look.font(0.93), "muted", room),
            )
            for tile in results.tiles
        ]
        needs = [max(line.width for line in lines) + 2 * self._padding for lines in self._words]
        needs = [min(max(need, scaled(136)), width) for need in needs]
        self.areas: list[QRectF] = []
        self.height = -gap
        for row in _even_rows(needs, width, gap):
            spare = (width + gap - sum(needs[index] + gap for index in row)) / len(row)
            tall = max(sum(line.height for line in self._words[index]) for index in row)
            left, top = 0.0, self.height + gap
            for index in row:
                self.areas.append(QRectF(left, top, needs[index] + spare, tall + self._padding))
                left = self.areas[-1].right() + gap
            self.height = self.areas[-1].bottom()

    def paint(self, painter: QPainter) -> None:
        for area, lines in zip(self.areas, self._words, strict=True):
            wash(painter, area, "sunken")
            top = area.top() + self._padding / 2
            for line in lines:
                line.paint(painter, area.left() + self._padding, top)
                top += line.height


def _even_rows(needs: Sequence[float], width: float, gap: float) -> list[range]:
    count = len(needs)
    for lines in range(1, count + 1):
        length = -(-count // lines)
        rows = [range(first, min(first + length, count)) for first in range(0, count, length)]
        if all(sum(needs[index] + gap for index in row) <= width + gap for row in rows):
            break
    return rows


class TableBox:
    """Ruled above, under the header and below. The widest columns wrap when room is short."""

    def __init__(self, table: Table, width: float) -> None:
        plain, bold, gap = appearance().font(), appearance().font(0.93, bold=True), scaled(22)
        plain.setFeature(QFont.Tag("tnum"), 1)
        rows = [(table.header, bold, "muted"), *((_signed(r), plain, "ink") for r in table.rows)]
        needs = [
            max(QFontMetricsF(font).horizontalAdvance(cells[at]) for cells, font, _ in rows) + 2
            for at in range(len(table.header))
        ]
        widths = _shared_out(needs, width - gap * (len(needs) - 1))
        lefts = [sum(widths[:at]) + gap * at for at in range(len(widths))]
        figures = all(_lines_up([row[at] for row, *_ in rows[1:]]) for at in range(1, len(widths)))
        self._width = lefts[-1] + widths[-1]
        self._cells: list[tuple[float, float, Words]] = []
        self._rules = [0.0]
        self.height = scaled(3)
        for cells, font, ink in rows:
            line = [Words(text, font, ink, room) for text, room in zip(cells, widths, strict=True)]
            for x, room, words in zip(lefts, widths, line, strict=True):
                shift = room - words.width if figures and x else 0
                self._cells.append((x + shift, self.height, words))
            self.height += max(words.height for words in line) + scaled(4)
            self._rules[1:] = self._rules[1:] or [self.height - scaled(2)]
        self._rules.append(self.height - 1)

    def paint(self, painter: QPainter) -> None:
        for y in self._rules:
            rule(painter, 0, y, self._width, "border")
        for x, y, words in self._cells:
            words.paint(painter, x, y)


def _lines_up(cells: Sequence[str]) -> bool:
    """Whether they are numbers with the same places, which are then set flush right."""
    found = [re.fullmatch(r"−?[\d,]+(\.\d+|)%?", cell) for cell in cells if cell]
    return all(found) and len({len(match[1]) for match in found if match}) == 1


def _signed(cells: Sequence[str]) -> tuple[str, ...]:
    return tuple(re.sub(r"(?<![^\s(])-(?=\d)", "−", cell) for cell in cells)


def _shared_out(needs: Sequence[float], room: float) -> list[float]:
    for done, need in enumerate(sorted(needs)):
        share = room / (len(needs) - done)
        if need > share:
            return [min(other, share) for other in needs]
        room -= need
    return list(needs)
