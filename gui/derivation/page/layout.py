"""Entries set one under another: the same page for the window and for a saved picture."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from engine.symbolic.results import Table
from gui.derivation.page import boxes
from gui.derivation.page.boxes import STATUS_COLOURS, Box, scaled
from gui.derivation.page.content import (
    Entry,
    Math,
    Part,
    Prose,
    Reason,
    Results,
    Statement,
    StepTitle,
    WorkingTitle,
)
from gui.derivation.page.formulas import Drawings, MathBox

MARGIN = 20
GUTTER = 30
CLAIM_INDENT = 14
WORKING_INDENT = 18
MATH_INDENT = 20
FADED = 0.4


@dataclass(frozen=True)
class Placed:
    """`above` is the empty room between this and what comes before it."""

    entry: Entry
    box: Box
    area: QRectF
    above: float


class Page:
    """Boxes are kept from one `arrange` to the next, for as long as they still fit."""

    def __init__(self, drawings: Drawings, on_screen: bool) -> None:
        self.placed: list[Placed] = []
        self.height = 0.0
        self._drawings, self._on_screen = drawings, on_screen
        self._boxes: dict[tuple[Part, float, float], Box] = {}

    def arrange(self, entries: Sequence[Entry], width: float, margin: float = MARGIN) -> None:
        kept, self._boxes, self.placed = self._boxes, {}, []
        top, before = scaled(margin) / 2, None
        for entry in entries:
            left = scaled(margin + _indent(entry))
            room = max(width - left - scaled(margin), scaled(120))
            key = (entry.part, room, scaled(1))
            box = kept.get(key)
            if box is None or (isinstance(box, MathBox) and box.outdated):
                box = self._box(entry.part, room)
            above = round(scaled(_space(before, entry))) if before else 0
            self._boxes[key] = box
            self.placed.append(
                Placed(entry, box, QRectF(left, top + above, room, box.height), above)
            )
            top, before = round(top + above + box.height), entry
        self.height = top + scaled(margin)

    def between(self, top: float, bottom: float) -> list[Placed]:
        first = bisect(self.placed, top, key=lambda placed: placed.area.bottom())
        last = bisect(self.placed, bottom, key=lambda placed: placed.area.top() - placed.above)
        return self.placed[first:last]

    def paint(self, painter: QPainter, top: float, bottom: float, faded: bool = False) -> None:
        for placed in self.between(top, bottom):
            entry, area = placed.entry, placed.area
            painter.save()
            if faded or entry.faded:
                painter.setOpacity(FADED)
            if entry.claim or entry.in_working:
                first = area.top() - (0 if isinstance(entry.part, Statement) else placed.above + 1)
                left = area.left() - scaled(
                    CLAIM_INDENT + MATH_INDENT * isinstance(entry.part, Math)
                )
                bar = QRectF(round(left), first, 2, round(area.bottom() - first))
                ink = STATUS_COLOURS[entry.claim] if entry.claim else "border"
                painter.fillRect(bar, boxes.colour(ink))
            painter.translate(area.topLeft())
            placed.box.paint(painter)
            painter.restore()

    def _box(self, part: Part, width: float) -> Box:
        match part:
            case Math():
                return MathBox(part, width, self._drawings, self._on_screen)
            case StepTitle():
                return boxes.TitleBox(part, width, scaled(GUTTER), self._on_screen)
            case Statement():
                return boxes.StatementBox(part, width)
            case WorkingTitle() | Reason():
                return boxes.NotedBox(part, width, self._on_screen)
            case Results():
                return boxes.ResultsBox(part, width)
            case Table():
                return boxes.TableBox(part, width)
        return boxes.ProseBox(part, width)


def _indent(entry: Entry) -> float:
    in_step = bool(entry.step) and not isinstance(entry.part, StepTitle)
    is_math = isinstance(entry.part, Math)
    barred = CLAIM_INDENT * bool(entry.claim) + WORKING_INDENT * entry.in_working
    return GUTTER * in_step + barred + MATH_INDENT * is_math


def _space(before: Entry, entry: Entry) -> float:
    match before.part, entry.part:
        case StepTitle(), _:
            return 0
        case _, StepTitle():
            return 16
        case (_, Statement() | Results() | Table()) | (Table() | Results(), _):
            return 10
        case (Prose(style="caption") | Reason(), Math()) | (Math(), Math()):
            return 1
    return 4
