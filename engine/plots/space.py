"""Three columns in a box that can be turned, projected without any graphics hardware."""

from dataclasses import replace
from itertools import product

import numpy as np

from engine.arrays import Floats
from engine.families.gaussian.family import CIRCLE
from engine.plots import geometry, overlays
from engine.plots.charts import Axis
from engine.plots.display import Display
from engine.plots.points import draw_outliers, draw_points, unplaced
from engine.plots.projections import Projection, rotation
from engine.plots.scales import Ticks, padded, ticks
from engine.plots.sketch import (
    Limits,
    Line,
    Shape,
    Sketch,
    Text,
    Viewport,
    broken,
)

# The box runs from -1 to 1. Its labels lie around it, each name beyond its axis's numbers.
MARGIN_PIXELS, LINE_PIXELS, LETTER_PIXELS = 26, 17, 7
WIDEST = 1.45
LATITUDES = (-0.6, 0.0, 0.6)


def draw_space(
    display: Display,
    viewport: Viewport,
    chosen: list[int],
    azimuth: float,
    elevation: float,
) -> Sketch:
    cloud = display.cloud
    ends = np.array([padded(low, high, 0.03) for low, high in cloud.extent.T[chosen]])
    turn = rotation(azimuth, elevation)
    boxing, centre = np.zeros((cloud.d, 3)), np.zeros(cloud.d)
    boxing[chosen, range(3)], centre[chosen] = 2 / np.ptp(ends, axis=1), ends.mean(axis=1)
    panel = Projection(boxing @ turn[:, :2], centre, depth=boxing @ turn[:, 2])
    axes = [cloud.axis(column) for column in chosen]
    side = _widest(_numbers(axes[2], ends[2])) + LINE_PIXELS + 16
    limits = viewport.limits or _whole(viewport, elevation, max(side, 3 * MARGIN_PIXELS))
    pixel = 1 / np.abs(limits.pixels(viewport.width, viewport.height))
    shapes = _box(turn, ends, axes, pixel)
    shapes += draw_points(display, [panel], viewport, limits) + overlays.draw_legend(display)
    grips, caption = None, ""
    if mixture := display.mixture:
        outlines = geometry.outlines(cloud, mixture, panel)
        grips = overlays.grips(display, overlays.centres(display, panel), outlines)
        if mixture.k <= overlays.MANY and grips.movable and np.isfinite(outlines).all():
            shapes += _wires(display, outlines, panel, boxing, turn)
        shapes += overlays.draw_outlines(display, outlines)
        caption = overlays.outlines_caption(display, outlines)
    shapes += draw_outliers(cloud, panel, limits) + overlays.draw_marks(display, panel)
    caption = f"{caption} {unplaced(cloud, panel, limits)}".strip()
    return Sketch(limits, tuple(shapes), caption=caption, panels=(panel,), grips=grips)


def _numbers(axis: Axis, ends: Floats) -> Ticks:
    return axis.ticks or ticks(axis.scale, ends[0], ends[1], 4)


def _widest(numbers: Ticks) -> float:
    return LETTER_PIXELS * max((len(text) for _, text in numbers), default=0)


def _whole(viewport: Viewport, elevation: float, side: float) -> Limits:
    """With `side` pixels for labels on either side. A wide viewport widens the box a little, so
    that it wastes less of the room."""
    shape = viewport.width / viewport.height
    tilt = np.radians(abs(elevation))
    reach = float(np.cos(tilt) + np.sqrt(2) * np.sin(tilt))
    reach /= max(1 - 2 * MARGIN_PIXELS / viewport.height, 0.4)
    across, up = (
        max(reach * shape / WIDEST, 1.42 / max(1 - 2 * side / viewport.width, 0.25)),
        reach * max(1 / shape, 1),
    )
    below = up * MARGIN_PIXELS / viewport.height * np.sign(elevation)
    return Limits(-across, across, float(-up - below), float(up - below))


