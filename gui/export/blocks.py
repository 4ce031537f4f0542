"""What a tab hands over to be exported: figures, and the blocks of a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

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
class Lettering:
    """The words on an exported plot. An axis title of None stays as it is on screen."""

    legend: bool = True
    x_title: str | None = None
    y_title: str | None = None


@runtime_checkable
class Lettered(Protocol):
    """A figure whose axis titles and legend the export dialog may change."""

    title: str

    def axis_titles(self) -> tuple[str, str]:
        """As on screen; empty where there is none to change."""

    def paint_figure(
        self, painter: QPainter, size: QSizeF, resolution: float, lettering: Lettering = ...
    ) -> None: ...


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Methods:
    """Sentences for the report's methods paragraph: settings and seeds.

    `references` are the works that they cite, each written out in full.
    """

    text: str
    references: Sequence[str] = ()


@dataclass(frozen=True)
class Formula:
    """One typeset line in black, its SVG sized in pixels for the window's normal text."""

    svg: bytes


@dataclass(frozen=True)
class Grid:
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""


@dataclass(frozen=True)
class Picture:
    figure: Figure
    caption: str
    tall: bool = False


Block = Heading | Paragraph | Methods | Formula | Grid | Picture
