"""What is drawn over the rows: outlines, the groups' numbers, trails, marks and the legend."""

import numpy as np

from engine.arrays import Floats
from engine.families.interface import Draggable
from engine.families.registry import family_of
from engine.plots.display import Display, number
from engine.plots.geometry import moments
from engine.plots.points import GREY
from engine.plots.projections import Projection
from engine.plots.sketch import Badge, Grips, Line, Marks, Shape, broken, legend_entry

MOST_TRAIL_STEPS = 120
MANY = 15
DENSE_ROWS = 20_000
MOST_LISTED_LABELS = 12


def grips(display: Display, centres: Floats, outlines: Floats) -> Grips:
    cloud, mixture = display.cloud, display.mixture
    assert mixture
    movable = isinstance(family_of(mixture), Draggable) and not cloud.warps
    return Grips(centres, outlines, mixture.group_of, cloud.units, movable)


def centres(display: Display, panel: Projection) -> Floats:
    assert display.mixture
    return panel.place(moments(display.cloud, display.mixture).means)


def draw_outlines(display: Display, outlines: Floats, width: float = 1.8) -> list[Shape]:
    """`outlines` has one for each component."""
    assert display.mixture
    width = width if len(outlines) <= MANY else 1.0
    shapes: list[Shape] = []
    for group, outline in zip(display.mixture.group_of.tolist(), outlines, strict=True):
        if group == display.selected and np.isfinite(outline).all():
            shapes.append(Line(outline, display.colour(group), 0, fill=0.1))
        shapes.append(stroke(display, group, outline, width + (group == display.selected)))
    return shapes


def outlines_caption(display: Display, outlines: Floats) -> str:
    if not display.mixture or np.isnan(outlines).all():
        return ""
    what = "a component; a group may have several" if display.mixture.groups else "a group"
    return f"Each outline holds 95% of {what}."


def stroke(display: Display, group: int, points: Floats, width: float) -> Line:
    """A line in a group's colour, or in ink where it would vanish among its own rows."""
    if display.cloud.n > DENSE_ROWS:
        return Line(points, "ink", 0.7 * width, 0.85)
    return Line(points, display.colour(group), width)


def draw_badges(display: Display, places: Floats) -> list[Shape]:
    size = 18 if len(places) <= MANY else 15
    return [
        Badge(place, number(group), display.colour(group), size, group in display.locked)
        for group, place in enumerate(places)
    ]


def draw_marks(display: Display, panel: Projection) -> list[Shape]:
    """Trails, the groups' numbers and centres, and over them the initial and the true means."""

    def place(means: Floats) -> Floats:
        return panel.place(display.cloud.shown(means))

    shapes: list[Shape] = []
    if display.trails is not None and len(display.trails) > 1:
        # EM moves furthest in its first steps, so those are all kept.
        spaced = np.geomspace(1, len(display.trails), MOST_TRAIL_STEPS).round().astype(int)
        paths = np.stack([place(step) for step in display.trails[np.unique(spaced) - 1]], 1)
        shapes += [Line(broken(paths), "ink", 1.3, 0.75), Marks(paths[:, 0], "ring", "ink", 6)]
    if display.mixture:
        shapes += draw_badges(display, centres(display, panel))
    if display.centres is not None:
        for k, centre in enumerate(place(display.centres)):
            shapes.append(Marks(centre[None], "diamond", display.colour(k), 17))
    if display.initial_means is not None:
        shapes.append(Marks(place(display.initial_means), "plus", "ink", 13, "Initial mean"))
    if display.true_means is not None:
        shapes.append(Marks(place(display.true_means), "star", "ink", 13, display.true_means_name))
    return shapes


def draw_legend(display: Display) -> list[Shape]:
    """What the rows' colours mean."""
    names, colours = display.names, display.colours
    if display.labels is not None:
        names = display.label_names * (len(display.label_names) <= MOST_LISTED_LABELS)
        colours = display.label_colours or colours
    entries = [(name, colours[place % len(colours)]) for place, name in enumerate(names)]
    if display.labels is None and display.shading and display.shading.noise:
        entries.append(("Background", GREY))
    return [legend_entry(name, colour) for name, colour in entries]