def _wires(
    display: Display, outlines: Floats, panel: Projection, boxing: Floats, turn: Floats
) -> list[Shape]:
    """Rings around the ellipsoid that has each outline, fainter behind."""
    mixture = display.mixture
    assert mixture
    x, y = CIRCLE.T
    rings = [[np.sqrt(1 - z * z) * x, np.sqrt(1 - z * z) * y, z + 0 * x] for z in LATITUDES]
    sphere = np.transpose([*rings, [x, 0 * x, y], [0 * x, x, y]], (0, 2, 1))
    variances, directions = np.linalg.eigh(boxing.T @ mixture.covariances @ boxing)
    shapes: list[Shape] = []
    for k, centre in enumerate(panel.place(mixture.means)):
        root = (directions[k] * np.sqrt(np.abs(variances[k]))).T @ turn
        root *= np.ptp(outlines[k, :, 0]) / (2 * np.linalg.norm(root[:, 0]) or 1.0)
        points = centre + sphere @ root[:, :2]
        towards = np.cross(root[:, 0], root[:, 1])
        facing = sphere @ towards * np.sign(towards @ root[:, 2]) >= 0
        front = np.where(facing[..., None], points, np.nan)
        for wires, opacity in ((points, 0.12), (front, 0.45)):
            line = overlays.stroke(display, mixture.group_of[k], broken(wires), 1.0)
            shapes.append(replace(line, opacity=opacity))
    return shapes


def _box(turn: Floats, ends: Floats, axes: list[Axis], pixel: Floats) -> list[Shape]:
    """The three far walls with their grid, and each axis's numbers along an outer edge."""
    flat, far = turn[:, :2], np.where(turn[:, 2] > 0, -1.0, 1.0)
    unit = np.eye(3)
    walls, grid, texts = [], [], list[Shape]()
    for axis, shown in enumerate(axes):
        name = shown.label
        u, v = unit[axis - 1], unit[axis - 2]
        square = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
        walls.append([far * unit[axis] + a * u + b * v for a, b in square])
        # Of the two edges on the outline, the lower carries the numbers; for z, the left one.
        edges = [far * (a * u + b * v) for a, b in product((1, -1), repeat=2) if a != b]
        edge = min(edges, key=lambda middle: (middle @ flat)[0 if axis == 2 else 1])
        along = flat[axis] / (np.linalg.norm(flat[axis]) or 1.0)
        outward = edge @ flat - (edge @ flat @ along) * along
        outward /= np.linalg.norm(outward) or 1.0
        anchor = (0.5 - 0.5 * outward[0], 0.5 + 0.5 * outward[1])
        if shown.ticks and axis < 2:  # Long names would meet at the nearest corner.
            anchor = (float(outward[0] < 0), anchor[1])
        readable = np.linalg.norm(flat[axis]) > 0.25
        numbers = _numbers(shown, ends[axis])
        step = np.abs(flat[axis]) * 2 / pixel / max(len(numbers), 1)
        crowded = step[0] < _widest(numbers) and step[1] < 0.7 * LINE_PIXELS
        # Names that would run into each other are left out, all but the first and the last.
        written = (numbers[0], numbers[-1]) if crowded and shown.ticks else numbers
        widest = _widest(written)
        beyond = edge @ flat + outward * (0.05 + pixel * (widest + 6, LINE_PIXELS + 8))
        for value, text in numbers:
            place = unit[axis] * np.interp(value, ends[axis], (-1, 1))
            grid.append([place + far * (u - v), place + far * (u + v), place + far * (v - u)])
            # Numbers at the very corner would run into the next axis's.
            if readable and (value, text) in written and (axis == 2 or abs(place[axis]) < 0.88):
                texts.append(Text((edge + place) @ flat + 0.05 * outward, text, anchor=anchor))
        if axis == 2 and readable:
            texts.append(Text(beyond, name, "ink", (0.5, 1.0), 220, angle=90))
        elif readable:
            texts.append(
                Text(beyond, name, "ink", (anchor[0], float(outward[1] > 0)), 1.7 / pixel[0])
            )
    return [
        Line(broken(np.reshape(grid, (-1, 3, 3)) @ flat), "grid"),
        Line(broken(np.array(walls) @ flat), "border"),
        *texts,
    ]
