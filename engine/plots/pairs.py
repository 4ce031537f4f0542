"""Every pair of a few columns, in a grid with their names down the diagonal."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from engine.arrays import Floats
from engine.numerals import significant, to_scale
from engine.plots.display import Display
from engine.plots.geometry import outlines
from engine.plots.labels import fitted
from engine.plots.overlays import draw_legend, draw_outlines
from engine.plots.points import draw_points
from engine.plots.projections import Projection
from engine.plots.scales import padded, values_at
from engine.plots.sketch import (
    Limits,
    Line,
    Marks,
    Shape,
    Sketch,
    Text,
    Viewport,
    box,
    broken,
)

MOST_COLUMNS = 5
# Each panel fills this much of its unit square.
FILL = 0.95
LINE_PIXELS, LETTER_PIXELS = 14, 5.4


def draw_pairs(display: Display, viewport: Viewport, columns: Sequence[int]) -> Sketch:
    cloud, count = display.cloud, len(columns)
    limits = viewport.limits or Limits(-0.5, count - 0.5, 0.5 - count, 0.5)
    ends = np.array([padded(*extent) for extent in cloud.extent.T])
    panels = []
    for across, down in permutations(range(count), 2):
        axes, shown = np.zeros((cloud.d, 2)), [columns[across], columns[down]]
        axes[shown, [0, 1]] = FILL / np.ptp(ends[shown], axis=1)
        panels.append(Projection(axes, ends.mean(axis=1), np.array([across, -down], dtype=float)))
    square = box(-FILL / 2, FILL / 2, -FILL / 2, FILL / 2)
    frames = np.array([panel.offset + square for panel in panels])
    shapes = [Line(broken(frames), "border"), *draw_points(display, panels, viewport, limits)]
    if mixture := display.mixture:
        found = np.stack([_inside(outlines(cloud, mixture, p), p) for p in panels], axis=1)
        shapes += draw_outlines(display, np.array([broken(each[:, ::2]) for each in found]), 1.0)
    if len(cloud.set_aside):
        aside = cloud.values[cloud.set_aside]
        places = [p.place(aside).clip(p.offset - 0.45, p.offset + 0.45) for p in panels]
        shapes.append(Marks(np.concatenate(places), "cross", "error", 7, "Set aside"))
    pixels = np.abs(limits.pixels(viewport.width, viewport.height))
    for place, column in enumerate(columns):
        shapes += _name(display, column, np.array([place, -place], dtype=float), square, pixels)
    caption = "A column runs along the panels above and below its name, and up those beside it."
    if count < cloud.d:
        caption += f" {count} of {cloud.d} columns are shown."
    return Sketch(limits, (*shapes, *draw_legend(display)), caption=caption, panels=tuple(panels))


def _inside(curves: Floats, panel: Projection) -> Floats:
    beyond = (np.abs(curves - panel.offset) > FILL / 2).any(axis=-1, keepdims=True)
    return np.where(beyond, np.nan, curves)


def _name(
    display: Display, column: int, centre: Floats, square: Floats, pixels: Floats
) -> list[Shape]:
    cloud, axis = display.cloud, display.cloud.axis(column)
    low, high = values_at(axis.scale, cloud.levels.get(column, cloud.extent[:, column])[[0, -1]])
    if axis.ticks:
        span = f"{axis.ticks[0][1]} to {axis.ticks[-1][1]}"
    elif axis.scale.kind == "linear":
        span = " to ".join(to_scale(end, high - low, 2) for end in (low, high))
    else:
        span = f"{significant(low, 2)} to {significant(high, 2)}, {axis.scale.kind}"
    room, lines = FILL * pixels[0] - 4, int(FILL * pixels[1] / LINE_PIXELS)
    above, below = 1 + (lines > 2), min(lines // 2, 2)
    # A range that is cut short would read the same for many columns, and say nothing.
    below *= "…" not in fitted([span], lambda text: LETTER_PIXELS * len(text), room, below or 1)[0]
    point = centre - np.array([0, (above - below) * LINE_PIXELS / 2 / pixels[1]])
    return [
        Line(centre + square, "sunken", 0, fill=1.0),
        Text(point, axis.label, "ink", (0.5, 1.0), room, lines=above),
        Text(point, span * bool(below), anchor=(0.5, 0.0), room=room, scale=0.78, lines=below),
    ]
