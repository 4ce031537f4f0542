"""Rows as dots or, where there are many, as pixels.

Each pixel of a raster shows one row. Which row depends on the viewport alone, so a new mixture
only recolours the rows in sight, and a frame costs no more for ten million rows than for one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns
from engine.mixture.rows import memberships
from engine.mixture.starts import nearest
from engine.numerals import counted
from engine.plots.cloud import Cloud
from engine.plots.display import Display
from engine.plots.projections import Projection
from engine.plots.sketch import Dots, Later, Limits, Marks, Pixels, Raster, Shape, Viewport

GREY = "#8a94a0"
DOT_OPACITY = 0.8
FAINTEST = 0.5
# Beyond this many rows in sight, neighbouring pixels share one row's colour.
MOST_SHADES = 60_000
ROW_BITS = 32


@dataclass(frozen=True, eq=False)
class Footprint:
    """The `cells` of a flattened raster that rows cover, each with its opacity and the place in
    `rows` of the row on top."""

    shape: tuple[int, int]
    cells: Ints
    opacities: Pixels
    owners: Ints
    rows: Ints
    table: Columns


def draw_points(
    display: Display, panels: Sequence[Projection], viewport: Viewport, limits: Limits
) -> list[Shape]:
    if viewport.later:
        return [
            Later(partial(draw_points, display, panels, replace(viewport, later=False), limits))
        ]
    cloud = display.cloud
    radius = dot_radius(cloud.n * len(panels) ** 2)
    if cloud.n * len(panels) <= viewport.most_dots:
        return [_dots(display, panel, radius) for panel in panels]
    viewport = replace(viewport, limits=limits)
    key = (viewport, *(panel.key for panel in panels))
    found = cloud.remember("footprint", key, lambda: footprint(cloud, panels, viewport, radius))
    pixels = np.zeros(found.shape, dtype=np.uint32)
    colours = row_colours(display, found.rows, found.table)
    pixels.reshape(-1)[found.cells] = colours.take(found.owners) | found.opacities
    return [Raster(pixels, limits)]


def draw_outliers(cloud: Cloud, panel: Projection, limits: Limits) -> list[Shape]:
    """Crosses on the rows set aside; one that lies out of sight is marked at the edge."""
    if not len(cloud.set_aside):
        return []
    places = within(panel.place(cloud.values[cloud.set_aside]), limits)
    return [Marks(places, "cross", "error", legend="Set aside")]


def dot_radius(count: int) -> float:
    return float(np.clip(8.5 * max(count, 1) ** -0.18, 0.6, 3.4))


def row_colours(display: Display, rows: Ints, table: Columns) -> Pixels:
    """0x00RRGGBB for these rows of the cloud, which `table` holds."""
    shares, colours = row_shares(display, rows, table)
    codes = np.array([int(colour[1:], 16) for colour in colours])
    channels = (codes >> np.array([[16], [8], [0]]) & 255).astype(float)
    red, green, blue = (np.einsum("ck,kn->cn", channels, shares) + 0.5).astype(np.uint32)
    return red << 16 | green << 8 | blue


def row_shares(
    display: Display, rows: Ints, table: Columns | None = None
) -> tuple[Floats, tuple[str, ...]]:
    """How much (colours, rows) of each of these rows has each colour. The last is grey."""
    cloud, colours, shares = display.cloud, display.colours, np.empty((0, len(rows)))
    if display.labels is not None:
        colours, labels = display.label_colours or colours, display.labels[rows]
        shares = (labels % len(colours) == np.c_[: len(colours)]) & (labels >= 0)
    elif display.centres is not None:
        labels = nearest(cloud.values[rows], cloud.shown(display.centres), cloud.units)[0]
        shares = labels == np.c_[: len(display.centres)]
    elif display.shading is not None and len(rows):
        shares = memberships(display.shading, table or cloud.table.rows(rows)).responsibilities.T
    own = (colours[k % len(colours)] for k in range(len(shares)))
    return np.vstack([shares, np.clip(1.0 - shares.sum(axis=0), 0, 1)]), (*own, GREY)


def footprint(
    cloud: Cloud, panels: Sequence[Projection], viewport: Viewport, radius: float
) -> Footprint:
    assert viewport.limits
    height, width = (
        max(round(s * viewport.resolution), 1) for s in (viewport.height, viewport.width)
    )
    counts, tops = _binned(cloud, panels, viewport.limits, width, height)
    hit = np.flatnonzero(counts)
    hit_rows = tops[hit] & (1 << ROW_BITS) - 1
    rows, hit_owners = _shared_rows(hit, hit_rows, width, height)

    # Stamp a disc on every cell that was hit, rim first, on a raster with room for the rim.
    reach = int(radius * viewport.resolution + 0.49)
    wide = width + 2 * reach
    centres = hit + hit // width * 2 * reach + reach * wide + reach
    cover = np.zeros((height + 2 * reach, wide), dtype=np.float32)
    owners = np.zeros(cover.shape, dtype=np.int64)
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    shares = np.clip(radius * viewport.resolution + 0.5 - np.hypot(down, across), 0, 1)
    hit_counts = counts[hit].astype(np.float32)
    for spot in np.argsort(shares, kind="stable")[np.count_nonzero(shares < 0.15) :]:
        stamped = centres + (down[spot] * wide + across[spot])
        cover.reshape(-1)[stamped] += hit_counts * np.float32(shares[spot])
        owners.reshape(-1)[stamped] = hit_owners
    inside = np.s_[reach : reach + height, reach : reach + width]
    covered = cover[inside].ravel()
    cells = np.flatnonzero(covered > 0)
    return Footprint(
        (height, width),
        cells,
        _opacities(covered[cells]),
        owners[inside].ravel()[cells],
        rows,
        cloud.table.rows(rows),
    )


def nearest_row(
    cloud: Cloud, panels: Sequence[Projection], viewport: Viewport, point: Floats, reach: float
) -> tuple[int, Floats] | None:
    """The row drawn nearest to `point` and its place, if that is within `reach` pixels."""
    assert viewport.limits
    scales = viewport.limits.pixels(viewport.width, viewport.height)
    best, least = None, reach**2
    for panel in panels:
        for first, piece in cloud.pieces():
            places = panel.place(piece)
            if len(panels) == 1:
                aside = ~cloud.kept[first : first + len(piece)]
                places[aside] = within(places[aside], viewport.limits)
            x, y = (places - point).T * scales[:, None]
            distances = np.nan_to_num(x * x + (0 if panel.flat else y * y), nan=np.inf)
            if distances[row := int(distances.argmin())] <= least:
                best, least = (first + row, places[row]), distances[row]
    return best


def unplaced(cloud: Cloud, panel: Projection, limits: Limits) -> str:
    """Sentences on the rows that are not drawn where they lie, if there are any."""

    def count() -> int:
        gaps = (np.isnan(piece.T[panel.columns]) for _, piece in cloud.pieces())
        return sum(int(np.sum(g.any(axis=0) & ~(g.all(axis=0) & panel.fills_gaps))) for g in gaps)

    sentences = []
    if rows := cloud.remember("unplaced", (*panel.columns, panel.fills_gaps), count):
        fate = "drawn at the column's mean" if panel.fills_gaps else "not drawn"
        sentences.append(f"{counted(rows, 'row with a gap is', 'rows with gaps are')} {fate}.")
    outliers = panel.place(cloud.values[cloud.set_aside])
    if (np.abs(within(outliers, limits) - outliers) > 0).any():
        sentences.append("A cross at the edge lies beyond it.")
    return " ".join(sentences)


def _dots(display: Display, panel: Projection, radius: float) -> Dots:
    cloud = display.cloud
    # Shuffled, so that in a sorted table the last group does not hide the others.
    order = _shuffle(np.arange(cloud.n)) if panel.depth is None else panel.nearness(cloud.values)
    places = panel.place(cloud.values)
    rows = np.argsort(order)
    rows = rows[cloud.kept[rows] & np.isfinite(places[rows]).all(axis=1)]
    radii = np.full(len(rows), radius)
    if cloud.weights is not None:
        radii *= np.sqrt(cloud.weights[rows] / cloud.weights.mean()).clip(0.35, 2.5)
    colours = row_colours(display, np.arange(cloud.n), cloud.table)[rows]
    return Dots(places[rows], colours | np.uint32(round(255 * DOT_OPACITY) << 24), radii)


def _binned(
    cloud: Cloud, panels: Sequence[Projection], limits: Limits, width: int, height: int
) -> tuple[Ints, Ints]:
    """For each cell, how many rows it holds and the greatest of their priority-and-row keys."""
    outside = width * height
    counts, tops = np.zeros((2, outside + 1), dtype=np.int64)
    scales = limits.pixels(width, height)
    for first, piece in cloud.pieces():
        rows = np.arange(first, first + len(piece))
        for panel in panels:
            x, y = (panel.place(piece).T - limits.corner[:, None]) * scales[:, None]
            seen = (x >= 0) & (x < width) & (y >= 0) & (y < height)
            seen &= cloud.kept[first : first + len(piece)]
            cells = np.where(seen, np.floor(y) * width + np.floor(x), outside).astype(np.int64)
            if panel.depth is None:
                priorities = _shuffle(rows)
            else:
                priorities = np.where(seen, (panel.nearness(piece) + 2) * 2**20, 0).astype(np.int64)
            np.add.at(counts, cells, 1)
            np.maximum.at(tops, cells, priorities << ROW_BITS | rows)
    return counts[:-1], tops[:-1]


def _shared_rows(hit: Ints, rows: Ints, width: int, height: int) -> tuple[Ints, Ints]:
    """The rows whose colours are needed, and for each cell hit the place of its own among them."""
    side = int(np.ceil(np.sqrt(len(hit) / MOST_SHADES)))
    if side <= 1:
        return rows, np.arange(len(rows))
    down, across = np.divmod(hit, width)
    blocks = down // side * (width // side + 1) + across // side
    chosen = np.full((height // side + 1) * (width // side + 1), -1)
    chosen[blocks] = rows
    return chosen[chosen >= 0], (np.cumsum(chosen >= 0) - 1)[blocks]


def _opacities(cover: np.ndarray) -> Pixels:
    """A lone row is faint and the densest place is solid, on a logarithmic scale."""
    density = np.log(np.maximum(cover, 1)) / np.log(cover.max(initial=2))
    opacity = np.minimum(cover, 1) * (FAINTEST + (1 - FAINTEST) * np.sqrt(density))
    return (255 * opacity).astype(np.uint32) << 24


def _shuffle(rows: Ints) -> Ints:
    return rows * 2654435761 >> 8 & 0xFFFFFF


def within(points: Floats, limits: Limits) -> Floats:
    low, high = np.array([[limits.left, limits.bottom], [limits.right, limits.top]])
    margin = 0.015 * (high - low)
    return points.clip(low + margin, high - margin)
