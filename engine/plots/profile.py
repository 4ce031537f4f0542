"""All columns side by side: each cluster's mean and spread, over a sample of the rows."""

import numpy as np

from engine.plots.display import Display
from engine.plots.outlines import MANY, draw_badges, draw_legend
from engine.plots.points import row_shares
from engine.plots.scales import padded
from engine.plots.sketch import (
    Limits,
    Line,
    Shape,
    Sketch,
    Viewport,
    broken,
)

MOST_STROKES = 500
FURTHEST = 6.0


def draw_profile(display: Display, viewport: Viewport) -> Sketch:
    cloud, xs = display.cloud, np.arange(display.cloud.d, dtype=float)
    rows = cloud.sample[:: 1 + len(cloud.sample) * cloud.d // MOST_STROKES]

    def lines(values: np.ndarray) -> np.ndarray:
        return np.stack(np.broadcast_arrays(xs, (values - cloud.centres) / cloud.units), axis=-1)

    threads = lines(cloud.values[rows])
    shares, colours = row_shares(display, rows)
    owners = shares.argmax(axis=0)
    shapes: list[Shape] = [
        Line(broken(threads[owners == k]), colours[k], 1.0, 0.2) for k in set(owners)
    ]
    heights = [-1.0, 1.0, *threads[..., 1].ravel().clip(-FURTHEST, FURTHEST)]
    caption = f"Faint lines are {len(rows):,} of the rows."
    if mixture := display.mixture:
        deviations = np.sqrt(mixture.covariances.diagonal(axis1=1, axis2=2))
        lows, means, highs = (lines(mixture.means + side * deviations) for side in (-1, 0, 1))
        for k in range(mixture.k):
            if k == display.selected or (display.selected is None and mixture.k <= MANY // 2):
                band = np.vstack([lows[k], highs[k, ::-1]])
                shapes.append(Line(band, display.colour(k), 0, fill=0.13))
        for k, mean in enumerate(means):
            shapes.append(Line(mean, display.colour(k), 3.2 if k == display.selected else 2.2))
        # Each is numbered where it stands furthest from the others.
        apart = np.abs(means[:, None, :, 1] - means[..., 1]) + 1e3 * np.eye(mixture.k)[..., None]
        shapes += draw_badges(display, means[range(mixture.k), apart.min(axis=1).argmax(axis=1)])
        heights += [lows[..., 1].min(), highs[..., 1].max()]
        caption = f"Bold lines are means, and bands one standard deviation. {caption}"
    low, high = padded(np.nanmin(heights), np.nanmax(heights), 0.04)
    limits = viewport.limits or Limits(-0.5, cloud.d - 0.5, low, high)
    ticks = (tuple(zip(xs.tolist(), cloud.names, strict=True)), None)
    labels = ("", "Standard deviations from the mean")
    return Sketch(limits, (*shapes, *draw_legend(display)), labels, ticks, caption=caption)
