"""The BIC of every fit of a search, as curves or as a grid, and the climb of one run."""

from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.families.registry import FAMILIES, family_of
from engine.mixture.records import Fit, Search
from engine.plots.charts import Axis, Drawn, chart, curve, dots, points
from engine.plots.scales import WHOLE, extent
from engine.plots.sketch import Line, Marks, Sketch, Text, Viewport, box, broken

FEWEST_ROWS = 6
MOST_CLIMB_POINTS = 200
# By a family's place in the registry, so that it has the same colour in every figure.
FAMILY_COLOURS = (
    "#1f83c4", "#7a68c9", "#d55e00", "#009e73", "#cc79a7", "#999933", "#44aa99", "#cc6677",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class FitsChart:
    """`places` are where the `fits` are drawn."""

    sketch: Sketch
    fits: tuple[Fit, ...]
    places: Floats


def form(fit: Fit) -> str:
    """The fit's variant in plain words."""
    return family_of(fit.mixture).describe(fit.mixture, fit.structure)


def model_of(fit: Fit) -> tuple[str, ...]:
    """Equal for fits that differ only in their number of components."""
    return fit.title, fit.structure, *sorted([*fit.mixture.arrays, *fit.mixture.shared])


def is_same(fit: Fit, other: Fit | None) -> bool:
    """Whether the two are one fit, however their groups are ordered or joined."""
    return other is not None and (fit.bic, *model_of(fit)) == (other.bic, *model_of(other))


def counterpart(search: Search | None, fit: Fit) -> Fit | None:
    """The search's best fit of the same model."""
    fits = (f for f in (search.fits if search else ()) if model_of(f) == model_of(fit))
    own = (f for f in fits if (f.components, f.df) == (fit.components, fit.df))
    return min(own, key=lambda each: (each.bic != fit.bic, each.bic), default=None)


def distinct_fits(search: Search) -> list[Fit]:
    """With one group or one column, several variants are the same fit. Best first."""
    ranked = sorted(search.fits, key=lambda fit: (fit is not search.best, fit.bic))
    unique = {(f.title, f.components, f.df, round(f.bic, 6)): f for f in reversed(ranked)}
    return sorted(unique.values(), key=lambda fit: (fit is not search.best, fit.bic))


def objection(fit: Fit) -> str:
    """Why the fit cannot win, whatever its BIC."""
    if fit.passed_over or fit.sound:
        return fit.passed_over
    return "A group has no spread left." if fit.collapsed else "A group rests on too few rows."


def draw_curves(search: Search, chosen: Fit | None) -> FitsChart:
    """Every fit, with a line along the best of each kind of mixture. The range holds the best fit
    of each K, and `chosen`; a fit beyond it is a triangle at the edge."""
    fits, followed = search.fits, chosen or search.best or search.fits[0]
    ks, bics = np.array([[fit.components, fit.bic] for fit in fits]).T
    doubted = np.array([bool(objection(fit)) for fit in fits])
    eligible = np.where(doubted & ~doubted.all(), np.inf, bics)
    heights = [eligible[ks == k].min() for k in np.unique(ks)] if np.ptp(ks) else [*eligible]
    low, high = extent(heights, followed.bic, share=0.12)
    inside = bics.clip(low + 0.025 * (high - low), high - 0.025 * (high - low))
    places, beyond = points(ks, inside), inside != bics

    def best_of(among: list[bool]) -> Floats:
        lowest = [np.where(among & (ks == k), eligible, np.inf).min() for k in np.unique(ks)]
        return points(np.unique(ks), lowest)

    models = [model_of(fit) for fit in fits]
    each = [best_of([other == model for other in models]) for model in dict.fromkeys(models)]
    shapes: list[Drawn] = [
        Line(broken(np.array(each)), "muted", 1.0, 0.2),
        Marks(places[~doubted & ~beyond], "disc", "muted", 3),
        Marks(places[~doubted & beyond], "up", "muted", 5),
    ]
    for kind, fit in {fit.title: fit for fit in (followed, *fits)}.items():
        colour = FAMILY_COLOURS[list(FAMILIES).index(fit.family) % len(FAMILY_COLOURS)]
        line = best_of([each.title == kind for each in fits])
        width, background = 2.4 if kind == followed.title else 1.2, fit.mixture.noise > 0
        shapes.append(Line(line, colour, width, dashed=background))
        shapes.append(Marks(line, "ring" if background else "disc", colour, 6, kind))
    shapes += [Marks(places[doubted], "cross", "muted", 6, "Passed over")] * bool(doubted.any())
    shapes += _marked(fits, search.best, chosen, places, framed=False)
    x = Axis(_across(fits), (ks.min() - 0.4, ks.max() + 0.4), WHOLE)
    sketch = chart(x, Axis("BIC (lower is better)", (low, high)), *shapes)
    caption = "A star marks the best, a ring the one reported."
    caption += " Triangles lie beyond the scale." * bool((beyond & ~doubted).any())
    return FitsChart(replace(sketch, caption=caption), fits, places)


def draw_grid(search: Search, chosen: Fit | None, viewport: Viewport) -> FitsChart:
    """A cell for each variant of the kind of mixture on show, and for the best variant of each
    other kind. The nearer its BIC is to the best, the stronger its colour."""
    followed, cells = chosen or search.best or search.fits[0], dict[tuple[str, int], Fit]()
    for fit in search.fits:
        own = fit.title == followed.title
        key = (_capital(form(fit)) if own else f"{fit.title}, best form", fit.components)
        rivals = [fit, cells.get(key, fit)]
        cells[key] = min(rivals, key=lambda f: (not is_same(f, chosen), bool(objection(f)), f.bic))
    rows, fits = list(dict.fromkeys(name for name, _ in cells)), tuple(cells.values())
    places = np.array([[k, -rows.index(name)] for name, k in cells], float)
    doubted = np.array([bool(objection(fit)) for fit in fits])
    behind = np.log1p(np.clip([fit.bic - (search.best or fit).bic for fit in fits], 0, None) / 5)
    strengths = 0.05 + 0.95 * (1 - behind / (behind[~doubted].max(initial=0) or 1.0)) ** 2
    shapes: list[Drawn] = [
        Line(place + box(-0.46, 0.46, -0.45, 0.45), "accent", 0, fill=strength)
        for place, strength in zip(places[~doubted], strengths[~doubted], strict=True)
    ]
    shapes.append(Marks(places[doubted], "cross", "muted", 6))
    shapes += _marked(fits, search.best, chosen, places, framed=True)
    first, last = places[:, 0].min() - 0.5, places[:, 0].max() + 0.5
    left, size = first - 1.4 * (last - first), min(0.8, viewport.height / len(rows) / 14)
    room, lines = 0.57 * viewport.width, 1 + (viewport.height > 28 * len(rows))
    for row, name in enumerate(rows):
        shapes.append(Text(np.array([left, -row]), name, "ink", (0, 0.5), room, 0, size, lines))
    ks = tuple((k, f"{k:g}") for k in np.unique(places[:, 0]))
    x = Axis(f"{_across(fits)} (stronger: lower BIC)", (left, last), ticks=ks)
    y = Axis(span=(0.45 - len(rows), 0.55 + max(FEWEST_ROWS - len(rows), 0)))
    return FitsChart(chart(x, y, *shapes, grid=False), fits, places)


def draw_climb(log_likelihoods: Floats, iteration: int, rival: float | None) -> Sketch:
    """A run's log-likelihood up to `iteration`, under the `rival` that the search reached."""
    steps, last = np.arange(len(log_likelihoods)), max(len(log_likelihoods) - 1, 1)
    early = np.unique(np.geomspace(1, len(steps), MOST_CLIMB_POINTS).round().astype(int)) - 1
    past, span = [*early[early < iteration], iteration], (-0.03 * last, 1.03 * last)
    level = np.nan if rival is None else rival
    # The start is often so poor that it would flatten the rest.
    heights = extent(log_likelihoods[min(iteration, 1) :], level, share=0.14)
    return chart(
        Axis("Iteration", span, WHOLE),
        Axis("Log-likelihood", heights),
        curve(early, log_likelihoods[early], "muted", width=1.0, opacity=0.4),
        curve(span, level, "muted", "The search's fit", 1.0, dashed=True),
        curve(past, log_likelihoods[past], "accent"),
        dots(iteration, log_likelihoods[iteration], "accent", size=8),
    )


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _across(fits: tuple[Fit, ...]) -> str:
    joined = any(fit.k != fit.components for fit in fits)
    return "Number of components" if joined else "Number of groups"


def _marked(
    fits: tuple[Fit, ...], best: Fit | None, chosen: Fit | None, places: Floats, framed: bool
) -> list[Drawn]:
    """A star on the best fit, and a ring or a frame around the one chosen."""
    shapes: list[Drawn] = []
    for fit, place in zip(fits, places, strict=True):
        if is_same(fit, best):
            shapes.append(Marks(place[None], "star", "ink", 9))
        if is_same(fit, chosen):
            frame = Line(place + box(-0.5, 0.5, -0.5, 0.5), "ink", 2.0)
            shapes.append(frame if framed else Marks(place[None], "ring", "ink", 16))
    return shapes
