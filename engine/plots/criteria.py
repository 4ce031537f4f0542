"""The BIC of every fit of a search, as curves or as a grid, and the climb of one run."""

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.mixture.records import Fit, Search
from engine.plots.scales import padded, round_ticks
from engine.plots.sketch import (
    Limits,
    Line,
    Marks,
    Shape,
    Sketch,
    Symbol,
    Text,
    Viewport,
    box,
    broken,
    legend_entry,
)
from engine.plots.wording import structure_name

MOST_TICKS = 10
NAME_PIXELS = 200
FEWEST_ROWS = 6
MOST_CLIMB_POINTS = 200


@dataclass(frozen=True, eq=False)
class Chart:
    sketch: Sketch
    fits: tuple[Fit, ...]
    places: Floats


def without_repeats(search: Search) -> Search:
    """In one column the 14 structures are two, under many names."""
    if not search.best or len(search.best.columns) > 1:
        return search
    kinds = {code[0]: code for code in (*reversed(search.structures), search.best.structure)}
    structures = tuple(sorted(kinds.values()))
    fits = tuple(fit for fit in search.fits if fit.structure in structures)
    return replace(search, structures=structures, fits=fits)


def draw_curves(search: Search, chosen: Fit | None) -> Chart:
    """A curve for each structure. The range holds the best fit of each K, and `chosen`."""
    fits = search.fits
    places = np.array([[fit.k, fit.bic] for fit in fits]).reshape(-1, 2)
    sound = np.array([fit.sound for fit in fits], dtype=bool)
    believed = places[sound] if sound.any() else places
    heights = [believed[believed[:, 0] == k, 1].min() for k in np.unique(believed[:, 0])]
    heights = list(believed[:, 1]) if len(heights) == 1 else heights
    heights += [chosen.bic] if chosen else []
    ys = padded(min(heights, default=0), max(heights, default=1), 0.12)
    limits = Limits(search.ks[0] - 0.4, search.ks[-1] + 0.4, *ys)
    rows = {code: np.full((len(search.ks), 2), np.nan) for code in search.structures}
    for fit, place in zip(fits, places, strict=True):
        rows[fit.structure][search.ks.index(fit.k)] = place if fit.sound else np.nan
    shapes: list[Shape] = [
        Line(broken(np.array(list(rows.values()))), "muted", 1.0, 0.35),
        Marks(places[sound], "disc", "muted", 3.5),
        Marks(places[~sound], "cross", "muted", 5),
    ]
    key: list[tuple[Symbol, str, str]] = []
    if followed := chosen or search.best:
        curve = rows[followed.structure]
        shapes += [Line(curve, "accent", 2.0), Marks(curve, "disc", "accent", 6)]
        key.append(("disc", "accent", followed.structure))
    if len(rows) > 1:
        key.append(("disc", "muted", "Other shapes"))
    shapes += _marked(search, chosen, places, "ink")
    ticks = (_ticks(search.ks, search.ks), None)
    labels = ("Number of clusters", "BIC (lower is better)")
    shapes += [legend_entry(text, colour, symbol) for symbol, colour, text in key]
    return Chart(Sketch(limits, tuple(shapes), labels, ticks), fits, places)


def draw_grid(search: Search, chosen: Fit | None, viewport: Viewport) -> Chart:
    """A cell for each fit, the stronger the nearer its BIC is to the best."""
    fits, across = search.fits, len(search.ks)
    places = np.array(
        [[search.ks.index(fit.k), -search.structures.index(fit.structure)] for fit in fits], float
    ).reshape(-1, 2)
    names = min(NAME_PIXELS, 0.64 * viewport.width)
    left = -0.5 - across * names / (viewport.width - names)
    limits = Limits(left, across - 0.5, 0.5 - max(len(search.structures), FEWEST_ROWS), 0.5)
    size = min(0.8, viewport.height / len(search.structures) / 15)
    shapes: list[Shape] = []
    for down, code in enumerate(search.structures):
        ink = "accent" if chosen and chosen.structure == code else "ink"
        start, indent = np.array([left, -down]), np.array([35 * size * (-0.5 - left) / names, 0])
        shapes.append(Text(start, code, ink, (0, 0.5), scale=size))
        shapes.append(
            Text(
                start + indent,
                structure_name(code, len(fits[0].columns)),
                "muted",
                (0, 0.5),
                names - 29,
                scale=size,
            )
        )
    sound = np.array([fit.sound for fit in fits], dtype=bool)
    behind = np.log1p(
        np.array([fit.bic - search.best.bic for fit in fits if search.best]).clip(0) / 5
    )
    strengths = 0.05 + 0.95 * (1 - behind / (behind[sound].max(initial=0) or 1.0)) ** 2
    cell = box(-0.46, 0.46, -0.45, 0.45)
    for place, strength in zip(places[sound], strengths[sound], strict=True):
        shapes.append(Line(place + cell, "accent", 0, fill=strength))
    shapes += [Marks(places[~sound], "cross", "muted", 6), *_marked(search, chosen, places, None)]
    ticks = (_ticks(search.ks, tuple(range(across))), ())
    labels = ("Number of clusters (stronger colour: lower BIC)", "")
    return Chart(Sketch(limits, tuple(shapes), labels, ticks), fits, places)


def draw_climb(log_likelihoods: Floats, iteration: int, rival: float | None) -> Sketch:
    """A run's log-likelihood up to `iteration`, under the `rival` that the search reached."""
    points = np.column_stack([np.arange(len(log_likelihoods)), log_likelihoods])
    last = max(len(points) - 1, 1)
    # The start is often so poor that it would flatten the rest.
    heights = [*log_likelihoods[min(iteration, 1) :], *([] if rival is None else [rival])]
    limits = Limits(-0.03 * last, 1.03 * last, *padded(min(heights), max(heights), 0.14))
    early = np.unique(np.geomspace(1, len(points), MOST_CLIMB_POINTS).round().astype(int)) - 1
    shapes: list[Shape] = [
        Line(points[early], "muted", 1.0, 0.4),
        Line(points[[*early[early < iteration], iteration]], "accent", 2.0),
        Marks(points[iteration, None], "disc", "accent", 8),
    ]
    if rival is not None:
        level = np.array([[limits.left, rival], [limits.right, rival]])
        name = Text(level[1], "The search's fit", anchor=(1.0, 1.0))
        shapes += [Line(level, "muted", dashed=True), name]
    ticks = tuple(tick for tick in round_ticks(0, last, 6) if tick[0].is_integer())
    return Sketch(limits, tuple(shapes), ("Iteration", "Log-likelihood"), (ticks, None))


def is_same(fit: Fit, other: Fit | None) -> bool:
    return other is not None and (fit.k, fit.structure) == (other.k, other.structure)


def _marked(search: Search, chosen: Fit | None, places: Floats, ring: str | None) -> list[Shape]:
    """A star on the best fit, and a ring or a frame around the one chosen."""
    shapes: list[Shape] = []
    for fit, place in zip(search.fits, places, strict=True):
        if is_same(fit, search.best):
            shapes.append(Marks(place[None], "star", "ink", 9))
        if is_same(fit, chosen):
            frame = Line(place + box(-0.5, 0.5, -0.5, 0.5), "ink", 2.0)
            shapes.append(Marks(place[None], "ring", ring, 16) if ring else frame)
    return shapes


def _ticks(ks: tuple[int, ...], places: tuple[int, ...]) -> tuple[tuple[float, str], ...]:
    every = 1 + (len(ks) - 1) // MOST_TICKS
    return tuple((float(place), str(k)) for place, k in zip(places, ks, strict=True))[::every]
