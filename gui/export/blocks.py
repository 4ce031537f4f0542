"""What a tab hands over to be exported: figures, and the blocks of a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from PySide6.QtCore import QSize, QSizeF
from PySide6.QtGui import QPainter


class Figure(Protocol):
    """Anything that can be saved as a picture. `Plot` is one."""

    title: str

    def size(self) -> QSize:
        """Its natural size in pixels."""

    def paint_figure(self, painter: QPainter, size: QSizeF, resolution: float) -> None:
        """Fill (0, 0, size) in vectors; rasters are drawn `resolution` times finer."""


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Methods:
    """Sentences for the report's methods paragraph: settings and seeds."""

    text: str


@dataclass(frozen=True)
class Formula:
    """One typeset line in black, its SVG sized in pixels for the window's normal text."""

    svg: bytes


@dataclass(frozen=True)
class Grid:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Picture:
    figure: Figure
    caption: str


Block = Heading | Paragraph | Methods | Formula | Grid | Picture
