"""All columns side by side: each group's mean and spread, over a sample of the rows."""

import numpy as np

from engine.arrays import Floats
from engine.plots.charts import Axis, points
from engine.plots.cloud import Cloud
from engine.plots.display import Display
from engine.plots.geometry import moments
from engine.plots.overlays import MANY, draw_badges, draw_legend
from engine.plots.points import row_shares
from engine.plots.scales import padded, ticks
from engine.plots.sketch import Limits, Line, Shape, Sketch, Text, Viewport, broken

MOST_STROKES = 500
FURTHEST = 6.0
# Columns share an axis if each fills at least this much of it.
LEAST_FILL = 0.3
PIXELS_AN_AXIS = 44


def draw_profile(display: Display, viewport: Viewport) -> Sketch:
    """In the table's units: on one axis if the columns can share it, else each on its own.
    Only where there is no room for so many axes are the columns standardised."""
    cloud, xs = display.cloud, np.arange(display.cloud.d, dtype=float)
    centres, units, own_axes = np.zeros(cloud.d), np.ones(cloud.d), False
    if not (axis := _shared_axis(cloud)):
        centres, units = cloud.centres, cloud.units
        own_axes = viewport.width / cloud.d >= PIXELS_AN_AXIS
        axis = Axis(ticks=()) if own_axes else Axis("Standard deviations from the mean")

    def lines(values: Floats) -> Floats:
        return np.stack(np.broadcast_arrays(xs, (values - centres) / units), axis=-1)

    rows = cloud.sample[:: 1 + len(cloud.sample) * cloud.d // MOST_STROKES]
    threads, (shares, colours) = lines(cloud.values[rows]), row_shares(display, rows)
    owners = shares.argmax(axis=0)
    shapes: list[Shape] = [
        Line(broken(threads[owners == k]), colours[k], 1.0, 0.2) for k in set(owners)
    ]
    reach = cloud.centres + cloud.units * np.array([[-FURTHEST], [FURTHEST]])
    heights = [*lines(cloud.values[rows].clip(*reach))[..., 1].ravel()]
    caption = f"Faint lines are {len(rows):,} of the rows."
    if display.mixture:
        groups = moments(cloud, display.mixture)
        lows, means, highs = (lines(groups.means + side * groups.deviations) for side in (-1, 0, 1))
        for k in range(groups.k):
            if k == display.selected or (display.selected is None and groups.k <= MANY // 2):
                band = np.vstack([lows[k], highs[k, ::-1]])
                shapes.append(Line(band, display.colour(k), 0, fill=0.13))
        shapes += draw_profiles(display, means)
        heights += [lows[..., 1].min(), highs[..., 1].max()]
        caption = f"Bold lines are means, and bands one standard deviation. {caption}"
    low, high = padded(np.nanmin(heights), np.nanmax(heights), 0.05)
    if own_axes:
        shapes = _axes(cloud, low, high, viewport.height) + shapes
        shapes.sort(key=lambda shape: isinstance(shape, Text))
    return Sketch(
        viewport.limits or Limits(-0.5, cloud.d - 0.5, low, high),
        (*shapes, *draw_legend(display)),
        ("", axis.label),
        (tuple(zip(xs.tolist(), cloud.names, strict=True)), axis.ticks),
        (Axis().scale, axis.scale),
        caption=caption,
    )


def draw_profiles(display: Display, lines: Floats) -> list[Shape]:
    """A bold line (m, 2) for each group, numbered where it stands furthest from the others."""
    count = len(lines)
    apart = np.abs(lines[:, None, :, 1] - lines[..., 1]) + 1e300 * np.eye(count)[..., None]
    shapes: list[Shape] = [
        Line(line, display.colour(k), 2.2 + (k == display.selected)) for k, line in enumerate(lines)
    ]
    return shapes + draw_badges(display, lines[range(count), apart.min(axis=1).argmax(axis=1)])


def _shared_axis(cloud: Cloud) -> Axis | None:
    kinds = {(axis.scale, axis.ticks) for axis in map(cloud.axis, range(cloud.d))}
    if len(kinds) > 1 or np.ptp(cloud.extent, axis=0).min() < LEAST_FILL * np.ptp(cloud.extent):
        return None
    scale, levels = kinds.pop()
    return Axis("Value" if levels is None else "Answer", scale=scale, ticks=levels)


def _axes(cloud: Cloud, low: float, high: float, pixels: float) -> list[Shape]:
    """An upright for each column, with round values of its own."""
    shapes: list[Shape] = []
    for column, (centre, unit) in enumerate(zip(cloud.centres, cloud.units, strict=True)):
        axis, margin = cloud.axis(column), (high - low) * 8 / pixels
        first, last = centre + unit * np.array([low + margin, high - margin])
        shapes.append(Line(points(column, [low, high]), "muted"))
        for place, text in axis.ticks or ticks(
            axis.scale, first, last, max(min(int(pixels / 40), 7), 5)
        ):
            point = np.array([column, (place - centre) / unit])
            shapes.append(Text(point, f"{text} –", "ink", (1, 0.5), PIXELS_AN_AXIS + 16))
    return shapes
