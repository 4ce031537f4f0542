"""Sketches of curves, dots and bands, from values in their own units.

x, y = Axis("Sample size", extent(n, scale=LOG), LOG), Axis("Bias", extent(low, high))
sketch = chart(x, y, band(n, low, high, "accent"), curve(n, bias, "accent", "EM"))
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Floats
from engine.columns import Scale
from engine.numerals import significant
from engine.plots.scales import LINEAR, Span, Ticks, places, values_at
from engine.plots.sketch import Badge, Limits, Line, Marks, Sketch, Symbol, Text

Drawn = Line | Marks | Text | Badge
FAINT = 0.6


@dataclass(frozen=True)
class Axis:
    """`ticks` are (value, text), for an axis that has names or particular values."""

    label: str = ""
    span: Span = (0.0, 1.0)
    scale: Scale = LINEAR
    ticks: Ticks | None = None


def chart(
    x: Axis,
    y: Axis,
    *shapes: Drawn,
    message: str = "",
    printed_only: Iterable[str] = (),
    grid: bool = True,
) -> Sketch:
    """`shapes` go back to front. One whose points all have no place stays out of the legend."""

    def place(points: Floats) -> Floats:
        return np.stack([places(x.scale, points[..., 0]), places(y.scale, points[..., 1])], axis=-1)

    def placed_ticks(axis: Axis) -> Ticks | None:
        return axis.ticks and tuple((float(places(axis.scale, v)), text) for v, text in axis.ticks)

    placed: list[Drawn] = []
    for shape in shapes:
        if isinstance(shape, Text | Badge):
            placed.append(replace(shape, point=place(shape.point)))
        elif not len(points := place(shape.points)) or np.isfinite(points).all(axis=1).any():
            placed.append(replace(shape, points=points))
    return Sketch(
        Limits(*places(x.scale, x.span).tolist(), *places(y.scale, y.span).tolist()),
        tuple(placed),
        (x.label, y.label),
        (placed_ticks(x), placed_ticks(y)),
        (x.scale, y.scale),
        grid,
        message,
        printed_only=frozenset(printed_only),
    )


def points(x: ArrayLike, y: ArrayLike) -> Floats:
    """(m, 2), from numbers or arrays that broadcast together."""
    return np.stack(np.broadcast_arrays(x, y), axis=-1).astype(float).reshape(-1, 2)


def curve(
    x: ArrayLike,
    y: ArrayLike,
    colour: str,
    legend: str = "",
    width: float = 2.0,
    dashed: bool = False,
    opacity: float = 1.0,
) -> Line:
    return Line(points(x, y), colour, width, opacity, dashed, legend=legend)


def dots(
    x: ArrayLike,
    y: ArrayLike,
    colour: str,
    legend: str = "",
    size: float = 6.0,
    symbol: Symbol = "disc",
) -> Marks:
    return Marks(points(x, y), symbol, colour, size, legend)


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, legend: str = "") -> Line:
    """The area between two curves, bridging the places where either is unknown."""
    below, above = points(x, low), points(x, high)
    known = np.isfinite(below + above).all(axis=1)
    return Line(np.vstack([below[known], above[known][::-1]]), colour, 0, fill=0.22, legend=legend)


def reading(sketch: Sketch, place: float) -> str:
    """In words, the values of the main curve, and of those named beside it, nearest to `place`."""
    shapes = [shape for shape in sketch.shapes if isinstance(shape, Line | Marks)]
    curves = [s for s in shapes if isinstance(s, Line) and len(s.points) > 2 and s.width > 0]
    main = next((each for each in curves if not each.dashed), None)
    if main is None:
        return ""
    index = np.nanargmin(abs(main.points[:, 0] - place))
    found = {sketch.labels[0]: values_at(sketch.scales[0], main.points[index, 0])}
    for shape in shapes:
        level = isinstance(shape, Line) and len(shape.points) == 2
        alongside = np.array_equal(shape.points[:, 0], main.points[:, 0])
        if shape is main or (shape.legend and (level or alongside)):
            height = shape.points[0 if level else index, 1]
            found[shape.legend or sketch.labels[1]] = values_at(sketch.scales[1], height)
    return "\n".join(f"{name}: {significant(float(v), absent='none')}" for name, v in found.items())
