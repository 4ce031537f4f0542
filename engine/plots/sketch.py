"""The only description of a picture: a `Sketch` of shapes.

Points are (m, 2) in the plane of the picture, sizes are in screen pixels, and a colour is #rrggbb
or the name of one in the window's theme. Shapes with a `legend` are listed above the picture.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Ints
from engine.columns import Scale
from engine.errors import require
from engine.plots.projections import Projection
from engine.plots.scales import LINEAR, Span, Ticks

Pixels = NDArray[np.uint32]  # 0xAARRGGBB
Symbol = Literal["disc", "ring", "cross", "plus", "star", "diamond", "square", "up", "down"]
MOST_SCREEN_DOTS = 1_200
SMALL_TEXT = 0.85


@dataclass(frozen=True)
class Limits:
    """The part of the plane in view."""

    left: float
    right: float
    bottom: float
    top: float

    @property
    def corner(self) -> Floats:
        return np.array([self.left, self.top])

    @property
    def spans(self) -> tuple[Span, Span]:
        return (self.left, self.right), (self.bottom, self.top)

    def pixels(self, width: float, height: float) -> Floats:
        """Pixels per unit along x and y; y is negative, because pixels count downwards."""
        return np.array([width / (self.right - self.left), height / (self.bottom - self.top)])

    def validate(self) -> None:
        require(all(0 < high - low < np.inf for low, high in self.spans), "a zoom is empty")


@dataclass(frozen=True)
class Viewport:
    """Without `limits` the view chooses them. A raster has `resolution` cells to the pixel.
    With `later`, the rows are left as a `Later`, and the sketch is quick however many they are."""

    width: float
    height: float
    limits: Limits | None = None
    resolution: float = 1.0
    most_dots: int = MOST_SCREEN_DOTS
    later: bool = False


@dataclass(frozen=True, eq=False)
class Line:
    """A point that is not finite lifts the pen. `fill` is the opacity of the inside."""

    points: Floats
    colour: str
    width: float = 1.0
    opacity: float = 1.0
    dashed: bool = False
    fill: float = 0.0
    legend: str = ""


@dataclass(frozen=True, eq=False)
class Marks:
    points: Floats
    symbol: Symbol
    colour: str
    size: float = 9.0
    legend: str = ""


@dataclass(frozen=True, eq=False)
class Badge:
    """A group's number in a disc, or in a square if it is locked."""

    point: Floats
    text: str
    colour: str
    size: float = 18.0
    locked: bool = False


@dataclass(frozen=True, eq=False)
class Text:
    """`anchor` is the share of its width and height that lies left of and above `point`.

    It is turned `angle` degrees anticlockwise. With `room`, it is wrapped onto at most `lines`
    lines of that many pixels, and shortened if it still does not fit.
    """

    point: Floats
    text: str
    colour: str = "muted"
    anchor: tuple[float, float] = (0.5, 0.5)
    room: float | None = None
    angle: float = 0.0
    scale: float = SMALL_TEXT  # of the window's normal text
    lines: int = 1


@dataclass(frozen=True, eq=False)
class Dots:
    points: Floats
    colours: Pixels
    radii: Floats


@dataclass(frozen=True, eq=False)
class Raster:
    pixels: Pixels
    limits: Limits


@dataclass(frozen=True, eq=False)
class Later:
    """Dots or rasters that any thread may work out."""

    shapes: Callable[[], list["Shape"]]


Shape = Line | Marks | Badge | Text | Dots | Raster | Later


@dataclass(frozen=True, eq=False)
class Grips:
    """Where groups can be selected, and if `movable` dragged: at their `centres`, and at `outlines`
    (count, m, 2), whose `groups` are given. By `units` a drag is shared among the columns."""

    centres: Floats
    outlines: Floats
    groups: Ints
    units: Floats
    movable: bool


@dataclass(frozen=True, eq=False)
class Sketch:
    """`shapes` are painted in order, and `message` over their middle.

    Each pair is for x and y. Ticks of None are round values of the scale; an axis with neither a
    label nor ticks of its own is left out. The legend names `printed_only` in saved pictures
    alone. `panels` place a table's rows.
    """

    limits: Limits
    shapes: tuple[Shape, ...]
    labels: tuple[str, str] = ("", "")
    ticks: tuple[Ticks | None, Ticks | None] = (None, None)
    scales: tuple[Scale, Scale] = (LINEAR, LINEAR)
    grid: bool = True
    message: str = ""
    caption: str = ""
    printed_only: frozenset[str] = frozenset()
    panels: tuple[Projection, ...] = ()
    grips: Grips | None = None


def broken(pieces: Floats) -> Floats:
    """Many lines (count, m, 2) as the points of one `Line`."""
    lifts = np.full((len(pieces), 1, 2), np.nan)
    return np.concatenate([pieces, lifts], axis=1).reshape(-1, 2)


def box(left: float, right: float, bottom: float, top: float) -> Floats:
    return np.array([[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]])


def legend_entry(text: str, colour: str, symbol: Symbol = "disc") -> Marks:
    """Names something in the legend, and draws nothing."""
    return Marks(np.empty((0, 2)), symbol, colour, legend=text)
