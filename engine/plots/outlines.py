"""What is drawn over the rows: ellipses, numbered means, trails, marks and density contours."""

import numpy as np

from engine.arrays import Floats
from engine.mixture.parameters import sample
from engine.mixture.records import Mixture
from engine.mixture.rows import memberships
from engine.plots.display import Display, number
from engine.plots.projections import Projection
from engine.plots.sketch import Badge, Limits, Line, Marks, Shape, Symbol, broken, legend_entry

# Radii, in standard deviations, that hold 95% of a Gaussian in the plane and in space.
PLANE_RADIUS = 2.447746830680816
SPACE_RADIUS = 2.7954834829151074
CONTOUR_SHARES = (0.2, 0.4, 0.6, 0.8, 0.95)
CONTOUR_GRID = (96, 128)
MOST_TRAIL_STEPS = 120
MANY = 15
DENSE_ROWS = 20_000
MOST_KEYED_LABELS = 12
_ANGLES = np.linspace(0, 2 * np.pi, 65)
CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def ellipses(flat: Mixture, radius: float = PLANE_RADIUS) -> Floats:
    """(K, m, 2): where each component of a mixture in the plane is `radius` deviations away."""
    x, y = np.sqrt(flat.covariances.diagonal(axis1=1, axis2=2)).T
    correlations = np.clip(flat.covariances[:, 0, 1] / (x * y), -1, 1)
    roots = np.array([[x, y * correlations], [0 * x, y * np.sqrt(1 - correlations**2)]])
    return flat.means[:, None] + radius * CIRCLE @ roots.transpose(2, 0, 1)


def draw_outlines(display: Display, outlines: Floats) -> list[Shape]:
    width = 1.8 if len(outlines) <= MANY else 1.0
    shapes: list[Shape] = []
    for k, outline in enumerate(outlines):
        if k == display.selected:
            shapes.append(Line(outline, display.colour(k), 0, fill=0.1))
        shapes.append(stroke(display, k, outline, width + (k == display.selected)))
    return shapes


def stroke(display: Display, k: int, points: Floats, width: float) -> Line:
    """A line in a component's colour, or in ink where it would vanish among its own rows."""
    if display.cloud.n > DENSE_ROWS:
        return Line(points, "ink", 0.7 * width, 0.85)
    return Line(points, display.colour(k), width)


def draw_badges(display: Display, centres: Floats) -> list[Shape]:
    size = 18 if len(centres) <= MANY else 15
    return [
        Badge(centre, number(k), display.colour(k), size, k in display.locked)
        for k, centre in enumerate(centres)
    ]


def draw_marks(display: Display, panel: Projection) -> list[Shape]:
    """Trails, the means and centres, and over them the initial and the true means."""
    shapes: list[Shape] = []
    if display.trails is not None and len(display.trails) > 1:
        # EM moves furthest in its first steps, so those are all kept.
        spaced = np.geomspace(1, len(display.trails), MOST_TRAIL_STEPS).round().astype(int)
        paths = np.stack([panel.place(step) for step in display.trails[np.unique(spaced) - 1]], 1)
        shapes += [Line(broken(paths), "ink", 1.3, 0.75), Marks(paths[:, 0], "ring", "ink", 6)]
    if display.mixture:
        shapes += draw_badges(display, panel.place(display.mixture.means))
    if display.centres is not None:
        for k, centre in enumerate(panel.place(display.centres)):
            shapes.append(Marks(centre[None], "diamond", display.colour(k), 17))
    if display.initial_means is not None:
        shapes.append(Marks(panel.place(display.initial_means), "plus", "ink", 13))
    if display.true_means is not None:
        shapes.append(Marks(panel.place(display.true_means), "star", "ink", 13))
    return shapes


def draw_legend(display: Display) -> list[Shape]:
    entries: list[tuple[Symbol, str, str]] = []
    if display.labels is not None and len(display.label_names) <= MOST_KEYED_LABELS:
        colours = display.label_colours or display.colours
        names = enumerate(display.label_names)
        entries += [("disc", colours[place % len(colours)], name) for place, name in names]
    if display.true_means is not None:
        entries.append(("star", "ink", display.true_means_name))
    if display.initial_means is not None:
        entries.append(("plus", "ink", "Initial mean"))
    if len(display.cloud.set_aside):
        entries.append(("cross", "error", "Set aside"))
    return [legend_entry(text, colour, symbol) for symbol, colour, text in entries]


def draw_contours(flat: Mixture, limits: Limits) -> list[Shape]:
    """Lines of equal density that enclose `CONTOUR_SHARES` of a mixture in the plane."""
    heights = memberships(flat, sample(flat, 2000)[0]).log_densities
    xs = np.linspace(limits.left, limits.right, CONTOUR_GRID[1])
    ys = np.linspace(limits.bottom, limits.top, CONTOUR_GRID[0])
    grid = np.stack(np.meshgrid(xs, ys), axis=-1)
    field = memberships(flat, grid.reshape(-1, 2)).log_densities.reshape(CONTOUR_GRID)
    levels = np.quantile(heights, 1 - np.array(CONTOUR_SHARES))
    segments = np.concatenate([level_segments(grid, field - level) for level in levels])
    return [Line(broken(segments), "ink", 1.0, 0.5)]


def level_segments(grid: Floats, field: Floats) -> Floats:
    """(count, 2, 2): where `field` (rows, columns) is zero on `grid` (rows, columns, 2)."""
    corners = (np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, 1:], np.s_[1:, :-1])
    heights = np.stack([field[corner] for corner in corners], axis=-1)
    crossed = (heights > 0) != np.roll(heights > 0, -1, axis=-1)
    # A square's sides are crossed twice or four times, so crossings pair up in order.
    row, column, side = np.nonzero(crossed)
    down, across = np.array([0, 0, 1, 1, 0]), np.array([0, 1, 1, 0, 0])
    start, end = ((row + down[s], column + across[s]) for s in (side, side + 1))
    share = field[start] / (field[start] - field[end])
    return (grid[start] + share[:, None] * (grid[end] - grid[start])).reshape(-1, 2, 2)
