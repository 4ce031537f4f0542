"""The shapes a view is made of. Points are (m, 2) in the view's own coordinates, sizes are in
screen pixels, and a colour is #rrggbb or the name of one in the window's theme."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.plots.projections import Projection
from engine.plots.wording import tick_text

Pixels = NDArray[np.uint32]  # 0xAARRGGBB
Ticks = tuple[tuple[float, str], ...]
Symbol = Literal["disc", "ring", "cross", "plus", "star", "diamond"]
MOST_SCREEN_DOTS = 1_200


@dataclass(frozen=True)
class Window:
    """The part of the plane in view."""

    left: float
    right: float
    bottom: float
    top: float

    @property
    def corner(self) -> Floats:
        return np.array([self.left, self.top])

    def scales(self, width: float, height: float) -> Floats:
        """Pixels per unit along x and y; y is negative, because pixels count downwards."""
        return np.array([width / (self.right - self.left), height / (self.bottom - self.top)])


@dataclass(frozen=True)
class Viewport:
    """Without a `window` the view chooses one. A raster has `resolution` cells to the pixel.
    With `later`, the rows are left as a `Later`, and the sketch is quick however many they are."""

    width: float
    height: float
    window: Window | None = None
    resolution: float = 1.0
    most_dots: int = MOST_SCREEN_DOTS
    later: bool = False


@dataclass(frozen=True, eq=False)
class Line:
    """A row of NaN lifts the pen. `fill` is the opacity of the inside."""

    points: Floats
    colour: str
    width: float = 1.0
    opacity: float = 1.0
    dashed: bool = False
    fill: float = 0.0


@dataclass(frozen=True, eq=False)
class Marks:
    points: Floats
    symbol: Symbol
    colour: str
    size: float = 9.0


@dataclass(frozen=True, eq=False)
class Badge:
    """A component's number in a disc, or in a square if the component is locked."""

    point: Floats
    text: str
    colour: str
    size: float = 18.0
    locked: bool = False


@dataclass(frozen=True, eq=False)
class Text:
    """`anchor` is the share of its width and height that lies left of and above `point`.
    It is cut short to fit `room` pixels, and turned `angle` degrees anticlockwise."""

    point: Floats
    text: str
    colour: str = "muted"
    anchor: tuple[float, float] = (0.5, 0.5)
    room: float | None = None
    angle: float = 0.0
    scale: float = 0.85  # of the window's normal text


@dataclass(frozen=True)
class Key:
    """(symbol, colour, meaning), listed in the top right corner."""

    entries: tuple[tuple[Symbol, str, str], ...]


@dataclass(frozen=True, eq=False)
class Dots:
    points: Floats
    colours: Pixels
    radii: Floats


@dataclass(frozen=True, eq=False)
class Raster:
    pixels: Pixels
    window: Window


@dataclass(frozen=True, eq=False)
class Later:
    """Dots or rasters that any thread may work out."""

    shapes: Callable[[], list["Shape"]]


Shape = Line | Marks | Badge | Text | Key | Dots | Raster | Later


@dataclass(frozen=True, eq=False)
class Grips:
    """Where components can be taken hold of: `centres` (K, 2) and `outlines` (K, m, 2).
    `units` are the cloud's, by which a drag is shared among the columns."""

    centres: Floats
    outlines: Floats
    units: Floats


@dataclass(frozen=True, eq=False)
class Sketch:
    """`shapes` are painted in order. Ticks of None are left to the axis. `panels` place rows."""

    window: Window
    shapes: tuple[Shape, ...]
    labels: tuple[str, str] = ("", "")
    ticks: tuple[Ticks | None, Ticks | None] = (None, None)
    caption: str = ""
    panels: tuple[Projection, ...] = ()
    grips: Grips | None = None


def broken(pieces: Floats) -> Floats:
    """Many lines (count, m, 2) as the points of one `Line`."""
    lifts = np.full((len(pieces), 1, 2), np.nan)
    return np.concatenate([pieces, lifts], axis=1).reshape(-1, 2)


def box(left: float, right: float, bottom: float, top: float) -> Floats:
    return np.array([[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]])


def padded(low: float, high: float, share: float = 0.06) -> tuple[float, float]:
    margin = share * (high - low) or max(abs(low) * 1e-3, 0.5)
    return float(low - margin), float(high + margin)


def round_ticks(low: float, high: float, most: int) -> Ticks:
    """At most `most` round numbers from `low` to `high`, with their texts."""
    if not high > low:
        return ((low, f"{low:g}"),)
    power = 10.0 ** np.floor(np.log10((high - low) / most))
    for step in power * np.array([1, 2, 5, 10, 20]):
        values = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step + 0.0
        if len(values) <= most:
            break
    return tuple((float(value), tick_text(value)) for value in values)
